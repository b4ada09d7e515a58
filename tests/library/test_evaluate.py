import asyncio
import importlib
import json
import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

import comity
from comity.arena.hupi import GAME
from comity.arena.hupi.rules import Hupi
from comity.games import registry
from tests.commands import comity as command
from tests.commands import players
from tests.fake_provider import FakeProvider

BOTS = ["bot:liar", "bot:cooperator", "bot:random"]
SHORT = {"games": "HUPI", "matches": 4, "chat": 0, "progress": False}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bidder(number):
    class Bidder:
        def act(self, request):
            return [{"Price" if request.view.scenario == 1 else "Door": number}]

    return Bidder


def payoff(results, agent):
    return results.to_pandas("seats").groupby("agent").payoff.mean()[agent]


def test_python_and_the_command_line_give_the_same_tournament():
    results = comity.run_arena(BOTS, matches=20, seed=3, out="python", progress=False)
    printed = command("run", *players(*BOTS), "--matches", 20, "--seed", 3, "--out", "shell").stdout
    assert repr(results) in printed
    rows = json.loads(command("leaderboard", "shell", "--format", "json").stdout)
    in_python = json.loads(json.dumps(results.rows))
    assert [row | {"provenance": 0} for row in in_python] == [r | {"provenance": 0} for r in rows]
    assert list(results.to_pandas().agent) == [row["agent"] for row in rows]


def test_pandas_gets_the_table_that_sql_computes():
    bots = ["bot:liar", "bot:cooperator", "bot:reciprocator", "bot:stubborn", "bot:random"]
    results = comity.run_arena(bots, games="Barter", matches=2, out="run", progress=False)
    listed = json.loads(command("sql", "run", "FROM barter_figures", "--format", "json").stdout)
    assert list(results.to_pandas("barter_figures").value) == [row["value"] for row in listed] != []


def test_python_and_the_command_line_give_the_same_market(tmp_path):
    results = comity.run_market("bot:prober", episodes=2, progress=False)
    printed = command("market", "--player", "bot:prober", "--episodes", 2, "--format", "json")
    assert results.rows == json.loads(printed.stdout)
    assert not list(tmp_path.iterdir())
    with pytest.raises(comity.InputError, match="not kept"):
        results.to_pandas("steps")


def test_it_works_inside_a_running_event_loop():
    async def cell():
        with FakeProvider() as provider:
            seats = [{"spec": provider.spec(), "temperature": 0.5}, "bot:liar"]
            estimate = comity.run_arena(seats, dry_run=True, **SHORT)
            assert not provider.count
            results = comity.run_arena(seats, **SHORT)
            return estimate, results, provider.played

    estimate, results, played = asyncio.run(cell())
    assert {row["agent"]: row["calls"] for row in estimate.rows}["fake"] == len(played)
    assert {request.body["temperature"] for request in played} == {0.5}
    assert [row["matches"] for row in results.rows] == [4, 4]


def test_a_wrapped_bot_plays_as_the_bot_does():
    class Wrapped:
        chat = predict = act = staticmethod(comity.bot("Strategist").reply)

    def moves(player, out):
        results = comity.run_arena(
            [player, "bot:liar"], matches=10, seed=0, out=out, progress=False
        )
        return sorted(results.to_pandas("moves").drop(columns="match_id").values.tolist())

    assert moves({"name": "x", "spec": Wrapped}, "a") == moves("x=bot:strategist", "b")


def test_a_class_never_gets_an_earlier_runs_results_unasked():
    weights = {"bid": 10}

    class Learner:
        def act(self, request):
            return bidder(weights["bid"])().act(request)

    opponent = {"name": "five", "spec": bidder(5)}
    first = comity.run_arena([Learner, opponent], **SHORT)
    weights["bid"] = 1
    second = comity.run_arena([Learner, opponent], **SHORT)
    assert (payoff(first, "Learner"), payoff(second, "Learner")) == (2, 0)


def test_a_named_folder_resumes_the_same_class_and_refuses_an_edited_one():
    comity.run_arena([bidder(9), "bot:liar"], out="run", **SHORT)
    assert comity.run_arena([bidder(9), "bot:liar"], out="run", **SHORT).progress.found == 4
    with pytest.raises(comity.InputError, match="another player named Bidder"):
        comity.run_arena([bidder(8), "bot:liar"], out="run", **SHORT)


def test_a_change_by_the_user_makes_another_agent_and_one_by_play_does_not():
    settings, log = {"bid": 9}, []

    class Logging:
        calls = 0

        def act(self, request):
            Logging.calls += 1
            log.append(request.turn)
            return bidder(settings["bid"])().act(request)

    for matches in np.array([2, 4, 4]):
        comity.run_arena([Logging, "bot:liar"], out="run", **SHORT | {"matches": matches})
    assert Logging.calls == len(log) == 16
    settings["bid"] = 8
    with pytest.raises(comity.InputError, match="another player named Logging"):
        comity.run_arena([Logging, "bot:liar"], out="run", **SHORT)


def test_a_module_that_was_edited_after_its_import_is_refused(tmp_path, monkeypatch):
    def play(code):
        (tmp_path / "edited.py").write_text(f"class A:\n    act = lambda self, request: {code}")
        return comity.run_arena(["py:edited:A", "bot:liar"], **SHORT)

    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert play("[]").to_pandas("moves").fallback.any()
    legal = "[{'Price': 9, 'Door': 9}]"
    with pytest.raises(comity.InputError, match="edited after this process imported it"):
        play(legal)
    importlib.reload(sys.modules["edited"])
    assert not play(legal).to_pandas("moves").fallback.any()


def test_a_games_parameters_make_it_another_run(monkeypatch):
    class Scaled(Hupi):
        name = "Scaled"

        def __init__(self, total):
            self.total = total

        def best_total(self, size):
            return self.total

    def mean_payoff(total):
        game = replace(GAME, rules=Scaled(total))
        return comity.run_arena(BOTS, **SHORT | {"games": game}).to_pandas("seats").payoff.mean()

    monkeypatch.setitem(registry._loaded, "Scaled", {})
    assert mean_payoff(4) == pytest.approx(10 * mean_payoff(40))


def test_a_run_that_stops_short_raises_with_what_it_has():
    with FakeProvider() as provider:
        seats = [provider.spec(), "bot:liar"]
        with pytest.raises(comity.StoppedShort, match="calls are used") as stopped:
            comity.run_arena(seats, max_calls=10, **SHORT)
        assert stopped.value.results.rows[0]["matches"] == 2
        assert comity.run_arena(seats, **SHORT).progress.finished == 4
        assert len(provider.played) == 16


def test_an_interrupt_stops_it_and_leaves_the_callers_handler():
    def interrupting(request):
        if request.number == 5:
            os.kill(os.getpid(), signal.SIGINT)

    before = signal.getsignal(signal.SIGINT)
    with (
        FakeProvider(interrupting, latency=0.05) as provider,
        pytest.raises(comity.StoppedShort, match="interrupted"),
    ):
        comity.run_arena([provider.spec(), "bot:liar"], **SHORT | {"matches": 100})
    assert signal.getsignal(signal.SIGINT) is before


def test_a_name_stays_text_in_a_notebook():
    page = comity.run_arena(["<b>x=bot:liar", "bot:random"], **SHORT)._repr_html_()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_pandas_is_optional(monkeypatch):
    results = comity.run_arena(BOTS, **SHORT)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(comity.InputError, match=r"\[pandas\]"):
        results.to_pandas()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"players": BOTS, "matchs": 3}, "Did you mean matches"),
        ({"players": BOTS, "matches": "3"}, "matches is wrong"),
        ({"players": [bidder(1)(), "bot:liar"]}, "not an instance"),
        ({"players": [int, "bot:liar"]}, "needs a method act"),
        ({"players": [{"spec": "openai:x", "api_key": "hush"}]}, "may not hold a key"),
        (
            {"players": [bidder(1), "bot:liar"], "cluster": "local"},
            "cannot be handed the class Bidder",
        ),
        ({"players": BOTS, "cores": "2"}, "cores must be"),
        ({"players": BOTS, "config": 3}, "config must be"),
        ({"players": BOTS, "games": [3]}, "is not a game"),
    ],
)
def test_a_wrong_argument_names_its_cause_and_leaves_no_folder(arguments, cause, tmp_path):
    with pytest.raises(comity.InputError, match=cause):
        comity.run_arena(**arguments)
    assert not list(tmp_path.iterdir())


def test_the_version_and_an_unknown_bot():
    assert command("--version").stdout == f"comity {comity.__version__}\n"
    with pytest.raises(comity.InputError, match="Choose from random"):
        comity.bot("nobody")


@pytest.mark.parametrize(
    ("chat", "wrong"),
    [
        (1, "Hello"),
        (1, None),
        (1, comity.Reply(text=5)),
        (1, comity.Reply(text="Hello", reasoning=["a plan"])),
        (1, comity.Reply(data=["x"])),
        (0, comity.Reply(predictions=[[{"Price": 1}]])),
        (0, comity.Reply(problem=3)),
    ],
)
def test_a_reply_of_the_wrong_type_is_refused_and_the_match_stays_whole(chat, wrong):
    def finished(match):
        while not match.done:
            name, request = next(iter(match.pending.items()))
            match.submit(name, comity.bot("liar").reply(request))
        return match.record(("a", "b"))

    spec = comity.MatchSpec("HUPI", 2, chat=chat)
    match = comity.Match(spec)
    waiting = dict(match.pending)
    with pytest.raises(comity.InputError, match="Reply"):
        match.submit(next(iter(waiting)), wrong)
    assert match.pending == waiting
    assert finished(match) == finished(comity.Match(spec))
