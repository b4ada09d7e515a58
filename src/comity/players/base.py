"""One interface over bots, language models, A2A agents, users' classes and people."""

from abc import ABC, abstractmethod
from typing import ClassVar

from comity.market import Market
from comity.match import AnyRequest, MarketRequest, Reply, Situation
from comity.match.request import RunKind
from comity.players.config import PlayerConfig, endpoint_of
from comity.providers.journal import Journal
from comity.providers.retry import Caller, CallPolicy


class Seat(ABC):
    """One player in one seat of one match or market episode. It gets one request at a time."""

    @abstractmethod
    async def reply(self, request: AnyRequest) -> Reply: ...

    async def leave(self, final: Situation | MarketRequest) -> None:
        """It has ended. Not called for a match or an episode that is abandoned."""
        return


class Player(ABC):
    # A stateful player has a memory that the journal cannot restore. When its match resumes, it is
    # sent every request again, and its `CommittedSeat` plays its earlier replies.
    stateful: ClassVar[bool] = False
    # The digest of an A2A agent's card, once `check` has read it.
    card: str | None = None

    def __init__(self, config: PlayerConfig) -> None:
        self.config = config
        self.name = config.name

    @abstractmethod
    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        """A seat in the market is given its `market`, which only the oracle may look at."""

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
