import asyncio
import json
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import pytest
from starlette.responses import RedirectResponse, Response

from comity.players.a2a.http import AllowedHosts
from comity.seeds import is_secret
from comity.serve.a2a_app import agent_app, green_card
from comity.serve.green import assessment
from comity.serve.green.agent import GreenAgent
from comity.serve.green.assessment import GreenSettings
from comity.store.agentbeats import read_results_file
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity
from tests.peers.gateway import query
from tests.peers.scripted import Scripted, nobody_listening, on, task
from tests.servers import serving, wait_until

QUICK = {"games": ["HUPI"], "chat": 0, "max_size": 2}


@contextmanager
def green(allowed=(), max_sessions=4, idle_seconds=None, concurrency=8, out=None):
    with TemporaryDirectory() as folder:
        limits = (200, max_sessions, idle_seconds, concurrency, 30)
        agent = GreenAgent(GreenSettings(out or Path(folder), AllowedHosts(allowed), *limits))
        with serving(agent_app(green_card(), lambda: agent)) as url:
            yield url


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(assessment, "GIVE_UP_SECONDS", 0)
    monkeypatch.setattr(assessment, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(assessment, "REFRESH_SECONDS", 0.02)


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def call(url, method, **params):
    return httpx.post(url, json=rpc(method, **params), timeout=60, verify=False).json()


def request(*urls, **config):
    text = json.dumps({"participants": dict(zip("abcd", urls, strict=False)), "config": config})
    return {"role": "user", "messageId": "m", "parts": [{"kind": "text", "text": text}]}


def assess(url, *urls, blocking=True, **config):
    message = request(*urls, **QUICK | config)
    return call(url, "message/send", message=message, configuration={"blocking": blocking})[
        "result"
    ]


def stream(url, method, **params):
    with httpx.stream("POST", url, json=rpc(method, **params), timeout=60) as response:
        for line in response.iter_lines():
            if line.startswith("data:"):
                yield json.loads(line[5:])["result"]


def ending(result):
    return result["status"]["state"], result["status"]["message"]["parts"][0]["text"]


def entries(result):
    return [part["data"] for each in result.get("artifacts", []) for part in each["parts"]]


@pytest.fixture(scope="module")
def url():
    with green() as url:
        yield url


@pytest.fixture
def agent():
    with Scripted() as agent:
        yield agent


def test_results_come_in_the_published_layout_with_a_context_to_each_seat(url, agent):
    result = assess(url, agent.url, agent.url)
    assert ending(result) == ("completed", "Finished 2 of 2 matches.")
    assert [each["name"] for each in result["artifacts"]] == ["Game1", "Game2", "Results"]
    one, two, last = entries(result)
    assert [*one, *two, *sorted(last)] == ["Game1", "Game2", "outages", "planned", "results"]
    ids = [one["Game1"]["GameID"]] * 2 + [two["Game2"]["GameID"]] * 2
    assert [row["game_id"] for row in last["results"]] == ids
    assert [len(history) for history in agent.contexts.values()] == [13] * 4


def test_status_keeps_coming_while_an_agent_thinks(url, agent, monkeypatch):
    monkeypatch.setattr(assessment, "STATUS_SECONDS", 0.05)
    agent.script = lambda history: asyncio.sleep(0.5) if len(history) == 1 else None
    message = request(agent.url, agent.url, **QUICK, max_runs=1, colour="red")
    first, *events, last = stream(url, "message/stream", message=message)
    assert ending(first) == (
        "submitted",
        "Planned 1 matches. Ignored these config keys: ['colour'].",
    )
    notes = [ending(event) for event in events if "status" in event]
    assert notes.count(("working", "Finished 0 of 1 matches.")) > 2
    assert (ending(last)[0], last["final"]) == ("completed", True)


def test_a_caller_that_hung_up_can_subscribe_again(url, agent):
    events = stream(url, "message/stream", message=request(agent.url, agent.url, **QUICK))
    task_id = next(events)["id"]
    events.close()
    assert ending(list(stream(url, "tasks/resubscribe", id=task_id))[-1])[0] == "completed"
    assert len(entries(call(url, "tasks/get", id=task_id)["result"])) == 3


def test_cancelling_stops_the_calls_keeps_finished_matches_and_frees_the_place(agent):
    with green(max_sessions=1) as url, Scripted(lambda _: asyncio.sleep(0.2)) as slow:
        task_id = assess(url, agent.url, agent.url, slow.url, blocking=False)["id"]
        state, reason = ending(assess(url, agent.url, agent.url))
        assert (state, "limit of 1 assessments" in reason) == ("rejected", True)
        wait_until(lambda: "2 of 6" in ending(call(url, "tasks/get", id=task_id)["result"])[1])
        cancelled = call(url, "tasks/cancel", id=task_id)["result"]
        time.sleep(0.25)
        sent = len(slow.requests)
        assert ending(cancelled) == ("canceled", "Cancelled. Finished 2 of 6 matches.")
        assert {row["agent"] for row in entries(cancelled)[-1]["results"]} == {"a", "b"}
        assert call(url, "tasks/cancel", id=task_id)["error"]["code"] == -32002
        assert ending(assess(url, agent.url, agent.url))[0] == "completed"
        assert len(slow.requests) == sent


def test_an_agent_that_breaks_off_its_losses_gets_no_rank_and_no_mean(url, agent, tmp_path):
    def quits_its_first_match(history):
        is_that_match = history[0] == next(iter(quitter.contexts.values()))[0]
        return task("failed", "Down") if is_that_match and len(history) > 4 else None

    def saved(name, result):
        ids = {role: role for role in "abc"}
        (file := tmp_path / name).write_text(
            json.dumps({"participants": ids, "results": entries(result)})
        )
        return file

    with Scripted(quits_its_first_match) as quitter:
        result = assess(url, agent.url, agent.url, quitter.url)
    state, note = ending(result)
    assert state == "failed"
    assert note == (
        "Nobody is ranked. Finished 5 of 6 matches. "
        "Outages of c: 1 (its task ended as failed: Down)."
    )
    broken = saved("broken.json", result)
    assert len(read_results_file(broken).matches) == 5
    row = {"id": "c", "payoff": None, "matches": 0, "outages": 1, "unfinished": 1}
    assert (query("payoff", broken), query("classic", broken)) == ([row], [])
    assert comity("import", broken, "--out", tmp_path / "run").returncode == 0
    board = json.loads(comity("leaderboard", tmp_path / "run", "--format", "json").stdout)
    (own,) = (row for row in board if row["agent"] == "c")
    assert [own[key] for key in ("rank", "payoff", "elo", "unfinished")] == [None, None, None, 1]

    whole = saved("whole.json", assess(url, agent.url, agent.url, agent.url))
    rated = {row["id"]: row["payoff"] for row in query("payoff", whole)}
    assert None not in rated.values()
    assert {row["id"]: row["payoff"] for row in query("payoff", whole, broken)} == rated | {
        "c": None
    }
    assert {row["id"] for row in query("classic", whole, broken)} == {"a", "b"}
    one_shard = saved("shard.json", assess(url, agent.url, agent.url, agent.url, num_shards=2))
    assert query("payoff", one_shard) == query("classic", one_shard) == []


def test_an_agent_that_refuses_the_assessor_does_not_stop_the_others(agent):
    with green(concurrency=1) as url, Scripted(on("act", Response(None, 401))) as refuser:
        result = assess(url, refuser.url, agent.url, agent.url, agent.url)
    assert ending(result)[1].startswith("Nobody is ranked. Finished 6 of 12 matches. Outages of a")


def test_a_match_that_broke_once_is_played_again_in_new_contexts(url, agent):
    failures = [task("failed")]
    with Scripted(lambda history: failures.pop() if len(history) == 3 and failures else None) as a:
        result = assess(url, a.url, agent.url, max_runs=1)
    assert [len(history) for history in a.contexts.values()] == [3, 13]
    assert len(entries(result)[-1]["results"]) == 2
    assert [each["left_out"] for each in entries(result)[-1]["outages"]] == [False]


def test_an_agent_that_stays_down_is_given_up_and_the_assessment_fails(agent):
    with green(concurrency=1) as url, Scripted(lambda _: task("failed")) as down:
        result = assess(url, agent.url, down.url, games=None)
    assert ending(result)[0] == "failed"
    assert not entries(result)[-1]["results"]
    assert 10 <= len(down.contexts) < 30


def test_an_unreachable_participant_fails_the_assessment_before_any_match(url, agent):
    with nobody_listening() as gone:
        state, note = ending(assess(url, agent.url, gone))
    assert (state, f"b: cannot connect to {gone}" in note) == ("failed", True)
    assert not agent.contexts


def test_a_shard_with_no_share_completes_empty(url, agent):
    result = assess(url, agent.url, agent.url, shard_index=2, num_shards=3)
    assert ending(result)[0] == "completed"
    assert entries(result) == [{"results": [], "outages": [], "planned": 2}]


def test_the_host_list_holds_for_participants_cards_and_redirects(agent):
    with green(allowed=["127.0.0.1"]) as url, Scripted(host="127.0.0.2") as outside:
        named = assess(url, agent.url, outside.url)
        with Scripted(card_url=outside.url) as pointer:
            on_card = assess(url, agent.url, pointer.url)
        with Scripted(lambda _: RedirectResponse(outside.url)) as redirector:
            redirected = assess(url, agent.url, redirector.url)
        assert ending(assess(url, agent.url, agent.url, max_runs=1))[0] == "completed"
    endings = [ending(each) for each in (named, on_card, redirected)]
    assert [state for state, _ in endings] == ["rejected", "rejected", "failed"]
    assert all("is not on the allowed list" in note for _, note in endings)
    assert not outside.requests


def test_results_can_be_made_to_expire_and_none_can_be_listed(agent):
    with green(idle_seconds=0.05) as url:
        task_id = assess(url, agent.url, agent.url, max_runs=1)["id"]
        time.sleep(0.1)
        assert call(url, "tasks/get", id=task_id)["error"]["code"] == -32001
        listing = httpx.post(url, json=rpc("ListTasks"), headers={"A2A-Version": "1.0"})
    assert listing.json()["error"]["code"] == -32004


def test_a_lone_participant_takes_the_exam_in_whole_pairs(url, agent):
    result = assess(url, agent.url, num_instances=5, seed=7)
    *games, last = entries(result)
    assert (ending(result)[0], len(games), len(agent.contexts)) == ("completed", 4, 4)
    exam = last["exam"]
    assert [exam[key] for key in ("suite", "seed", "agent", "matches")] == [1, "7", "a", 4]
    assert exam["score_low"] < exam["score"] < exam["score_high"]
    own = [row["payoff"] for row in last["results"] if row["agent"] == "a"]
    assert own == [deal["payoff"] for deal in exam["deals"]]


def test_with_no_seed_the_exam_draws_a_secret_one_and_tells_it_only_at_the_end(url, agent):
    *before, results, _ = stream(url, "message/stream", message=request(agent.url, max_runs=2))
    exam = results["artifact"]["parts"][0]["data"]["exam"]
    assert (exam["suite"], exam["secret_seed"], is_secret(int(exam["seed"]))) == (2, True, True)
    heard = [[each for each in before if "status" in each], agent.contexts]
    assert exam["seed"] not in json.dumps(heard)
    assert entries(assess(url, agent.url, max_runs=2))[-1]["exam"]["seed"] != exam["seed"]


@pytest.mark.parametrize(
    ("matches", "share"), [(8, 0.05), pytest.param(160, 0.005, marks=pytest.mark.slow)]
)
def test_an_exam_finishes_although_some_messages_fail(url, matches, share):
    chance = Random(1)
    with Scripted(lambda _: Response(None, 500) if chance.random() < share else None) as flaky:
        result = assess(url, flaky.url, max_runs=matches, seed=1)
    last = entries(result)[-1]
    assert (ending(result)[0], len(last["exam"]["deals"])) == ("completed", matches)
    assert last["exam"]["score"] is not None
    assert {each["left_out"] for each in last["outages"]} == {False}


def test_results_survive_a_restart_in_a_folder_that_the_command_line_reads(agent, tmp_path):
    with green(out=tmp_path) as url:
        result = assess(url, agent.url, max_runs=4)
    with green(out=tmp_path) as url:
        assert call(url, "tasks/get", id=result["id"])["result"] == result
        assert list(stream(url, "tasks/resubscribe", id=result["id"])) == [result]
        around = f"../{tmp_path.name}/{result['id']}"
        assert call(url, "tasks/get", id=around)["error"]["code"] == -32001
    assert comity("verify", tmp_path / result["id"]).returncode == 0
    shown = comity("leaderboard", tmp_path / result["id"], "--format", "json").stdout
    (row,) = (row for row in json.loads(shown) if row["agent"] == "a")
    assert row["score"] == pytest.approx(entries(result)[-1]["exam"]["score"], abs=0.01)


@pytest.mark.parametrize("by_task_id", [True, False])
def test_an_interrupted_assessment_goes_on_with_its_secret_seed(agent, tmp_path, by_task_id):
    async def hangs_in_all_but_two_matches(history):
        is_early = any(history is each for each in list(agent.contexts.values())[:2])
        while agent.script and not is_early:
            await asyncio.sleep(0.02)

    agent.script = hangs_in_all_but_two_matches
    with green(out=tmp_path) as url:
        task_id = assess(url, agent.url, max_runs=6, blocking=False)["id"]
        wait_until(lambda: "Finished 2" in ending(call(url, "tasks/get", id=task_id)["result"])[1])
    with reading(tmp_path / task_id) as folder:
        stored = {match.id for match in load_matches(folder)}
    assert len(stored) == 2
    agent.script, asked = None, len(agent.contexts)
    with green(out=tmp_path) as url:
        if by_task_id:
            list(stream(url, "tasks/resubscribe", id=task_id))
        else:
            assert assess(url, agent.url, max_runs=6)["id"] == task_id
        result = call(url, "tasks/get", id=task_id)["result"]
    *games, last = entries(result)
    assert stored < {each["Comity"]["id"] for game in games for each in game.values()}
    assert len(agent.contexts) - asked == 4
    assert last["exam"]["score"] is not None


def test_an_exam_that_an_outage_breaks_fails_and_has_no_score(url):
    def breaks_off_in_hupi(history):
        return task("failed", "No.") if "1 to 10" in history[0]["message"] else None

    with Scripted(breaks_off_in_hupi) as agent:
        result = assess(url, agent.url, num_instances=4)
    state, note = ending(result)
    assert (state, note.startswith("The exam has no score. Finished 2 of 4")) == ("failed", True)
    assert entries(result)[-1]["exam"]["score"] is None


@pytest.mark.parametrize("seats", [1, 2])
def test_an_agent_cannot_take_its_moves_back_by_breaking_off(url, seats):
    tried = set()

    def breaks_off_and_plays_otherwise(history):
        deal, now = (history[0]["message"], str(history[1:2])), history[-1]
        acts = sum(each["task"] == "act" for each in history)
        if now["task"] == "act" and acts == 3 and deal not in tried:
            tried.add(deal)
            return task("failed", "Again, please.")
        if now["task"] == "act" and acts < 3 and deal in tried:
            return "I take it back."
        return None

    def moves(script):
        with Scripted(script) as first, Scripted() as second:
            urls = [first.url, second.url][:seats]
            *games, last = entries(assess(url, *urls, num_instances=2, seed=7))
        rounds = [each["Rounds"] for game in games for each in game.values()]
        return [[played["Actions"] for played in each] for each in rounds], len(last["outages"])

    straight, none = moves(None)
    assert none == 0
    assert moves(breaks_off_and_plays_otherwise) == (straight, len(tried))
    assert tried
