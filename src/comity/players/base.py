"""One interface over bots, language models, A2A agents, users' classes and people."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from comity.market import Market, Observation
from comity.match import Reply, Request, Situation
from comity.players.addresses import endpoint_of
from comity.players.config import PlayerConfig
from comity.providers.journal import Journal
from comity.providers.retry import Caller, CallPolicy
from comity.text.market import Order

RunKind = Literal["arena", "market"]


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

    def caller(self, journal: Journal) -> Caller:
        """Makes the calls of one seat of a player that is outside this process."""
        config = self.config
        policy = CallPolicy(
            self.name,
            endpoint_of(config) or self.name,
            config.timeout,
            config.retries,
            config.requests_per_minute,
            self.stateful,
        )
        return Caller(policy, journal)

    def require(self, part: RunKind) -> None:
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
