"""Hosted models are priced without a config file. Dry runs call nobody."""

import json
import re
from dataclasses import replace

import pytest
from genai_prices import Usage, calc_price

from comity.errors import InputError
from comity.players.config import PlayerConfig, address_of
from comity.runs.prices import Service, may_report_costs, prices_of
from tests.commands import comity
from tests.fake_provider import DROP, FakeProvider, Response, completion, legal_reply, usage_of
from tests.providers.fakes import FakeEndpoint, messages_reply
from tests.running import arena, column, play, short_backoff, stop_reason, usage  # noqa: F401
from tests.runs.billing import PRICES, Billing

MINI, SONNET, OPUS = "gpt-4.1-mini", "claude-sonnet-4-5", "claude-opus-5-5"
DATED = r"list prices for \S+ as of 20\d\d-\d\d-\d\d"


@pytest.fixture(autouse=True)
def no_gateway(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)
        monkeypatch.setenv(f"{name}_API_KEY", "a-test-key")


@pytest.fixture
def host(monkeypatch):
    """Sends a kind's calls to a scripted endpoint, and prices them as if it were the provider."""

    def stand_in(kind, endpoint, url=None):
        home = url or f"https://api.{kind}.com/v1"
        monkeypatch.setenv(f"{kind.upper()}_BASE_URL", endpoint.url)
        monkeypatch.setattr(
            "comity.runs.prices.address_of", lambda c: replace(address_of(c), base_url=home)
        )

    return stand_in


def listed(model, provider, **tokens):
    return float(calc_price(Usage(**tokens), model, provider_id=provider).total_price)


def tokens_of(used):
    return {"input_tokens": used.input_tokens, "output_tokens": used.output_tokens}


def saying(**fields):
    """A script whose replies have these fields beside their choices."""

    def script(request):
        text = legal_reply(request)
        return Response(200, completion(text, usage=usage_of(request, text)).body | fields)

    return script


def test_a_dry_run_prices_a_hosted_model_and_says_from_where(tmp_path):
    command = ["market", "--player", f"openai:{MINI}", "--player", "openai:unheard-of", "--dry-run"]
    assert re.search(f"{MINI} is priced at OpenAI's {DATED}", comity(*command).stdout)
    known, unknown = json.loads(comity(*command, "--format", "json").stdout)
    tokens = {key: known[key] for key in ("input_tokens", "output_tokens")}
    assert known["cost"] == pytest.approx(listed(MINI, "openai", **tokens), rel=0.01)
    assert known["cached_cost"] < known["cost"]
    assert (unknown["cost"], unknown["list_prices"]) == (None, None)


@pytest.mark.parametrize(
    ("spec", "seller"),
    [
        (f"anthropic:{SONNET}", "Anthropic"),
        (f"azure:{MINI}@https://mine.openai.azure.com", "Azure"),
        (f"openrouter:openai/{MINI}", "OpenRouter"),
        (
            "openai:gemini-2.5-flash@https://generativelanguage.googleapis.com/v1beta/openai",
            "Google",
        ),
        ("inspect:bedrock/amazon.nova-lite-v1:0", "Bedrock"),
        ("inspect:google/vertex/gemini-2.5-flash", "Google"),
        (f"openai:{MINI}@http://127.0.0.1:8000/v1", None),
        (f"openai:{MINI}@https://models.test/v1", None),
        ("ollama:llama3.1", None),
        ("inspect:mockllm/model", None),
        ("inspect:vllm/meta-llama/Llama-3.1-8B-Instruct", None),
    ],
)
def test_the_address_decides_whose_prices_apply(spec, seller):
    prices = prices_of(PlayerConfig.parse(spec))
    assert prices is None if seller is None else seller in prices.source


def test_the_highest_rates_cover_a_long_prompts_dearer_tier():
    prices = prices_of(PlayerConfig.parse("inspect:google/gemini-2.5-pro"))
    for sent in (1_000, 199_000, 300_000):
        per_input, per_output = prices.highest_rates(sent)
        assert prices.cost(sent, 0, 500) <= sent * per_input + 500 * per_output + 1e-12


@pytest.mark.slow
def test_a_budget_holds_at_list_prices_and_the_users_own_prices_win(tmp_path, host):
    def cost_at_list():
        return listed(MINI, "openai", **tokens_of(usage(tmp_path)[MINI]))

    with FakeProvider() as gateway:
        host("openai", gateway)
        work = arena(f"openai:{MINI}", "bot:liar", matches=4)
        assert "--budget" in stop_reason(work, tmp_path, budget=0.008)
        assert 0.004 < usage(tmp_path)[MINI].cost == pytest.approx(cost_at_list())
        assert cost_at_list() <= 0.008
        assert re.search(DATED, " ".join(play(work, tmp_path).notes))
        own = {"spec": f"openai:{MINI}", "input_price": 1, "output_price": 0}
        play(arena(own, "bot:liar", matches=4), tmp_path, reprice=True)
    assert usage(tmp_path)[MINI].cost == pytest.approx(usage(tmp_path)[MINI].input_tokens / 1e6)
    assert "list_prices" not in str(column(tmp_path, "SELECT settings FROM calls"))


def test_writing_to_anthropics_cache_is_paid_for(tmp_path, host):
    def caching(request):
        text = legal_reply(request)
        body = messages_reply(
            completion(text, usage=usage_of(request, text)).body | {"model": SONNET}
        )
        counts = {"input_tokens": 1, "cache_read_input_tokens": 100, "output_tokens": 10}
        return Response(200, body | {"usage": counts | {"cache_creation_input_tokens": 50}})

    def costs():
        return {round(cost * 1e6, 6) for cost in column(tmp_path, "SELECT cost FROM calls")}

    with FakeEndpoint("anthropic", caching) as gateway:
        host("anthropic", gateway)
        play(arena(f"anthropic:{SONNET}", "bot:liar", chat=0), tmp_path)
        tokens = {"cache_read_tokens": 100, "cache_write_tokens": 50, "output_tokens": 10}
        assert costs() == {round(listed(SONNET, "anthropic", input_tokens=151, **tokens) * 1e6, 6)}
        own = {"input_price": 4, "cached_input_price": 1, "output_price": 20}
        play(
            arena({"spec": f"anthropic:{SONNET}", **own}, "bot:liar", chat=0),
            tmp_path,
            reprice=True,
        )
    assert costs() == {4 + 100 + 50 * 5 + 200}


@pytest.mark.parametrize(
    ("variable", "spec"),
    [
        ("OPENAI_BASE_URL", f"openai:{MINI}"),
        ("ANTHROPIC_BASE_URL", f"anthropic:{SONNET}"),
        ("AZURE_OPENAI_ENDPOINT", f"azure:{MINI}"),
        ("OPENAI_BASE_URL", f"inspect:openai/{MINI}"),
        ("GOOGLE_VERTEX_BASE_URL", "inspect:google/vertex/gemini-2.5-flash"),
        ("INSPECT_EVAL_MODEL_BASE_URL", f"inspect:anthropic/{SONNET}"),
    ],
)
def test_a_gateway_has_no_list_prices(monkeypatch, variable, spec):
    monkeypatch.setenv(variable, "https://gateway.test/v1")
    assert prices_of(PlayerConfig.parse(spec)) is None


def test_a_gateway_keeps_a_budget_only_once_it_or_the_user_gives_a_price(tmp_path, monkeypatch):
    with FakeProvider() as gateway:
        monkeypatch.setenv("OPENAI_BASE_URL", gateway.url)
        work = arena(f"openai:{MINI}", "bot:liar")
        with pytest.raises(InputError, match=f"cost of {MINI}'s calls is unknown"):
            play(work, tmp_path / "silent", budget=1)
        assert gateway.played == []
        gateway.script = bill = Billing(reports_cost=True)
        play(work, tmp_path / "telling", budget=5)
    assert usage(tmp_path / "telling")[MINI].cost == pytest.approx(bill.total)


@pytest.mark.parametrize(
    "protocol", ["chat", "anthropic", pytest.param("inspect", marks=pytest.mark.slow)]
)
def test_an_unknown_price_is_refused_before_anyones_probe(tmp_path, host, protocol):
    with FakeEndpoint(protocol) as endpoint, FakeProvider() as other:
        unknown = endpoint.player("unheard-of")
        if protocol == "chat":
            host("openai", endpoint)
            unknown = "openai:unheard-of"
        work = arena({"spec": other.spec(), **PRICES}, unknown)
        with pytest.raises(InputError, match="cost of unheard-of's calls is unknown"):
            play(work, tmp_path, budget=1)
    assert endpoint.count == other.count == 0


@pytest.mark.parametrize(
    ("spec", "may"),
    [
        ("azure:mine@https://mine.openai.azure.com", False),
        ("openai:new@https://generativelanguage.googleapis.com/v1beta/openai", False),
        ("openrouter:new/model", True),
        ("openai:new@https://api.perplexity.ai", True),
        ("azure:mine@https://gateway.test", True),
    ],
)
def test_only_an_endpoint_that_may_report_costs_is_worth_a_probe(spec, may):
    assert may_report_costs(PlayerConfig.parse(spec)) == may


@pytest.mark.parametrize("own", [{}, {"input_price": 1.25, "output_price": 10}])
@pytest.mark.parametrize("tier", ["priority", "flex", "default", "on_demand"])
def test_a_call_is_priced_at_the_tier_that_served_it(tmp_path, host, tier, own):
    with FakeProvider(saying(service_tier=tier)) as provider:
        host("openai", provider)
        work = arena({"spec": "openai:gpt-5", **own}, "bot:liar", matches=8)
        assert "Raise --budget" in stop_reason(work, tmp_path, budget=0.04)
    used = usage(tmp_path)["gpt-5"]
    factor = {"priority": 2, "flex": 0.5}.get(tier, 1)
    assert used.cost == pytest.approx(factor * listed("gpt-5", "openai", **tokens_of(used)))
    assert 0.02 < used.cost <= 0.04


@pytest.mark.parametrize(
    ("asked", "served", "held", "paid"),
    [
        ("priority", "default", 2, 1),
        ("flex", "flex", 1, 0.5),
        ("flex", None, 1, 1),
        ("auto", "priority", 2, 2),
    ],
)
def test_money_is_set_aside_for_the_dearer_of_the_tiers_asked_for_and_served(
    tmp_path, host, asked, served, held, paid
):
    def script(request):
        return DROP if request.number == 1 else saying(service_tier=served)(request)

    with FakeProvider(script) as provider:
        host("openai", provider)
        player = {"spec": "openai:gpt-5", "extra_body": {"service_tier": asked}}
        play(arena(player, "bot:liar", chat=0), tmp_path, budget=1)
    used, (sent,) = usage(tmp_path)["gpt-5"], column(tmp_path, "SELECT most_input FROM unanswered")
    most = listed("gpt-5", "openai", input_tokens=sent, output_tokens=512)
    assert used.unconfirmed == pytest.approx(held * most)
    assert used.cost == pytest.approx(paid * listed("gpt-5", "openai", **tokens_of(used)))


@pytest.mark.parametrize(("speed", "factor"), [("fast", 2), ("standard", 1)])
def test_anthropics_fast_speed_is_priced_as_served(tmp_path, host, speed, factor):
    def script(request):
        body = messages_reply(saying(model=OPUS)(request).body)
        return Response(200, body | {"usage": body["usage"] | {"speed": speed}})

    with FakeEndpoint("anthropic", script) as endpoint:
        host("anthropic", endpoint)
        player = {"spec": f"anthropic:{OPUS}", "extra_body": {"speed": "fast"}}
        play(arena(player, "bot:liar", chat=0), tmp_path)
    used = usage(tmp_path)[OPUS]
    assert used.cost == pytest.approx(factor * listed(OPUS, "anthropic", **tokens_of(used)))


def test_geminis_flex_tier_costs_half_but_for_cache_reads():
    prices = prices_of(PlayerConfig.parse("inspect:google/gemini-2.5-flash"))
    flex = prices.of(Service("gemini-2.5-flash", "flex"))
    assert flex.cost(900, 0, 50) == pytest.approx(prices.cost(900, 0, 50) / 2)
    assert flex.cost(900, 900, 0) == pytest.approx(prices.cost(900, 900, 0))


def test_a_faster_service_that_the_list_lacks_has_no_price():
    assert (
        prices_of(PlayerConfig.parse(f"anthropic:{SONNET}", extra_body={"speed": "fast"})) is None
    )


def test_a_deployment_is_priced_as_the_model_that_answers(tmp_path, host):
    with FakeEndpoint("azure", saying(model="gpt-5-2025-08-07")) as provider:
        host("azure", provider, "https://mine.openai.azure.com/openai")
        play(arena(provider.player(MINI), "bot:liar", chat=0), tmp_path)
    used = usage(tmp_path)[MINI]
    assert used.cost == pytest.approx(listed("gpt-5", "azure", **tokens_of(used)))
