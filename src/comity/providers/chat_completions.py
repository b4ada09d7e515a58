"""Chat completions: OpenAI's older protocol, which nearly every other server speaks too."""

from typing import Any

from comity.providers.call import Call
from comity.providers.json_values import count, string, table, tables, text_and_thinking
from comity.providers.openai_api import OpenAIProvider, encoded
from comity.providers.replies import finished_call, openai_usage, served_as
from comity.providers.request import ModelRequest

# Where servers put a model's reasoning. OpenRouter repeats the second in the third.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


class ChatCompletions(OpenAIProvider):
    async def send(self, request: ModelRequest) -> Call:
        body = {"model": self.address.model, **request.settings()}
        if request.schema is not None and "json_object" in request.adapted:
            body["response_format"] = {"type": "json_object"}
        elif request.schema is not None:
            shape = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        content = encoded(self.with_extra_body(body), b"messages", request.messages.encoded)
        return await self.post("/chat/completions", content)

    def read(self, answer: dict[str, Any]) -> Call:
        choice, usage = _choice(answer), table(answer.get("usage"))
        message, finish = table(choice.get("message")), string(choice.get("finish_reason"))
        text, reasoning = _words(message)
        if choice.get("error") or not (finish or message):
            finish = "error"
        used = openai_usage(usage, "prompt_tokens", "completion_tokens")
        call = finished_call(
            self.player,
            served_as(used, answer.get("service_tier")),
            finish,
            text=text,
            reasoning=reasoning,
            made=count(usage.get("completion_tokens")),
            refusal=string(message.get("refusal")),
            served=answer.get("model"),
        )
        if upstream := string(answer.get("provider")):  # OpenRouter says where it sent the call
            call.settings["upstream"] = self.secret.safe(upstream)
        return call

    def whole(self, stream: list[dict[str, Any]]) -> dict[str, Any]:
        choices = [_choice(event) for event in stream]
        deltas = [table(choice.get("delta")) for choice in choices]
        texts, thoughts = zip(*map(_words, deltas), strict=True)
        message = {
            "content": "".join(texts),
            "reasoning": "".join(thoughts),
            "refusal": "".join(string(delta.get("refusal")) for delta in deltas),
        }
        # A stream that never says why it ended was broken off.
        finish = _last(choices, "finish_reason") or "error"
        return {
            "choices": [{"message": message, "finish_reason": finish}],
            **{key: _last(stream, key) for key in ("model", "usage", "provider", "service_tier")},
        }


def _choice(answer: dict[str, Any]) -> dict[str, Any]:
    return next(iter(tables(answer.get("choices"))), {})


def _words(message: dict[str, Any]) -> tuple[str, str]:
    text, thinking = text_and_thinking(message.get("content"))
    field = next(filter(None, map(message.get, _REASONING_FIELDS)), None)
    return text, "\n".join(filter(None, (*text_and_thinking(field), thinking)))


def _last(parts: list[dict[str, Any]], key: str) -> Any:
    return next((part[key] for part in reversed(parts) if part.get(key)), None)
