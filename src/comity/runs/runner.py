"""Runs many jobs at once into a run folder, skipping those that it already holds."""

import asyncio
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, cast

from comity.errors import InputError, StoppedShort, require_extra
from comity.players.base import Player
from comity.players.caller import Endpoints
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.providers.call import Halted, Misconfigured, Outage
from comity.runs.budget import Budget, Limits
from comity.runs.executors import (
    MIN_JOBS,
    Cards,
    LocalExecutor,
    WorkerLost,
    make_players,
)
from comity.runs.jobs import OPEN_ENDED, Probe, Work
from comity.runs.journal import RunJournal
from comity.runs.prices import may_report_costs, reprice
from comity.runs.progress import REFRESH_SECONDS, Progress
from comity.runs.scheduler import JobScheduler
from comity.runs.served_models import ServedModels
from comity.runs.signals import GRACE_SECONDS
from comity.store.folder import DATABASE, RunFolder, glancing, writing
from comity.store.runs import claim, refuse_other_run, store_cards, stored_cards
from comity.user_code import agent_at_work
from comity.versions import release

if TYPE_CHECKING:
    from comity.players.human import HumanPlayer
    from comity.runs.estimate import CostForecast

_INTERRUPTED = "it was interrupted"


class Run:
    """Plays the jobs that `out` lacks.

    `cluster` is "local" or a Dask scheduler's address. Bots may use up to `cores` processes.
    `players` stand in for those that the run would make from `work.players`; it closes them too.
    """

    def __init__(
        self,
        work: Work,
        out: Path,
        limits: Limits,
        cluster: str | None = None,
        cores: int = 1,
        players: Mapping[str, Player] | None = None,
    ) -> None:
        self._work, self._out, self._limits = work, out, limits
        self._cluster, self._cores, self._foreseen = cluster, cores, work.foreseen
        self._players = players or make_players(work.players, work.part)
        people = (each for each in self._players.values() if each.config.kind == "human")
        self.person = cast("HumanPlayer | None", next(people, None))
        # Given each model that a `py:` agent calls, before its first call. It may raise.
        self.vet: Callable[[PlayerConfig], None] | None = None
        self.progress = Progress(work.total, unit=work.unit)
        self._run_journal: RunJournal | None = None
        self._scheduler: JobScheduler | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_playing = self._is_interrupted = self._is_settled = False
        # Once a limit has stopped the run, words for the limits that would finish it.
        self._higher_limits = ""
        # What will have been spent when the run next looks whether its budget is enough.
        self._look_at = (limits.budget or 0) / 10

    def interrupt(self) -> None:
        """Stops the run. Calls in flight may land, unless it is called a second time."""
        run_journal = self._run_journal
        if (
            run_journal
            and (self._is_playing or run_journal.budget.in_flight)
            and not self._is_interrupted
        ):
            run_journal.halt(_INTERRUPTED)
            if not self._is_playing and self._task:  # in play, the scheduler keeps this time
                asyncio.get_running_loop().call_later(GRACE_SECONDS, self._task.cancel)
            if run_journal.budget.in_flight:
                self.progress.note("Waiting for the calls in flight. Ctrl-C again abandons them.")
        elif self._task is not None:
            self._task.cancel()
        self._is_interrupted = True

    async def play(self) -> None:
        """Plays the run, and keeps `progress` current. Raises `StoppedShort` if jobs are left."""
        self._task = task = asyncio.create_task(self._play())
        try:
            while not task.done():
                await asyncio.wait([task], timeout=REFRESH_SECONDS)
                self._update_progress()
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
        is_unsettled = self._work.following and not self._is_settled
        if is_unsettled or self.progress.finished < self.progress.total:
            raise StoppedShort(self._why_short(reasons))

    async def _play(self) -> None:
        work = self._work
        async with AsyncExitStack() as stack:
            stack.enter_context(agent_at_work())
            executor = self._executor()
            stack.push_async_callback(executor.close)
            # A run that cannot start leaves no folder, and one that has ended needs no model.
            is_new = not os.path.exists(self._out / DATABASE)  # noqa: PTH110 (never raises)
            cards = await executor.check() if is_new else None
            folder = stack.enter_context(writing(self._out))
            refuse_other_run(folder, work.name, work.settings, work.players)
            if cards is None and not stored_cards(folder).keys().isdisjoint(self._players):
                cards = await executor.check()
                _refuse_other_cards(folder, cards)
            run_journal = self._run_journal = self._open_journal(folder)
            while True:
                scheduler = self._scheduler = JobScheduler(
                    work, executor, run_journal, self._limits.concurrency
                )
                if await scheduler.has_work():
                    if not self._is_playing:
                        await self._begin(executor, run_journal, cards)
                    work.record_plan(folder)
                    await self._play_jobs(scheduler, run_journal)
                elif work.following is None:
                    work.record_plan(folder)
                if work.following is None or self.progress.finished < self.progress.total:
                    return
                if (batch := work.following(folder)) is None:
                    break
                work, self._foreseen = batch, batch.foreseen
                self.progress.total += work.total
            self._is_settled = True
            self.progress.note(f"Settled at a margin of {work.margin:g}.")

    async def _begin(
        self, executor: LocalExecutor, run_journal: RunJournal, cards: Cards | None
    ) -> None:
        """Checks the players, and only then records the run, so that a typo can still be fixed."""
        work, folder = self._work, run_journal.folder
        if cards is None:
            cards = await executor.check()
        try:
            await self._probe(executor, run_journal)
        except Halted:
            await self._find_higher_limits(run_journal)
            raise
        versions = {"comity": release(), "python": platform.python_version()}
        planned = OPEN_ENDED if work.following else work.total
        claim(folder, work.name, work.settings, versions, work.players, planned)
        store_cards(folder, cards)
        self._is_playing = True

    async def _play_jobs(self, scheduler: JobScheduler, run_journal: RunJournal) -> None:
        watching = asyncio.create_task(self._warn_of_the_budget(run_journal))
        try:
            await scheduler.run()
        finally:
            if not watching.cancel():
                watching.result()
        await self._find_higher_limits(run_journal)

    def _executor(self) -> LocalExecutor:
        work, players = self._work, self._players
        if self._cluster is not None:
            require_extra("cluster")
            from comity.runs.cluster import DaskExecutor

            return DaskExecutor(players, work.part, self._cluster, self._cores, self.progress)
        only_bots = all(config.kind == "bot" for config in work.players)
        if only_bots and self._cores > 1 and (work.following or work.total >= MIN_JOBS):
            from comity.runs.processes import ProcessExecutor

            return ProcessExecutor(players, self._cores)
        return LocalExecutor(players)

    def _open_journal(self, folder: RunFolder) -> RunJournal:
        reprice(folder, self._work.players, overwrite=self._limits.reprice)
        budget = Budget(folder, self._limits, self._work.players)
        limits, progress = self._limits, self.progress
        for name in sorted(budget.at_other_prices):
            progress.note(
                f"{name}: its earlier calls keep the prices that they were made at. If those were "
                "wrong, set reprice = true in the config file."
            )
        # A branch must be answered by the model that played its match.
        source = self._work.branches_of
        with glancing(source) if source else nullcontext(folder) as played:
            served = ServedModels(played, self._work.players, progress, limits.allow_model_change)
        endpoints = Endpoints(limits.concurrency)
        return RunJournal(folder, budget, endpoints, progress, served, vet=self.vet)

    async def _probe(self, executor: LocalExecutor, run_journal: RunJournal) -> None:
        players = self._work.players
        paid = (config for config in players if config.kind in ("a2a", *MODEL_KINDS))
        run_journal.budget.refuse_unpriced(c.name for c in paid if not may_report_costs(c))
        models = [config for config in players if config.kind in MODEL_KINDS]
        await _send_probes(models, executor, run_journal)
        run_journal.budget.refuse_unpriced([config.name for config in models])
        for config in players:
            if config.is_anonymous:
                self.progress.note(f"{config.name} is {config.spec}. Name it with NAME=a2a:URL.")
            if config.kind == "py" and self._limits.budget is not None:
                self.progress.note(
                    f"{config.name}: the budget counts only its calls through comity.model."
                )

    async def _warn_of_the_budget(self, run_journal: RunJournal) -> None:
        """Warns once if the run is likely to exceed its budget, after a tenth is spent."""
        budget, limit = run_journal.budget, self._limits.budget or 0
        while self._look_at < limit:
            await budget.next_settlement()
            if budget.committed < self._look_at or budget.is_reached:
                continue
            forecast = await self._forecast(run_journal)
            # Until a job has finished, each is taken to use every turn, which may be far too much.
            is_rough = not forecast.done.finished
            likely = forecast.cost / 2 if is_rough else forecast.cost
            self._look_at = budget.committed * (1.2 if is_rough else 2)
            if budget.committed + likely > limit:
                self._look_at, needed = limit, forecast.budget_to_finish()
                self.progress.note(
                    f"At this rate the budget of ${limit:g} will stop the run short. "
                    f"It would take {needed} to finish."
                    if self._work.margin is None
                    else f"At this rate the budget of ${limit:g} can separate only players that "
                    f"differ clearly. Evenly matched players would take {needed} at a margin of "
                    f"{self._work.margin:g}. A wider --margin costs less."
                )

    async def _find_higher_limits(self, run_journal: RunJournal) -> None:
        if (budget := run_journal.budget).is_reached and self._work.following:
            self._higher_limits = "the limit"
        elif budget.is_reached:
            forecast = await self._forecast(run_journal)
            self._higher_limits = forecast.higher_limits(self._limits, budget.refused_hold)

    async def _forecast(self, run_journal: RunJournal) -> "CostForecast":
        from comity.runs.estimate import CostForecast, done_so_far  # only a limit needs them

        work = self._foreseen() if self._foreseen else self._work
        done = done_so_far(run_journal.folder, work, run_journal.budget)
        return await CostForecast.of(work, done)

    def _update_progress(self) -> None:
        progress = self.progress
        if self._run_journal and self._scheduler:
            budget = self._run_journal.budget
            progress.calls, progress.in_flight = budget.requests, budget.in_flight
            progress.spent, progress.spent_is_partial = budget.spent, bool(budget.unpriced)
            progress.done = progress.finished + self._scheduler.part_done()

    def _why_short(self, reasons: list[str]) -> str:
        halted = self._run_journal.halted if self._run_journal else None
        reasons = [*reasons, *filter(None, [halted])]
        if self._scheduler:
            reasons += self._scheduler.reasons
        said = ". ".join(list(dict.fromkeys(reasons))[:4])
        left, total = self.progress.total - self.progress.finished, self.progress.total
        advice = f"Raise {self._higher_limits}" if self._higher_limits else "Run the command again"
        if not self._is_playing:
            return f"{said}. Nothing was played this time. {advice} to finish the run."
        if self._work.following:
            return f"{said}. {advice} to go on."
        return (
            f"{said}. {left} of {total} {self._work.unit} are unfinished and unrated. "
            f"{advice} to finish them."
        )


def _refuse_other_cards(folder: RunFolder, cards: Cards) -> None:
    """Raises if an A2A player's card has changed, since another agent may have taken its URL."""
    for name, digest in stored_cards(folder).items():
        if cards.get(name, digest) != digest:
            raise Misconfigured(
                name,
                "its agent card has changed since it played in this run folder, so it may be "
                "another agent. Give it a new folder with --out",
            )


async def _send_probes(
    models: Sequence[PlayerConfig], executor: LocalExecutor, run_journal: RunJournal
) -> None:
    """Sends each model one small call. If one fails, the others may land, as they are paid for."""
    if not models:
        return
    probes = [
        asyncio.create_task(_send_probe(Probe.of(config), executor, run_journal))
        for config in models
    ]
    try:
        done, pending = await asyncio.wait(probes, return_when=asyncio.FIRST_EXCEPTION)
        if pending:
            run_journal.halt(next(str(error) for probe in done if (error := probe.exception())))
            await asyncio.wait(pending, timeout=GRACE_SECONDS)
    finally:
        for probe in probes:
            probe.cancel()
        outcomes = await asyncio.gather(*probes, return_exceptions=True)
    if errors := [each for each in outcomes if isinstance(each, Exception)]:
        raise min(errors, key=lambda error: isinstance(error, Halted))


async def _send_probe(probe: Probe, executor: LocalExecutor, run_journal: RunJournal) -> None:
    while True:
        # One earlier reply without its usage must not rule out a budget for good.
        again = run_journal.budget.awaits_a_cost(probe.agents[0])
        (journal,) = journals = run_journal.journals(probe, probe.agents if again else ())
        try:
            await executor.play(probe, journals)
            return
        except WorkerLost:
            continue
        finally:
            journal.close()
