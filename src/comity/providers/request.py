"""A request to a model before a protocol spells it, and its adaptation to an endpoint.

To add an adaptation, give it a row in ADAPTATIONS, and apply it in `Dialect.request` or in the
protocols that list it among their `adaptations`.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

from comity.providers.errors import BAD_REASONING_ITEMS, NO_SYSTEM_ROLE
from comity.providers.json_values import present
from comity.providers.prompt import Message, without_system_role
from comity.text.formats import Schema

# Asks Anthropic to cache the conversation: as a field of its last block, or of a whole request.
CACHED = {"cache_control": {"type": "ephemeral"}}


class Messages(NamedTuple):
    """A conversation. It is sent whole on every call, but each message is encoded only once."""

    each: list[Message]
    # For each message, what its protocol hands back with it, or None.
    reasoning_items: list[Any]
    # The JSON of the first messages, as far as `encoded` has come.
    cache: list[bytes]
    # How many of the messages were there before older turns were dropped.
    outdated: int = 0

    @classmethod
    def of(cls, each: list[Message], reasoning_items: Sequence[Any] = ()) -> Self:
        """`reasoning_items` are those of the last messages."""
        return cls(each, [None] * (len(each) - len(reasoning_items)) + [*reasoning_items], [])

    def plus(self, role: str, content: str, reasoning_items: str | None = None) -> "Messages":
        """Adds a message. `reasoning_items` are those of the `Call` that brought a reply."""
        return Messages(
            [*self.each, {"role": role, "content": content}],
            [*self.reasoning_items, json.loads(reasoning_items) if reasoning_items else None],
            self.cache.copy(),
            self.outdated,
        )

    def encoded(self, spell: Callable[[Message, Any], list[Any]]) -> list[bytes]:
        """For each message, the JSON of the list entries that its protocol makes of it."""
        for place in range(len(self.cache), len(self.each)):
            entries = spell(self.each[place], self.reasoning_items[place])
            self.cache.append(json.dumps(entries)[1:-1].encode())
        return self.cache

    def without_reasoning(self, count: int) -> "Messages":
        """The same messages, without the reasoning items of the first `count`."""
        if not any(self.reasoning_items[:count]):
            return self
        return Messages.of(self.each, self.reasoning_items[count:])


class ModelSettings(Protocol):
    """A player's settings for its requests."""

    @property
    def max_tokens(self) -> int | None: ...
    @property
    def temperature(self) -> float | None: ...
    @property
    def top_p(self) -> float | None: ...
    @property
    def reasoning_effort(self) -> str | None: ...
    @property
    def extra_body(self) -> dict[str, Any] | None: ...
    @property
    def service_tier(self) -> str | None: ...
    @property
    def timeout(self) -> float: ...


class ModelRequest(NamedTuple):
    """One request. Any system message comes first, and `adapted` names the adaptations in force."""

    messages: Messages
    schema: Schema | None
    max_tokens: int | None
    temperature: float | None
    top_p: float | None
    reasoning_effort: str | None
    service_tier: str | None
    adapted: tuple[str, ...]

    def settings(self) -> dict[str, Any]:
        """The settings that a call records, under their names in chat completions."""
        renamed = "max_completion_tokens" in self.adapted
        return present(
            {
                "temperature": self.temperature,
                "top_p": self.top_p,
                "max_completion_tokens" if renamed else "max_tokens": self.max_tokens,
                "reasoning_effort": self.reasoning_effort,
                "service_tier": self.service_tier,
            }
        )


def recorded_limit(settings: dict[str, Any]) -> int | None:
    """The limit on output tokens in a call's settings, under either of its names."""
    return settings.get("max_tokens") or settings.get("max_completion_tokens")


class Adaptation(NamedTuple):
    """One change to a request, with the `note` that tells the user of it.

    It is tried after a refusal that matches `complaint`, if it `changes` the request. One that is
    not `common` is tried only by the protocols that list it among their `adaptations`.
    """

    note: str
    complaint: str = "(?!)"
    changes: Callable[[ModelRequest], object] = lambda _: True
    common: bool = False


_ABOUT_FORMAT = (
    r"(response|text|output|output_config).?format|schema|json.?(object|mode)|grammar"
    r"|structured.output"
)
# By the name under which a call records each. They are tried in this order.
ADAPTATIONS = {
    # Of a pair that may not be set together, the temperature is kept.
    "no_top_p": Adaptation(
        "it refuses top_p, so its own default is used",
        "top_p",
        lambda request: request.top_p is not None,
        common=True,
    ),
    "no_temperature": Adaptation(
        "it refuses the temperature, so its own default is used",
        "temperature",
        lambda request: request.temperature is not None,
        common=True,
    ),
    "basic_schema": Adaptation(
        "it refuses part of the JSON schema, so lengths and ranges are not enforced",
        _ABOUT_FORMAT,
        lambda request: request.schema,
    ),
    "json_object": Adaptation(
        "it refuses JSON schemas, so it is only held to JSON",
        _ABOUT_FORMAT,
        lambda request: request.schema,
    ),
    "no_response_format": Adaptation(
        "it refuses response_format, so only the prompt asks for JSON",
        _ABOUT_FORMAT,
        lambda request: request.schema,
        common=True,
    ),
    "no_system_role": Adaptation(
        "it refuses a system message, so the briefing opens the first user message",
        f"{NO_SYSTEM_ROLE}|system (role|message)|role.{{0,40}}(system|alternate)|alternating",
        common=True,
    ),
    "no_reasoning_items": Adaptation(
        "it refuses the reasoning of earlier turns, so that is not handed back",
        BAD_REASONING_ITEMS,
        common=True,
    ),
    "between_tools": Adaptation(
        "it turns thinking off with the type between_tools",
        "between_tools",
        lambda request: request.reasoning_effort == "none",
    ),
    "thinking_budget": Adaptation(
        "it has no adaptive thinking, so reasoning_effort sets a budget of tokens",
        # A model that names the levels of effort that it takes has adaptive thinking.
        r"^(?!.*(level|'low'|display)).*(adaptive|\beffort\b)",
        lambda request: request.reasoning_effort not in (None, "none"),
    ),
    "no_summary": Adaptation(
        "it gives no summaries of reasoning, so none are asked for", r"summar|\bdisplay\b"
    ),
    "no_cache": Adaptation(
        "it refuses cache_control, so its prompts are not cached", "cache_control"
    ),
    # `Dialect` has rules of its own for these.
    "max_completion_tokens": Adaptation("it takes max_completion_tokens in place of max_tokens"),
    "fewer_tokens": Adaptation("it takes a lower limit on tokens than was asked for"),
    "low_credit": Adaptation(
        "its credit is low, so max_tokens is lowered to what the key can afford"
    ),
    "x_api_key": Adaptation("it refuses a bearer token, so its key is sent as x-api-key"),
}
# The Responses API takes no lower limit.
MIN_TOKENS = 16
SCHEMA_BOUNDS = {"maxLength", "minimum", "maximum", "minItems", "maxItems"}
_ABOUT_TOKENS = re.compile(r"max_?(completion_|output_?|new_)?tokens")
_TOO_MANY = re.compile(r"too (large|high|big)|at most|maximum|(less|greater) than|exceed|<=|range")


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
        self,
        messages: Messages,
        schema: Schema | None,
        max_tokens: int | None,
        config: ModelSettings,
    ) -> ModelRequest:
        """Builds a request with the adaptations that do not depend on the protocol."""
        adapted = self.adapted
        if "no_system_role" in adapted:
            messages = Messages.of(without_system_role(messages.each), messages.reasoning_items[1:])
        if "no_reasoning_items" in adapted:
            messages = messages.without_reasoning(len(messages.each))
        if schema is not None and "basic_schema" in adapted:
            schema = _without_bounds(schema)
        limits = (max_tokens, max_tokens and self.most_tokens, self.affordable_tokens)
        return ModelRequest(
            messages,
            None if "no_response_format" in adapted else schema,
            min(filter(None, limits), default=None),
            None if "no_temperature" in adapted else config.temperature,
            None if "no_top_p" in adapted else config.top_p,
            config.reasoning_effort,
            config.service_tier,
            adapted,
        )

    def after_refusal(
        self, complaint: str, request: ModelRequest, allowed: frozenset[str]
    ) -> Self | None:
        """The next dialect to try, if the complaint calls for a common or `allowed` adaptation."""
        # A quoted status is no limit on tokens.
        complaint = re.sub(r"(code|status|http)\W{0,4}\d{3}\b", "", complaint.lower())
        untried = {
            name: row.complaint
            for name, row in ADAPTATIONS.items()
            if (row.common or name in allowed) and name not in self.adapted and row.changes(request)
        }
        if request.max_tokens and _ABOUT_TOKENS.search(complaint):
            numbers = [int(n) for n in re.findall(r"(?<![\w.-])\d{3,7}\b", complaint)]
            lower = [n for n in numbers if MIN_TOKENS <= n < request.max_tokens]
            if lower and _TOO_MANY.search(complaint):
                return replace(self._with("fewer_tokens"), most_tokens=max(lower))
            if "max_completion_tokens" in untried:
                return self._with("max_completion_tokens")
        asked_for = [name for name, words in untried.items() if re.search(words, complaint)]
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


def _without_bounds(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_bounds(part) for part in schema]
    if isinstance(schema, dict):
        return {
            key: _without_bounds(part) for key, part in schema.items() if key not in SCHEMA_BOUNDS
        }
    return schema
