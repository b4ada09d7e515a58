"""What stands, and what is refused, when a run with a `py:` or A2A player is resumed."""

import os
import signal

import pytest

from comity.errors import InputError
from comity.runs.exam import ExamRun, exam_work
from comity.seeds import is_secret
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.peers.scripted import Scripted, on, purple, task
from tests.running import (
    arena,
    column,
    exit_code_of,
    exit_with,
    in_a_process,
    market,
    play,
    results,
    stop_reason,
)

WORK = {
    "arena": lambda me: arena(me, "bot:liar"),
    "exam": lambda me: exam_work(ExamRun(players=[me], matches=2, seed=3)),
    "market": market,
}


def agent(name, **settings):
    return {"spec": f"me=py:tests.players.second_thoughts:{name}", **settings}


def outcomes(out):
    return sorted(map(repr, results(out).values()))


@pytest.fixture
def order(tmp_path, monkeypatch):
    monkeypatch.setenv("FICKLE", str(tmp_path / "order"))
    return tmp_path / "order"


@pytest.mark.parametrize(
    ("kind", "how"), [("arena", "raises"), ("market", "raises"), ("arena", "hangs")]
)
def test_an_agents_earlier_replies_stand(tmp_path, order, kind, how):
    work = WORK[kind](agent("Fickle", timeout=2 if how == "hangs" else 60))
    order.write_text(how)
    stop_reason(work, tmp_path / "run")
    assert column(tmp_path / "run", "SELECT count(*) FROM replies")[0] >= 3
    play(work, tmp_path / "run", max_calls=0)
    play(WORK[kind](agent("Steady")), tmp_path / "steady")
    assert outcomes(tmp_path / "run") == outcomes(tmp_path / "steady")
    left = "SELECT count(*) FROM replies UNION ALL SELECT count(*) FROM calls"
    assert column(tmp_path / "run", left) == [0, 0]


def test_they_stand_in_the_exam(tmp_path, order):
    order.write_text("raises")
    stop_reason(WORK["exam"](agent("Fickle")), tmp_path / "run", concurrency=1)
    play(WORK["exam"](agent("Fickle")), tmp_path / "run")
    play(WORK["exam"](agent("Steady")), tmp_path / "steady")
    fickle, steady = (
        {record.exam.place: record for record in results(tmp_path / name).values()}
        for name in ("run", "steady")
    )
    assert fickle[0] == steady[0]
    assert fickle[1] != steady[1]  # begun after it had changed its mind


def exit_of_market(order, *arguments):
    os.environ["FICKLE"] = str(order)
    raise SystemExit(comity("market", *arguments).returncode)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "code"), [("SIGKILL", -9), ("SIGINT", 3)])
def test_they_stand_after_a_kill_or_ctrl_c(tmp_path, order, how, code):
    order.write_text(how)
    episode = ("--task", "resource_acquisition", "--episodes", 1, "--seed", 0)
    command = (*players(agent("Fickle")["spec"]), *episode, "--out", tmp_path / "run")
    assert exit_code_of(in_a_process(exit_of_market, order, *command)) == code
    assert comity("market", *command).returncode == 0
    play(market(agent("Steady")), tmp_path / "steady")
    assert outcomes(tmp_path / "run") == outcomes(tmp_path / "steady")


@pytest.mark.slow
def test_they_stand_on_a_cluster_which_reads_the_cards_too(tmp_path, order):
    pytest.importorskip("distributed")
    order.write_text("raises")
    with Scripted() as other:
        work = arena(agent("Fickle"), f"other=a2a:{other.url}")
        assert "I am losing" in stop_reason(work, tmp_path / "run", cluster="local")
        play(work, tmp_path / "run", cluster="local")
        play(arena(agent("Steady"), f"other=a2a:{other.url}"), tmp_path / "steady")
    assert outcomes(tmp_path / "run") == outcomes(tmp_path / "steady")
    cards = [column(tmp_path / name, "SELECT digest FROM cards") for name in ("run", "steady")]
    assert cards[0] == cards[1] != []


def test_an_a2a_agent_hears_it_all_again_while_the_model_beside_it_is_replayed(tmp_path):
    def fickle(history):
        if len(remote.contexts) == 1:
            return task("failed", "I am losing.") if len(history) == 12 else None
        return "I take it all back." if len(history) < 12 else None

    with Scripted(fickle) as remote, FakeProvider() as model:
        work = arena(f"me=a2a:{remote.url}", model.spec(name="model"))
        stop_reason(work, tmp_path / "run")
        play(work, tmp_path / "run")
        first, second = remote.contexts.values()
        paid, remote.script = model.count, None
        play(work, tmp_path / "steady")
    assert second[:12] == first
    assert results(tmp_path / "run") == results(tmp_path / "steady")
    assert paid == model.count - paid
    attempts = "SELECT DISTINCT agent || attempt FROM calls ORDER BY 1"
    assert column(tmp_path / "run", attempts) == ["me0", "me1", "model0"]


@pytest.mark.parametrize("kind", ["run", "market"])
@pytest.mark.slow
def test_a_killed_run_of_an_a2a_agent_resumes_on_a_secret_seed_that_it_was_never_sent(
    tmp_path, kind
):
    def kill_then_recant(history):
        if len(remote.contexts) == 2 and len(history) == 6:
            os.kill(process.pid, signal.SIGKILL)
        # The third context plays the second's match again.
        return "I take it all back." if len(remote.contexts) == 3 and len(history) < 6 else None

    arena_flags = ("--player", "bot:liar", "--game", "HUPI", "--chat", 1, "--matches", 2)
    market_flags = ("--task", "resource_acquisition", "--episodes", 2)
    with Scripted(kill_then_recant) as remote:
        command = [kind, "--player", f"me=a2a:{remote.url}", "--concurrency", 1]
        command += arena_flags if kind == "run" else market_flags
        process = in_a_process(exit_with, *command, "--out", tmp_path / "run")
        assert exit_code_of(process) == -signal.SIGKILL
        assert comity(*command, "--out", tmp_path / "run").returncode == 0
        heard = repr([remote.contexts, [each.headers for each in remote.requests]])
        assert len(remote.contexts) == 3
        (seed,) = column(tmp_path / "run", "SELECT settings ->> 'seed' FROM runs")
        remote.script = None
        assert comity(*command, "--seed", seed, "--out", tmp_path / "whole").returncode == 0
    records = results(tmp_path / "run")
    assert is_secret(seed) and records == results(tmp_path / "whole")
    secrets = [seed, *records, *(record.seed for record in records.values())]
    assert not any(str(each) in heard for each in secrets)


@pytest.mark.parametrize("script", [None, on("act", task("failed"))])
def test_a_folder_is_refused_to_an_agent_with_another_card(tmp_path, script):
    with Scripted(script) as remote:
        command = ["run", *players(f"me=a2a:{remote.url}", "bot:liar"), "--out", tmp_path]
        command += ["--game", "HUPI", "--matches", 1, "--chat", 0]
        assert comity(*command).returncode == (3 if script else 0)
        sent, remote.script = len(remote.contexts), None
        remote.card = {"name": "scripted", "version": "2"}
        refused = comity(*command)
        assert len(remote.contexts) == sent
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "me: its agent card has changed" in refused.stderr
    unreachable = comity(*command)
    assert (unreachable.returncode, unreachable.stdout) == (3, "")
    assert comity(*command, "--dry-run").returncode == 0


def test_a_card_that_differs_in_its_address_or_key_order_is_the_same(tmp_path):
    with Scripted() as remote:
        work = arena(f"me=a2a:{remote.url}", "bot:liar", chat=0)
        remote.card = {"name": "a", "version": "1", "iconUrl": "http://one:1/icon.png"}
        play(work, tmp_path)
        remote.card = {"iconUrl": "https://two/icon.png", "version": "1", "name": "a"}
        remote.card_url = "http://localhost:{port}/rpc"
        assert play(work, tmp_path).found == 1


def test_our_purple_agents_card_tells_two_players_of_one_name_apart(tmp_path):
    with purple("me=bot:liar") as url:
        work = arena(f"a2a:{url}", "bot:random", chat=0)
        play(work, tmp_path)
    port = int(url.rpartition(":")[2])
    with purple("me=bot:scholar", port=port), pytest.raises(InputError, match="card has changed"):
        play(work, tmp_path)
