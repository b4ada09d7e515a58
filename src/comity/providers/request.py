"""A request to a model, before a protocol spells it."""

from typing import Any, NamedTuple, Protocol

from comity.providers.json_values import present
from comity.providers.messages import Messages
from comity.text.formats import Schema


class Sampling(Protocol):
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


class ModelRequest(NamedTuple):
    """A system message, if it has one, comes first. `adapted` names the adaptations in force."""

    messages: Messages
    schema: Schema | None
    max_tokens: int | None
    temperature: float | None
    top_p: float | None
    reasoning_effort: str | None
    adapted: tuple[str, ...]

    def settings(self) -> dict[str, Any]:
        """The sampling settings that a call records, under their names in chat completions."""
        renamed = "max_completion_tokens" in self.adapted
        return present(
            {
                "temperature": self.temperature,
                "top_p": self.top_p,
                "max_completion_tokens" if renamed else "max_tokens": self.max_tokens,
                "reasoning_effort": self.reasoning_effort,
            }
        )


def recorded_limit(settings: dict[str, Any]) -> int | None:
    """The limit on output tokens in a call's settings, under either of its names."""
    return settings.get("max_tokens") or settings.get("max_completion_tokens")
