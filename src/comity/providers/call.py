"""One call to a model or a remote agent: as planned, as answered, or as failed."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comity.providers.prompt import Prompt
from comity.text.completion import Completion

# The keys of a call's `settings` that describe its reply, and not how it was asked for.
REPLY_FACTS = ("cache_write_tokens", "malformed", "refused")
# The most room that a budget gives the reply of a player without max_tokens.
MAX_REPLY_TOKENS = 65_536


class Topic(NamedTuple):
    """What a call asks for. In the market, the round is the step.

    `turn` is that of the request which its reply answers, and None if the reply is not used.
    """

    kind: str | None = None
    round: int | None = None
    turn: int | None = None


NO_TOPIC = Topic()


@dataclass(frozen=True, slots=True)
class Call:
    """One reply from outside this process, as it came. None means unknown, not 0.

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


@dataclass(frozen=True, slots=True)
class PlannedCall:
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
