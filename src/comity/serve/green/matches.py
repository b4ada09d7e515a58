"""Plays the matches of one assessment, and tries again those that an outage breaks off."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass

from comity.players.a2a.http import AllowedHosts
from comity.players.a2a.player import A2APlayer
from comity.providers.journal import Journal
from comity.providers.outages import Fatal, Outage
from comity.providers.rate_limit import Endpoints
from comity.runs.executors.local import check_all
from comity.serve.green.plan import AssessmentPlan, GreenJob
from comity.serve.green.retry import BoundPlayer
from comity.store.records import StoredMatch

ATTEMPTS = 2
# An agent that has lost this many matches in a row to outages is asked no further.
GIVE_UP_AFTER = 5
MAX_MATCHES_AT_ONCE = 256


@dataclass(frozen=True)
class CallSettings:
    """How the participants may be called. `concurrency` is per address."""

    allowed: AllowedHosts
    concurrency: int
    timeout: float


class AssessmentMatches:
    """`finished`, `left_out` and `outages` name each match by its `game_id`."""

    def __init__(
        self, plan: AssessmentPlan, calls: CallSettings, on_progress: Callable[[], None]
    ) -> None:
        self._plan, self._calls, self._on_progress = plan, calls, on_progress
        self._players = {
            config.name: A2APlayer(
                config.model_copy(update={"timeout": calls.timeout}), calls.allowed
            )
            for config in plan.players
        }
        self._endpoints = Endpoints(calls.concurrency)
        self.finished: dict[int, StoredMatch] = {}
        self.left_out: set[int] = set()
        self.outages: list[tuple[int, Outage]] = []
        self._broken_in_a_row: Counter[str] = Counter()

    def progress(self) -> str:
        parts = [f"Finished {len(self.finished)} of {len(self._plan.jobs)} matches."]
        if self.left_out:
            parts.append(f"Left out {len(self.left_out)}, which outages broke off.")
        counts = Counter(outage.player for _, outage in self.outages)
        first = {outage.player: outage.reason for _, outage in reversed(self.outages)}
        parts += [f"Outages of {name}: {n} ({first[name]})." for name, n in counts.items()]
        return " ".join(parts)

    async def play_all(self) -> None:
        async with AsyncExitStack() as stack:
            for player in self._players.values():
                stack.push_async_callback(player.close)
            await check_all(self._players.values())
            self._on_progress()
            queue = enumerate(self._plan.jobs)
            at_once = min(self._calls.concurrency * len(self._players), MAX_MATCHES_AT_ONCE)
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(self._work(queue))

    async def _work(self, queue: Iterator[tuple[int, int]]) -> None:
        for rank, game_id in queue:
            job = self._plan.jobs[game_id]
            down = [name for name in job.agents if self._broken_in_a_row[name] >= GIVE_UP_AFTER]
            if down:
                reason = f"not asked, after outages in {GIVE_UP_AFTER} matches in a row"
                self.outages.append((game_id, Outage(down[0], reason)))
            else:
                await self._play(game_id, job, rank)
            if game_id not in self.finished:
                self.left_out.add(game_id)
            self._on_progress()

    async def _play(self, game_id: int, job: GreenJob, rank: int) -> None:
        seated = self._seated(job)
        for attempts_left in reversed(range(ATTEMPTS)):
            journals = [Journal(self._endpoints) for _ in seated]
            for journal in journals:
                journal.rank = (rank,)
            started = time.monotonic()
            try:
                record = await job.play(seated, journals)
            except Outage as outage:
                self.outages.append((game_id, outage))
                if attempts_left and not isinstance(outage, Fatal):
                    if (again := self._plan.second_try(job)) is not job:
                        job, seated = again, self._seated(again)
                    continue
                self._broken_in_a_row[outage.player] += 1
                return
            seconds = time.monotonic() - started
            self.finished[game_id] = StoredMatch(job.id, record, time.time(), seconds)
            for name in job.agents:
                self._broken_in_a_row[name] = 0
            return

    def _seated(self, job: GreenJob) -> list[BoundPlayer]:
        return [BoundPlayer(self._players[name]) for name in job.agents]
