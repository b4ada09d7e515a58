"""OpenAI's two protocols, chat completions and Responses, and Azure's paths for them."""

import json
import os
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from comity.errors import InputError
from comity.providers.base import Provider
from comity.providers.call import Call
from comity.providers.errors import error_reply
from comity.providers.http import Transport
from comity.providers.json_values import (
    count,
    events,
    parsed,
    present,
    string,
    table,
    tables,
    text_and_thinking,
)
from comity.providers.replies import finished_call, openai_usage, served_as
from comity.providers.request import ModelRequest

_HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class OpenAIProvider(Provider):
    @abstractmethod
    def read(self, answer: dict[str, Any]) -> Call:
        """The call in a body that holds no error."""

    @abstractmethod
    def whole(self, stream: list[dict[str, Any]]) -> dict[str, Any]:
        """The body that these events add up to, from a server that streams unasked."""

    def url(self, path: str) -> str:
        return self.address.base_url + path

    def credentials(self) -> dict[str, str]:
        """The headers that say who calls. OpenAI's SDK reads the same variables."""
        headers = {"Authorization": f"Bearer {self.secret.key}"} if self.secret.key else {}
        if self.address.is_home:
            lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            pairs = [(name, os.environ.get(each, "")) for name, each in _HEADER_VARIABLES.items()]
            for name, value in (*pairs, *(line.partition(":")[::2] for line in lines)):
                if value.strip():
                    headers[name.strip()] = value.strip()
        return headers

    async def post(self, path: str, body: bytes) -> Call:
        status, headers, raw = await self._transport.request(self.url(path), self._headers, body)
        answer = parsed(raw)
        if not answer and (stream := events(raw)):
            failed = [event for event in stream if event.get("error")]
            answer = failed[0] if failed else self.whole(stream)
        if not 200 <= status < 300 or answer.get("error"):
            raise error_reply(status, headers, answer, raw)
        return self.read(answer)

    async def health_check(self) -> None:
        await self._transport.request(self.url("/models"), self._headers)

    async def close(self) -> None:
        await self._transport.close()

    @cached_property
    def _transport(self) -> Transport:
        return Transport(self.player, self.address.base_url, self.secret)

    @cached_property
    def _headers(self) -> dict[str, str]:
        ours = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"comity/{version('comity')}",
        }
        headers = {name.title(): value for name, value in (ours | self.credentials()).items()}
        if not "".join([*headers, *headers.values()]).isprintable():
            raise InputError("An OPENAI_* variable holds characters that no header may have.")
        return headers


def encoded(body: dict[str, Any], key: bytes, messages: bytes) -> bytes:
    """The JSON of `body`, with messages that are already encoded as a list under `key`."""
    return b'%b, "%b": [%b]}' % (json.dumps(body)[:-1].encode(), key, messages)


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


class Azure(OpenAIProvider):
    """The address ends in /openai, and the model's name is that of a deployment."""

    def url(self, path: str) -> str:
        address = self.address
        if address.api_version is None:
            return f"{address.base_url}/v1{path}"
        if path == "/chat/completions":
            path = f"/deployments/{quote(address.model, safe='')}{path}"
        return f"{address.base_url}{path}?api-version={address.api_version}"

    def credentials(self) -> dict[str, str]:
        return {"api-key": self.secret.key} if self.secret.key else {}


class AzureChatCompletions(Azure, ChatCompletions):
    pass


class AzureResponses(Azure, Responses):
    pass
