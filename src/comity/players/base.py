"""One interface over bots, language models, A2A agents, users' classes and people."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from comity.market import Market, Observation
from comity.match import Reply, Request, Situation
from comity.players.config import PlayerConfig
from comity.players.endpoints import Endpoint, Endpoints, Rank
from comity.text.completion import Completion
from comity.text.market import Order

Part = Literal["arena", "market"]


class Outage(Exception):
    """A player gave no reply at all. Its match is left unrated, and is never scored as a loss."""

    def __init__(self, player: str, reason: str) -> None:
        super().__init__(player, reason)
        self.player, self.reason = player, reason

    def __str__(self) -> str:
        return f"{self.player}: {self.reason}"


class Fatal(Outage):
    """No call to this player can work until someone steps in, so the run stops at once."""


class Misconfigured(Fatal):
    """The player's key, model or settings are wrong."""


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
    # The cost comes from the config's prices, and not from the provider.
    listed: bool = False


@dataclass(frozen=True, slots=True)
class Demand:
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


class Journal:
    """One seat's calls, numbered from 0. This one keeps nothing; a run folder's keeps all.

    Each request goes `admit`, `write` if it was answered, then `release`. Journals that share
    `endpoints` share each address's cap and rate limit.
    """

    rank: Rank = ()

    def __init__(self, endpoints: Endpoints | None = None) -> None:
        self._endpoints = Endpoints() if endpoints is None else endpoints
        self._entered: Endpoint | None = None

    def recall(self, number: int) -> Call | None:
        return None

    async def admit(self, demand: Demand) -> int | None:
        """Waits until the request may be sent. A budget may return a limit on its reply."""
        endpoint = self._endpoints[demand.address]
        endpoint.limit_rate(demand.requests_per_minute)
        await endpoint.enter(self.rank)
        self._entered = endpoint
        return None

    async def write(self, number: int, call: Call) -> None:
        """Returns once the call is safe, and before it is used."""

    def release(self, failure: Failure | None = None) -> None:
        endpoint, self._entered = self._entered, None
        if endpoint is not None:
            if failure is not None:
                endpoint.pause(failure.pause)
            endpoint.leave()


class ArenaSeat(ABC):
    """One player in one seat of one match. It gets one request at a time."""

    @abstractmethod
    async def reply(self, request: Request) -> Reply: ...

    async def leave(self, final: Situation) -> None:
        """The match has ended. Not called for a match that is abandoned."""
        return


class MarketSeat(ABC):
    """One player in one market episode."""

    @abstractmethod
    async def trade(self, observation: Observation, error: str | None) -> Order:
        """`error` says why the previous step's order was invalid, if it was."""

    async def leave(self, final: Observation) -> None:
        """The episode has ended. Not called for one that is abandoned."""
        return


class Player(ABC):
    # A stateful player keeps a memory that the journal cannot restore, so its matches restart.
    stateful: ClassVar[bool] = False

    def __init__(self, config: PlayerConfig) -> None:
        self.config = config
        self.name = config.name

    @abstractmethod
    def arena_seat(self, journal: Journal) -> ArenaSeat: ...

    @abstractmethod
    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        """`market` has been reset. It is passed for the oracle's sake: no one else may see it."""

    def require(self, part: Part) -> None:
        """Raise `InputError` if this player cannot play there."""
        return

    async def check(self) -> None:
        """Find out before the first match whether this player can be reached. It is free."""
        return

    async def probe(self, journal: Journal) -> None:
        """Make one small call that proves the key and the settings, where `check` cannot."""
        return

    async def close(self) -> None:
        """Release connections."""
        return
