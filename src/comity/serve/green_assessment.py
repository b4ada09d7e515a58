"""One assessment: its matches are played, and it reports on itself as an A2A task."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from a2a.helpers import new_data_artifact
from a2a.types import Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent

from comity.players.a2a.http import AllowedHosts
from comity.players.a2a.player import A2APlayer
from comity.providers.call import Fatal, Misconfigured, Outage
from comity.providers.journal import Journal
from comity.providers.rate_limit import Endpoints
from comity.safe_text import excerpt
from comity.serve.a2a_server import new_task, status_of
from comity.serve.green_plan import GreenJob, Plan
from comity.serve.green_retry import BoundPlayer
from comity.serve.guard import SERVER_FAULT
from comity.store.agentbeats.writing import game_entry, result_rows
from comity.store.matches import StoredMatch

STATUS_SECONDS = 20.0
ATTEMPTS = 2
# An agent that has lost this many matches in a row to outages is asked no further.
GIVE_UP_AFTER = 5
MAX_MATCHES_AT_ONCE = 256

Event = Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reach:
    """How the participants may be called. `concurrency` is per address."""

    allowed: AllowedHosts
    concurrency: int
    timeout: float


class Assessment:
    """It goes on if its caller hangs up, who may then subscribe again or fetch the task."""

    def __init__(self, plan: Plan, reach: Reach, context_id: str) -> None:
        self._plan, self._reach = plan, reach
        note = f"Planned {len(plan.jobs)} matches."
        if exam := plan.exam:
            note += f" The exam has {exam.matches}, from paper {exam.seed} of suite {exam.suite}."
        if plan.ignored:
            note += f" Ignored these config keys: {excerpt(list(plan.ignored), 200)}."
        self.task = new_task(context_id, TaskState.TASK_STATE_SUBMITTED, note)
        self.ended: float | None = None
        self._players = {
            config.name: A2APlayer(
                config.model_copy(update={"timeout": reach.timeout}), reach.allowed
            )
            for config in plan.players
        }
        self._endpoints = Endpoints(reach.concurrency)
        self._finished: dict[int, StoredMatch] = {}
        self._left_out: set[int] = set()
        self._outages: list[tuple[int, Outage]] = []
        self._broken_in_a_row: Counter[str] = Counter()
        self._listeners: set[asyncio.Queue[Event | None]] = set()
        self._playing = asyncio.create_task(self._play_all())
        self._reporting = asyncio.create_task(self._report())

    async def events(self) -> AsyncGenerator[Event]:
        """The task as it stands, and then each change until it ends."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._listeners.add(queue)
        try:
            over = self.ended is not None
            yield self.snapshot()
            while not over and (event := await queue.get()) is not None:
                yield event
        finally:
            self._listeners.remove(queue)

    def snapshot(self) -> Task:
        copy = Task()
        copy.CopyFrom(self.task)
        return copy

    async def result(self) -> Task:
        await asyncio.shield(self._reporting)
        return self.task

    async def cancel(self) -> Task:
        self._playing.cancel()
        return await self.result()

    async def _play_all(self) -> None:
        async with AsyncExitStack() as stack:
            for player in self._players.values():
                stack.push_async_callback(player.close)
            checks = [player.check() for player in self._players.values()]
            for error in await asyncio.gather(*checks, return_exceptions=True):
                if error is not None:
                    raise error
            self._tell_progress()
            queue = enumerate(self._plan.jobs)
            at_once = min(self._reach.concurrency * len(self._players), MAX_MATCHES_AT_ONCE)
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(self._work(queue))

    async def _work(self, queue: Iterator[tuple[int, int]]) -> None:
        for rank, game_id in queue:
            job = self._plan.jobs[game_id]
            down = [name for name in job.agents if self._broken_in_a_row[name] >= GIVE_UP_AFTER]
            if down:
                reason = f"not asked, after outages in {GIVE_UP_AFTER} matches in a row"
                self._outages.append((game_id, Outage(down[0], reason)))
            else:
                await self._play(game_id, job, rank)
            if game_id not in self._finished:
                self._left_out.add(game_id)
            self._tell_progress()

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
                self._outages.append((game_id, outage))
                if attempts_left and not isinstance(outage, Fatal):
                    if (again := self._plan.second_try(job)) is not job:
                        job, seated = again, self._seated(again)
                    continue
                self._broken_in_a_row[outage.player] += 1
                return
            seconds = time.monotonic() - started
            self._finished[game_id] = StoredMatch(job.id, record, time.time(), seconds)
            for name in job.agents:
                self._broken_in_a_row[name] = 0
            return

    def _seated(self, job: GreenJob) -> list[BoundPlayer]:
        return [BoundPlayer(self._players[name]) for name in job.agents]

    async def _report(self) -> None:
        try:
            while not (await asyncio.wait([self._playing], timeout=STATUS_SECONDS))[0]:
                self._tell_progress()
            state, note = self._outcome()
            if self._finished or state == TaskState.TASK_STATE_COMPLETED:
                await self._publish()
        except Exception:
            logger.exception("An assessment failed")
            state, note = TaskState.TASK_STATE_FAILED, SERVER_FAULT
        self._tell(state, note)
        self._finished.clear()
        self.ended = time.monotonic()
        self._emit(None)

    def _outcome(self) -> tuple[TaskState, str]:
        if self._playing.cancelled():
            return TaskState.TASK_STATE_CANCELED, f"Cancelled. {self._progress()}"
        error = self._playing.exception()
        if isinstance(error, Outage):
            wrong = isinstance(error, Misconfigured)
            state = TaskState.TASK_STATE_REJECTED if wrong else TaskState.TASK_STATE_FAILED
            return state, f"No match was started. {error}."
        if error is not None:
            logger.error("An assessment failed", exc_info=error)
            return TaskState.TASK_STATE_FAILED, f"{SERVER_FAULT} {self._progress()}"
        if self._left_out and self._plan.exam:
            return TaskState.TASK_STATE_FAILED, f"The exam has no score. {self._progress()}"
        if self._left_out and not self._finished:
            return TaskState.TASK_STATE_FAILED, self._progress()
        return TaskState.TASK_STATE_COMPLETED, self._progress()

    def _progress(self) -> str:
        parts = [f"Finished {len(self._finished)} of {len(self._plan.jobs)} matches."]
        if self._left_out:
            parts.append(f"Left out {len(self._left_out)}, which outages broke off.")
        counts = Counter(outage.player for _, outage in self._outages)
        first = {outage.player: outage.reason for _, outage in reversed(self._outages)}
        parts += [f"Outages of {name}: {n} ({first[name]})." for name, n in counts.items()]
        return " ".join(parts)

    async def _publish(self) -> None:
        rows: list[dict[str, Any]] = []
        for number, (game_id, match) in enumerate(sorted(self._finished.items()), 1):
            self._add_artifact(f"Game{number}", {f"Game{number}": game_entry(match, game_id)})
            rows += [
                row | {"payoff": match.record.payoff(row["name"])}
                for row in result_rows(match, game_id)
            ]
            await asyncio.sleep(0)
        # In the file itself: an agent could drop out of the matches that it is losing.
        outages = [
            {
                "game_id": game_id,
                "agent": outage.player,
                "reason": outage.reason,
                "left_out": game_id not in self._finished,
            }
            for game_id, outage in self._outages
        ]
        results: dict[str, Any] = {"results": rows, "outages": outages}
        if exam := self._plan.exam:
            records = {game_id: match.record for game_id, match in sorted(self._finished.items())}
            # The yardsticks play every deal, which takes seconds.
            results["exam"] = await asyncio.to_thread(exam.entry, records)
        self._add_artifact("Results", results)

    def _add_artifact(self, name: str, data: dict[str, Any]) -> None:
        task, artifact = self.task, new_data_artifact(name, data)
        task.artifacts.append(artifact)
        self._emit(
            TaskArtifactUpdateEvent(
                task_id=task.id, context_id=task.context_id, artifact=artifact, last_chunk=True
            )
        )

    def _tell_progress(self) -> None:
        self._tell(TaskState.TASK_STATE_WORKING, self._progress())

    def _tell(self, state: TaskState, note: str) -> None:
        task, status = self.task, status_of(self.task, state, note)
        task.status.CopyFrom(status)
        self._emit(
            TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=status)
        )

    def _emit(self, event: Event | None) -> None:
        for queue in self._listeners:
            queue.put_nowait(event)
