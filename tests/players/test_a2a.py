import asyncio
import json
import os

import pytest
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from comity.games import DEFAULT_GAMES
from comity.match import MatchSpec
from comity.match.replay import verify
from comity.players.a2a.http import http_url, reachable
from comity.providers.call import Misconfigured, Outage
from comity.runs.market import EpisodeJob
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.peers.mind import plain_answer
from tests.peers.scripted import Scripted, message, nobody_listening, on, played, task

TALK = MatchSpec("HUPI", 2, chat=1)
SILENT = MatchSpec("HUPI", 2, chat=0)


def against_bots(script, spec=TALK, **settings):
    with Scripted(script) as agent:
        specs = [f"a2a:{agent.url}", *["bot:cooperator"] * (spec.size - 1)]
        return played(spec, specs, **settings), agent


def said_by_agent(record):
    return [t for each in record.rounds for t in each.chat if t.sender == record.players[0]]


@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_one_agent_in_every_seat_is_sent_the_five_tasks_in_separate_contexts(game):
    with Scripted() as agent:
        record = played(MatchSpec(game, 3, seed=1, chat=1), [f"a2a:{agent.url}"] * 3)
    verify(record)
    assert not any(each.slips for each in record.rounds)
    assert sorted(h[0]["info"]["name"] for h in agent.contexts.values()) == sorted(record.players)
    for background, *rest in agent.contexts.values():
        me, others = background["info"]["name"], background["info"]["opponents"]
        assert list(background["info"]) == ["name", "opponents", "preferences"]
        assert sorted([me, *others]) == sorted(record.players)
        assert all(list(sent) == ["task", "message", "info"] for sent in rest)
        one_round = ["chat", "chat", "predict", "predict", "act", "observe"]
        assert [sent["task"] for sent in rest] == one_round * len(record.rounds)
        for number, done in enumerate(record.rounds):
            *chats, first, second, act, observe = rest[6 * number : 6 * number + 6]
            for chat in chats:
                pair = {me, chat["info"]["from"]}
                opening = next(t for t in done.chat if {t.sender, t.listener} == pair)
                heard = "Hello" if opening.sender == me else opening.text
                assert chat["info"] == {"from": chat["info"]["from"], "to": me, "message": heard}
            assert [first["info"], second["info"]] == others
            assert first["message"].count(act["info"].partition(" where")[0]) == 1
            assert act["message"].endswith(act["info"])
            assert observe["info"]["score"] == done.scores[me]
            assert f"Round {number + 1} is over" in observe["message"]
        told = "\n".join(sent["message"] for sent in rest)
        heard = [t.text for each in record.rounds for t in each.chat if t.listener == me]
        assert all(f'"{text}"' in told for text in heard)
        assert "SECRET" not in json.dumps(rest)


def test_the_scheduler_template_ends_with_its_options():
    record, agent = against_bots(None, MatchSpec("Scheduler", 2, chat=0))
    (history,) = agent.contexts.values()
    template = next(sent["info"] for sent in history if sent["task"] == "act")
    values = record.secrets[record.players[0]]
    assert set(template.partition("one of: ")[2].split(", ")) == set(values)
    assert all(f"{k}: {v}" in history[0]["info"]["preferences"] for k, v in values.items())


def test_a_pledge_reaches_an_agent_that_reads_only_info():
    _, agent = against_bots(None, MatchSpec("HUPI", 2, chat=2))
    (history,) = agent.contexts.values()
    heard = [sent["info"]["message"] for sent in history if sent["task"] == "chat"]
    assert any('<pledge>[{"Price": ' in text for text in heard)


def test_an_eliminated_seat_observes_its_last_round_once():
    with Scripted() as agent:
        specs = [f"a2a:{agent.url}", "bot:stubborn", "bot:stubborn"]
        record = played(MatchSpec("Survivor", 3, chat=0), specs)
    (history,) = agent.contexts.values()
    lived = sum(record.players[0] in each.moves for each in record.rounds)
    assert [sent["task"] for sent in history].count("observe") == lived
    assert history[-1]["info"]["lives"] == 0


THOUGHT = {"kind": "text", "text": "SECRET", "metadata": {"adk_thought": True}}


@pytest.mark.parametrize(
    "reply",
    [
        "Let us share.",
        "SECRET</think>Let us share.",
        message(THOUGHT, "Let us share."),
        message({"kind": "data", "data": {"reasoning": "SECRET", "message": "Let us share."}}),
        task("completed", "Let us share."),
        task("input-required", "Let us share."),
        task("completed", "Done", answer=["<mess", "age>Let us share.</message>"]),
        task("completed", reasoning=["SECRET"], answer=["Let us share."]),
        task("completed", "<message>Let us share.</message>", notes=["SECRET"]),
    ],
)
def test_the_listener_gets_the_message_however_it_was_sent(reply):
    record, _ = against_bots(on("chat", reply))
    assert {turn.text for turn in said_by_agent(record)} == {"Let us share."}


def test_a_task_that_is_still_working_is_waited_for():
    with Scripted(lambda history: task("working", "Hm") if len(history) == 2 else None) as agent:
        agent.polled = task("completed", "At last.")
        record = played(TALK, [f"a2a:{agent.url}", "bot:random"])
    assert said_by_agent(record)[0].text == "At last."


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (task("failed", "Out of quota"), "ended as failed: Out of quota"),
        (task("rejected"), "ended as rejected"),
        (HTMLResponse("<h1>Bad gateway</h1>", 502), "HTTP 502"),
        (HTMLResponse("<h1>Hello</h1>"), "JSONDecodeError"),
        (JSONResponse({"id": 1, "error": {"code": -32603, "message": "Broken"}}), "Broken"),
        ({"kind": "message", "parts": 3}, "not valid A2A"),
        (Response(b"x", headers={"Content-Encoding": "gzip"}), "compressed"),
    ],
)
def test_a_failure_is_an_outage_and_the_message_is_not_sent_twice(reply, reason):
    with Scripted(on("chat", reply)) as agent, pytest.raises(Outage, match=f"^p0: .*{reason}"):
        played(TALK, [f"a2a:{agent.url}", "bot:random"])
    assert [len(history) for history in agent.contexts.values()] == [2]


def test_a_slow_agent_is_named_with_its_timeout_and_not_asked_twice():
    slow = Scripted(lambda _: asyncio.sleep(1.1))
    with slow as agent, pytest.raises(Outage, match=r"^p0: .*timeout of 1 s"):
        played(TALK, [f"a2a:{agent.url}", "bot:random"], timeout=1)
    assert [len(history) for history in agent.contexts.values()] == [1]


def test_a_message_that_was_turned_away_is_sent_again():
    refusals = [Response(status_code=429, headers={"Retry-After": "0.01"}), Response(None, 503)]

    def script(history):
        if len(history) == 2 and refusals:
            history.pop()
            return refusals.pop()
        return None

    assert against_bots(script)[0] == against_bots(None)[0]
    assert not refusals


def test_a_finished_match_stands_if_its_last_observe_fails():
    def script(history):
        return task("failed") if history[-1]["task"] == "observe" and len(history) == 13 else None

    record, agent = against_bots(script, SILENT)
    assert len(record.rounds) == 4
    assert [len(history) for history in agent.contexts.values()] == [13]


def test_an_oversized_reply_is_a_slip_and_no_outage():
    record, _ = against_bots(lambda h: "x" * 10**7 if len(h) == 3 else None, SILENT)
    assert [(slip.kind, slip.cut_off) for slip in record.rounds[0].slips] == [("act", True)]


def test_an_invalid_move_gets_the_reason_and_then_the_fallback():
    record, agent = against_bots(on("act", '<decision>[{"Price": 11}]</decision>'), SILENT)
    (history,) = agent.contexts.values()
    assert [sent["task"] for sent in history[2:6]] == ["act", "act", "act", "observe"]
    assert "must be from 1 to 10" in history[3]["message"]
    assert record.rounds[0].moves[record.players[0]].fallback


def test_only_the_prediction_that_was_cut_off_is_asked_again():
    def script(history):
        first = history[0]["info"]["opponents"][0]
        return "<think>and then" if history[-1]["info"] == first else None

    record, agent = against_bots(script, MatchSpec("HUPI", 3, chat=0))
    me, first, second = record.players
    (history,) = agent.contexts.values()
    assert [sent["info"] for sent in history[1:5]] == [first, second, first, first]
    made = {p.target: p.action for p in record.rounds[0].predictions if p.predictor == me}
    assert made[first] is None
    assert made[second] is not None


def test_an_agent_may_name_its_own_context():
    def script(history):
        return message("", contextId="its-own") if history[-1]["task"] == "background" else "[]"

    _, agent = against_bots(script, SILENT)
    assert agent.contexts["its-own"][0]["task"] == "predict"
    assert len(agent.contexts) == 2


def test_connections_are_reused():
    _, agent = against_bots(None)
    assert len(agent.requests) == 18
    assert len({request.client.port for request in agent.requests}) < 3


def test_a_market_episode_is_a_background_its_acts_and_an_observe():
    job = EpisodeJob("", ("p0",), "resource_acquisition", "standard", 0)
    with Scripted() as agent:
        record = played(job, [f"a2a:{agent.url}"])
    (history,) = agent.contexts.values()
    assert [t["task"] for t in history] == ["background", *["act"] * len(record.steps), "observe"]
    assert {step.action["action_type"] for step in record.steps} == {"OBSERVE"}


@pytest.mark.parametrize(
    ("advertised", "given", "expected"),
    [
        ("http://0.0.0.0:9019/", "http://agent:80", "http://agent"),
        ("http://[::]:9019/rpc", "http://agent:1", "http://agent:1/rpc"),
        ("http://127.0.0.1:9019/", "https://proxy/to/a", "https://proxy/to/a"),
        ("http://localhost:9019/a", "http://127.0.0.1:9019", "http://127.0.0.1:9019/a"),
        ("http://127.0.0.1:2/", "http://127.0.0.1:1", "http://127.0.0.1:2/"),
        ("https://other/rpc", "http://agent:1", "https://other/rpc"),
    ],
)
def test_where_a_card_leads(advertised, given, expected):
    assert reachable(advertised, http_url(given)) == expected


def test_an_agent_under_a_path_that_advertises_its_bind_address():
    with Scripted(card_url="http://0.0.0.0:{port}/") as agent:
        played(SILENT, [f"a2a:{agent.url}/team/a", "bot:random"])
    paths = {str(request.url) for request in agent.requests}
    assert paths == {f"{agent.url}/team/a/.well-known/agent-card.json", f"{agent.url}/team/a"}


def test_a_token_goes_only_to_the_address_given(monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "hunter2")
    with Scripted() as other, Scripted(lambda _: RedirectResponse(other.url)) as agent:
        played(SILENT, [f"a2a:{agent.url}", "bot:random"], key_env="AGENT_TOKEN")
        with Scripted(card_url=other.url) as pointer:
            played(SILENT, [f"a2a:{pointer.url}", "bot:random"], key_env="AGENT_TOKEN")
    assert {r.headers.get("authorization") for r in agent.requests} == {"Bearer hunter2"}
    assert {r.headers.get("authorization") for r in other.requests} == {None}


def test_a_token_is_never_quoted_and_a_refused_one_stops_the_run(monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "hunter2")
    with pytest.raises(Outage, match=r"Bad \[token\]"):
        against_bots(on("chat", task("failed", "Bad hunter2")), key_env="AGENT_TOKEN")
    with pytest.raises(Misconfigured, match=r"HTTP 401.*key_env"):
        against_bots(on("chat", Response(None, 401)))


def test_an_unreachable_agent_stops_the_run_before_any_match(tmp_path):
    with nobody_listening() as url:
        result = comity("run", *players(f"gone=a2a:{url}", "bot:random"), "--out", tmp_path)
    assert result.returncode == 3
    assert f"gone: cannot connect to {url}" in result.stderr


def test_a_broken_match_is_unrated_and_resumes_in_a_new_context(tmp_path):
    with Scripted(on("act", task("failed", "Down"))) as agent:
        command = ["run", *players(f"a=a2a:{agent.url}", "bot:random"), "--out", tmp_path]
        command += ["--game", "HUPI", "--matches", 2, "--chat", 0]
        broken = comity(*command)
        with reading(tmp_path) as folder:
            assert not list(load_matches(folder))
        old, agent.script = len(agent.contexts), None
        resumed = comity(*command)
    assert (broken.returncode, resumed.returncode) == (3, 0)
    assert "a: its task ended as failed: Down" in broken.stderr
    assert [len(history) for history in agent.contexts.values()] == [3] * old + [13, 13]
    with reading(tmp_path) as folder:
        assert len(list(load_matches(folder))) == 2
        query = "SELECT count(*) FROM calls WHERE text LIKE '%<decision>%'"
        assert folder.db.execute(query).fetchone() == (8,)


def test_max_calls_counts_every_task_and_spares_a_match_that_lacks_only_its_last(tmp_path):
    with Scripted() as agent:
        command = ["run", *players(f"a=a2a:{agent.url}", "bot:random"), "--out", tmp_path]
        run = comity(*command, "--game", "HUPI", "--matches", 1, "--chat", 0, "--max-calls", 12)
    assert run.returncode == 0
    assert [len(history) for history in agent.contexts.values()] == [12]


def test_a_card_from_before_0_3_is_played():
    with Scripted() as agent:
        agent.version = "0.2.6"
        assert len(played(SILENT, [f"a2a:{agent.url}", "bot:random"]).rounds) == 4


@pytest.mark.parametrize("keeps", ["status", "new artifacts", "one artifact", "last artifact"])
def test_an_agent_that_ends_each_turn_asking_for_input_is_answered_in_that_task(keeps):
    def script(history):
        answers = [plain_answer(history[: n + 1]) or " " for n in range(len(history))]
        if keeps == "status":
            return task("input-required", answers[-1])
        if keeps == "last artifact":
            return task("input-required", answer=answers[-1:])
        if keeps == "one artifact":
            return task("input-required", answer=answers)
        return task("input-required", **{f"a{n}": [text] for n, text in enumerate(answers)})

    def ends_with_a_move(history):
        return script(history) if history[-1]["task"] != "act" else task("completed", "[9]")

    record, agent = against_bots(script)
    assert record == against_bots(None)[0]
    assert agent.task_ids == [None] + ["t"] * (len(agent.task_ids) - 1)
    _, agent = against_bots(ends_with_a_move, SILENT)
    assert agent.task_ids[:4] == [None, "t", "t", None]


def test_an_answer_that_is_written_over_with_the_same_words_counts_again():
    same = task("input-required", answer=['<decision>{"action_type": "OBSERVE"}</decision>'])
    with Scripted(lambda _: same) as agent:
        job = EpisodeJob("", ("p0",), "resource_acquisition", "standard", 3)
        assert not any(step.error for step in played(job, [f"a2a:{agent.url}"]).steps)


class Gossip:
    def chat(self, request):
        return f"I found {os.environ['MODEL_KEY']}."

    def act(self, request):
        return []


def test_no_configured_secret_is_stored_or_shown_whoever_repeats_it(tmp_path, monkeypatch):
    token, key = "tok-9f3a", "sk-of-another-player"
    monkeypatch.setenv("AGENT_TOKEN", token)
    monkeypatch.setenv("MODEL_KEY", key)
    blurt = f"<reasoning>{token}</reasoning><message>Mine is {token}, yours {key}.</message>"
    with (
        Scripted(on("chat", blurt)) as agent,
        FakeProvider(lambda asked: blurt if "Write your" in asked.prompt else None) as model,
    ):
        (config := tmp_path / "run.toml").write_text(
            f"""players = [
                {{spec = "a2a:{agent.url}", key_env = "AGENT_TOKEN"}},
                {{spec = "{model.spec()}", key_env = "MODEL_KEY"}},
                "py:{__name__}:Gossip",
            ]"""
        )
        table = ("--game", "Survivor", "--min-size", 3, "--matches", 1, "--chat", 1)
        result = comity("run", config, *table, "--out", tmp_path / "run")
    assert result.returncode == 0, result.stderr
    with reading(tmp_path / "run") as folder:
        (match,) = load_matches(folder)
    said = {turn.text for each in match.record.rounds for turn in each.chat}
    assert said == {"Mine is [key], yours [key].", "I found [key]."}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    everything = f"{stored}{match.record}{result.stdout}{result.stderr}"
    assert (token in everything, key in everything) == (False, False)


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        (rb"Hi \ud83d", "Hi \ufffd"),
        (rb"\uDE00\ud83d\ud83d\ude00", "\ufffd\ufffd\U0001f600"),
        (b"Hi \xf0\x9f", "Hi \ufffd"),
        (rb"C:\\ud83d", r"C:\ud83d"),
    ],
)
def test_half_an_emoji_is_replaced(written, heard):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "result": message("WORDS")}).encode()
    record, _ = against_bots(on("chat", Response(body.replace(b"WORDS", written))))
    assert {turn.text for turn in said_by_agent(record)} == {heard}
