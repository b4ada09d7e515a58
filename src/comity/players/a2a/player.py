"""An A2A agent as a player: `a2a:URL`. Each seat is a context of its own."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import uuid4

from comity.extras import require_extra
from comity.market import Market, Observation
from comity.match import Reply, Request, Situation
from comity.match.request import TRIES
from comity.players.a2a.data import SeatData, read_answer, since
from comity.players.base import ArenaSeat, MarketSeat, Player
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Halted, Outage
from comity.providers.journal import Journal
from comity.providers.retry import Retry, too_slow
from comity.text import a2a_tasks
from comity.text.a2a_tasks import A2ATask
from comity.text.completion import Completion
from comity.text.market import Order, read_order
from comity.text.replies import read_reply

if TYPE_CHECKING:
    from comity.players.a2a.http import AllowedHosts

CARD_SECONDS = 30.0
CARD_PAUSES = (0.25, 1.0)


class A2APlayer(Player):
    stateful = True

    def __init__(self, config: PlayerConfig, allowed: "AllowedHosts | None" = None) -> None:
        super().__init__(config)
        require_extra("a2a")
        # The SDK's deprecated tracing costs CPU on every call, even with nothing to export to.
        os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
        from comity.players.a2a.link import Link

        self.link = Link(config, allowed)

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return A2ASeat(Context(self, journal))

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return A2ATrader(Context(self, journal))

    async def check(self) -> None:
        seconds = min(self.config.timeout, CARD_SECONDS)
        reason = too_slow(seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for pause in (0, *CARD_PAUSES):
                    await asyncio.sleep(pause)
                    try:
                        await self.link.connect()
                        return
                    except Retry as retry:
                        reason = str(retry)
        raise Outage(self.name, reason)

    async def close(self) -> None:
        await self.link.close()


class Context:
    """Its id is new every time, so a match that starts afresh meets no memory of the last try."""

    def __init__(self, player: A2APlayer, journal: Journal) -> None:
        self.link, self._caller, self._id = player.link, player.caller(journal), str(uuid4())

    async def send(self, a2a_task: A2ATask, data: SeatData) -> Completion:
        async def attempt() -> Call:
            await self.link.connect()
            attached = data.text() if self.link.takes_data else None
            completion, context = await self.link.send(self._id, a2a_task.text(), attached)
            if a2a_task.task == "background":  # an agent may insist on naming its contexts itself
                self._id = context or self._id
            return Call(completion)

        return (await self._caller.call(attempt)).completion

    async def end(self, a2a_task: A2ATask, data: SeatData) -> None:
        """Every move has been made, so the result stands whether or not this arrives."""
        with suppress(Outage, Halted):
            await self.send(a2a_task, replace(data, last=True))


class A2ASeat(ArenaSeat):
    def __init__(self, context: Context) -> None:
        self._context = context
        # Its words and its data each carry only what is new. `observe` carries no data.
        self._told: Situation | None = None
        self._sent: Request | None = None
        self._guesses: dict[str, Reply] = {}
        self._tries = 0

    async def reply(self, request: Request) -> Reply:
        if self._told is None:
            await self._context.send(a2a_tasks.background(request), SeatData())
        elif self._told.view.played < request.view.played:
            # Any chat of the new round belongs to the task that follows.
            played = request.view.played
            past = tuple(message for message in request.messages if message.round <= played)
            ended = Situation(request.view, past, request.moves)
            await self._context.send(a2a_tasks.observe(ended, self._told), SeatData())
            self._told = ended
        if request.kind == "predict":
            return await self._predict(request)
        a2a_task = a2a_tasks.chat if request.kind == "chat" else a2a_tasks.act
        return await self._ask(request, a2a_task(request, self._told))

    async def leave(self, final: Situation) -> None:
        data = SeatData(final=since(final, self._sent))
        await self._context.end(a2a_tasks.observe(final, self._told), data)

    async def _ask(self, request: Request, a2a_task: A2ATask, about: str | None = None) -> Reply:
        completion = await self._context.send(a2a_task, SeatData(since(request, self._sent)))
        self._told = self._sent = request
        if self._context.link.takes_data:
            return read_answer(Reply, completion)
        return read_reply(request, completion, about)

    async def _predict(self, request: Request) -> Reply:
        """One task an opponent. A second try asks only for what was cut off, and loses nothing."""
        if request.rejection is None:
            self._guesses, self._tries = {}, 0
        self._tries += 1
        for target in request.view.opponents:
            if target not in self._guesses or self._guesses[target].cut_off:
                a2a_task = a2a_tasks.predict(request, self._told, target)
                self._guesses[target] = await self._ask(request, a2a_task, target)
        slips = [guess for guess in self._guesses.values() if guess.problem is not None]
        cut_off = [slip for slip in slips if slip.cut_off]
        if len(slips) == len(self._guesses) or (cut_off and self._tries < TRIES):
            return (cut_off or slips)[0]
        reasons = dict.fromkeys(guess.reasoning for guess in self._guesses.values())
        return Reply(
            predictions={t: guess.about(t) for t, guess in self._guesses.items()},
            reasoning="\n".join(filter(None, reasons)),
        )


class A2ATrader(MarketSeat):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._previous: Observation | None = None

    async def trade(self, observation: Observation, error: str | None) -> Order:
        if self._previous is None:
            await self._context.send(a2a_tasks.market_background(observation), SeatData())
        a2a_task = a2a_tasks.market_act(observation, self._previous, error)
        data = SeatData(observation=observation, error=error)
        completion = await self._context.send(a2a_task, data)
        self._previous = observation
        if self._context.link.takes_data:
            return read_answer(Order, completion)
        return read_order(completion)

    async def leave(self, final: Observation) -> None:
        await self._context.end(a2a_tasks.market_observe(final), SeatData(observation=final))
