"""Hosted models are priced without a config file. Dry runs call nobody."""

import json
import re

import pytest
from genai_prices import Usage, calc_price

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.runs.prices import prices_of
from tests.commands import comity
from tests.fake_provider import FakeProvider, Response, completion, legal_reply, usage_of
from tests.providers.fakes import FakeEndpoint, messages_reply
from tests.running import arena, column, play, stop_reason, usage

MINI, SONNET = "gpt-4.1-mini", "claude-sonnet-4-5"
DATED = r"list prices for \S+ as of 20\d\d-\d\d-\d\d"


@pytest.fixture(autouse=True)
def no_gateway(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)
        monkeypatch.setenv(f"{name}_API_KEY", "a-test-key")


def listed(model, provider, **tokens):
    return float(calc_price(Usage(**tokens), model, provider_id=provider).total_price)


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
def test_a_budget_holds_at_list_prices_and_the_users_own_prices_win(tmp_path, monkeypatch):
    def cost_at_list():
        used = usage(tmp_path)[MINI]
        return listed(
            MINI, "openai", input_tokens=used.input_tokens, output_tokens=used.output_tokens
        )

    with FakeProvider() as gateway:
        monkeypatch.setenv("OPENAI_BASE_URL", gateway.url)
        work = arena(f"openai:{MINI}", "bot:liar", matches=4)
        assert "--budget" in stop_reason(work, tmp_path, budget=0.008)
        assert 0.004 < usage(tmp_path)[MINI].cost == pytest.approx(cost_at_list())
        assert cost_at_list() <= 0.008
        assert re.search(DATED, " ".join(play(work, tmp_path).notes))
        own = {"spec": f"openai:{MINI}", "input_price": 1, "output_price": 0}
        play(arena(own, "bot:liar", matches=4), tmp_path)
        with pytest.raises(InputError, match="unknown"):
            play(arena("openai:unheard-of", "bot:liar"), tmp_path / "other", budget=1)
    assert usage(tmp_path)[MINI].cost == pytest.approx(usage(tmp_path)[MINI].input_tokens / 1e6)
    assert "list_prices" not in str(column(tmp_path, "SELECT settings FROM calls"))


def test_writing_to_anthropics_cache_is_paid_for(tmp_path, monkeypatch):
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
        monkeypatch.setenv("ANTHROPIC_BASE_URL", gateway.url)
        play(arena(f"anthropic:{SONNET}", "bot:liar", chat=0), tmp_path)
        tokens = {"cache_read_tokens": 100, "cache_write_tokens": 50, "output_tokens": 10}
        assert costs() == {round(listed(SONNET, "anthropic", input_tokens=151, **tokens) * 1e6, 6)}
        own = {"input_price": 4, "cached_input_price": 1, "output_price": 20}
        play(arena({"spec": f"anthropic:{SONNET}", **own}, "bot:liar", chat=0), tmp_path)
    assert costs() == {4 + 100 + 50 * 5 + 200}
