"""One call to a model or a remote agent: as planned, as answered, or as failed.

A call fails with a `Retry`, or with an `Outage`, which breaks off its match unrated.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comity.providers.prompt import Prompt
from comity.text.completion import Completion

# The keys of a call's `settings` that describe its reply, and not how it was asked for.
REPLY_FACTS = ("cache_write_tokens", "malformed", "refused")
# The highest limit that a budget puts on the replies of a player without max_tokens.
MAX_REPLY_TOKENS = 65_536
NO_WORDS = Completion("")
# How many of a call's retries one failure uses up. Being asked to wait is hardly a fault, and
# a failure that is slow or paid for is not worth many repeats.
PATIENT, COSTLY = 0.25, 3.0
DROPS_SILENTLY = (
    "its server silently drops the start of a long prompt. Give the model a longer context; "
    "for Ollama, raise OLLAMA_CONTEXT_LENGTH"
)


class Topic(NamedTuple):
    """What a call asks for. In the market, the round is the step.

    `turn` is that of the request which its reply answers, and None if the reply is not used.
    """

    kind: str | None = None
    round: int | None = None
    turn: int | None = None


NO_TOPIC = Topic()


@dataclass(slots=True)
class Call:
    """One reply from outside this process. None means unknown, not 0.

    Each step between the endpoint and the journal fills in the fields that it knows.

    `settings` holds what was sent, and what the reply said of how it was served: `served` (the
    model), `served_tier` (such as "priority") and `served_speed` (such as "fast").
    """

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
    # JSON of what the provider wants back with this reply in later requests. It may be opaque.
    reasoning_items: str | None = None
    # It is what a text agent's `respond` returned, which took no request of its own.
    is_response: bool = False
    # These are stored for readers, and a replayed call lacks them.
    prompt: Prompt | None = None
    topic: Topic = NO_TOPIC
    seconds: float | None = None


class PlannedCall(NamedTuple):
    """A request about to be sent, with the most tokens that it can be billed for."""

    address: str
    requests_per_minute: float | None = None
    input_tokens: int = 0
    output_tokens: int | None = None
    # A budget's limit on the reply must be at least this, as for a fixed budget of thinking.
    min_output_tokens: int = 0
    # It goes to an agent that remembers each request. Such an agent's fatal error stops no others.
    stateful: bool = False
    # For a call that a `py:` agent makes: its model's settings as JSON, and whether it is a probe.
    agents_model: str | None = None
    is_probe: bool = False


class Failure(Exception):
    """A request that brought no usable reply.

    `billed` is False only if it surely cost nothing, and `call` holds its usage if that is known.
    """

    def __init__(self, reason: str, billed: bool = True, call: Call | None = None) -> None:
        super().__init__(reason)
        self.reason, self.billed, self.call = reason, billed, call


class Outage(Failure):
    """A player gave no reply at all. Its match is left unrated, and is never scored as a loss."""

    def __init__(self, player: str, reason: str, call: Call | None = None) -> None:
        """`call` is a reply that was paid for and cannot be used."""
        super().__init__(reason, call is not None, call)
        self.player, self.args = player, (player, reason)  # pickle rebuilds it from `args`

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
    """A reply was cut off before its first token, by a full context or by hidden reasoning."""


class Halted(Exception):
    """The run sends no more requests for this match. No player is at fault."""


class Unpriced(Exception):
    """The budget has no price for an agent's model, and the reply to a probe may bring one."""


class Retry(Failure):
    """Raised by an attempt that may be made again.

    `pause` is the seconds that the endpoint asked to wait, and `backoff` multiplies our own wait.
    `weight` is how many retries it uses up, and `outage` is raised in its place when none is left.
    `needs_room` means that the budget's limit on the reply was too low.
    """

    def __init__(
        self,
        reason: str,
        *,
        billed: bool = True,
        pause: float = 0,
        call: Call | None = None,
        weight: float = 1,
        backoff: float = 1,
        needs_room: bool = False,
        outage: type[Outage] = Outage,
    ) -> None:
        super().__init__(reason, billed, call)
        self.pause, self.backoff, self.needs_room, self.outage = pause, backoff, needs_room, outage
        self.weight = PATIENT if pause else weight


def too_slow(timeout: float) -> str:
    return f"no reply within its timeout of {timeout:g} s"
