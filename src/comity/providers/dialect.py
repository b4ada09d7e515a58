"""Adapts a request to an endpoint that has refused it.

To add an adaptation, give it a row in ADAPTATIONS and in _TRIED_FOR, and apply it in
`Dialect.request` or in the protocols that list it among their `adaptations`.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from comity.providers.errors import BAD_REASONING_ITEMS, NO_SYSTEM_ROLE
from comity.providers.request import Messages, ModelRequest, Sampling, recorded_limit
from comity.text.formats import Schema

# Each adaptation, by the name under which a call records it, with the words that tell the user.
ADAPTATIONS = {
    "max_completion_tokens": "it takes max_completion_tokens in place of max_tokens",
    "fewer_tokens": "it takes a lower limit on tokens than was asked for",
    "low_credit": "its credit is low, so max_tokens is lowered to what the key can afford",
    "no_temperature": "it refuses the temperature, so its own default is used",
    "no_top_p": "it refuses top_p, so its own default is used",
    "no_system_role": "it refuses a system message, so the briefing opens the first user message",
    "basic_schema": "it refuses part of the JSON schema, so lengths and ranges are not enforced",
    "json_object": "it refuses JSON schemas, so it is only held to JSON",
    "no_response_format": "it refuses response_format, so only the prompt asks for JSON",
    "no_summary": "it gives no summaries of reasoning, so none are asked for",
    "no_reasoning_items": "it refuses the reasoning of earlier turns, so that is not handed back",
    "between_tools": "it turns thinking off with the type between_tools",
    "thinking_budget": "it has no adaptive thinking, so reasoning_effort sets a budget of tokens",
    "no_cache": "it refuses cache_control, so its prompts are not cached",
    "x_api_key": "it refuses a bearer token, so its key is sent as x-api-key",
}
# The adaptations that every protocol can make. Each lists its others.
_COMMON = {
    *("no_temperature", "no_top_p", "no_system_role"),
    *("no_response_format", "no_reasoning_items"),
}
# The Responses API takes no lower limit.
MIN_TOKENS = 16
SCHEMA_BOUNDS = {"maxLength", "minimum", "maximum", "minItems", "maxItems"}
_ABOUT_TOKENS = re.compile(r"max_?(completion_|output_?|new_)?tokens")
_TOO_MANY = re.compile(r"too (large|high|big)|at most|maximum|(less|greater) than|exceed|<=|range")
_ABOUT_FORMAT = r"(response|text|output|output_config).?format|schema|json.?(object|mode)|grammar"
# What a complaint must say for each adaptation to be tried. They are tried in this order.
_TRIED_FOR = {
    "no_top_p": "top_p",  # of a pair that may not be set together, the temperature is kept
    "no_temperature": "temperature",
    **dict.fromkeys(
        ("basic_schema", "json_object", "no_response_format"), f"{_ABOUT_FORMAT}|structured.output"
    ),
    "no_system_role": (
        f"{NO_SYSTEM_ROLE}|system (role|message)|role.{{0,40}}(system|alternate)|alternating"
    ),
    "no_reasoning_items": BAD_REASONING_ITEMS,
    "between_tools": "between_tools",
    # A model that names the levels of effort that it takes has adaptive thinking.
    "thinking_budget": r"^(?!.*(level|'low'|display)).*(adaptive|\beffort\b)",
    "no_summary": r"summar|\bdisplay\b",
    "no_cache": "cache_control",
}


@dataclass(frozen=True, slots=True)
class Dialect:
    """The adaptations so far, the endpoint's own cap on a reply, and the key's."""

    adapted: tuple[str, ...] = ()
    most_tokens: int | None = None
    affordable_tokens: int | None = None

    @classmethod
    def recorded_in(cls, settings: dict[str, Any]) -> Self:
        """The dialect of a journalled call, without a limit from low credit, which may be past."""
        adapted = tuple(settings.get("adapted", ()))
        if "low_credit" in adapted:
            return cls(
                tuple(name for name in adapted if name not in ("low_credit", "fewer_tokens"))
            )
        return cls(adapted, recorded_limit(settings) if "fewer_tokens" in adapted else None)

    def request(
        self, messages: Messages, schema: Schema | None, max_tokens: int | None, sampling: Sampling
    ) -> ModelRequest:
        adapted = self.adapted
        if "no_system_role" in adapted:
            system, first, *rest = messages.each
            opening = f"{system['content']}\n\n{first['content']}"
            each = [{"role": "user", "content": opening}, *rest]
            messages = Messages.of(each, messages.reasoning_items)
        if "no_reasoning_items" in adapted:
            messages = messages.without_reasoning(len(messages.reasoning_items))
        if schema is not None and "basic_schema" in adapted:
            schema = _without_bounds(schema)
        limits = (max_tokens, max_tokens and self.most_tokens, self.affordable_tokens)
        return ModelRequest(
            messages,
            None if "no_response_format" in adapted else schema,
            min(filter(None, limits), default=None),
            None if "no_temperature" in adapted else sampling.temperature,
            None if "no_top_p" in adapted else sampling.top_p,
            sampling.reasoning_effort,
            adapted,
        )

    def after_refusal(
        self, complaint: str, request: ModelRequest, allowed: frozenset[str]
    ) -> Self | None:
        """The next dialect to try, if the complaint calls for a common or `allowed` adaptation."""
        # A quoted status is no limit on tokens.
        complaint = re.sub(r"(code|status|http)\W{0,4}\d{3}\b", "", complaint.lower())
        untried = {*_COMMON, *allowed} - {*self.adapted, *_pointless(request)}
        if request.max_tokens and _ABOUT_TOKENS.search(complaint):
            numbers = [int(n) for n in re.findall(r"(?<![\w.-])\d{3,7}\b", complaint)]
            lower = [n for n in numbers if MIN_TOKENS <= n < request.max_tokens]
            if lower and _TOO_MANY.search(complaint):
                return replace(self._with("fewer_tokens"), most_tokens=max(lower))
            if "max_completion_tokens" in untried:
                return self._with("max_completion_tokens")
        asked_for = [name for name, words in _TRIED_FOR.items() if re.search(words, complaint)]
        # With no effort set, the request spoke of reasoning only to ask for a summary.
        if request.reasoning_effort is None and re.search("reasoning|thinking", complaint):
            asked_for.append("no_summary")
        return next((self._with(name) for name in asked_for if name in untried), None)

    def after_bad_key(self, allowed: frozenset[str]) -> Self | None:
        """Moves the key to x-api-key. Servers of Anthropic's protocol read one of two headers."""
        is_untried = "x_api_key" in allowed and "x_api_key" not in self.adapted
        return self._with("x_api_key") if is_untried else None

    def within_credit(self, complaint: str, request: ModelRequest) -> Self | None:
        """Limits replies to a little below what the key affords, since each call leaves less."""
        found = re.search(r"afford (\d{1,9})", complaint)
        limit = int(found[1]) * 9 // 10 if found else 0
        if not MIN_TOKENS <= limit < (request.max_tokens or limit + 1):
            return None
        return replace(self._with("low_credit"), affordable_tokens=limit)

    def _with(self, adaptation: str) -> Self:
        return replace(self, adapted=tuple(dict.fromkeys((*self.adapted, adaptation))))


def _pointless(request: ModelRequest) -> list[str]:
    """The adaptations that would leave this request as it is."""
    effort = request.reasoning_effort
    changes = {
        "no_temperature": request.temperature is not None,
        "no_top_p": request.top_p is not None,
        "between_tools": effort == "none",
        "thinking_budget": effort not in (None, "none"),
        **dict.fromkeys(
            ("basic_schema", "json_object", "no_response_format"), bool(request.schema)
        ),
    }
    return [name for name, is_changed in changes.items() if not is_changed]


def _without_bounds(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_bounds(part) for part in schema]
    if isinstance(schema, dict):
        return {
            key: _without_bounds(part) for key, part in schema.items() if key not in SCHEMA_BOUNDS
        }
    return schema
