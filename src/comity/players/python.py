"""A user's own Python class as a player (py:module:Class), and the threads that it runs on.

A class with `act` or `trade` is given requests as data. One with `respond` in their place is a text
agent: it takes a model's seat, and so gets a model's prompts and is read as a model is.
"""

import asyncio
import inspect
import pickle
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from comity.errors import InputError
from comity.market import Market
from comity.match import AnyRequest, MarketRequest, Reply
from comity.match.request import RunKind
from comity.players.agent_calls import SEAT, AgentCalls, AgentModels, ModelText
from comity.players.base import CommittedSeat, Player, Seat
from comity.players.caller import Journal
from comity.players.config import ClassConfig, PlayerConfig
from comity.players.conversation import Conversation, Transcript
from comity.players.model import ModelSeat
from comity.providers.call import Call, JournalMismatch, Outage, Overflow, too_slow
from comity.providers.prompt import Prompt
from comity.providers.secret import keep_environment_secrets, without_secrets
from comity.safe_text import storable
from comity.text.completion import MAX_REPLY_CHARS, Completion
from comity.text.formats import Schema
from comity.text.replies import checked_message
from comity.user_code import agent_at_work, described, load_object

_FIELDS = {"chat": "text", "predict": "predictions", "act": "action", "trade": "action"}
_MOVE_METHODS = {"arena": "act", "market": "trade"}

P = ParamSpec("P")
T = TypeVar("T")
_Order = tuple[Future[Any], Callable[[], Any]]


class PythonPlayer(Player):
    """Makes a new instance for each seat. Its methods may be plain or `async`."""

    stateful = True

    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.agent_class = (
            config.agent_class if isinstance(config, ClassConfig) else _load(config.detail)
        )
        self.models = AgentModels()
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def reads_text(self) -> bool:
        return self._has("respond")

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        if self.reads_text and not self._has(
            _MOVE_METHODS["arena" if market is None else "market"]
        ):
            return ModelSeat(self, journal)
        return CommittedSeat(PythonSeat(_Instance(self, journal)), journal)

    def conversation(self, system: str, journal: Journal) -> Conversation:
        return _AgentConversation(system, _Instance(self, journal), journal)

    def require(self, part: RunKind) -> None:
        if not (self._has(method := _MOVE_METHODS[part]) or self.reads_text):
            raise InputError(
                f"{self.config.spec} needs a method {method}() to play in the {part}, or "
                "respond(messages) to play from a model's prompts."
            )

    def loop(self) -> asyncio.AbstractEventLoop:
        """The event loop of its `async` methods, so that one which blocks holds up nobody else."""
        self._loop = self._loop or _background_loop()
        return self._loop

    async def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.call_soon_threadsafe(loop.stop)
        await self.models.close()

    def _has(self, method: str) -> bool:
        return callable(getattr(self.agent_class, method, None))


class PythonSeat(Seat):
    """Hands each request to the method of its kind."""

    def __init__(self, instance: "_Instance") -> None:
        self._instance = instance

    async def reply(self, request: AnyRequest) -> Reply:
        argument = request.observation if isinstance(request, MarketRequest) else request
        result = await self._instance.call(request.kind, argument)
        reply = result if isinstance(result, Reply) else Reply(**{_FIELDS[request.kind]: result})
        # A problem is the referee's to find, and any value will do as reasoning.
        reasoning = "" if reply.reasoning is None else str(reply.reasoning)
        reply = Reply(
            reply.text, reply.pledge, reply.predictions, reply.action, reasoning, data=reply.data
        )
        if fault := reply.wrong_type(request.kind):
            return Reply(problem=f"{request.kind}() gave the wrong type. {fault}")
        if request.kind == "chat":
            return checked_message(request, replace(reply, text=(reply.text or "").strip()))
        return reply


class _AgentConversation(Conversation):
    """Gets each reply from `respond`, and stores it before it is used.

    On a later try the new instance hears every prompt again, which restores its memory, but its
    stored words stand.
    """

    def __init__(self, system: str, instance: "_Instance", journal: Journal) -> None:
        super().__init__(system)
        self._instance, self._journal = instance, journal
        self._stored = deque(each for each in sorted(journal.paid.items()) if each[1].is_response)
        self._last_number: int | None = None

    async def _answer(
        self, asked: Transcript, digest: str, schema: Schema | None, schema_chars: int
    ) -> Call:
        if self._stored:
            number, response = self._stored[0]
            if response.digest != digest:
                raise JournalMismatch(self._instance.name)
            lost = response.settings.get("dropped", 0) - asked.dropped
            await self._respond(asked.without(lost) if lost else asked)
            self._stored.popleft()
        else:
            started = time.monotonic()
            sent, said = await self._respond(asked)
            number = next(self._instance.calls.numbers)
            response = Call(
                said,
                cost=0.0,
                settings={"dropped": sent.dropped} if sent.dropped else {},
                digest=digest,
                is_response=True,
                prompt=Prompt.of(sent.messages.each, self._earlier, self._last_number),
                topic=self._journal.topic,
                seconds=time.monotonic() - started,
            )
            await self._journal.responded(number, response)
        self._journal.last_call = self._last_number = number
        return response

    async def _respond(self, sent: Transcript) -> tuple[Transcript, Completion]:
        """Asks the agent. If its model's context overflows, old turns go, as a model's would."""
        while True:
            try:
                words = await self._instance.call("respond", sent.messages.each)
                break
            except Outage as outage:
                if not isinstance(outage.__cause__, Overflow) or len(sent.recaps) == 1:
                    raise
                sent = sent.shorter()
        if not isinstance(words, str):
            reason = f"respond() must return text, not {type(words).__name__}"
            raise Outage(self._instance.name, reason)
        said = words.completion if isinstance(words, ModelText) else Completion(words)
        # As the journal stores it, so that every try reads the same words.
        return sent, replace(said, text=storable(without_secrets(said.text), MAX_REPLY_CHARS + 1))


class _Instance:
    """One instance of the class, made on a thread of its own, where its plain methods run."""

    def __init__(self, player: PythonPlayer, journal: Journal) -> None:
        self._player, self._thread, self.name = player, _WorkerThread(), player.name
        self.calls = AgentCalls(player.name, player.models, journal)
        self._agent: object = None

    async def call(self, method: str, argument: object) -> Any:
        """Calls a method of the agent within the timeout. Returns None if it has no such method."""
        # Views share their parts with the match, so the agent gets a copy that it may change.
        argument = pickle.loads(pickle.dumps(argument))
        player = self._player
        try:
            async with self.calls.answering(player.config.timeout):
                started = self._thread.submit(partial(self._start, method, argument))
                result = await asyncio.wrap_future(started)
                if inspect.iscoroutine(result):
                    finished = asyncio.run_coroutine_threadsafe(self._finish(result), player.loop())
                    result = await asyncio.wrap_future(finished)
        except TimeoutError:
            raise Outage(player.name, too_slow(player.config.timeout)) from None
        keep_environment_secrets()  # its code may have loaded one just now
        return result

    def _start(self, method: str, argument: object) -> Any:
        SEAT.set(self.calls)
        try:
            if self._agent is None:
                self._agent = self._player.agent_class()
            function = getattr(self._agent, method, None)
            return None if function is None else function(argument)
        except BaseException as error:  # sys.exit() in an agent ends its match, not the run
            raise Outage(self._player.name, _hidden(described(error, __file__))) from error

    async def _finish(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        SEAT.set(self.calls)
        try:
            return await coroutine
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # its time is up, and nobody is waiting
            raise Outage(self._player.name, _hidden(described(error, __file__))) from error


def _hidden(error: str) -> str:
    keep_environment_secrets()
    return without_secrets(error)


def _load(detail: str) -> type:
    try:
        with agent_at_work():
            found = load_object(detail, "Class")
    except InputError as error:
        raise InputError(_hidden(str(error))) from error.__cause__
    if not isinstance(found, type):
        module, _, name = detail.rpartition(":")
        raise InputError(f"The module {module} has no class {name}. Check the name.")
    return found


class _WorkerThread:
    """Runs functions in turn on one thread, which ends when the object is forgotten.

    The thread is a daemon, so code that hangs cannot hold up the exit.
    """

    def __init__(self) -> None:
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        threading.Thread(target=_serve, args=(self._orders,), daemon=True).start()
        weakref.finalize(self, self._orders.put, None)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._orders.put((future, function))
        return future


def _serve(orders: SimpleQueue[_Order | None]) -> None:
    while order := orders.get():
        _fulfil(*order)
        del order  # it may hold the last reference to the object


def _fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


class _Daemons(ThreadPoolExecutor):
    """Runs `asyncio.to_thread` on daemons, since the interpreter waits for its usual threads."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return _WorkerThread().submit(lambda: fn(*args, **kwargs))


def _background_loop() -> asyncio.AbstractEventLoop:
    """Starts an event loop on a new thread. Once stopped, it cancels its tasks and closes."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    loop.set_default_executor(_Daemons())

    def serve() -> None:
        with runner:
            loop.run_forever()

    threading.Thread(target=serve, daemon=True).start()
    return loop
