"""One call to a model or a remote agent, and the ways in which it can fail."""

from dataclasses import dataclass, field
from typing import Any

from comity.text.completion import Completion

# The keys of a call's `settings` that describe its reply, and not how it was asked for.
REPLY_FACTS = ("cache_write_tokens", "malformed", "refused")


class Outage(Exception):
    """A player gave no reply at all. Its match is left unrated, and is never scored as a loss."""

    def __init__(self, player: str, reason: str, call: "Call | None" = None) -> None:
        """`call` is a reply that was paid for and cannot be used."""
        super().__init__(player, reason)
        self.player, self.reason, self.call = player, reason, call

    def __str__(self) -> str:
        return f"{self.player}: {self.reason}"


class Fatal(Outage):
    """No call to this player can work until someone steps in, so the run stops at once."""


class Misconfigured(Fatal):
    """The player's key, model or settings are wrong."""


class JournalMismatch(Exception):
    """The next journalled reply answers another request, so the job must start afresh."""


class Filtered(Outage):
    """A provider's content filter blocked it. The player's other games may still pass."""


class Refused(Outage):
    """The endpoint will not take the request as it is."""


class Overflow(Outage):
    """The conversation is too long for the model or its provider."""


class ContextFull(Overflow):
    """The prompt and the reply's limit together are more than the model's context holds."""


class NothingWritten(Overflow):
    """A reply was cut off before its first token: for want of context, or of room to reason."""


class Halted(Exception):
    """The run sends no more requests for this match. No player is at fault."""


@dataclass(frozen=True, slots=True)
class Call:
    """One reply from outside this process, as it came. None means unknown, not 0."""

    completion: Completion
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    # The cost comes from the config's prices or from list prices, and not from the provider.
    listed: bool = False
    # A hash of the request. None in format 1, and for a call that is never replayed.
    digest: str | None = None


@dataclass(frozen=True, slots=True)
class PlannedCall:
    """A request about to be sent, with the most tokens that it can be billed for."""

    address: str
    requests_per_minute: float | None = None
    input_tokens: int = 0
    output_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that brought no usable reply.

    `billed` is False only if it surely cost nothing, and `call` holds its usage if that is known.
    `pause` is how many seconds the address asked to be left alone.
    """

    reason: str
    billed: bool = True
    pause: float = 0
    call: Call | None = None
    fatal: bool = False
    # The limit that the budget put on the reply was too low.
    needs_room: bool = False
