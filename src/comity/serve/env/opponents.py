"""Whom a client may play against: the bots, and the players that the operator named."""

from comity.bots import ARENA_BOTS
from comity.errors import InputError, StoppedShort
from comity.players import make_player
from comity.players.base import Player, Seat
from comity.players.config import PlayerConfig
from comity.providers.call import Outage
from comity.providers.journal import Journal
from comity.providers.rate_limit import Endpoints
from comity.runs.config import refuse_twins
from comity.safe_text import excerpt
from comity.serve.env.settings import ServerSettings


class Opponents:
    """A client's words are only ever looked up here. They are never read as a player's spec."""

    def __init__(self, settings: ServerSettings) -> None:
        configs = [*(PlayerConfig.parse(f"bot:{name}") for name in ARENA_BOTS), *settings.players]
        refuse_twins(configs)
        self._players = {config.name.casefold(): make_player(config) for config in configs}
        for player in self._players.values():
            player.require("arena")
        self._endpoints = Endpoints(settings.concurrency)

    @property
    def names(self) -> list[str]:
        return [player.name for player in self._players.values()]

    def find(self, name: str) -> Player:
        key = name.strip().casefold()
        if player := self._players.get(key) or self._players.get(key.removeprefix("bot:")):
            return player
        raise InputError(
            f"This server has no opponent {excerpt(name)}. Choose from {', '.join(self.names)}."
        )

    def seat(self, player: Player) -> Seat:
        return player.seat(Journal(self._endpoints))

    async def check(self) -> None:
        """Connections belong to the loop that made them, so a checked set is closed again."""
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
