"""Makes a run's players, and plays its jobs in its own process."""

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from comity.match.request import RunKind
from comity.players import make_player
from comity.players.base import Player
from comity.players.config import PlayerConfig
from comity.runs.jobs import Playable, played
from comity.runs.journal import SeatJournal
from comity.store.records import RecordRow

# Starting processes takes about as long as this many jobs do.
MIN_JOBS = 500
# One driver can hand out jobs and store results for about this many.
MAX_CORES = 16

# The digest of each A2A player's agent card, by the player's name.
Cards = dict[str, str]


class WorkerLost(Exception):
    """The job was broken off through no fault of its players, and can be played again."""


class LocalExecutor:
    """Plays jobs on this event loop. The other executors build on it."""

    # How many jobs without a call to keep going at once.
    width = 1

    def __init__(self, players: Mapping[str, Player]) -> None:
        self.players = players

    async def check(self) -> Cards:
        """Checks that every player can be reached from where its jobs will be played."""
        return await check_all(self.players.values())

    async def play(self, job: Playable, journals: Sequence[SeatJournal]) -> RecordRow | None:
        return await played(job, self.players, journals)

    async def close(self) -> None:
        await asyncio.gather(*(player.close() for player in self.players.values()))


def make_players(configs: Iterable[PlayerConfig], part: RunKind) -> dict[str, Player]:
    players = {c.name: _person(c) if c.kind == "human" else make_player(c) for c in configs}
    for player in players.values():
        player.require(part)
    return players


def _person(config: PlayerConfig) -> Player:
    from comity.players.human import HumanPlayer

    return HumanPlayer(config)


async def check_all(players: Collection[Player]) -> Cards:
    """Checks all players at once. Of several failures, it raises that of the first player."""
    for failure in await asyncio.gather(*(p.check() for p in players), return_exceptions=True):
        if failure is not None:
            raise failure
    return {player.name: player.card for player in players if player.card}


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, MAX_CORES)
