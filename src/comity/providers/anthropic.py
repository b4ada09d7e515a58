"""Anthropic's Messages API. The tests check its requests against the types of Anthropic's SDK."""

import json
import re
from typing import Any, NoReturn

from comity.providers.call import Call, Misconfigured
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
from comity.providers.replies import finished_call, served_as, usage_call
from comity.providers.request import CACHED, SCHEMA_BOUNDS, ModelRequest
from comity.text.formats import Schema

API_VERSION = "2026-10-21"
# The API wants a limit with every request. Thinking counts toward it.
DEFAULT_MAX_TOKENS = 32_000
_MIN_ANSWER_TOKENS, _DEFAULT_ANSWER_TOKENS = 1_024, 8_192
# Tokens by effort, for a model without adaptive thinking. The API takes none below 1,024.
THINKING_BUDGETS = {"low": 1_024, "medium": 4_096}
_HIGH_THINKING_BUDGET = 16_000
# From Claude 5 on, a model thinks unasked. Asking an older one for summaries would turn that on.
_THINKS_BY_DEFAULT = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")


class AnthropicMessages(HttpProvider):
    adaptations = frozenset(
        {"no_summary", "between_tools", "thinking_budget", "no_cache", "x_api_key"}
    )

    @property
    def binds_reasoning(self) -> bool:
        return True

    @property
    def default_max_tokens(self) -> int:
        return max(DEFAULT_MAX_TOKENS, self._thinking_budget() + _DEFAULT_ANSWER_TOKENS)

    @property
    def min_tokens(self) -> int:
        budget = self._thinking_budget()
        return budget and budget + _MIN_ANSWER_TOKENS

    def protocol_headers(self) -> dict[str, str]:
        headers = {"anthropic-version": API_VERSION}
        if (key := self.secret.key) and "x_api_key" in self.dialect.adapted:
            headers["x-api-key"] = key
        elif key:
            headers["Authorization"] = f"Bearer {key}"
        if self.address.is_home:  # Anthropic's SDK reads the same variable
            headers |= custom_headers("ANTHROPIC_CUSTOM_HEADERS")
        return headers

    async def send(self, request: ModelRequest) -> Call:
        each, messages = request.messages.each, request.messages.encoded(_spelled).copy()
        system = {"system": messages.pop(0)} if each[0]["role"] == "system" else {}
        if "no_cache" not in request.adapted:  # a mark on the prompt lets the next call read it
            (last,) = _spelled(each[-1], request.messages.reasoning_items[-1])
            last["content"][-1] |= CACHED
            messages[-1] = json.dumps(last).encode()
        call = await self.post(
            "/messages", self._fields(request), **system, messages=listed(messages)
        )
        if self._effort:
            call.settings["reasoning_effort"] = self._effort
        return call

    def read(self, answer: Json) -> Call:
        usage = table(answer.get("usage"))
        fresh, read, written, made = (
            count(usage.get(f"{kind}_tokens"))
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        sent = sum(filter(None, (fresh, read, written)))
        text, thinking = text_and_thinking(answer.get("content"))
        return finished_call(
            self.player,
            served_as(usage_call(sent, read, written, made), answer),
            string(answer.get("stop_reason")),
            text=text,
            reasoning=thinking,
            made=made,
            stop_details=answer.get("stop_details"),
            reasoning_items=[
                block
                for block in tables(answer.get("content"))
                if block.get("signature") or block.get("type") == "redacted_thinking"
            ],
        )

    def whole(self, stream: list[Json]) -> NoReturn:
        reason = "its server streams although it was not asked to. Turn that off there"
        raise Misconfigured(self.player, reason, usage_call(None, None, None, None))

    def _fields(self, request: ModelRequest) -> Json:
        thinking = self._thinking(request)
        output: Json = {}
        if self._effort and table(thinking).get("type") == "adaptive":
            output["effort"] = self._effort
        if request.schema is not None:
            output["format"] = {"type": "json_schema", "schema": supported_schema(request.schema)}
        return present(
            {
                "model": self.address.model,
                "max_tokens": request.max_tokens,
                "temperature": request.temperature,
                "top_p": request.top_p,
                "thinking": thinking,
                "output_config": output or None,
            }
        )

    def _thinking(self, request: ModelRequest) -> Json | None:
        """The field `thinking`. It asks for summaries wherever the model thinks."""
        adapted = request.adapted
        if self._effort == "none":
            return {"type": "between_tools" if "between_tools" in adapted else "disabled"}
        if "thinking_budget" in adapted:
            return {"type": "enabled", "budget_tokens": self._thinking_budget()}
        if "no_summary" in adapted:
            return {"type": "adaptive"} if self._effort else None
        thinks_unasked = _THINKS_BY_DEFAULT.search(self.address.model) and not self._own_thinking
        if self._effort or thinks_unasked:
            return {"type": "adaptive", "display": "summarized"}
        return None

    def _thinking_budget(self) -> int:
        """The fixed tokens for thinking, or 0. A run's budget never lowers them."""
        if "budget_tokens" in self._own_thinking or "thinking_budget" not in self.dialect.adapted:
            return count(self._own_thinking.get("budget_tokens")) or 0
        limits = (self.config.max_tokens, self.dialect.most_tokens, DEFAULT_MAX_TOKENS)
        wanted = THINKING_BUDGETS.get(self._effort or "", _HIGH_THINKING_BUDGET)
        return max(min(wanted, min(filter(None, limits)) // 2), THINKING_BUDGETS["low"])

    @property
    def _own_thinking(self) -> Json:
        return table((self.config.extra_body or {}).get("thinking"))

    @property
    def _effort(self) -> str | None:
        """The player's `reasoning_effort`, with OpenAI's "minimal" as Anthropic's lowest."""
        effort = self.config.reasoning_effort
        return "low" if effort == "minimal" else effort


def _spelled(message: Message, reasoning: list[Json] | None) -> list[Any]:
    """A message in blocks. A system message is only its text, since it has a field of its own."""
    if message["role"] == "system":
        return [message["content"]]
    blocks = [*(reasoning or ()), {"type": "text", "text": message["content"]}]
    return [{"role": message["role"], "content": blocks}]


def supported_schema(schema: Schema) -> Schema:
    """The schema with the bounds that the API refuses moved into descriptions."""
    kept: Json = {}
    moved = []
    for key, value in schema.items():
        if key == "properties":
            kept[key] = {name: supported_schema(part) for name, part in value.items()}
        elif key == "anyOf":
            kept[key] = [supported_schema(part) for part in value]
        elif key == "items":
            kept[key] = supported_schema(value)
        elif key in SCHEMA_BOUNDS and not (key == "minItems" and value <= 1):
            moved.append(f"{key}: {value}")
        else:
            kept[key] = value
    if moved:
        bounds = f"{{{', '.join(moved)}}}"
        kept["description"] = "\n\n".join(filter(None, (kept.get("description"), bounds)))
    return kept
