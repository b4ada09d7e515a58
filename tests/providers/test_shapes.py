"""What is sent, and what the scripted endpoint answers, against the official SDKs' own types."""

from itertools import pairwise

import pytest
from anthropic import transform_schema
from anthropic._client import ANTHROPIC_API_VERSION
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response as OpenAIResponse
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.providers.anthropic import supported_schema
from comity.text.formats import object_schema, text_schema
from tests.fake_provider import completion, legal_reply, usage_of
from tests.providers.calls import attempt, provider_for
from tests.providers.fakes import FakeEndpoint, anthropic_error, messages_reply, responses_reply
from tests.running import arena, column, play, stop_reason

REQUESTS = {
    "chat": CompletionCreateParamsNonStreaming,
    "responses": ResponseCreateParamsNonStreaming,
    "anthropic": MessageCreateParamsNonStreaming,
}


def consumed(value):
    """Pydantic checks the items of an Iterable only as they are read."""
    if isinstance(value, dict):
        return {key: consumed(each) for key, each in value.items()}
    return (
        value
        if isinstance(value, str) or not hasattr(value, "__iter__")
        else [*map(consumed, value)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("protocol", REQUESTS)
def test_requests_fit_the_sdks_types_and_hold_nothing_else(tmp_path, protocol):
    def thinker(request):
        text = legal_reply(request)
        reply = completion(text, usage=usage_of(request, text), reasoning_content="Hm.")
        reply.body["service_tier"] = request.body.get("service_tier")
        return reply

    flex = {} if protocol == "anthropic" else {"service_tier": "flex"}
    with FakeEndpoint(protocol, thinker) as endpoint:
        player = endpoint.player(structured=True, reasoning_effort="low", max_tokens=2000, **flex)
        stop_reason(arena(player, "bot:liar"), tmp_path, max_calls=3)
    body = endpoint.wire[-1][1]
    adapter = TypeAdapter(REQUESTS[protocol])
    assert consumed(adapter.validate_python(body)) == body
    assert ("signed" in str(body)) == (protocol != "chat")
    if protocol == "anthropic":
        # The SDK finds nothing to remove, but for the type of an enum.
        schema = body["output_config"]["format"]["schema"]
        assert without_enum_types(schema) == transform_schema(schema)
        assert endpoint.headers_seen[-1]["anthropic-version"] == ANTHROPIC_API_VERSION


def without_enum_types(value):
    if isinstance(value, dict):
        kept = (key for key in value if not (key == "type" and "enum" in value))
        return {key: without_enum_types(value[key]) for key in kept}
    return [*map(without_enum_types, value)] if isinstance(value, list) else value


def test_bounds_that_anthropic_refuses_are_described_as_its_sdk_does():
    number = {"type": "integer", "minimum": 1, "maximum": 9}
    schema = object_schema(
        {
            "maximum": {"type": "array", "items": number, "minItems": 1, "maxItems": 3},
            "note": {"anyOf": [text_schema(8), {"type": "null"}]},
        }
    )
    assert supported_schema(schema) == transform_schema(schema) != schema


@pytest.mark.slow
@pytest.mark.parametrize("finish", ["stop", "length", "content_filter"])
def test_the_scripted_replies_fit_the_sdks_types(finish):
    used = {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 14}
    chat = completion("Hi", finish, used, reasoning_content="Hm").body | {"model": "m"}
    assert ChatCompletion.model_validate(chat).choices[0].message.content == "Hi"
    assert OpenAIResponse.model_validate(responses_reply(chat)).output_text == "Hi"
    assert Message.model_validate(messages_reply(chat)).content[1].text == "Hi"


def test_anthropic_is_asked_to_cache_each_conversation_up_to_its_end(tmp_path):
    with FakeEndpoint("anthropic") as endpoint:
        play(arena(endpoint.player(), "bot:liar", chat=0), tmp_path)
    for _, body in endpoint.wire:
        assert body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
        assert str(body).count("cache_control") == 1


@pytest.mark.parametrize("game", ["HUPI", "Coalition"])
def test_a_structured_request_repeats_all_of_the_last_one_that_anthropic_caches(tmp_path, game):
    with FakeEndpoint("anthropic") as endpoint:
        others = ("bot:liar", "bot:stubborn")
        work = arena(endpoint.player(structured=True), *others, games=[game], min_size=3, chat=2)
        play(work, tmp_path)
    _, *requests = endpoint.requests
    assert len(requests) > 1 and "reasoning" not in str(requests[0].body)
    for earlier, later in pairwise(requests):
        assert later.body["response_format"] == earlier.body["response_format"]
        assert later.messages[: len(earlier.messages)] == earlier.messages


def test_a_model_without_adaptive_thinking_gets_a_budget_that_no_spending_limit_lowers(tmp_path):
    def older(request):
        if endpoint.wire[-1][1]["thinking"]["type"] != "adaptive":
            return None
        return anthropic_error(
            400, "invalid_request_error", "adaptive thinking is not supported on this model"
        )

    with FakeEndpoint("anthropic", older) as endpoint:
        player = endpoint.player(reasoning_effort="medium", input_price=1, output_price=1)
        play(arena(player, "bot:liar", chat=0), tmp_path, budget=5)
    body = endpoint.wire[-1][1]
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 4096}
    assert body["max_tokens"] >= 4096 + 1024 and "output_config" not in body


def test_extra_body_adds_to_a_table_that_a_setting_fills():
    with FakeEndpoint("responses") as endpoint:
        extra = {"reasoning": {"summary": "concise"}}
        attempt(provider_for(endpoint.player(reasoning_effort="low", extra_body=extra)))
    assert endpoint.wire[0][1]["reasoning"] == {"effort": "low", "summary": "concise"}


@pytest.mark.parametrize(
    ("spec", "settings", "cause"),
    [
        ("anthropic:m", {"api": "responses"}, "takes no api"),
        ("bot:liar", {"api": "responses"}, "takes no api"),
        ("openai:m", {"api": "responses", "extra_body": {"max_output_tokens": 9}}, "may not set"),
        ("anthropic:m", {"extra_body": {"system": "x"}}, "may not set"),
        ("inspect:m", {}, "inspect:bedrock/MODEL"),
    ],
)
def test_a_setting_that_a_protocol_cannot_take_is_refused(spec, settings, cause):
    with pytest.raises(ValueError, match=cause):
        PlayerConfig.parse(spec, **settings)


@pytest.mark.slow
def test_inspects_mock_model_plays(tmp_path, monkeypatch):
    from inspect_ai.model import ModelAPI

    async def four_characters_each(self, text):
        return len(text) // 4

    # Inspect's own count would download a tokenizer.
    monkeypatch.setattr(ModelAPI, "count_text_tokens", four_characters_each)
    play(arena("inspect:mockllm/model", "bot:liar"), tmp_path)
    assert "Default output from mockllm/model" in column(tmp_path, "SELECT text FROM calls")
    with pytest.raises(InputError, match="nowhere"):
        play(arena("inspect:nowhere/model", "bot:liar"), tmp_path / "other")


@pytest.mark.parametrize("protocol", ["chat", "responses"])
def test_claude_through_openrouter_is_asked_to_cache(protocol):
    api = {"api": protocol}
    with FakeEndpoint(protocol) as endpoint:
        for model in ("anthropic/claude-haiku-5.5", "openai/gpt-6-luna"):
            attempt(provider_for({"spec": f"openrouter:{model}@{endpoint.url}", **api}))
    marks = [body.get("cache_control") for _, body in endpoint.wire]
    assert marks == [{"type": "ephemeral"}, None]
