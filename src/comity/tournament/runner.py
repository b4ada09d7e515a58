"""Runs many jobs at once into a run folder, skipping those that it already holds."""

import asyncio
import platform
from collections.abc import Callable
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path

from comity.errors import InputError, StoppedShort
from comity.extras import require_extra
from comity.players.base import Halted, Misconfigured, Outage
from comity.players.config import MODEL_KINDS
from comity.players.endpoints import Endpoints
from comity.store.folder import DATABASE, RunFolder, writing
from comity.store.runs import claim, refuse_other_run
from comity.tournament.budget import Limits, Purse
from comity.tournament.cores import MIN_JOBS, Cores
from comity.tournament.crew import Crew, make_players
from comity.tournament.jobs import Work
from comity.tournament.ledger import Ledger
from comity.tournament.probes import send_probes
from comity.tournament.progress import Progress
from comity.tournament.repricing import reprice
from comity.tournament.schedule import Schedule
from comity.tournament.signals import GRACE_SECONDS

__all__ = ["Limits", "Run"]

Watcher = Callable[[Progress], None]
_WATCH_SECONDS = 0.2
_INTERRUPTED = "it was interrupted"


class Run:
    """`cluster` is "local" or a Dask scheduler's address. Bots may use up to `cores` processes."""

    def __init__(
        self, work: Work, out: Path, limits: Limits, cluster: str | None = None, cores: int = 1
    ) -> None:
        self._work, self._out, self._limits = work, out, limits
        self._cluster, self._cores = cluster, cores
        self._players = make_players(work.players, work.part)
        self.progress = Progress(work.total)
        self._ledger: Ledger | None = None
        self._schedule: Schedule | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_playing = self._is_interrupted = False

    def interrupt(self) -> None:
        """The first time, calls in flight may land. The second time they are abandoned."""
        ledger = self._ledger
        if ledger and (self._is_playing or ledger.purse.in_flight) and not self._is_interrupted:
            ledger.halt(_INTERRUPTED)
            if not self._is_playing and self._task:  # in play, the schedule keeps this time
                asyncio.get_running_loop().call_later(GRACE_SECONDS, self._task.cancel)
            if ledger.purse.in_flight:
                self.progress.note("Waiting for the calls in flight. Ctrl-C again abandons them.")
        elif self._task is not None:
            self._task.cancel()
        self._is_interrupted = True

    async def play(self, watch: Watcher) -> None:
        self._task = task = asyncio.create_task(self._play())
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_WATCH_SECONDS)
                watch(self._updated())
        finally:
            task.cancel()
            await asyncio.wait([task])
        reasons: list[str] = []
        try:
            task.result()
        except asyncio.CancelledError:
            reasons = [_INTERRUPTED]
        except Misconfigured as error:
            raise InputError(f"{error}.") from None
        except (Outage, Halted) as error:
            reasons = [str(error)]
        if self.progress.finished < self._work.total:
            raise StoppedShort(self._why_short(reasons))

    async def _play(self) -> None:
        work = self._work
        async with AsyncExitStack() as stack:
            crew = self._crew()
            stack.push_async_callback(crew.close)
            # A run that cannot start leaves no folder, and one that has ended needs no endpoint.
            if is_new := not _exists(self._out / DATABASE):
                await crew.check()
            folder = stack.enter_context(writing(self._out))
            refuse_other_run(folder, work.part, work.settings, work.players)
            ledger = self._ledger = self._open_ledger(folder)
            schedule = self._schedule = Schedule(work, crew, ledger, self._limits.concurrency)
            if not await schedule.has_work():
                return
            if not is_new:
                await crew.check()
            await self._probe(crew, ledger)
            # Only now, so that a mistyped model can be mended in the same folder.
            versions = {"comity": version("comity"), "python": platform.python_version()}
            claim(folder, work.part, work.settings, versions, work.players)
            self._is_playing = True
            await schedule.run()

    def _crew(self) -> Crew:
        work, players = self._work, self._players
        if self._cluster is not None:
            require_extra("cluster")
            from comity.tournament.cluster import Cluster

            return Cluster(players, work.part, self._cluster, self._cores, self.progress)
        only_bots = all(config.kind == "bot" for config in work.players)
        if only_bots and self._cores > 1 and work.total >= MIN_JOBS:
            return Cores(players, self._cores)
        return Crew(players)

    def _open_ledger(self, folder: RunFolder) -> Ledger:
        reprice(folder, self._work.players)
        purse = Purse(folder, self._limits, self._work.players)
        return Ledger(folder, purse, Endpoints(self._limits.concurrency), self.progress)

    async def _probe(self, crew: Crew, ledger: Ledger) -> None:
        players = self._work.players
        ledger.purse.refuse_unpriced([config.name for config in players if config.kind == "a2a"])
        models = [config for config in players if config.kind in MODEL_KINDS]
        await send_probes(models, crew, ledger)
        ledger.purse.refuse_unpriced([config.name for config in models])
        for config in players:
            if config.kind == "py" and self._limits.budget is not None:
                self.progress.note(f"{config.name}: the budget does not see what its code spends.")

    def _updated(self) -> Progress:
        progress = self.progress
        if self._ledger and self._schedule:
            purse = self._ledger.purse
            progress.calls, progress.in_flight = purse.requests, purse.in_flight
            progress.spent, progress.spent_is_partial = purse.spent, bool(purse.unpriced)
            progress.done = progress.finished + self._schedule.part_done()
        return progress

    def _why_short(self, reasons: list[str]) -> str:
        halted = self._ledger.halted if self._ledger else None
        reasons = [*reasons, *filter(None, [halted])]
        if self._schedule:
            reasons += self._schedule.reasons
        said = ". ".join(list(dict.fromkeys(reasons))[:4])
        left, total = self._work.total - self.progress.finished, self._work.total
        if not self._is_playing:
            return f"{said}. Nothing was played this time; run the command again to go on."
        return (
            f"{said}. {left} of {total} {self._work.unit} are unfinished and unrated; "
            "run the command again to resume them."
        )


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # opening the folder says what is wrong with it
        return False
