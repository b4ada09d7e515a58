"""The opponents of a text environment: scripted ones, and players that understand words."""

from collections.abc import Coroutine, Iterable, Sequence
from typing import Any

from comity.bots import ARENA_BOTS
from comity.errors import StoppedShort
from comity.match import Match
from comity.players import make_player
from comity.players.background import close_with, in_background
from comity.players.base import BotSeat, Seat
from comity.players.caller import DEFAULT_CONCURRENCY, Endpoints, Journal
from comity.players.config import PlayerConfig
from comity.providers.call import Outage
from comity.rl.settings import SCRIPTED
from comity.runs.config import refuse_same_names
from comity.runs.jobs import play_match


class Opponents:
    """Seats an opponent by name. A name is never read as a player's spec."""

    def __init__(
        self, players: Iterable[PlayerConfig], concurrency: int = DEFAULT_CONCURRENCY
    ) -> None:
        players = list(players)
        refuse_same_names([*(PlayerConfig.parse(f"bot:{name}") for name in ARENA_BOTS), *players])
        self._players = {config.name: make_player(config) for config in players}
        for player in self._players.values():
            player.require("arena")
        self._endpoints = Endpoints(concurrency)
        self.names = list({**SCRIPTED, **self._players})

    def seat(self, name: str) -> Seat:
        if player := self._players.get(name):
            return player.seat(Journal(self._endpoints))
        return BotSeat(SCRIPTED[name].reply)

    async def check(self) -> None:
        """Checks that each player answers, then closes it: connections belong to their loop."""
        try:
            for player in self._players.values():
                await player.check()
        except Outage as outage:
            raise StoppedShort(f"{outage}. Start again once it answers.") from outage
        finally:
            await self.close()

    async def close(self) -> None:
        for player in self._players.values():
            await player.close()


class BlockingOpponents:
    """`Opponents` for code with no event loop. They play on a loop in a background thread.

    They are checked at once, at no cost, and closed when the last environment lets go of them.
    """

    def __init__(self, players: Iterable[PlayerConfig]) -> None:
        opponents = Opponents(players)
        self.names, self.seat = opponents.names, opponents.seat
        _wait_for(opponents.check())
        close_with(self, opponents.close)

    def play(self, match: Match, seats: Sequence[Seat | None]) -> None:
        """Plays until the match waits only for the seats given as None."""
        try:
            _wait_for(play_match(match, seats))
        except Outage as outage:
            raise StoppedShort(f"{outage}. The episode has no result. Reset it.") from outage


def _wait_for(work: Coroutine[Any, Any, None]) -> None:
    future = in_background(work)
    try:
        future.result()
    finally:
        future.cancel()  # after Ctrl-C, no more calls are paid for
