"""The green agent's request handler: it starts assessments, and keeps their results a while."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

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
from comity.serve.a2a_handler import AgentHandler, new_task, text_of
from comity.serve.green.assessment import Assessment, Event
from comity.serve.green.matches import CallSettings
from comity.serve.green.plan import read_plan

MAX_KEPT_RESULTS = 16


class GreenAgent(AgentHandler):
    def __init__(
        self, calls: CallSettings, max_matches: int, max_sessions: int, idle_seconds: float
    ) -> None:
        self._calls, self._max_matches = calls, max_matches
        self._max_sessions, self._idle_seconds = max_sessions, idle_seconds
        self._assessments: dict[str, Assessment] = {}

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        started = self._start(params.message)
        if isinstance(started, Task):
            return started
        if params.configuration.return_immediately:
            return started.snapshot()
        return await started.result()

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        started = self._start(params.message)
        if isinstance(started, Task):
            yield started
            return
        async with aclosing(started.events()) as events:
            async for event in events:
                yield event

    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        async with aclosing(self._find(params.id).events()) as events:
            async for event in events:
                yield event

    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task:
        return self._find(params.id).task

    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        assessment = self._find(params.id)
        if assessment.ended is not None:
            raise TaskNotCancelableError
        return await assessment.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(each.cancel() for each in self._assessments.values()))

    def _start(self, message: Message) -> Assessment | Task:
        """A task, if the request is rejected."""
        self._forget_old()
        try:
            if sum(each.ended is None for each in self._assessments.values()) >= self._max_sessions:
                raise InputError(
                    f"This assessor is running its limit of {self._max_sessions} assessments. "
                    "Try again when one has ended."
                )
            plan = read_plan(text_of(message), self._max_matches)
            for config in plan.players:
                try:
                    self._calls.allowed.require(config.detail)
                except InputError as error:
                    raise InputError(f"{config.name}: {error}.") from None
        except InputError as error:
            return new_task(message.context_id, TaskState.TASK_STATE_REJECTED, str(error))
        assessment = Assessment(plan, self._calls, message.context_id)
        self._assessments[assessment.task.id] = assessment
        return assessment

    def _find(self, task_id: str) -> Assessment:
        self._forget_old()
        if task_id not in self._assessments:
            raise TaskNotFoundError(
                f"No such assessment. Of those that have ended, the last {MAX_KEPT_RESULTS} are "
                f"kept, for {self._idle_seconds:g} s."
            )
        return self._assessments[task_id]

    def _forget_old(self) -> None:
        ended = [(each.ended, key) for key, each in self._assessments.items() if each.ended]
        for place, (when, key) in enumerate(sorted(ended, reverse=True)):
            if place >= MAX_KEPT_RESULTS or time.monotonic() - when > self._idle_seconds:
                del self._assessments[key]
