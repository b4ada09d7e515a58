import json
import time
import tracemalloc
from uuid import uuid4

import httpx
import pytest
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict

from comity.cli import serving
from comity.games import DEFAULT_GAMES
from comity.match import MatchSpec, Reply
from comity.players.a2a.player import EXTENSION
from comity.providers.call import Outage
from comity.runs.market import EpisodeJob
from comity.serve import listener
from comity.serve.sockets import listen, url_of
from tests.commands import comity
from tests.fake_provider import FakeProvider, completion, error
from tests.peers.scripted import played, purple
from tests.servers import serving_command

BOTS = ("bot:strategist", "bot:liar", "bot:random")
BACKGROUND = {"name": "Ada", "opponents": ["Bo"], "preferences": "Win the stock."}
NO_ANSWER = "fake could not answer. This agent's log has the cause."


class Assessor:
    """Someone else's, which speaks the five tasks over A2A 0.3 and nothing more."""

    def __init__(self, url):
        self.url, self.context = url, str(uuid4())

    def post(self, text, headers=None, **fields):
        parts = [{"kind": "text", "text": text}]
        message = {"role": "user", "messageId": "m", "contextId": self.context, "parts": parts}
        params = {"message": message | fields}
        body = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params}
        return httpx.post(self.url, json=body, headers=headers, verify=False)

    def send(self, task, message="", info=None, **fields):
        text = json.dumps({"task": task, "message": message, "info": info})
        return outcome(self.post(text, **fields))

    def opened(self):
        assert self.send("background", "Bid for a stock.", BACKGROUND) == ("answered", "")
        return self


def outcome(response):
    result = response.json()["result"]
    status = result.get("status", {"state": "answered", "message": result})
    return status["state"], status["message"]["parts"][0]["text"]


class Witness:
    """Notes all that it is shown, and makes mistakes."""

    seen = []  # noqa: RUF012

    def chat(self, request):
        self.seen.append(request)
        return Reply(text="<think>said aloud", pledge=[{"Amount": 1.5}], reasoning="mine")

    def predict(self, request):
        self.seen.append(request)
        return {name.upper(): {"Amount": 2} for name in request.view.opponents}

    def act(self, request):
        self.seen.append(request)
        return [{"Amount": 3 if request.rejection else float("nan")}]


@pytest.fixture(scope="module")
def served_bots():
    with purple(BOTS[0]) as one, purple(BOTS[1]) as two, purple(BOTS[2]) as three:
        yield [f"a2a:{url}" for url in (one, two, three)]


@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_a_served_bot_gives_the_same_record_as_the_bot(served_bots, game):
    spec = MatchSpec(game, 3, seed=5, scenario=2, chat=1)
    assert played(spec, served_bots) == played(spec, BOTS)


def test_a_served_class_is_shown_the_same_requests():
    spec, witness = MatchSpec("TragedyOfCommons", 3, chat=1), f"py:{__name__}:Witness"
    direct = played(spec, [witness, "bot:cooperator", "bot:cooperator"])
    shown, Witness.seen[:] = Witness.seen[:], []
    with purple(witness) as url:
        assert played(spec, [f"a2a:{url}", "bot:cooperator", "bot:cooperator"]) == direct
    assert Witness.seen == shown
    assert direct.rounds[0].slips


def test_a_served_model_is_sent_the_same_prompts():
    spec = MatchSpec("HUPI", 3, chat=1)
    with FakeProvider() as direct, FakeProvider() as behind, purple(behind.spec()) as url:
        record = played(spec, [direct.spec(), *BOTS[:2]])
        assert played(spec, [f"a2a:{url}", *BOTS[:2]]) == record
    assert [r.messages for r in behind.played] == [r.messages for r in direct.played]


@pytest.mark.parametrize("rules", ["standard", "classic"])
def test_a_served_market_bot_gives_the_same_episode_and_frees_its_context(rules):
    job = EpisodeJob("", ("p0",), "resource_acquisition", rules, 3)
    with purple("bot:detective", max_sessions=1) as url:
        first, second = (played(job, [f"a2a:{url}"]) for _ in range(2))
    assert first == second == played(job, ["bot:detective"])


def test_a_player_asked_for_the_wrong_part_says_so():
    with purple("bot:detective") as url, pytest.raises(Outage, match="arena has no bot"):
        played(MatchSpec("HUPI", 2), [f"a2a:{url}", "bot:random"])


def test_a_bot_tells_another_assessor_why_it_cannot_play():
    with purple("bot:random") as url:
        state, reason = Assessor(url).opened().send("act", "Bid.", '[{"Price": int}]')
    assert state == "rejected"
    assert "reads no text" in reason


def test_a_model_plays_under_another_assessor():
    replies = [
        "I will betray Bo</think><message>Let us share.</message>",
        "<prediction>{'Price': 9}</prediction>",
        completion("<think>hm", "length"),
        '<think><decision>[{"Price": 1}]</decision></think><decision>[{"Price": 2}]</decision>',
    ]
    with FakeProvider(lambda _: replies.pop(0)) as model, purple(model.spec()) as url:
        assessor = Assessor(url).opened()
        chat = assessor.send("chat", "Talk.", {"from": "Bo", "to": "Ada", "message": "Split it?"})
        assert chat == ("answered", "Let us share.")
        _, predicted = assessor.send("predict", "Guess.", "Bo")
        assert predicted.endswith('<prediction>[{"Price": 9}]</prediction>')
        assert assessor.send("observe", "Bo won.", {"Stocks": 0}) == ("answered", "")
        assert len(model.played) == 2
        _, acted = assessor.send("act", "Bid.", '[{"Price": int}]')
    assert acted.partition("<decision>")[2] == '[{"Price": 2}]</decision>'
    system, *turns = (each["content"] for each in model.played[2].messages)
    assert all(text in system for text in ("Bid for a stock.", "Ada", "Bo", "Win the stock."))
    assert 'Bo says to you: "Split it?"' in turns[0]
    assert all(text in turns[-1] for text in ("Bo won.", '"Stocks": 0', '[{"Price": int}]'))


def test_a_text_agent_plays_under_another_assessor(monkeypatch):
    with FakeProvider(lambda _: "<message>Let us share.</message>") as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        with purple("py:tests.players.scaffolds:Passthrough") as url:
            said = {"from": "Bo", "to": "Ada", "message": "Split it?"}
            assert Assessor(url).opened().send("chat", "Talk.", said)[1] == "Let us share."
    assert 'Bo says to you: "Split it?"' in model.requests[0].prompt


def test_a_providers_outage_is_a_failed_task_that_leaves_no_trace_in_the_history():
    replies = [error(500, "Overloaded"), "<message>Hello.</message>"]
    with FakeProvider(lambda _: replies.pop(0)) as model, purple(model.spec(), retries=0) as url:
        assessor = Assessor(url).opened()
        assessor.send("observe", "Bo won.")
        state, reason = assessor.send("chat", "Talk.", {"from": "Bo", "message": "Hello"})
        assert (state, reason) == ("failed", NO_ANSWER)
        assert assessor.send("chat", "Talk.", {"from": "Bo", "message": "Hello"})[1] == "Hello."
    assert model.played[0].messages == model.played[1].messages


def test_contexts_are_limited_in_number_and_idle_time():
    with purple("bot:random", max_sessions=1, idle_seconds=1) as url:
        first = Assessor(url).opened()
        state, reason = Assessor(url).send("background")
        assert (state, "limit of 1 contexts" in reason) == ("rejected", True)
        time.sleep(1.1)
        state, reason = first.send("observe")
        assert (state, "nothing for 1 s" in reason) == ("rejected", True)
        Assessor(url).opened()


def test_a_context_is_limited_in_size():
    with purple("bot:random") as url:
        assessor = Assessor(url).opened()
        states = [assessor.send("observe", "x" * 10**6)[0] for _ in range(9)]
        assert assessor.post("x" * 2**20).status_code == 413
    assert states == ["answered"] * 8 + ["rejected"]


@pytest.mark.parametrize("text", ["Hello", "[]", '{"task": "dance"}', "[" * 100_000])
def test_a_malformed_task_is_rejected_with_the_layout(served_bots, text):
    state, reason = outcome(Assessor(served_bots[0][4:]).post(text))
    assert (state, '{"task": ' in reason) == ("rejected", True)


@pytest.mark.parametrize("data", [3, "{", '{"final": {"view": [], "messages": [], "moves": []}}'])
def test_malformed_data_is_rejected(served_bots, data):
    state, reason = Assessor(served_bots[0][4:]).opened().send("act", metadata={EXTENSION: data})
    assert (state, "cannot be read" in reason) == ("rejected", True)


def test_a_token_guards_all_but_the_card(monkeypatch):
    monkeypatch.setenv("AGENT_TOKEN", "hunter2")
    with purple("bot:random", token="hunter2") as url:
        card = httpx.get(f"{url}/.well-known/agent-card.json")
        assert "access-control-allow-origin" not in card.headers
        assert card.json()["security"] == [{"bearer": []}]
        assert Assessor(url).post("Hello").status_code == 401
        specs = [f"a2a:{url}", "bot:random"]
        assert played(MatchSpec("HUPI", 2, chat=0), specs, key_env="AGENT_TOKEN").rounds


def test_the_card_names_card_url_whose_path_is_served_too():
    with purple("bot:random", card_url="https://example.org/team/a") as url:
        card = httpx.get(f"{url}/team/a/.well-known/agent-card.json").json()
        Assessor(f"{url}/team/a").opened()
    assert card["url"] == "https://example.org/team/a"
    assert {each["protocolVersion"] for each in card["supportedInterfaces"]} == {"1.0", "0.3"}


def test_the_model_and_key_come_from_the_environment():
    with FakeProvider(lambda _: "<message>Hi.</message>", key="sk-secret") as model:
        env = {"PLATFORM": "OPENAI", "MODEL": "m", "API_KEY": "sk-secret"}
        with serving_command("purple", env=env | {"OPENAI_BASE_URL": model.url}) as url:
            assert Assessor(url).opened().send("chat", "Talk.") == ("answered", "Hi.")
    assert model.played[0].model == "m"


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        ([], {}, "set PLATFORM"),
        ([], {"PLATFORM": "py", "MODEL": "os:system"}, "PLATFORM must be"),
        (["--player", "bot:oracle"], {}, "needs the market's secrets"),
        (["--player", "bot:nobody"], {}, "no bot 'nobody'"),
        (["--player", "bot:liar", "--card-url", "green:1"], {}, "--card-url"),
        (["{config}"], {}, "It lists a, b"),
    ],
)
def test_a_bad_start_names_its_cause(monkeypatch, tmp_path, arguments, env, cause):
    (config := tmp_path / "c.toml").write_text('players = ["a=bot:liar", "b=bot:liar"]')
    for name in ("PLATFORM", "MODEL"):
        monkeypatch.setenv(name, env.get(name, ""))
    result = comity("serve", "purple", *(each.format(config=config) for each in arguments))
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_a_refused_key_is_a_plain_failure_for_the_caller_and_explained_in_the_log(caplog):
    refusal = error(401, "Wrong key for the account of Acme")
    with FakeProvider(lambda _: refusal) as model, purple(model.spec()) as url:
        assert Assessor(url).opened().send("chat", "Talk.") == ("failed", NO_ANSWER)
    assert "Acme" in caplog.text


def test_a_strangers_host_is_refused_before_any_paid_call():
    with (
        FakeProvider(lambda _: "<message>Hi.</message>") as model,
        purple(model.spec(), card_url="http://Team.test/") as url,
    ):
        assessor, task = Assessor(url).opened(), json.dumps({"task": "chat"})
        assert assessor.post(task, {"Host": "stranger.test:9019"}).status_code == 403
        assert not model.played
        assert outcome(assessor.post(task, {"Host": "team.test"})) == ("answered", "Hi.")


def test_a_background_is_kept_in_about_its_own_size():
    text = json.dumps({"task": "background", "info": [{}] * 60_000})
    with purple("bot:random") as url:
        Assessor(url).opened()
        tracemalloc.start()
        try:
            assert outcome(Assessor(url).post(text))[0] == "answered"
            assert tracemalloc.get_traced_memory()[0] < 8 * len(text)
        finally:
            tracemalloc.stop()


def test_data_counts_toward_a_contexts_limit_by_the_objects_that_it_holds(served_bots):
    data = json.dumps({"padding": [{}] * 150_000})
    state, reason = Assessor(served_bots[0][4:]).opened().send("act", metadata={EXTENSION: data})
    assert (state, "bytes at most" in reason) == ("rejected", True)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"messageId": "\ud800"}, -32600, "The request holds a lone surrogate."),
        ({"metadata": {"\udfff": 1}}, -32600, "The request holds a lone surrogate."),
        ({"metadata": nested(28)}, -32600, "The request is nested more than 30 deep."),
        ({"metadata": nested(500)}, -32600, "The request is nested more than 30 deep."),
        ({"parts": 3}, -32602, "The params do not fit this method's layout in A2A."),
    ],
)
@pytest.mark.parametrize("method", ["message/send", "message/stream", "SendMessage"])
def test_a_request_that_a2a_cannot_hold_gets_a_plain_error_and_the_context_lives(
    served_bots, method, fields, code, cause
):
    assessor = Assessor(served_bots[0][4:]).opened()
    message = {"role": "user", "messageId": "m", "contextId": assessor.context, "parts": []}
    body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": {"message": message | fields}}
    reply = httpx.post(assessor.url, content=json.dumps(body), verify=False).json()
    assert reply == {"jsonrpc": "2.0", "id": 7, "error": {"code": code, "message": cause}}
    assert assessor.send("observe", metadata=nested(27)) == ("answered", "")


def test_a_lone_surrogate_inside_a_task_reaches_the_model_as_a_replacement():
    with FakeProvider(lambda _: "<message>Hi.</message>") as model, purple(model.spec()) as url:
        assert Assessor(url).opened().send("chat", "Talk \ud800.") == ("answered", "Hi.")
    assert "Talk \ufffd." in model.played[0].messages[-1]["content"]


def test_the_card_is_what_the_sdk_would_write():
    with purple("bot:random", token="hunter2") as url:
        card = httpx.get(f"{url}/.well-known/agent-card.json").json()
    assert agent_card_to_dict(ParseDict(card, AgentCard(), ignore_unknown_fields=True)) == card


def test_a_silent_provider_does_not_hold_up_the_start(monkeypatch):
    monkeypatch.setattr(serving, "CHECK_SECONDS", 0.1)
    monkeypatch.setattr(listener, "serve", lambda *_: print("serving"))
    with listen("127.0.0.1", 0) as silent:
        spec = f"m=openai:m@{url_of(silent)}"
        result = comity("serve", "purple", "--player", spec, "--port", 0)
    assert (result.stdout, result.stderr) == ("serving\n", "Warning: m has not answered yet.\n")
