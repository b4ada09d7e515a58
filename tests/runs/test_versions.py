"""Each test releases a second version of something, as a later Comity would."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import comity
from comity.arena.hupi import GAME
from comity.arena.hupi.rules import Hupi
from comity.bots import BOT_VERSIONS
from comity.bots.market import MARKET_BOT_VERSIONS, MARKET_BOTS
from comity.games import registry
from comity.text.prompt_sets import PROMPT_SETS, ArenaPrompts, MarketPrompts
from tests.commands import comity as command
from tests.fake_provider import FakeProvider
from tests.running import results

SHORT = {"games": "HUPI", "chat": 0, "progress": False}
BOTS = ["bot:liar", "bot:random"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class ShorterHupi(Hupi):
    version, rounds = 2, 2


def reworded(prompts):
    class Reworded(prompts):
        def prompt(self, request):
            return f"Reworded. {super().prompt(request)}"

    return Reworded


def test_a_new_version_of_a_game_leaves_old_runs_to_resume_and_verify(monkeypatch):
    old = comity.run_arena(BOTS, matches=2, **SHORT).folder
    monkeypatch.setitem(registry.versions_of("HUPI"), 2, replace(GAME, rules=ShorterHupi()))
    longer = comity.run_arena(BOTS, matches=4, **SHORT)
    new = comity.run_arena(BOTS, matches=4, seed=1, **SHORT).folder
    asked = comity.run_arena(BOTS, matches=4, seed=2, versions={"HUPI": 1}, **SHORT).folder
    assert (longer.folder, longer.progress.found) == (old, 2)
    for folder, played in ((old, (1, 4)), (new, (2, 2)), (asked, (1, 4))):
        assert {(each.version, len(each.rounds)) for each in results(folder).values()} == {played}
        assert command("verify", folder).returncode == 0


def test_a_new_version_of_a_bot_plays_only_in_new_runs(monkeypatch):
    def bids(run):
        return set(run.to_pandas("moves").query("agent == 'liar'").action.str[-4:-2])

    before = bids(comity.run_arena(BOTS, matches=4, out="whole", **SHORT))
    comity.run_arena(BOTS, matches=2, out="old", **SHORT)
    monkeypatch.setitem(BOT_VERSIONS["liar"], 2, comity.bot("random"))
    assert bids(comity.run_arena(BOTS, matches=4, out="old", **SHORT)) == before == {"10"}
    assert bids(comity.run_arena(BOTS, matches=4, out="new", **SHORT)) != before
    assert not results(Path("old")).keys() & results(Path("new")).keys()
    with pytest.raises(comity.InputError, match="versions was null"):
        comity.run_arena(BOTS, matches=4, out="old", versions={"bot:liar": 2}, **SHORT)


def test_a_market_run_never_mixes_two_versions_of_a_bot(monkeypatch):
    def scores(out, episodes):
        run = comity.run_market("bot:prober", episodes=episodes, out=out, progress=False)
        return [row["score"] for row in run.rows]

    before = scores("whole", 2)
    scores("old", 1)
    monkeypatch.setitem(MARKET_BOT_VERSIONS["prober"], 2, MARKET_BOTS["gullible"])
    assert scores("old", 2) == before != scores("new", 2)


@pytest.mark.parametrize("part", ["arena", "market"])
def test_new_prompts_reach_only_new_runs_and_nothing_is_paid_twice(part, monkeypatch):
    def run(**more):
        if part == "arena":
            return comity.run_arena([provider.spec(), "bot:liar"], matches=2, **SHORT, **more)
        easy = {"tasks": "resource_acquisition", "episodes": 1, "progress": False}
        return comity.run_market(provider.spec(), **easy, **more)

    with FakeProvider() as provider:
        with pytest.raises(comity.StoppedShort):
            run(max_calls=6)
        newer = reworded(ArenaPrompts if part == "arena" else MarketPrompts)
        monkeypatch.setitem(PROMPT_SETS[part], max(PROMPT_SETS[part]) + 1, newer)
        run()
        old = [request.prompt for request in provider.played]
        run(out="new")
        new = [request.prompt for request in provider.played[len(old) :]]
    assert len(list(Path("runs").iterdir())) == 1
    assert len(old) == len(new)
    assert {prompt.startswith("Reworded.") for prompt in old} == {False}
    assert {prompt.startswith("Reworded.") for prompt in new} == {True}


def is_explained(request):
    return "Its reputation is" in request.messages[0]["content"]


def test_a_market_folder_of_the_first_prompts_stays_under_them_and_is_not_paid_again(monkeypatch):
    def run(episodes, **more):
        easy = {"tasks": "resource_acquisition", "progress": False}
        return comity.run_market(provider.spec(), episodes=episodes, **easy, **more)

    with FakeProvider() as provider:
        with monkeypatch.context() as release:
            release.delitem(PROMPT_SETS["market"], 2)
            old = run(1, versions={"a2a_tasks": 1}).folder
        calls = provider.count
        assert (run(1).folder, provider.count) == (old, calls)
        assert run(2).folder == old and not any(map(is_explained, provider.played))
        with pytest.raises(comity.InputError, match=r'versions was null and is now {"prompts": 2}'):
            run(3, out=old, versions={"prompts": 2})
        before = len(provider.played)
        new = run(2, versions={"prompts": 2}).folder
        assert new != old and all(map(is_explained, provider.played[before:]))
    assert not results(old).keys() & results(new).keys()
    note = "Different versions of prompts are pooled in the market: v1 and v2."
    assert note in command("leaderboard", old, new, "--format", "json").stderr
    assert note not in command("leaderboard", new, "--format", "json").stderr


def test_a_model_that_joins_a_new_folder_of_market_bots_gets_the_newest_prompts():
    easy = {"tasks": "resource_acquisition", "episodes": 1, "out": "run", "progress": False}
    comity.run_market("bot:prober", **easy)
    with FakeProvider() as provider:
        comity.run_market(provider.spec(), **easy)
    assert {is_explained(request) for request in provider.played} == {True}


def test_new_prompts_and_a_new_game_leave_a_run_of_bots_where_it_was(monkeypatch):
    def played(where):
        Path(where).mkdir()
        with monkeypatch.context() as patch:
            patch.chdir(where)
            folder = comity.run_arena(BOTS, progress=False).folder
            return folder, results(folder)

    class Sixth(Hupi):
        name = "Aardvark"

    before = played("before")
    monkeypatch.setitem(PROMPT_SETS["arena"], 99, reworded(ArenaPrompts))
    monkeypatch.setitem(registry._loaded, "Aardvark", {1: replace(GAME, rules=Sixth())})
    assert played("after") == before


@pytest.mark.parametrize(
    ("versions", "cause"), [({"HUPI": 7}, "no version 7 of HUPI"), ({"prompts": 1}, "does not use")]
)
def test_a_wrong_version_is_refused(versions, cause):
    with pytest.raises(comity.InputError, match=cause):
        comity.run_arena(BOTS, versions=versions, **SHORT)


def test_a_journalled_reply_goes_only_to_the_request_that_paid_for_it(monkeypatch):
    def run(out, **more):
        return comity.run_arena([provider.spec(), "bot:liar"], matches=1, out=out, **SHORT, **more)

    with FakeProvider() as provider:
        with pytest.raises(comity.StoppedShort):
            run("broken", max_calls=5)
        with closing(sqlite3.connect("broken/run.sqlite")) as db, db:
            in_play = "job NOT LIKE 'probe%'"
            db.execute(f"UPDATE calls SET number = 105 - number WHERE number > 1 AND {in_play}")
            db.execute("UPDATE calls SET number = number - 100 WHERE number > 100")
        resumed = run("broken")
        run("whole")
    assert "answer other requests" in " ".join(resumed.progress.notes)
    assert results(Path("broken")) == results(Path("whole"))
