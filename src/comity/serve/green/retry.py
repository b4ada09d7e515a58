"""Holds an agent to its earlier replies when a match is tried again on the same deal.

Otherwise it could watch a match, break it off, and play the second try knowing the others' moves.
"""

from comity.market import Market
from comity.match import AnyRequest, MarketRequest, Reply, Situation
from comity.players.base import Player, Seat
from comity.providers.journal import Journal


class BoundPlayer(Player):
    """One agent, for all the tries at one deal."""

    def __init__(self, player: Player) -> None:
        super().__init__(player.config)
        self._player = player
        self._given: list[Reply] = []

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        return BoundSeat(self._player.seat(journal, market), self._given)


class BoundSeat(Seat):
    """Every request is still sent, so that the agent's new context has the whole history."""

    def __init__(self, seat: Seat, given: list[Reply]) -> None:
        self._seat, self._given, self._turn = seat, given, 0

    async def reply(self, request: AnyRequest) -> Reply:
        reply = await self._seat.reply(request)
        if self._turn == len(self._given):
            self._given.append(reply)
        self._turn += 1
        return self._given[self._turn - 1]

    async def leave(self, final: Situation | MarketRequest) -> None:
        await self._seat.leave(final)
