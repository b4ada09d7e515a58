"""The purple agent's request handler: it keeps a seat for each open context."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from uuid import uuid4

from a2a.helpers import new_text_message
from a2a.server.context import ServerCallContext
from a2a.types import (
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils.errors import TaskNotFoundError
from pydantic import TypeAdapter

from comity.errors import InputError, StoppedShort
from comity.players.a2a.data import EXTENSION, SeatData, read_seat_data
from comity.players.base import Player
from comity.providers.journal import Endpoints, Journal
from comity.providers.outages import Outage
from comity.safe_text import printable, storable
from comity.serve.a2a_handler import AgentHandler, new_task, text_of
from comity.serve.guard import SERVER_FAULT
from comity.serve.purple.seat import PurpleSeat
from comity.text.a2a import A2ATask

logger = logging.getLogger(__name__)
_A2A_TASK = TypeAdapter(A2ATask)
_OBJECT_BYTES = 64


@dataclass
class _Session:
    seat: PurpleSeat
    used: float = field(default_factory=time.monotonic)
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)


class PurpleAgent(AgentHandler):
    """Answers with a message. Where it has no answer, it returns a rejected or failed task."""

    def __init__(
        self, player: Player, max_sessions: int, idle_seconds: float, concurrency: int
    ) -> None:
        self._player, self._max_sessions, self._idle_seconds = player, max_sessions, idle_seconds
        self._endpoints = Endpoints(concurrency)
        self._sessions: dict[str, _Session] = {}

    async def on_message_send(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> Task | Message:
        context_id = params.message.context_id or str(uuid4())
        try:
            answer = await self._answer(context_id, params.message)
        except InputError as error:
            return new_task(context_id, TaskState.TASK_STATE_REJECTED, str(error))
        except (Outage, StoppedShort) as error:
            logger.warning("%s", printable(str(error)))
            # A provider's words may name the operator's account, or part of its key.
            note = f"{self._player.name} could not answer. This agent's log has the cause."
            return new_task(context_id, TaskState.TASK_STATE_FAILED, note)
        except Exception:
            logger.exception("A task failed")
            return new_task(context_id, TaskState.TASK_STATE_FAILED, SERVER_FAULT)
        return new_text_message(storable(answer), context_id=context_id)

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Task | Message]:
        yield await self.on_message_send(params, context)

    def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Task]:
        raise TaskNotFoundError

    async def close(self) -> None:
        await self._player.close()

    async def _answer(self, context_id: str, message: Message) -> str:
        a2a_task, data = _a2a_task_of(message), _data_of(message)
        if a2a_task.task == "background":
            self._open(context_id, a2a_task).count(_memory_bytes(message))
            return ""
        session = self._sessions.get(context_id)
        if session is None or self._is_stale(session):
            raise InputError(
                f"This context is not open: it was sent no background, or nothing for "
                f"{self._idle_seconds:g} s. Start the match again."
            )
        async with session.busy:
            try:
                session.seat.count(_memory_bytes(message))
                return await session.seat.answer(a2a_task, data)
            finally:
                session.used = time.monotonic()
                if data and data.last:
                    self._sessions.pop(context_id, None)

    def _open(self, context_id: str, background: A2ATask) -> PurpleSeat:
        self._sessions = {
            key: session
            for key, session in self._sessions.items()
            if key != context_id and not self._is_stale(session)
        }
        if len(self._sessions) >= self._max_sessions:
            raise InputError(
                f"This agent has its limit of {self._max_sessions} contexts open. Try again "
                "later, or start it with a higher --max-sessions."
            )
        seat = PurpleSeat(self._player, Journal(self._endpoints), background)
        self._sessions[context_id] = _Session(seat)
        return seat

    def _is_stale(self, session: _Session) -> bool:
        return not session.busy.locked() and time.monotonic() - session.used > self._idle_seconds


def _a2a_task_of(message: Message) -> A2ATask:
    try:
        return _A2A_TASK.validate_python(json.loads(text_of(message)))
    except (ValueError, RecursionError):
        raise InputError(
            'Send one text part holding {"task": ..., "message": text, "info": ...}, where the '
            "task is background, chat, predict, act or observe."
        ) from None


def _memory_bytes(message: Message) -> int:
    """Roughly what a message takes once read. Text is kept as text, but data as objects."""
    data = message.metadata.fields[EXTENSION].string_value if EXTENSION in message.metadata else ""
    objects = data.count("{") + data.count("[")
    return int(message.ByteSize() + _OBJECT_BYTES * objects)


def _data_of(message: Message) -> SeatData | None:
    if EXTENSION not in message.metadata:
        return None
    try:
        return read_seat_data(message.metadata.fields[EXTENSION].string_value)
    except ValueError:
        raise InputError(
            f"The {EXTENSION} data cannot be read. Run the same Comity release on both sides."
        ) from None
