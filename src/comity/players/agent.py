"""A user's own Python class as a player: `py:module:Class`."""

import asyncio
import inspect
import pickle
import sys
import traceback
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from comity.errors import InputError
from comity.market import Market, Observation
from comity.match import Reply, Request
from comity.players.base import ArenaSeat, Journal, MarketSeat, Outage, Part, Player
from comity.players.config import PlayerConfig
from comity.text.market import Order


class AgentPlayer(Player):
    """Makes a new instance for each seat. Its methods may be plain or `async`."""

    stateful = True

    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.agent_class = _load(config.detail)

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return AgentSeat(self)

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return AgentTrader(self)

    def require(self, part: Part) -> None:
        method = "act" if part == "arena" else "trade"
        if not callable(getattr(self.agent_class, method, None)):
            raise InputError(f"{self.config.spec} needs a method {method}() to play in the {part}.")

    def new_agent(self) -> object:
        try:
            return self.agent_class()
        except Exception as error:
            raise Outage(self.name, _described(error)) from error

    async def call(self, agent: object, method: str, argument: object) -> Any:
        """The method's result, or None if the agent has no such method."""
        function = getattr(agent, method, None)
        if function is None:
            return None
        # Views share their parts with the match, so the agent gets a copy that it may change.
        argument = pickle.loads(pickle.dumps(argument))
        try:
            async with asyncio.timeout(self.config.timeout) as limit:
                if inspect.iscoroutinefunction(function):
                    return await function(argument)
                return await asyncio.to_thread(function, argument)
        except Exception as error:
            late = f"no reply within its timeout of {self.config.timeout:g} s"
            raise Outage(self.name, late if limit.expired() else _described(error)) from error


class AgentSeat(ArenaSeat):
    def __init__(self, player: AgentPlayer) -> None:
        self._player, self._agent = player, player.new_agent()

    async def reply(self, request: Request) -> Reply:
        result = await self._player.call(self._agent, request.kind, request)
        if isinstance(result, Reply):
            return replace(result, text=str(result.text), reasoning=str(result.reasoning))
        if request.kind == "act":
            return Reply(action=result)
        if request.kind == "chat" and isinstance(result, str | None):
            return Reply(text=result or "")
        if request.kind == "predict" and isinstance(result, Mapping | None):
            return Reply(predictions=result)
        return Reply(problem=f"{request.kind}() may not return a {type(result).__name__}.")


class AgentTrader(MarketSeat):
    def __init__(self, player: AgentPlayer) -> None:
        self._player, self._agent = player, player.new_agent()

    async def trade(self, observation: Observation, error: str | None) -> Order:
        return Order(await self._player.call(self._agent, "trade", observation))


def _load(detail: str) -> type:
    module_name, _, class_name = detail.rpartition(":")
    if not module_name or not class_name:
        raise InputError(f"py:{detail} names no class. Write py:module:Class.")
    # A console script does not look in the working folder, where users keep their agents.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(module_name)
    except Exception as error:
        raise InputError(
            f"Cannot import {module_name}: {_described(error)}. Name a module, with dots and no "
            ".py, that is installed or lies under the working folder."
        ) from error
    found = getattr(module, class_name, None)
    if not isinstance(found, type):
        raise InputError(f"The module {module_name} has no class {class_name}. Check the name.")
    return found


def _described(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<")
    place = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
