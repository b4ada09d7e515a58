"""The green agent's request handler: it starts assessments, and finds them again by task id."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from copy import deepcopy
from pathlib import Path
from uuid import uuid4

from a2a.server.context import ServerCallContext
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError

from comity.errors import InputError
from comity.seeds import secret_seed
from comity.serve.a2a_handler import AgentHandler, new_task, text_of
from comity.serve.green.assessment import (
    REQUEST_FILE,
    TASK_FILE,
    Assessment,
    AssessmentRequest,
    Event,
    GreenSettings,
)
from comity.store.folder import DATABASE, writing

# A task id names a folder, so nothing else may pass for one.
_TASK_ID = re.compile(r"[0-9a-f-]{36}")


class GreenAgent(AgentHandler):
    """Keeps only running assessments in memory. The others are read from their folders."""

    def __init__(self, settings: GreenSettings) -> None:
        self._settings = settings
        self._assessments: dict[str, Assessment] = {}

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        started = self._start(params.message)
        if isinstance(started, Task):
            return started
        if params.configuration.return_immediately:
            return deepcopy(started.task)
        return await started.result()

    def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        return _events_of(self._start(params.message))

    def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        return _events_of(self._find(params.id))

    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        found = self._find(params.id)
        return found if isinstance(found, Task) else found.task

    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        found = self._find(params.id)
        if isinstance(found, Task) or found.has_ended:
            raise TaskNotCancelableError
        return await found.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(each.suspend() for each in self._assessments.values()))

    def _start(self, message: Message) -> Assessment | Task:
        """Resumes the interrupted assessment of this request or starts one, or else rejects it."""
        self._forget_stored()
        text, limit = text_of(message), self._settings.max_sessions
        task_id, secret = str(uuid4()), secret_seed()
        try:
            if sum(not each.has_ended for each in self._assessments.values()) >= limit:
                raise InputError(
                    f"This assessor is running its limit of {limit} assessments. "
                    "Try again when one has ended."
                )
            for file in self._settings.out.glob(f"*/{REQUEST_FILE}"):
                if earlier := self._interrupted(file.parent, text):
                    task_id, secret = file.parent.name, earlier.secret
                    break
            context_id = message.context_id or str(uuid4())
            return self._play(
                task_id, AssessmentRequest(text=text, context_id=context_id, secret=secret)
            )
        except InputError as error:
            return new_task(message.context_id, TaskState.TASK_STATE_REJECTED, str(error))

    def _find(self, task_id: str) -> Assessment | Task:
        """A running assessment, or the task of one that has ended. An interrupted one resumes."""
        self._forget_stored()
        if task_id in self._assessments:
            return self._assessments[task_id]
        if not _TASK_ID.fullmatch(task_id):
            raise TaskNotFoundError("No such assessment.")
        folder, kept = self._settings.out / task_id, self._settings.idle_seconds
        if (file := folder / TASK_FILE).exists():
            if kept is not None and time.time() - file.stat().st_mtime > kept:
                raise TaskNotFoundError(f"Results can be fetched for {kept:g} s.")
            task: Task = Task.FromString(file.read_bytes())
            return task
        if (request := self._interrupted(folder)) is None:
            raise TaskNotFoundError("No such assessment.")
        try:
            return self._play(task_id, request)
        except InputError as error:
            raise TaskNotFoundError(f"This assessment cannot go on. {error}") from None

    def _play(self, task_id: str, request: AssessmentRequest) -> Assessment:
        assessment = self._assessments[task_id] = Assessment(task_id, request, self._settings)
        return assessment

    def _interrupted(self, folder: Path, text: str | None = None) -> AssessmentRequest | None:
        """The folder's request, if it has this `text`, has not ended and is not being played."""
        if folder.name in self._assessments or (folder / TASK_FILE).exists():
            return None
        with suppress(OSError, ValueError, InputError):
            request = AssessmentRequest.model_validate_json((folder / REQUEST_FILE).read_bytes())
            if text not in (None, request.text):
                return None
            if (folder / DATABASE).exists():
                with writing(folder):  # raises if another server has the folder
                    pass
            return request
        return None

    def _forget_stored(self) -> None:
        running = self._assessments.items()
        self._assessments = {key: each for key, each in running if not each.is_stored}


async def _events_of(found: Assessment | Task) -> AsyncGenerator[Event]:
    if isinstance(found, Task):
        yield found
        return
    async with aclosing(found.events()) as events:
        async for event in events:
            yield event
