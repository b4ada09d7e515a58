"""The path of a call: a seat's `Caller` replays or retries it, and its `Journal` queues each try.

A run's journal also pays for each try and stores it: see `SeatJournal.call` in runs/journal.py.
"""

import asyncio
import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from random import SystemRandom
from types import MappingProxyType
from typing import Protocol

from comity.providers.call import (
    COSTLY,
    NO_TOPIC,
    Call,
    Fatal,
    JournalMismatch,
    PlannedCall,
    Retry,
    too_slow,
)

DEFAULT_CONCURRENCY = 8
FIRST_BACKOFF = 0.25
MAX_BACKOFF = 30.0
MAX_PAUSE = 600.0

Rank = tuple[float, ...]
# Sends one request. It is given the budget's limit on the reply's tokens, if there is one.
Send = Callable[[int | None], Awaitable[Call]]

_jitter = SystemRandom()


class Endpoint:
    """Keeps the requests to one address under a cap and a rate limit."""

    def __init__(self, concurrency: int) -> None:
        self.in_flight = 0
        self._concurrency = concurrency
        self._interval = self._not_before = 0.0
        self._waiting: list[tuple[Rank, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def slot(self, requests_per_minute: float | None, rank: Rank = ()) -> AsyncIterator[None]:
        """Waits for a free slot and holds it. The lowest rank goes first, and equals go in turn.

        Players that share an address share their strictest rate, and any pause that it asks for.
        """
        if requests_per_minute:
            self._interval = max(self._interval, 60 / requests_per_minute)
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), turn))
        self._let_in()
        try:
            await turn
            yield
        except Retry as retry:
            self._not_before = max(self._not_before, time.monotonic() + retry.failure.pause)
            raise
        finally:
            if not turn.cancelled():
                self.in_flight -= 1
                self._let_in()

    def _let_in(self) -> None:
        while self._waiting and self.in_flight < self._concurrency and self._timer is None:
            now = time.monotonic()
            if now < self._not_before:
                self._timer = asyncio.get_running_loop().call_later(
                    self._not_before - now, self._wake
                )
            elif not (turn := heapq.heappop(self._waiting)[2]).cancelled():
                self.in_flight += 1
                self._not_before = now + self._interval
                turn.set_result(None)

    def _wake(self) -> None:
        self._timer = None
        self._let_in()


class Endpoints(defaultdict[str, Endpoint]):
    """Address -> its queue. Share one among all the seats on an event loop."""

    def __init__(self, concurrency: int = DEFAULT_CONCURRENCY) -> None:
        super().__init__(lambda: Endpoint(concurrency))


class Journal:
    """One seat's calls, numbered from 0. This one only queues them; a run's also stores them.

    Journals that share `endpoints` share each address's cap and rate limit.
    """

    # The calls of earlier tries at this seat, by number.
    paid: Mapping[int, Call] = MappingProxyType({})
    # The JSON of the replies that a stateful player gave in earlier tries at this seat.
    replies: Sequence[str] = ()
    # What the seat is being asked, and the number of the last call that it made for that, if any.
    topic = NO_TOPIC
    last_call: int | None = None

    def __init__(self, endpoints: Endpoints | None = None) -> None:
        self._endpoints = Endpoints() if endpoints is None else endpoints

    def recall(self, number: int) -> Call | None:
        """The stored reply to the call of this number, if there is one."""
        return self.paid.get(number)

    async def call(self, number: int, planned: PlannedCall, send: Send) -> Call:
        """Makes one request when its address has room."""
        async with self._endpoints[planned.address].slot(planned.requests_per_minute):
            return await send(None)

    async def keep(self, number: int, reply: str) -> None:
        """Stores a stateful player's reply before it is used. It counts as no call."""

    async def responded(self, number: int, response: Call) -> None:
        """Stores a text agent's words, with their prompt, before they are used. It is free."""

    async def refused(self, number: int | None, reason: str) -> None:
        """Notes why the seat's reply was refused. `number` is the call that brought it, if any."""

    async def show(self, record: Callable[[], object]) -> None:
        """Stores the record of the seat's match so far, for whoever watches the run."""


class Metered(Protocol):
    """A call that is paid for by the token."""

    def bounds(self) -> tuple[int, int | None, int]:
        """The next attempt's most input tokens, most output tokens, and lowest output limit."""

    def allow(self, output_tokens: int | None) -> None:
        """The budget's limit for the next attempt, if it sets one."""


@dataclass(frozen=True, slots=True)
class CallPolicy:
    """How one player is called. A `stateful` one remembers each request that reaches it."""

    name: str
    address: str
    timeout: float
    retries: int
    requests_per_minute: float | None
    stateful: bool


class Caller:
    """Makes one seat's calls, one at a time."""

    def __init__(self, policy: CallPolicy, journal: Journal) -> None:
        self._policy, self._journal, self._number = policy, journal, 0

    async def call(
        self,
        attempt: Callable[[], Awaitable[Call]],
        meter: Metered | None = None,
        digest: str | None = None,
    ) -> Call:
        """The journalled reply, or else a new one from `attempt`. `digest` hashes the request."""
        policy, call = self._policy, self._journal.recall(self._number)
        if call is not None and call.digest not in (None, digest):
            raise JournalMismatch(policy.name)

        async def send(output_tokens: int | None) -> Call:
            if meter:
                meter.allow(output_tokens)
            topic, started = self._journal.topic, time.monotonic()
            answered = await self._in_time(attempt)
            seconds = time.monotonic() - started
            return replace(answered, digest=digest, topic=topic, seconds=seconds)

        used = 0.0
        while call is None:
            bounds = meter.bounds() if meter else (0, None, 0)
            planned = PlannedCall(
                policy.address, policy.requests_per_minute, *bounds, policy.stateful
            )
            try:
                call = await self._journal.call(self._number, planned, send)
            except Retry as retry:
                used += retry.weight
                await self._back_off(retry, used)
        self._journal.last_call = self._number
        self._number += 1
        return call

    async def _in_time(self, attempt: Callable[[], Awaitable[Call]]) -> Call:
        policy = self._policy
        try:
            async with asyncio.timeout(policy.timeout):
                return await attempt()
        except Retry as retry:
            if (pause := retry.failure.pause) > MAX_PAUSE:
                raise Fatal(policy.name, f"{retry}, and asks for a wait of {pause:.0f} s") from None
            raise
        except TimeoutError:
            # A stateful player may have heard the request, and must not hear it twice.
            weight = policy.retries + 1 if self._policy.stateful else COSTLY
            raise Retry(too_slow(policy.timeout), weight=weight) from None

    async def _back_off(self, retry: Retry, used: float) -> None:
        reason, pause = retry.failure.reason, retry.failure.pause
        if used > self._policy.retries:
            raise retry.outage(self._policy.name, reason) from None
        if retry.weight and not pause:
            pause = min(FIRST_BACKOFF * 2 ** (used - 1), MAX_BACKOFF) * _jitter.uniform(0.5, 1)
            pause *= retry.backoff
        await asyncio.sleep(pause)
