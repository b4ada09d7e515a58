"""`comity verify` reads the stored replies again, for every kind of player that leaves any."""

import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace
from shutil import copytree

import pytest

from comity.bots import find_bot
from comity.bots.base import play_on
from comity.exam.cast import BY_SCRIPT
from comity.exam.suites import find_suite
from comity.match import Match
from comity.runs.exam import ExamRun, exam_work
from comity.store.folder import DATABASE
from comity.store.records import pack
from tests.commands import comity
from tests.fake_provider import FakeProvider, completion, legal_reply
from tests.peers.mind import plain_answer
from tests.peers.scripted import Scripted, purple, task
from tests.running import arena, column, market, play, results, rounds, stop_reason
from tests.store.freeze import FORMATS

LEAD_THERE = "the stored replies lead to the stored messages and moves"


def unreliable(request):
    """Often cut off, unreadable or illegal, so that retries and fallbacks are played."""
    roll = zlib.crc32(request.raw) % 8
    if request.is_probe or roll > 4:
        return None
    if roll == 0:
        return completion(legal_reply(request), "length", reasoning_content="Hm.")
    return '<decision>[{"Price": "\ud800"}]</decision>' if roll == 1 else "No idea."


class Echo:
    def respond(self, messages):
        if len(messages) % 3 == 0:
            return "No idea."
        return f'<message>{len(messages)}</message><decision>[{{"Price": 2}}]</decision>'


def changed(out, statement, *values):
    copy = copytree(out, out.parent / f"copy-{zlib.crc32(repr((statement, values)).encode())}")
    with closing(sqlite3.connect(copy / DATABASE)) as db, db:
        assert db.execute(statement, values).rowcount
    return comity("verify", copy)


def assert_replies_are_checked(out):
    count, whole = len(results(out)), comity("verify", out)
    assert (whole.returncode, whole.stdout.splitlines()[1:]) == (
        0,
        [f"In {count} of them, {LEAD_THERE}."],
    )
    overwritten = changed(out, "UPDATE calls SET text = 'Overwritten.'")
    assert overwritten.returncode == 1
    assert f"0 agree with the rules, and {count} disagree." in overwritten.stdout
    last = "SELECT max(rowid) FROM calls WHERE turn IS NOT NULL"
    missing = changed(out, f"DELETE FROM calls WHERE rowid = ({last})")
    assert missing.returncode == 1 and "no reply of" in missing.stdout


@pytest.mark.parametrize("order", ["turns", "pairs"])
@pytest.mark.parametrize("structured", [False, True])
def test_a_models_replies_retries_and_fallbacks(tmp_path, order, structured):
    with FakeProvider(unreliable) as provider:
        models = [{"spec": provider.spec(name), "structured": structured} for name in "ab"]
        games = {"games": ["HUPI", "Coalition"], "min_size": 3, "matches": 2, "chat": 2}
        play(arena(*models, "bot:liar", chat_order=order, **games), tmp_path / "run")
    played = rounds(tmp_path / "run")
    assert any(each.slips for each in played)
    assert structured or any(move.fallback for each in played for move in each.moves.values())
    assert_replies_are_checked(tmp_path / "run")


def test_a_game_with_phases_of_its_own(tmp_path):
    with FakeProvider(unreliable) as provider:
        model = {"spec": provider.spec(), "structured": True}
        bots = [f"{name}=bot:liar" for name in "abcd"]
        play(arena(model, *bots, games=["Barter"], min_size=5), tmp_path / "run")
    assert_replies_are_checked(tmp_path / "run")


def test_one_changed_word_is_found_in_its_round(tmp_path):
    with FakeProvider() as provider:
        play(arena(provider.spec(), "bot:liar"), tmp_path / "run")
    edit = "UPDATE calls SET text = replace(text, 'I offer', 'I owe') WHERE round = 3"
    found = changed(tmp_path / "run", edit).stdout
    assert "its stored replies lead to other messages in round 3 than the record holds" in found


def test_a_market_episode(tmp_path):
    with FakeProvider(unreliable) as provider:
        play(market(provider.spec()), tmp_path / "run")
    (episode,) = results(tmp_path / "run").values()
    assert any(step.cut_off for step in episode.steps)
    assert_replies_are_checked(tmp_path / "run")


def test_a_live_cast_with_its_scripts_standing_in(tmp_path):
    with FakeProvider(unreliable) as provider:
        run = ExamRun(players=[provider.spec("me")], matches=4, cast_model=provider.spec("cast"))
        play(exam_work(run), tmp_path / "run")
    said = [
        turn for each in rounds(tmp_path / "run") for turn in (*each.chat, *each.moves.values())
    ]
    assert any(turn.reasoning == BY_SCRIPT for turn in said)
    assert_replies_are_checked(tmp_path / "run")


def test_a_text_agent(tmp_path):
    play(arena("py:tests.runs.test_audit:Echo", "bot:liar", seed=1), tmp_path / "run")
    assert any(each.slips for each in rounds(tmp_path / "run"))
    assert_replies_are_checked(tmp_path / "run")


def test_a2a_agents_of_words_and_of_data_in_a_match_that_was_broken_off(tmp_path):
    def script(history):
        if len(agent.contexts) == 1:
            return task("failed", "Oops") if len(history) == 9 else None
        return plain_answer(history) if len(history) > 8 else "Second thoughts."

    with Scripted(script) as agent, purple("bot:scholar") as url:
        work = arena(f"words=a2a:{agent.url}", f"data=a2a:{url}", "bot:liar", min_size=3, seed=1)
        stop_reason(work, tmp_path / "run")
        play(work, tmp_path / "run")
    assert column(tmp_path / "run", "SELECT max(attempt) FROM calls") == [1]
    assert_replies_are_checked(tmp_path / "run")


@pytest.mark.parametrize("cut_off_again", [False, True])
def test_an_a2a_agent_that_broke_off_before_a_predictions_retry(tmp_path, cut_off_again):
    def script(history):
        is_first = len(agent.contexts) == 1
        if len(history) == 3 and (is_first or cut_off_again):
            return "<think>and then"
        if len(history) == 4 and is_first:
            return task("failed", "Oops")
        if history[-1]["task"] == "predict":
            return f'<prediction>[{{"Price": {1 if is_first else 2}}}]</prediction>'
        return None

    with Scripted(script) as agent:
        work = arena(f"me=a2a:{agent.url}", "bot:liar", "bot:scholar", min_size=3, chat=0, seed=1)
        stop_reason(work, tmp_path / "run")
        play(work, tmp_path / "run")
    assert rounds(tmp_path / "run")[0].slips[0].cut_off
    assert_replies_are_checked(tmp_path / "run")


def test_a_class_that_leaves_no_replies_is_counted_apart(tmp_path):
    play(arena("py:tests.players.second_thoughts:Steady", "bot:liar", seed=1), tmp_path / "run")
    assert (
        "In 1 of them, a Python class or a person played"
        in comity("verify", tmp_path / "run").stdout
    )


def test_a_legal_match_in_which_the_cast_left_its_script(tmp_path):
    play(exam_work(ExamRun(players=["bot:liar"], matches=2)), tmp_path / "run")
    ((job, record),) = [each for each in results(tmp_path / "run").items() if each[1].exam.place]
    meek = play_on(Match(find_suite().setup(0, 1).spec), [find_bot("cooperator")] * 2)
    forged = pack(replace(meek.record(record.agents), exam=record.exam))
    found = changed(tmp_path / "run", "UPDATE matches SET record = ? WHERE id = ?", forged, job)
    assert found.returncode == 1 and "the cast did not play as scripted in round 1" in found.stdout


def test_an_earlier_releases_folder_verifies_and_says_what_was_not_checked(tmp_path):
    result = comity("verify", copytree(FORMATS / "2-live-exam", tmp_path / "old"))
    assert result.returncode == 0
    assert "were not checked" in result.stdout and f", {LEAD_THERE}." not in result.stdout
