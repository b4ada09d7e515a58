"""One assessment as an A2A task: its status while the matches are played, then its results."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from typing import Any

from a2a.helpers import new_data_artifact
from a2a.types import Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent

from comity.providers.outages import Misconfigured, Outage
from comity.safe_text import excerpt
from comity.serve.a2a_handler import new_task, status_of
from comity.serve.green.matches import AssessmentMatches, CallSettings
from comity.serve.green.plan import AssessmentPlan
from comity.serve.guard import SERVER_FAULT
from comity.store.agentbeats.writing import game_entry, result_rows

STATUS_SECONDS = 20.0

Event = Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent

logger = logging.getLogger(__name__)


class Assessment:
    """An assessment goes on if its caller hangs up, who may subscribe again or fetch the task."""

    def __init__(self, plan: AssessmentPlan, calls: CallSettings, context_id: str) -> None:
        self._plan, self._matches = plan, AssessmentMatches(plan, calls, self._tell_progress)
        note = f"Planned {len(plan.jobs)} matches."
        if exam := plan.exam:
            note += f" The exam has {exam.matches}, from paper {exam.seed} of suite {exam.suite}."
        if plan.ignored:
            note += f" Ignored these config keys: {excerpt(list(plan.ignored), 200)}."
        self.task = new_task(context_id, TaskState.TASK_STATE_SUBMITTED, note)
        self.ended: float | None = None
        self._listeners: set[asyncio.Queue[Event | None]] = set()
        self._playing = asyncio.create_task(self._matches.play_all())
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

    async def _report(self) -> None:
        try:
            while not (await asyncio.wait([self._playing], timeout=STATUS_SECONDS))[0]:
                self._tell_progress()
            state, note = self._outcome()
            if self._matches.finished or state == TaskState.TASK_STATE_COMPLETED:
                await self._publish()
        except Exception:
            logger.exception("An assessment failed")
            state, note = TaskState.TASK_STATE_FAILED, SERVER_FAULT
        self._tell(state, note)
        self._matches.finished.clear()
        self.ended = time.monotonic()
        self._emit(None)

    def _outcome(self) -> tuple[TaskState, str]:
        matches, progress = self._matches, self._matches.progress()
        if self._playing.cancelled():
            return TaskState.TASK_STATE_CANCELED, f"Cancelled. {progress}"
        error = self._playing.exception()
        if isinstance(error, Outage):
            wrong = isinstance(error, Misconfigured)
            state = TaskState.TASK_STATE_REJECTED if wrong else TaskState.TASK_STATE_FAILED
            return state, f"No match was started. {error}."
        if error is not None:
            logger.error("An assessment failed", exc_info=error)
            return TaskState.TASK_STATE_FAILED, f"{SERVER_FAULT} {progress}"
        if matches.left_out and self._plan.exam:
            return TaskState.TASK_STATE_FAILED, f"The exam has no score. {progress}"
        if matches.left_out and not matches.finished:
            return TaskState.TASK_STATE_FAILED, progress
        return TaskState.TASK_STATE_COMPLETED, progress

    async def _publish(self) -> None:
        finished = dict(sorted(self._matches.finished.items()))
        rows: list[dict[str, Any]] = []
        for number, (game_id, match) in enumerate(finished.items(), 1):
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
                "left_out": game_id not in finished,
            }
            for game_id, outage in self._matches.outages
        ]
        results: dict[str, Any] = {"results": rows, "outages": outages}
        if exam := self._plan.exam:
            records = {game_id: match.record for game_id, match in finished.items()}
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
        self._tell(TaskState.TASK_STATE_WORKING, self._matches.progress())

    def _tell(self, state: TaskState, note: str) -> None:
        task, status = self.task, status_of(self.task, state, note)
        task.status.CopyFrom(status)
        self._emit(
            TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=status)
        )

    def _emit(self, event: Event | None) -> None:
        for queue in self._listeners:
            queue.put_nowait(event)
