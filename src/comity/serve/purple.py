"""The purple agent: it serves a player behind the five A2A tasks, with a seat for each context."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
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
from comity.market import Market, Observation
from comity.match import MarketRequest, Request
from comity.match.request import TRIES
from comity.players.a2a.player import EXTENSION, SeatData, read_seat_data, restored
from comity.players.base import Player, Seat, reply_as_json
from comity.players.caller import Endpoints, Journal
from comity.providers.call import Outage
from comity.safe_text import printable, storable
from comity.serve.a2a_handler import AgentHandler, new_task, text_of
from comity.serve.sockets import SERVER_FAULT
from comity.text.a2a import A2ATask, asked_again, passed_on, retold
from comity.text.completion import CutOff, Unreadable

if TYPE_CHECKING:
    from comity.players.conversation import Conversation

MAX_CONTEXT_BYTES = 8 * 2**20
logger = logging.getLogger(__name__)
_A2A_TASK = TypeAdapter(A2ATask)
_OBJECT_BYTES = 64


class PurpleSeat:
    """Passes a context's tasks to a player: as requests if they carry data, or else as text."""

    def __init__(self, player: Player, journal: Journal, background: A2ATask) -> None:
        self._player, self._journal = player, journal
        self._background = retold(background)  # as parsed JSON it can take 20 times the room
        self._bytes = 0
        self._seat: Seat | None = None
        self._answered: tuple[Request, str] | None = None
        self._conversation: Conversation | None = None
        self._observed: list[str] = []

    def count(self, size: int) -> None:
        """Adds a message's bytes to the context's total, and refuses it if that is too much."""
        self._bytes += size
        if self._bytes > MAX_CONTEXT_BYTES:
            raise InputError(f"A context may be sent {MAX_CONTEXT_BYTES:,} bytes at most.")

    async def answer(self, a2a_task: A2ATask, data: SeatData | None) -> str:
        if data is None:
            return await self._from_text(a2a_task)
        if data.last:
            await self._leave(data)
        elif data.request is not None:
            return await self._play(data.request)
        elif data.observation is not None:
            return await self._trade(data.observation, data.error)
        return ""

    async def _play(self, part: Request) -> str:
        previous = self._answered[0] if self._answered else None
        # The player predicts all opponents at once, and is asked about each in turn.
        if self._answered is None or self._answered[0].turn != part.turn:
            if self._seat is None:
                self._player.require("arena")
                self._seat = self._player.seat(self._journal)
            request = restored(part, previous)
            self._answered = request, reply_as_json(await self._seat.reply(request))
        return self._answered[1]

    async def _trade(self, observation: Observation, error: str | None) -> str:
        if self._seat is None:
            self._player.require("market")
            # The real market stays with the assessor. Players take only the rules from this one.
            stand_in = Market(observation.task_id, observation.rules)
            stand_in.reset(0)
            self._seat = self._player.seat(self._journal, market=stand_in)
        return reply_as_json(await self._seat.reply(MarketRequest(observation, error)))

    async def _leave(self, data: SeatData) -> None:
        if self._seat and self._answered and data.final:
            await self._seat.leave(restored(data.final, self._answered[0]))
        elif self._seat and data.observation:
            await self._seat.leave(MarketRequest(data.observation))

    async def _from_text(self, a2a_task: A2ATask) -> str:
        if a2a_task.task == "observe":
            # It reaches the model with the next question, and costs no call of its own.
            self._observed.append(retold(a2a_task))
            return ""
        if not self._player.reads_text:
            raise InputError(
                f"{self._player.name} reads no text, and this assessor sends only text, without "
                f"{EXTENSION}. Serve a language model or a text agent instead."
            )
        if self._conversation is None:
            self._conversation = self._player.conversation(self._background, self._journal)
        prompt = "\n\n".join([*self._observed, retold(a2a_task)])
        for _ in range(TRIES):
            completion = await self._conversation.say(prompt)
            self._observed.clear()
            try:
                return passed_on(a2a_task, completion)
            except Unreadable as problem:
                # Other invalid replies go back as no answer: more tries are the assessor's to give.
                if a2a_task.task != "chat" and not isinstance(problem, CutOff):
                    break
                prompt = asked_again(problem)
        return ""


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
    """Estimates the memory that a message takes once read: its text, and its data as objects."""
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
