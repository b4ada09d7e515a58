"""One assessment as an A2A task: it plays a run into its folder, and reports on it.

The folder is an ordinary run folder with two more files: the request, written at the start, and
the final task, written at the end. An assessment without the second was interrupted, and goes on.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from a2a.helpers import new_data_artifact
from a2a.types import Artifact, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent
from pydantic import BaseModel

from comity.errors import InputError, StoppedShort
from comity.players.a2a.http import AllowedHosts
from comity.players.a2a.player import A2APlayer
from comity.providers.call import Misconfigured, Outage
from comity.runs.budget import Limits
from comity.runs.executors import check_all
from comity.runs.progress import REFRESH_SECONDS
from comity.runs.runner import Run
from comity.safe_text import excerpt
from comity.serve.a2a_handler import status_of
from comity.serve.green.plan import AssessmentPlan, read_plan
from comity.serve.green.results import AssessmentResults
from comity.serve.sockets import SERVER_FAULT
from comity.store.folder import DATABASE

REQUEST_FILE, TASK_FILE = "request.json", "task.bin"
STATUS_SECONDS = 20.0
# Broken matches are played again until none has finished for this many outages and this long.
GIVE_UP_OUTAGES, GIVE_UP_SECONDS = 10, 20.0
PAUSE_SECONDS = 2.0

Event = Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GreenSettings:
    """What the operator sets. `out` holds the assessments' folders, named by their task ids."""

    out: Path
    allowed: AllowedHosts
    max_matches: int
    max_sessions: int
    idle_seconds: float | None
    concurrency: int
    timeout: float


class AssessmentRequest(BaseModel):
    """All that is needed to plan an assessment again."""

    text: str
    context_id: str
    secret: int


class Assessment:
    """Starts playing at once. It goes on if its caller hangs up, who may subscribe again."""

    def __init__(self, task_id: str, request: AssessmentRequest, settings: GreenSettings) -> None:
        """Raises `InputError`, and leaves no folder, if the request cannot be played."""
        self._plan = read_plan(request.text, settings.max_matches, request.secret)
        for config in self._plan.work.players:
            try:
                settings.allowed.require(config.detail)
            except InputError as error:
                raise InputError(f"{config.name}: {error}.") from None
        self._settings, self._folder = settings, settings.out / task_id
        _write_whole(self._folder / REQUEST_FILE, request.model_dump_json().encode())
        self.task = Task(id=task_id, context_id=request.context_id)
        self.has_ended = self.is_stored = False
        self._listeners: set[asyncio.Queue[Event | None]] = set()
        self._tell(TaskState.TASK_STATE_SUBMITTED, _described(self._plan))
        self._run: Run | None = None
        self._finished_before = 0
        self._playing = asyncio.create_task(self._play())
        self._reporting = asyncio.create_task(self._report())

    async def events(self) -> AsyncGenerator[Event]:
        """Yields the task as it stands, and then each change until it ends."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        self._listeners.add(queue)
        try:
            had_ended = self.has_ended
            yield deepcopy(self.task)
            while not had_ended and (event := await queue.get()) is not None:
                yield event
        finally:
            self._listeners.remove(queue)

    async def result(self) -> Task:
        await asyncio.shield(self._reporting)
        return self.task

    async def cancel(self) -> Task:
        self._playing.cancel()
        return await self.result()

    async def suspend(self) -> None:
        """Stops without publishing results, so that its seed is still secret when it resumes."""
        self._reporting.cancel()
        self._playing.cancel()
        await asyncio.gather(self._reporting, self._playing, return_exceptions=True)

    @property
    def _finished(self) -> int:
        return max(self._finished_before, self._run.progress.finished if self._run else 0)

    async def _play(self) -> None:
        """Resumes the run until it is complete, or its remaining matches keep breaking off."""
        outages, since = 0, time.monotonic()
        while True:
            broken = await self._run_once()
            if self._finished == len(self._plan.jobs):
                return
            if self._finished > self._finished_before:
                outages, since, self._finished_before = 0, time.monotonic(), self._finished
                continue
            outages += max(broken, 1)
            if outages >= GIVE_UP_OUTAGES and time.monotonic() - since >= GIVE_UP_SECONDS:
                return
            await asyncio.sleep(PAUSE_SECONDS)

    async def _run_once(self) -> int:
        """Tries each unfinished match once, and returns how many broke off."""
        work, settings = self._plan.work, self._settings
        players = {
            config.name: A2APlayer(
                config.model_copy(update={"timeout": settings.timeout}), settings.allowed
            )
            for config in work.players
        }
        limits = Limits(concurrency=settings.concurrency)
        run = self._run = Run(work, self._folder, limits, players=players)
        try:
            if not (self._folder / DATABASE).exists():
                await check_all(players.values())  # only at the start is this failure final
            with suppress(StoppedShort):
                await run.play()
        finally:
            await asyncio.gather(*(player.close() for player in players.values()))
        return run.progress.unrated

    async def _report(self) -> None:
        await self._report_progress()
        try:
            state, note, artifacts = await asyncio.to_thread(self._ending, *self._cause())
        except Exception:
            logger.exception("An assessment failed")
            state, note, artifacts = TaskState.TASK_STATE_FAILED, SERVER_FAULT, []
        task = self.task
        task.artifacts.extend(artifacts)
        for artifact in artifacts:
            self._emit(
                TaskArtifactUpdateEvent(
                    task_id=task.id, context_id=task.context_id, artifact=artifact, last_chunk=True
                )
            )
        self._tell(state, note)
        self._emit(None)
        self.has_ended = True
        # Nothing is awaited in between, so the task is stored before any event is sent.
        try:
            _write_whole(self._folder / TASK_FILE, task.SerializeToString())
            self.is_stored = True
        except OSError:
            logger.exception("The results of an assessment could not be stored")

    async def _report_progress(self) -> None:
        """Until play ends, sends a status as matches finish and every `STATUS_SECONDS`."""
        told, due = None, 0.0
        while not (await asyncio.wait([self._playing], timeout=REFRESH_SECONDS))[0]:
            if self._finished != told or time.monotonic() >= due:
                told, due = self._finished, time.monotonic() + STATUS_SECONDS
                note = f"Finished {told} of {len(self._plan.jobs)} matches."
                self._tell(TaskState.TASK_STATE_WORKING, note)

    def _cause(self) -> tuple[TaskState, str]:
        """The task's state if matches are left unfinished, and the reason."""
        if self._playing.cancelled():
            return TaskState.TASK_STATE_CANCELED, "Cancelled."
        error, failed = self._playing.exception(), TaskState.TASK_STATE_FAILED
        if error is None:
            return failed, "The exam has no score." if self._plan.exam else "Nobody is ranked."
        if isinstance(error, Outage):
            state = TaskState.TASK_STATE_REJECTED if isinstance(error, Misconfigured) else failed
            return state, f"No match was started. {error}."
        if isinstance(error, InputError):
            return failed, f"{error} The same request now starts a new assessment."
        logger.error("An assessment failed", exc_info=error)
        return failed, SERVER_FAULT

    def _ending(self, state: TaskState, cause: str) -> tuple[TaskState, str, list[Artifact]]:
        """Reads the final state, note and artifacts from the folder, which can take seconds."""
        results = AssessmentResults.read(self._plan, self._folder)
        if results.is_complete:
            state, note = TaskState.TASK_STATE_COMPLETED, results.summary()
        else:
            note = f"{cause} {results.summary()}"
        has_results = results.is_complete or results.matches or results.outages
        artifacts = results.artifacts() if has_results else {}
        return state, note, [new_data_artifact(name, data) for name, data in artifacts.items()]

    def _tell(self, state: TaskState, note: str) -> None:
        task, status = self.task, status_of(self.task, state, note)
        task.status.CopyFrom(status)
        self._emit(
            TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=status)
        )

    def _emit(self, event: Event | None) -> None:
        for queue in self._listeners:
            queue.put_nowait(event)


def _described(plan: AssessmentPlan) -> str:
    note = f"Planned {len(plan.jobs)} matches."
    if exam := plan.exam:
        seed = "a secret seed" if plan.has_secret_seed else f"seed {exam.seed}"
        note += f" The whole exam has {plan.planned} matches, from suite {exam.suite} on {seed}."
    if plan.ignored:
        note += f" Ignored these config keys: {excerpt(list(plan.ignored), 200)}."
    return note


def _write_whole(file: Path, content: bytes) -> None:
    """Writes a file under another name first, so that a kill leaves no half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".part")
    draft.write_bytes(content)
    draft.replace(file)
