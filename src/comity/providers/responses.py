"""OpenAI's Responses API. Each request holds the whole conversation, and asks that none be kept."""

from dataclasses import replace
from typing import Any

from comity.providers.call import Call
from comity.providers.json_values import count, present, string, table, tables, text_and_thinking
from comity.providers.openai_api import OpenAIProvider, encoded
from comity.providers.replies import finished_call, openai_usage, served_as
from comity.providers.request import ModelRequest

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(OpenAIProvider):
    impossible = OpenAIProvider.impossible | {"max_completion_tokens"}

    async def send(self, request: ModelRequest) -> Call:
        effort = request.reasoning_effort
        body = {
            "model": self.address.model,
            "store": False,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "max_output_tokens": request.max_tokens,
            "reasoning": {"effort": effort} if effort else None,
            "text": _text_format(request),
        }
        # llama.cpp wants each item's type. Inside a JSON string, these quotes would be escaped.
        items = request.messages.encoded.replace(b'{"role"', b'{"type": "message", "role"')
        content = encoded(self.with_extra_body(present(body)), b"input", items)
        call = await self.post("/responses", content)
        # llama.cpp calls a reply completed even where the limit cut it off.
        if request.max_tokens and call.output_tokens == request.max_tokens:
            return replace(call, completion=replace(call.completion, truncated=True))
        return call

    def read(self, answer: dict[str, Any]) -> Call:
        said: list[str] = []
        private: list[str] = []
        refusals: list[str] = []
        for item in tables(answer.get("output")):
            parts = tables(item.get("summary")) + tables(item.get("content"))
            text, thinking = text_and_thinking(parts or item.get("content"))
            # Commentary is what a model says on its way to the answer.
            is_answer = item.get("type") == "message" and item.get("phase") != "commentary"
            (said if is_answer else private).append(text)
            private.append(thinking)
            refusals += [string(part.get("refusal")) for part in parts]
        usage = table(answer.get("usage"))
        used = openai_usage(usage, "input_tokens", "output_tokens")
        return finished_call(
            self.player,
            served_as(used, answer.get("service_tier")),
            _finish(answer),
            text="".join(said),
            reasoning="\n".join(filter(None, private)),
            made=count(usage.get("output_tokens")),
            refusal="".join(refusals),
            served=answer.get("model"),
        )

    def whole(self, stream: list[dict[str, Any]]) -> dict[str, Any]:
        for event in stream:
            if event.get("type") == "error":
                return {"error": event}
            if event.get("type") in _LAST_EVENTS:
                return table(event.get("response"))
        return {}


def _finish(answer: dict[str, Any]) -> str:
    status = answer.get("status", "completed")
    if status == "incomplete":
        return f"incomplete {string(table(answer.get('incomplete_details')).get('reason'))}"
    return "completed" if status == "completed" else "error"


def _text_format(request: ModelRequest) -> dict[str, Any] | None:
    if request.schema is None:
        return None
    if "json_object" in request.adapted:
        return {"format": {"type": "json_object"}}
    shape = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
    return {"format": shape}
