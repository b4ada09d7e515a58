"""Runs many jobs at once into a run folder, skipping those that it already holds."""

import asyncio
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from comity.errors import StoppedShort
from comity.players import make_player
from comity.players.base import Outage, Part, Player
from comity.players.config import PlayerConfig
from comity.store.calls import FolderJournal, add_outage, last_attempt
from comity.store.folder import RunFolder, writing
from comity.store.runs import claim
from comity.tournament.jobs import Job


class Limits(BaseModel):
    """How fast and how far a run may go. None of it changes a result."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    concurrency: Annotated[int, Field(ge=1, le=4096)] = 8


@dataclass(frozen=True)
class Work:
    """`settings` is what a resumed run may not change; the folder keeps it under `part`."""

    part: Part
    settings: Mapping[str, Any]
    players: Sequence[PlayerConfig]
    jobs: Callable[[], Iterable[Job]]
    total: int


@dataclass
class Progress:
    total: int
    finished: int = 0
    outages: list[Outage] = field(default_factory=list)


async def run(
    work: Work, out: Path, limits: Limits, watch: Callable[[Progress], None] = lambda _: None
) -> None:
    """Raises `StoppedShort` if any job is left for the same call to resume."""
    async with AsyncExitStack() as stack:
        players = {config.name: make_player(config) for config in work.players}
        for player in players.values():
            stack.push_async_callback(player.close)
            player.require(work.part)
            await player.check()
        folder = stack.enter_context(writing(out))
        versions = {"comity": version("comity"), "python": platform.python_version()}
        claim(folder, work.part, work.settings, versions, work.players)
        progress, jobs = Progress(work.total), iter(work.jobs())

        async def worker() -> None:
            for job in jobs:
                try:
                    if not job.is_stored(folder):
                        await _play(job, players, folder)
                    progress.finished += 1
                except Outage as outage:
                    add_outage(folder, job.id, outage)
                    progress.outages.append(outage)
                watch(progress)

        await asyncio.gather(*(worker() for _ in range(limits.concurrency)))
    if progress.outages:
        raise StoppedShort(
            f"{len(progress.outages)} of {work.total} are unfinished and unrated "
            f"({progress.outages[-1]}). Run the same command to resume."
        )


async def _play(job: Job, players: Mapping[str, Player], folder: RunFolder) -> None:
    seated = [players[name] for name in job.agents]
    earlier = last_attempt(folder, job.id)
    attempt = 0 if earlier is None else earlier + any(player.stateful for player in seated)
    journals = [FolderJournal(folder, job.id, attempt, *seat) for seat in enumerate(job.agents)]
    started = time.monotonic()
    result = await job.play(seated, journals)
    with folder.db:
        job.store(folder, result, time.monotonic() - started)
