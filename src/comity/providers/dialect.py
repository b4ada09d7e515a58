"""The request that an endpoint accepts, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from comity.text.formats import Schema

Messages = list[dict[str, str]]

# Each adaptation, by the name under which a call records it, with the words that tell the user.
ADAPTATIONS = {
    "max_completion_tokens": "it takes max_completion_tokens in place of max_tokens",
    "fewer_tokens": "it takes a lower limit on tokens than was asked for",
    "no_temperature": "it refuses the temperature, so its own default is used",
    "no_top_p": "it refuses top_p, so its own default is used",
    "no_system_role": "it refuses a system message, so the briefing opens the first user message",
    "basic_schema": "it refuses part of the JSON schema, so lengths and ranges are not enforced",
    "json_object": "it refuses JSON schemas, so it is only held to JSON",
    "no_response_format": "it refuses response_format, so only the prompt asks for JSON",
}
_LOOSER_FORMATS = ("basic_schema", "json_object", "no_response_format")
_BOUNDS = {"maxLength", "minimum", "maximum", "minItems", "maxItems"}
_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|grammar|structured.output")
_ABOUT_SYSTEM = re.compile(r"system (role|message)|role.{0,40}system|developer instruction")
_TOO_MANY = re.compile(r"too (large|high|big)|at most|maximum|less than|exceed|<=|range")


class Sampling(Protocol):
    """A player's sampling settings."""

    @property
    def temperature(self) -> float | None: ...
    @property
    def top_p(self) -> float | None: ...
    @property
    def reasoning_effort(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Dialect:
    adapted: tuple[str, ...] = ()
    most_tokens: int | None = None

    @classmethod
    def recorded_in(cls, settings: dict[str, Any]) -> Self:
        adapted = tuple(settings.get("adapted", ()))
        return cls(adapted, _token_limit(settings) if "fewer_tokens" in adapted else None)

    def sampling(self, config: Sampling, max_tokens: int | None) -> dict[str, Any]:
        renamed = "max_completion_tokens" in self.adapted
        limit = max_tokens and min(max_tokens, self.most_tokens or max_tokens)
        wanted = {
            "temperature": config.temperature,
            "top_p": config.top_p,
            "max_completion_tokens" if renamed else "max_tokens": limit,
            "reasoning_effort": config.reasoning_effort,
        }
        return {k: v for k, v in wanted.items() if v is not None and f"no_{k}" not in self.adapted}

    def messages(self, messages: Messages) -> Messages:
        if "no_system_role" not in self.adapted:
            return messages
        system, first, *rest = messages
        return [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]

    def response_format(self, schema: Schema | None) -> dict[str, Any] | None:
        if schema is None or "no_response_format" in self.adapted:
            return None
        if "json_object" in self.adapted:
            return {"type": "json_object"}
        if "basic_schema" in self.adapted:
            schema = _without_bounds(schema)
        shape = {"name": "reply", "strict": True, "schema": schema}
        return {"type": "json_schema", "json_schema": shape}

    def after_refusal(self, complaint: str, body: dict[str, Any]) -> Self | None:
        """The next thing to try when `body` was refused, if the complaint points to one."""
        # A quoted status is no limit on tokens.
        complaint = re.sub(r"(code|status|http)\W{0,4}\d{3}\b", "", complaint.lower())
        limit = _token_limit(body)
        if limit and re.search(r"max_?(completion_|output_?|new_)?tokens", complaint):
            numbers = [int(n) for n in re.findall(r"(?<![\w.-])\d{3,7}\b", complaint)]
            lower = [n for n in numbers if n < limit]
            if lower and _TOO_MANY.search(complaint):
                return replace(self._with("fewer_tokens"), most_tokens=max(lower))
            if "max_tokens" in body:
                return self._with("max_completion_tokens")
        for name in ("temperature", "top_p"):
            if name in body and name in complaint:
                return self._with(f"no_{name}")
        if "response_format" in body and _ABOUT_FORMAT.search(complaint):
            return self._with(next(name for name in _LOOSER_FORMATS if name not in self.adapted))
        if "no_system_role" not in self.adapted and _ABOUT_SYSTEM.search(complaint):
            return self._with("no_system_role")
        return None

    def _with(self, adaptation: str) -> Self:
        return replace(self, adapted=tuple(dict.fromkeys((*self.adapted, adaptation))))


def _token_limit(settings: dict[str, Any]) -> int | None:
    limit: int | None = settings.get("max_tokens") or settings.get("max_completion_tokens")
    return limit


def _without_bounds(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_bounds(part) for part in schema]
    if isinstance(schema, dict):
        return {key: _without_bounds(part) for key, part in schema.items() if key not in _BOUNDS}
    return schema
