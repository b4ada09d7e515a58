"""A user's own Python class as a player (py:module:Class), and the threads that it runs on."""

import asyncio
import inspect
import pickle
import threading
import weakref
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
from comity.players.base import CommittedSeat, Player, Seat
from comity.players.config import ClassConfig, PlayerConfig
from comity.providers.journal import Journal
from comity.providers.outages import Outage, too_slow
from comity.providers.secret import keep_environment_secrets, without_secrets
from comity.text.replies import checked_message
from comity.user_code import described, load_object

_FIELDS = {"chat": "text", "predict": "predictions", "act": "action", "trade": "action"}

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
        self._loop: asyncio.AbstractEventLoop | None = None

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        return CommittedSeat(PythonSeat(self), journal)

    def require(self, part: RunKind) -> None:
        method = "act" if part == "arena" else "trade"
        if not callable(getattr(self.agent_class, method, None)):
            raise InputError(f"{self.config.spec} needs a method {method}() to play in the {part}.")

    def loop(self) -> asyncio.AbstractEventLoop:
        """The event loop of its `async` methods, so that one which blocks holds up nobody else."""
        self._loop = self._loop or _background_loop()
        return self._loop

    async def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.call_soon_threadsafe(loop.stop)


class PythonSeat(Seat):
    """One instance of the class, made on a thread of its own, where its plain methods run."""

    def __init__(self, player: PythonPlayer) -> None:
        self._player, self._thread = player, _WorkerThread()
        self._agent: object = None

    async def reply(self, request: AnyRequest) -> Reply:
        argument = request.observation if isinstance(request, MarketRequest) else request
        result = await self._call(request.kind, argument)
        keep_environment_secrets()  # its code may have loaded one just now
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

    async def _call(self, method: str, argument: object) -> Any:
        """Calls a method of the agent within the timeout. Returns None if it has no such method."""
        # Views share their parts with the match, so the agent gets a copy that it may change.
        argument = pickle.loads(pickle.dumps(argument))
        player = self._player
        try:
            async with asyncio.timeout(player.config.timeout):
                started = self._thread.submit(partial(self._start, method, argument))
                result = await asyncio.wrap_future(started)
                if inspect.iscoroutine(result):
                    finished = asyncio.run_coroutine_threadsafe(self._finish(result), player.loop())
                    result = await asyncio.wrap_future(finished)
                return result
        except TimeoutError:
            raise Outage(player.name, too_slow(player.config.timeout)) from None

    def _start(self, method: str, argument: object) -> Any:
        try:
            if self._agent is None:
                self._agent = self._player.agent_class()
            function = getattr(self._agent, method, None)
            return None if function is None else function(argument)
        except BaseException as error:  # sys.exit() in an agent ends its match, not the run
            raise Outage(self._player.name, _hidden(described(error, __file__))) from error

    async def _finish(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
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
