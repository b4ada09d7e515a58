"""A request to a model, before a protocol spells it: its address, messages and settings."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

from comity.errors import InputError
from comity.providers.json_values import present
from comity.text.formats import Schema


@dataclass(frozen=True)
class Address:
    """Where a model is served, and the variable that holds its key."""

    model: str
    base_url: str
    key_env: str | None
    # It is the provider's own address and key, so variables such as OPENAI_CUSTOM_HEADERS apply.
    is_home: bool = False
    # Azure's dated API, which has other paths than its v1.
    api_version: str | None = None

    def key(self, player: str) -> str | None:
        if self.key_env is None:
            return None
        key = os.environ.get(self.key_env, "").strip()
        if not key:
            raise InputError(f"{player} needs a key. Set {self.key_env} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_env} holds characters that no key has. Copy it again.")
        return key


Message = dict[str, str]
# Asks Anthropic to cache the conversation: as a field of its last block, or of a whole request.
CACHED = {"cache_control": {"type": "ephemeral"}}


class Messages(NamedTuple):
    """A conversation. It is sent whole on every call, but each message is encoded only once."""

    each: list[Message]
    # The JSON of `each`, without the list's brackets.
    encoded: bytes
    # For each reply in turn, what its protocol hands back with it, or None.
    reasoning_items: tuple[Any, ...] = ()
    # How many of the replies were made before older turns were dropped.
    outdated: int = 0

    @classmethod
    def of(
        cls, each: list[Message], reasoning_items: tuple[Any, ...] = (), outdated: int = 0
    ) -> Self:
        return cls(each, json.dumps(each)[1:-1].encode(), reasoning_items, outdated)

    def plus(self, role: str, content: str, reasoning_items: str | None = None) -> "Messages":
        """Adds a message. `reasoning_items` are those of the `Call` that brought a reply."""
        encoded = f', {{"role": "{role}", "content": {json.dumps(content)}}}'.encode()
        items = self.reasoning_items
        if role == "assistant":
            items += (json.loads(reasoning_items) if reasoning_items else None,)
        each = [*self.each, {"role": role, "content": content}]
        return Messages(each, self.encoded + encoded, items, self.outdated)

    @property
    def has_reasoning(self) -> bool:
        return any(self.reasoning_items)

    def with_reasoning(self) -> Iterator[tuple[Message, Any]]:
        """Each message, with its reasoning items or None."""
        items = iter(self.reasoning_items)
        for message in self.each:
            yield message, next(items, None) if message["role"] == "assistant" else None

    def without_reasoning(self, replies: int) -> Self:
        """The same messages, without the reasoning items of the first `replies` replies."""
        return self._replace(reasoning_items=(None,) * replies + self.reasoning_items[replies:])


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
    """One request. Any system message comes first, and `adapted` names the adaptations in force."""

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
