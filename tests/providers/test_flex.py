"""`service_tier = "flex"`: slower calls at half price, at OpenAI and at Gemini."""

import asyncio
import socket

import pytest

from comity.errors import InputError
from comity.players import caller
from comity.players.config import PlayerConfig
from comity.providers.call import Call
from comity.runs.prices import Pricing, prices_of
from comity.text.completion import Completion
from tests.commands import comity
from tests.fake_provider import FakeProvider, Response, completion, error, legal_reply, usage_of
from tests.providers.calls import one_call, provider_for
from tests.providers.fakes import FakeEndpoint
from tests.providers.test_faults import is_clean, settings_used
from tests.running import (
    arena,
    column,
    play,
    results,
    short_backoff,  # noqa: F401
    stop_reason,
)

FLEX = {"service_tier": "flex"}
PRICES = {"input_price": 1, "output_price": 4}
PROTOCOLS = ["chat", "responses", "azure", "azure responses", "gemini"]
GEMINI = "openai:gemini-3.8-flash@https://generativelanguage.googleapis.com/v1beta/openai"
BUSY = {
    "chat": error(429, "Resource Unavailable", "resource_unavailable"),
    "gemini": Response(503, [{"error": {"code": 503, "message": "At capacity."}}]),
}


def tiered(request, tier=None):
    """A reply that names the tier that was asked for, as OpenAI's do."""
    text = legal_reply(request)
    reply = completion(text, usage=usage_of(request, text))
    reply.body["service_tier"] = tier or request.body.get("service_tier", "default")
    return reply


def duel(endpoint, model="alpha", **settings):
    return arena(endpoint.player(model, **settings), "bot:liar", chat=0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_run_resumes_on_another_tier_and_repeats_no_call(tmp_path, protocol):
    with FakeEndpoint(protocol, tiered) as endpoint:
        stop_reason(duel(endpoint, **FLEX), tmp_path / "mixed", max_calls=3)
        play(duel(endpoint), tmp_path / "mixed")
        asked = [body.get("service_tier") for _, body in endpoint.wire]
        play(duel(endpoint), tmp_path / "whole")
    assert asked == ["flex"] * 3 + [None] * (len(asked) - 3)
    assert endpoint.count == 2 * len(asked)
    assert results(tmp_path / "mixed") == results(tmp_path / "whole")
    served = [each["served_tier"] for each in settings_used(tmp_path / "mixed")]
    assert served.count("flex") == 3 and served.count("default") == len(asked) - 3


def test_the_same_command_on_flex_finds_the_same_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FakeProvider(tiered) as provider:
        for tier in ("", ', service_tier = "flex"'):
            players = f'players = [{{spec = "{provider.spec()}"{tier}}}, "bot:liar"]'
            (tmp_path / "run.toml").write_text(players)
            result = comity("run", "run.toml", "--game", "HUPI", "--matches", 1, "--chat", 0)
    assert "already" in result.stderr and len(list(tmp_path.glob("runs/*"))) == 1
    assert not any(b"flex" in request.raw for request in provider.requests)


@pytest.mark.parametrize("protocol", BUSY)
def test_a_lack_of_capacity_is_waited_out_and_costs_nothing(tmp_path, monkeypatch, protocol):
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 1e-5)
    with FakeEndpoint(protocol, lambda r: BUSY[protocol] if 2 <= r.number < 22 else tiered(r)) as e:
        play(duel(e, **FLEX, **PRICES), tmp_path, budget=1)
    assert is_clean(tmp_path)
    assert column(tmp_path, "SELECT billed FROM unanswered") == [0] * 20
    assert all(body["service_tier"] == "flex" for _, body in e.wire)


@pytest.mark.parametrize("protocol", BUSY)
def test_the_waits_grow_from_seconds_to_minutes_before_a_match_is_left_unrated(
    tmp_path, monkeypatch, protocol
):
    waits = []

    class NoWait:
        timeout, get_running_loop = asyncio.timeout, asyncio.get_running_loop
        sleep = staticmethod(lambda seconds: waits.append(seconds) or asyncio.sleep(0))

    monkeypatch.undo()  # the real backoff
    monkeypatch.setattr(caller, "asyncio", NoWait)
    with FakeEndpoint(protocol, lambda r: BUSY[protocol] if r.number else tiered(r)) as endpoint:
        assert "remove service_tier" in stop_reason(duel(endpoint, **FLEX), tmp_path)
    assert 1 < waits[0] < 5 and waits[-1] > 150 and 15 * 60 < sum(waits) < 35 * 60
    assert results(tmp_path) == {}


def test_no_credit_is_not_mistaken_for_no_capacity(tmp_path):
    empty = error(429, "You exceeded your current quota.", "insufficient_quota")
    with FakeEndpoint("chat", lambda r: empty if r.number else tiered(r)) as endpoint:
        assert "Add credit" in stop_reason(duel(endpoint, **FLEX), tmp_path)
    assert endpoint.count == 2


def test_the_timeout_is_15_minutes_unless_it_is_set_and_gemini_is_told_it(tmp_path):
    timeouts = [PlayerConfig.parse("openai:m", **each).timeout for each in ({}, FLEX)]
    assert timeouts == [300, 900]
    with FakeEndpoint("gemini") as endpoint:
        play(duel(endpoint, **FLEX, timeout=300), tmp_path)
    assert {request.headers["x-server-timeout"] for request in endpoint.requests} == {"300"}


def test_a_connection_is_kept_alive_while_it_waits():
    async def option(url):
        provider = provider_for(f"openai:alpha@{url}")
        await provider.health_check()
        (((connection, _),),) = provider._session.connector._conns.values()
        found = connection.transport.get_extra_info("socket")
        is_on = found.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        await provider.close()
        return is_on

    with FakeProvider() as provider:
        assert asyncio.run(option(provider.url))


@pytest.mark.parametrize("header", [None, "standard"])
def test_gemini_serves_flex_unless_its_header_says_otherwise(header):
    reply = completion("Hi", usage={"prompt_tokens": 9, "completion_tokens": 1})
    reply.headers |= {"X-Gemini-Service-Tier": header} if header else {}
    assert one_call(reply, "gemini", **FLEX).settings["served_tier"] == (header or "flex")


@pytest.mark.parametrize("spec", ["openai:gpt-6-luna", GEMINI])
def test_a_call_costs_half_the_list_price_only_if_flex_served_it(monkeypatch, spec):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)

    def cost(served, **settings):
        config = PlayerConfig.parse(spec, **settings)
        call = Call(Completion("Hi"), 1000, 0, 1000, settings={"served_tier": served})
        return Pricing(config, prices_of(config)).priced(call).cost

    standard = cost("default")
    assert cost("flex", **FLEX) == pytest.approx(standard / 2)
    assert cost("default", **FLEX) == standard > 0


def test_calls_that_flex_did_not_serve_are_announced_and_stay_within_the_budget(tmp_path):
    with FakeEndpoint("chat", lambda r: tiered(r, "default" if r.number else "flex")) as endpoint:
        player = endpoint.player("gpt-6-luna", max_tokens=100, **FLEX, **PRICES)
        progress = play(arena(player, "bot:liar", chat=0), tmp_path)
        stop_reason(arena(player, "bot:liar", matches=50), tmp_path / "budget", budget=0.05)
    assert any("not served on flex" in note for note in progress.notes)
    factors = column(tmp_path, "SELECT cost * 1e6 / (input_tokens + 4 * output_tokens) FROM calls")
    assert sorted(factors) == pytest.approx([1] + [2] * (len(factors) - 1))
    assert 0.02 < sum(column(tmp_path / "budget", "SELECT cost FROM calls")) <= 0.05


@pytest.mark.parametrize("protocol", ["chat", "responses"])
@pytest.mark.parametrize("answer", [error(400, "Invalid service_tier argument"), None])
def test_a_server_that_refuses_or_ignores_flex_stops_the_run_at_the_first_call(
    tmp_path, protocol, answer
):
    with FakeEndpoint(protocol, lambda _: answer) as endpoint:
        with pytest.raises(InputError, match="does not offer that service tier"):
            play(duel(endpoint, **FLEX), tmp_path)
        assert endpoint.count == 1


@pytest.mark.parametrize(
    ("spec", "settings", "cause"),
    [
        *((f"{kind}:a/m", FLEX, f"not for {kind}:") for kind in ("anthropic", "hf", "inspect")),
        ("ollama:m", FLEX, "not for ollama:"),
        ("bot:liar", FLEX, "takes no service_tier"),
        ("openai:m", {"service_tier": "cheap"}, "should be 'flex'"),
        ("openai:m", FLEX | {"extra_body": {"service_tier": "priority"}}, "may not set"),
    ],
)
def test_a_tier_that_a_player_cannot_have_is_refused(spec, settings, cause):
    with pytest.raises(ValueError, match=cause):
        PlayerConfig.parse(spec, **settings)
