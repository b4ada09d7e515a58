"""What is sent, and what the scripted endpoint answers, against the official SDKs' own types."""

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response as OpenAIResponse
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from comity.errors import InputError
from comity.players.config import PlayerConfig
from tests.fake_provider import completion
from tests.providers.calls import attempt, provider_for
from tests.providers.fakes import FakeEndpoint, anthropic_error, messages_reply, responses_reply
from tests.running import arena, play, rounds, stop_reason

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
    with FakeEndpoint(protocol) as endpoint:
        player = endpoint.player(structured=True, reasoning_effort="low", max_tokens=2000)
        stop_reason(arena(player, "bot:liar"), tmp_path, max_calls=3)
    body = endpoint.wire[-1][1]
    adapter = TypeAdapter(REQUESTS[protocol])
    assert consumed(adapter.validate_python(body)) == body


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
    assert body["max_tokens"] == 32_000 and "output_config" not in body


def test_extra_body_adds_to_a_table_that_a_setting_fills():
    with FakeEndpoint("responses") as endpoint:
        extra = {"reasoning": {"summary": "auto"}}
        attempt(provider_for(endpoint.player(reasoning_effort="low", extra_body=extra)))
    assert endpoint.wire[0][1]["reasoning"] == {"effort": "low", "summary": "auto"}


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
    assert "Default output from mockllm/model" in [turn.text for turn in rounds(tmp_path)[0].chat]
    with pytest.raises(InputError, match="nowhere"):
        play(arena("inspect:nowhere/model", "bot:liar"), tmp_path / "other")
