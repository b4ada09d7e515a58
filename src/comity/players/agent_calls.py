"""The model calls that a `py:` agent makes through `comity.model`, on behalf of its seat.

A seat's calls may overlap and land in any order, so a stored one is found by its request and not by
its number. When a call fails, the match is broken off whatever the agent then does: a move that it
makes up after an outage, or at the budget's end, must not be rated as its play.
"""

import asyncio
import itertools
import os
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from copy import copy
from typing import Self

from comity.players.caller import Journal, Send
from comity.players.config import PlayerConfig, model_and_url
from comity.players.model import ModelPlayer
from comity.providers.call import Call, Outage, Overflow, PlannedCall, Topic, Unpriced
from comity.providers.prompt import Message, Prompt, with_reply
from comity.seeds import identify
from comity.text.completion import Completion
from comity.user_code import agent_at_work

# Time in a call does not count toward an agent's timeout, so this ends a loop of calls.
MAX_CALLS_A_REPLY = 1_000
# A prompt is stored as what it adds to one of this many calls before it.
_RECENT = 4

# The calls of the seat whose agent is running in this thread or task.
SEAT: ContextVar["AgentCalls | None"] = ContextVar("comity_seat", default=None)


class Stopped(BaseException):
    """Unwinds an agent whose match is broken off. `except Exception` does not catch it."""


class ModelText(str):
    """A model's reply. If `respond` returns it as it is, its reasoning and its cut-off go along."""

    __slots__ = ("completion",)
    completion: Completion

    @classmethod
    def of(cls, completion: Completion) -> Self:
        text = cls(completion.text)
        text.completion = completion
        return text


class AgentModel(ModelPlayer):
    """One model of an agent. All of the agent's seats share its connections."""

    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.probes, self.probing = 0, asyncio.Lock()


class AgentModels(dict[str, AgentModel]):
    """An agent's models, by the JSON of their settings."""

    def __missing__(self, settings: str) -> AgentModel:
        model = self[settings] = AgentModel(PlayerConfig.model_validate_json(settings))
        return model

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in self.values()))


class AgentCalls:
    """Makes one seat's calls on the run's event loop, and keeps the agent's time."""

    def __init__(self, agent: str, models: AgentModels, journal: Journal) -> None:
        self._agent, self._models, self._journal = agent, models, journal
        self.process = os.getpid()
        self.numbers = itertools.count(max(journal.paid, default=-1) + 1)
        # The numbers of the stored calls that this try has yet to ask for, by request.
        self._stored: defaultdict[str | None, deque[int]] = defaultdict(deque)
        for number, call in sorted(journal.paid.items()):
            self._stored[call.digest].append(number)
        self._recent: deque[tuple[int, list[Message]]] = deque(maxlen=_RECENT)
        self._open: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = None
        self._calls_left = 0
        # These are set while the agent is answering a request.
        self._loop: asyncio.AbstractEventLoop | None = None
        self._clock: asyncio.Timeout | None = None
        self._seconds_left = 0.0

    @asynccontextmanager
    async def answering(self, timeout: float) -> AsyncIterator[None]:
        """Takes the agent's calls while it answers one request, and raises the first that failed.

        The timeout counts only the time in which no call is open. Open calls land before it ends,
        since they are paid for.
        """
        self._failure, self._calls_left = None, MAX_CALLS_A_REPLY
        self._loop = asyncio.get_running_loop()
        try:
            with agent_at_work():
                async with asyncio.timeout(timeout) as self._clock:
                    yield
        except asyncio.CancelledError:
            for task in self._open:
                task.cancel()
            raise
        except Exception as error:
            self._failure = self._failure or error
        finally:
            self._loop = self._clock = None
            await asyncio.gather(*self._open, return_exceptions=True)
        if self._failure is not None:
            raise self._failure

    def submit(self, config: PlayerConfig, messages: Sequence[Message]) -> Future[Completion]:
        """Starts a call from any thread. It cannot be cancelled, as it may be paid for already."""
        if (loop := self._loop) is None:
            raise Stopped("A model can be called only while the agent's seat is being asked.")
        reply: Future[Completion] = Future()
        reply.set_running_or_notify_cancel()
        loop.call_soon_threadsafe(self._start, config.model_dump_json(), messages, reply)
        return reply

    def _start(self, settings: str, messages: Sequence[Message], reply: Future[Completion]) -> None:
        clock = self._clock
        if clock is None or clock.expired() or self._failure is not None:
            reply.set_exception(Stopped("The agent's reply is no longer waited for."))
            return
        loop = asyncio.get_running_loop()
        if (deadline := clock.when()) is not None:
            self._seconds_left = deadline - loop.time()
            clock.reschedule(None)

        def ended(task: asyncio.Task[None]) -> None:
            self._open.discard(task)
            if not reply.done():
                reply.set_exception(Stopped("The agent's match is broken off."))
            if self._clock is clock and not (self._open or clock.expired()):
                clock.reschedule(loop.time() + (0 if self._failure else self._seconds_left))

        self._open.add(task := loop.create_task(self._answer(settings, messages, reply)))
        task.add_done_callback(ended)

    async def _answer(
        self, settings: str, messages: Sequence[Message], reply: Future[Completion]
    ) -> None:
        try:
            self._calls_left -= 1
            if self._calls_left < 0:
                raise Outage(self._agent, f"it made {MAX_CALLS_A_REPLY:,} calls for one reply")
            reply.set_result(await self._complete(settings, messages))
        except Overflow as overflow:  # the agent can fix this, with a shorter prompt
            reply.set_exception(overflow)
        except Exception as failure:
            self._failure = self._failure or failure

    async def _complete(self, settings: str, messages: Sequence[Message]) -> Completion:
        model = self._models[settings]
        digest = identify(model.config.identity, messages)
        if stored := self._stored[digest]:
            number = stored.popleft()
            call = self._journal.paid[number]
        else:
            number = next(self.numbers)
            journal = _OneCall(
                self._journal, number, settings, model_and_url(model.config.detail)[0]
            )
            try:
                call = await self._new_call(model, journal, messages, digest)
            except Outage as outage:
                reason = f"in a call to {model.name}, {outage.reason}"
                raise type(outage)(self._agent, reason) from None
        self._recent.append((number, with_reply(messages, call.completion.text)))
        return call.completion

    async def _new_call(
        self, model: AgentModel, journal: "_OneCall", messages: Sequence[Message], digest: str
    ) -> Call:
        """Makes the call. If the budget knows no price, a small probe first looks for one."""
        prompts = [Prompt.of(messages, earlier, number) for number, earlier in self._recent]
        prompt = min(prompts, key=lambda each: each.size, default=None) or Prompt.of(messages)
        probes = model.probes
        try:
            return await model.complete(messages, journal, digest, prompt)
        except Unpriced:
            async with model.probing:
                if model.probes == probes:
                    await model.probe(journal.for_a_probe())
                    model.probes += 1
            return await model.complete(messages, journal, digest, prompt)


class _OneCall(Journal):
    """Stands for the seat's journal in one call, and tells it whose prices apply."""

    def __init__(self, journal: Journal, number: int, settings: str, model: str) -> None:
        self._journal, self._number, self._settings, self._model = journal, number, settings, model
        self.topic = Topic("model", journal.topic.round)

    def for_a_probe(self) -> Self:
        probe = copy(self)
        probe.topic = Topic("probe")
        return probe

    async def call(self, number: int, planned: PlannedCall, send: Send) -> Call:
        async def named(output_tokens: int | None) -> Call:
            call = await send(output_tokens)
            call.settings = {"asked": self._model} | call.settings
            return call

        is_probe = self.topic.kind == "probe"
        planned = planned._replace(agents_model=self._settings, is_probe=is_probe)
        return await self._journal.call(self._number, planned, named)
