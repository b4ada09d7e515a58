"""Whom a client may play against: the bots, and the players that the operator named."""

from comity.bots import ARENA_BOTS
from comity.errors import StoppedShort
from comity.players import make_player
from comity.players.base import BotSeat, Seat
from comity.players.config import PlayerConfig
from comity.providers.journal import Journal
from comity.providers.outages import Outage
from comity.providers.rate_limit import Endpoints
from comity.rl.text.opponents import SCRIPTED
from comity.runs.config import refuse_same_names
from comity.serve.env.settings import ServerSettings


class Opponents:
    """Seats an opponent by name. A client's words are never read as a player's spec."""

    def __init__(self, settings: ServerSettings) -> None:
        refuse_same_names(
            [*(PlayerConfig.parse(f"bot:{name}") for name in ARENA_BOTS), *settings.players]
        )
        self._players = {config.name: make_player(config) for config in settings.players}
        for player in self._players.values():
            player.require("arena")
        self._endpoints = Endpoints(settings.concurrency)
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
            raise StoppedShort(f"{outage}. Start the server again once it answers.") from outage
        finally:
            await self.close()

    async def close(self) -> None:
        for player in self._players.values():
            await player.close()
