"""A user's own Python class as a player: `py:module:Class`."""

import asyncio
import inspect
import pickle
import traceback
from collections.abc import Coroutine, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from comity.errors import InputError
from comity.market import Market, Observation
from comity.match import Reply, Request
from comity.players.base import ArenaSeat, MarketSeat, Player, RunKind
from comity.players.config import PlayerConfig
from comity.players.modules import search_working_folder
from comity.players.threads import WorkerThread, background_loop
from comity.providers.call import Outage
from comity.providers.journal import Journal
from comity.providers.retry import too_slow
from comity.text.market import Order
from comity.text.replies import with_tagged_pledge

_PARTS = {"chat": "text", "predict": "predictions", "act": "action"}


class PythonPlayer(Player):
    """Makes a new instance for each seat. Its methods may be plain or `async`."""

    stateful = True

    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.agent_class = _load(config.detail)
        self._loop: asyncio.AbstractEventLoop | None = None

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return AgentSeat(self)

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return AgentTrader(self)

    def require(self, part: RunKind) -> None:
        method = "act" if part == "arena" else "trade"
        if not callable(getattr(self.agent_class, method, None)):
            raise InputError(f"{self.config.spec} needs a method {method}() to play in the {part}.")

    def loop(self) -> asyncio.AbstractEventLoop:
        """Where its `async` methods run, so that one which blocks holds up no other player."""
        self._loop = self._loop or background_loop()
        return self._loop

    async def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.call_soon_threadsafe(loop.stop)


class _Instance:
    """One agent. It is made on a thread of its own, and its plain methods run there."""

    def __init__(self, player: PythonPlayer) -> None:
        self._player, self._thread = player, WorkerThread()
        self._agent: object = None

    async def call(self, method: str, argument: object) -> Any:
        """The method's result, or None if the agent has no such method."""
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
            raise Outage(self._player.name, _described(error)) from error

    async def _finish(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        try:
            return await coroutine
        except BaseException as error:
            raise Outage(self._player.name, _described(error)) from error


class AgentSeat(ArenaSeat):
    def __init__(self, player: PythonPlayer) -> None:
        self._agent = _Instance(player)

    async def reply(self, request: Request) -> Reply:
        result = await self._agent.call(request.kind, request)
        reply = result if isinstance(result, Reply) else Reply(**{_PARTS[request.kind]: result})
        reasoning = str(reply.reasoning or "")
        if request.kind == "act":
            return Reply(action=reply.action, reasoning=reasoning)
        if request.kind == "chat" and isinstance(reply.text, str | None):
            return with_tagged_pledge(reply.text or "", reply.pledge, reasoning)
        if request.kind == "predict" and isinstance(reply.predictions, Mapping | None):
            return Reply(predictions=reply.predictions, reasoning=reasoning)
        wanted = "text" if request.kind == "chat" else "a dict of actions by name"
        return Reply(problem=f"{request.kind}() must give {wanted}.")


class AgentTrader(MarketSeat):
    def __init__(self, player: PythonPlayer) -> None:
        self._agent = _Instance(player)

    async def trade(self, observation: Observation, error: str | None) -> Order:
        return Order(await self._agent.call("trade", observation))


def _load(detail: str) -> type:
    module_name, _, class_name = detail.rpartition(":")
    if not module_name or not class_name:
        raise InputError(f"py:{detail} names no class. Write py:module:Class.")
    search_working_folder()
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {module_name}: {_described(error)}. Name a module, with dots and no "
            ".py, that is installed or lies under the working folder."
        ) from error
    found = getattr(module, class_name, None)
    if not isinstance(found, type):
        raise InputError(f"The module {module_name} has no class {class_name}. Check the name.")
    return found


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<")
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
