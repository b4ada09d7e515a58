"""Plays a run's jobs in its own process. The other executors build on this one."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence

from comity.match.request import RunKind
from comity.players import make_player
from comity.players.base import Player
from comity.players.config import PlayerConfig
from comity.runs.jobs import Playable, played
from comity.runs.journal import SeatJournal
from comity.store.records import RecordRow

# The digest of each A2A player's agent card, by the player's name.
Cards = dict[str, str]


class WorkerLost(Exception):
    """The job was broken off through no fault of its players, and can be played again."""


class LocalExecutor:
    # How many jobs without a call to keep going at once.
    width = 1

    def __init__(self, players: Mapping[str, Player]) -> None:
        self.players = players

    async def check(self) -> Cards:
        """Find out whether every player can be reached from where its jobs will be played."""
        return await check_all(self.players.values())

    async def play(self, job: Playable, journals: Sequence[SeatJournal]) -> RecordRow | None:
        return await played(job, self.players, journals)

    async def close(self) -> None:
        await asyncio.gather(*(player.close() for player in self.players.values()))


def make_players(configs: Iterable[PlayerConfig], part: RunKind) -> dict[str, Player]:
    players = {config.name: make_player(config) for config in configs}
    for player in players.values():
        player.require(part)
    return players


async def check_all(players: Collection[Player]) -> Cards:
    """All at once. Of several failures, that of the first player is raised."""
    for failure in await asyncio.gather(*(p.check() for p in players), return_exceptions=True):
        if failure is not None:
            raise failure
    return {player.name: player.card for player in players if player.card}
