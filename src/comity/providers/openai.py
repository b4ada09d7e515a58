"""OpenAI's two protocols, chat completions and Responses, with Azure's and Gemini's variants."""

import os
from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any
from urllib.parse import quote

from comity.providers.call import Call
from comity.providers.http import HttpProvider, custom_headers
from comity.providers.json_values import (
    Json,
    count,
    listed,
    present,
    string,
    table,
    tables,
    text_and_thinking,
)
from comity.providers.prompt import Message
from comity.providers.replies import finished_call, openai_usage, served_as
from comity.providers.request import CACHED, ModelRequest

_HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# Where servers put a model's reasoning. OpenRouter repeats the second in the third.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class OpenAIProvider(HttpProvider):
    """The headers and fields that both protocols share."""

    def protocol_headers(self) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self.secret.key}"} if self.secret.key else {}
        if self.address.is_home:  # OpenAI's SDK reads the same variables
            for name, variable in _HEADER_VARIABLES.items():
                if value := os.environ.get(variable, "").strip():
                    headers[name] = value
            headers |= custom_headers("OPENAI_CUSTOM_HEADERS")
        return headers

    def cache_field(self, request: ModelRequest) -> Json:
        """Through OpenRouter, Claude caches only on request. Other models do so by themselves."""
        is_claude = self.address.model.removeprefix("~").startswith("anthropic/")
        return CACHED if is_claude and "no_cache" not in request.adapted else {}


class ChatCompletions(OpenAIProvider):
    """OpenAI's older protocol, which nearly every other server speaks too."""

    adaptations = frozenset({"max_completion_tokens", "basic_schema", "json_object", "no_cache"})

    async def send(self, request: ModelRequest) -> Call:
        body = {"model": self.address.model, **request.settings(), **self.cache_field(request)}
        if request.schema is not None and "json_object" in request.adapted:
            body["response_format"] = {"type": "json_object"}
        elif request.schema is not None:
            shape = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        messages = request.messages.encoded(lambda message, fields: [message | (fields or {})])
        return await self.post("/chat/completions", body, messages=listed(messages))

    def read(self, answer: Json) -> Call:
        choice, usage = _choice(answer), table(answer.get("usage"))
        message, finish = table(choice.get("message")), string(choice.get("finish_reason"))
        text, reasoning = _text_and_reasoning(message)
        if choice.get("error") or not (finish or message):
            finish = "error"
        call = finished_call(
            self.player,
            served_as(openai_usage(usage, "prompt_tokens", "completion_tokens"), answer),
            finish,
            text=text,
            reasoning=reasoning,
            made=count(usage.get("completion_tokens")),
            refusal=string(message.get("refusal")),
            # Each gateway has its own place for Anthropic's details.
            stop_details=choice,
            reasoning_items=_signed_reasoning(message),
        )
        if upstream := string(answer.get("provider")):  # OpenRouter says where it sent the call
            call.settings["upstream"] = self.secret.safe(upstream)
        return call

    def whole(self, stream: list[Json]) -> Json:
        choices = [_choice(event) for event in stream]
        deltas = [table(choice.get("delta")) for choice in choices]
        texts, thoughts = zip(*map(_text_and_reasoning, deltas), strict=True)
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


class Gemini(ChatCompletions):
    """Gemini's endpoint for OpenAI's clients. It differs only in how it serves flex."""

    def protocol_headers(self) -> dict[str, str]:
        headers = super().protocol_headers()
        if self.config.service_tier:  # unasked, Google gives up on a queued request after 600 s
            headers["X-Server-Timeout"] = str(ceil(self.config.timeout))
        return headers

    def read_headers(self, headers: Mapping[str, str]) -> Json:
        """Reads the tier. If none is named it is the one asked for, as Google never falls back."""
        tier = headers.get("x-gemini-service-tier") or self.config.service_tier
        return present({"served_tier": tier})


def _choice(answer: Json) -> Json:
    return next(iter(tables(answer.get("choices"))), {})


def _text_and_reasoning(message: Json) -> tuple[str, str]:
    text, thinking = text_and_thinking(message.get("content"))
    field = next(filter(None, map(message.get, _REASONING_FIELDS)), None)
    return text, "\n".join(filter(None, (*text_and_thinking(field), thinking)))


def _signed_reasoning(message: Json) -> Json:
    """The fields of a reply that OpenRouter, LiteLLM and Gemini want back in later requests."""
    fields: Json = {}
    if details := [*filter(_is_sendable, tables(message.get("reasoning_details")))]:
        fields["reasoning_details"] = details
    if blocks := tables(message.get("thinking_blocks")):
        fields["thinking_blocks"] = blocks
    if extra := table(message.get("extra_content")):
        fields["extra_content"] = extra
    return fields


def _is_sendable(detail: Json) -> bool:
    """False for reasoning text that Claude or Gemini would refuse, since it has no signature."""
    is_unsigned = detail.get("type") == "reasoning.text" and not detail.get("signature")
    maker = string(detail.get("format")) or "anthropic"
    return not (is_unsigned and maker.startswith(("anthropic", "google")))


def _last(parts: list[Json], key: str) -> Any:
    return next((part[key] for part in reversed(parts) if part.get(key)), None)


class Responses(OpenAIProvider):
    """The Responses API. Each request holds the whole conversation, and asks that none be kept."""

    adaptations = frozenset({"basic_schema", "json_object", "no_cache", "no_summary"})

    async def send(self, request: ModelRequest) -> Call:
        adapted = request.adapted
        summary = None if "no_summary" in adapted else "auto"
        body = {
            "model": self.address.model,
            "store": False,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "max_output_tokens": request.max_tokens,
            "reasoning": present({"effort": request.reasoning_effort, "summary": summary}) or None,
            "include": None if "no_reasoning_items" in adapted else ["reasoning.encrypted_content"],
            "text": _text_format(request),
            "service_tier": request.service_tier,
            **self.cache_field(request),
        }
        items = request.messages.encoded(_input_items)
        call = await self.post("/responses", present(body), input=listed(items))
        # llama.cpp calls a reply completed even where the limit cut it off.
        if request.max_tokens and call.output_tokens == request.max_tokens:
            call.completion = replace(call.completion, truncated=True)
        return call

    def read(self, answer: Json) -> Call:
        said: list[str] = []
        private: list[str] = []
        refusals: list[str] = []
        output = tables(answer.get("output"))
        for item in output:
            parts = tables(item.get("summary")) + tables(item.get("content"))
            text, thinking = text_and_thinking(parts or item.get("content"))
            (said if _is_answer(item) else private).append(text)
            private.append(thinking)
            refusals += [string(part.get("refusal")) for part in parts]
        usage = table(answer.get("usage"))
        return finished_call(
            self.player,
            served_as(openai_usage(usage, "input_tokens", "output_tokens"), answer),
            _finish(answer),
            text="".join(said),
            reasoning="\n".join(filter(None, private)),
            made=count(usage.get("output_tokens")),
            refusal="".join(refusals),
            reasoning_items=_items_to_hand_back(output),
        )

    def whole(self, stream: list[Json]) -> Json:
        for event in stream:
            if event.get("type") == "error":
                return {"error": event}
            if event.get("type") in _LAST_EVENTS:
                return table(event.get("response"))
        return {}


def _is_answer(item: Json) -> bool:
    """Whether it is a message other than commentary, which a model writes on its way there."""
    return item.get("type") == "message" and item.get("phase") != "commentary"


def _items_to_hand_back(output: list[Json]) -> list[Json]:
    """A reply's reasoning and commentary, and last its answer's id and phase without the text.

    Nothing is kept at the server, so a reasoning item is of use only with its encrypted content.
    """
    answers = [present(item | {"content": None}) for item in output if _is_answer(item)]
    steps = [
        present(item)
        for item in output
        if item.get("encrypted_content") or item.get("phase") == "commentary"
    ]
    return [*steps, answers[-1]] if answers and (steps or "phase" in answers[-1]) else []


def _input_items(message: Message, handed_back: list[Json] | None) -> list[Json]:
    """A message as items. Each has its type, which llama.cpp requires."""
    if not handed_back:
        return [{"type": "message", **message}]
    *steps, answer = handed_back
    text = {"type": "output_text", "text": message["content"], "annotations": []}
    return [*steps, answer | {"content": [text]}]


def _finish(answer: Json) -> str:
    status = answer.get("status", "completed")
    if status == "incomplete":
        return f"incomplete {string(table(answer.get('incomplete_details')).get('reason'))}"
    return "completed" if status == "completed" else "error"


def _text_format(request: ModelRequest) -> Json | None:
    if request.schema is None:
        return None
    if "json_object" in request.adapted:
        return {"format": {"type": "json_object"}}
    shape = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
    return {"format": shape}


class Azure(OpenAIProvider):
    """Azure's paths and key header. The address ends in /openai, and the model is a deployment."""

    def url(self, path: str) -> str:
        address = self.address
        if address.api_version is None:
            return f"{address.base_url}/v1{path}"
        if path == "/chat/completions":
            path = f"/deployments/{quote(address.model, safe='')}{path}"
        return f"{address.base_url}{path}?api-version={address.api_version}"

    def protocol_headers(self) -> dict[str, str]:
        return {"api-key": self.secret.key} if self.secret.key else {}


class AzureChatCompletions(Azure, ChatCompletions):
    pass


class AzureResponses(Azure, Responses):
    pass
