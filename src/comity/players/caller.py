"""Makes a seat's calls: replays a stored reply, or queues, times and retries a new request.

The path of a model's call, from top to bottom:

1. `ModelSeat.reply` (model.py) words the request, and `Conversation.say` adds it to the messages.
2. `Caller.call`, here, returns the stored reply if there is one, and otherwise makes attempts.
3. `Journal.call` waits for room at the address. In a run it is `SeatJournal.call`
   (runs/journal.py), which also checks the limits, prices the reply and stores it.
4. `Turn.attempt` (conversation.py) has the provider send one request, and judges its reply.
"""

import asyncio
import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import SystemRandom
from types import MappingProxyType
from typing import NamedTuple

from comity.players.config import PlayerConfig, endpoint_of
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


class Bounds(NamedTuple):
    """The tokens that an attempt can be billed for, as `PlannedCall` names them."""

    input_tokens: int = 0
    output_tokens: int | None = None
    min_output_tokens: int = 0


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
            self._not_before = max(self._not_before, time.monotonic() + retry.pause)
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


class Caller:
    """Makes one seat's calls, one at a time. A `stateful` player remembers each request."""

    def __init__(self, config: PlayerConfig, journal: Journal, stateful: bool = False) -> None:
        self._config, self._journal, self._stateful = config, journal, stateful
        self._address, self._number = endpoint_of(config) or config.name, 0

    async def call(
        self, attempt: Send, bounds: Callable[[], Bounds] = Bounds, digest: str | None = None
    ) -> Call:
        """Returns the journalled reply, or else a new one from `attempt`.

        `bounds` gives the tokens of the next attempt, and `digest` is a hash of the request.
        """
        config, journal = self._config, self._journal
        call = journal.paid.get(self._number)
        if call is not None and call.digest not in (None, digest):
            raise JournalMismatch(config.name)
        used = 0.0
        while call is None:
            rate = config.requests_per_minute
            planned = PlannedCall(self._address, rate, *bounds(), self._stateful)
            try:
                send = partial(self._timed, attempt, digest)
                call = await journal.call(self._number, planned, send)
            except Retry as retry:
                used += retry.weight
                if used > config.retries:
                    raise retry.outage(config.name, retry.reason) from None
                await asyncio.sleep(_pause_after(retry, used))
        journal.last_call = self._number
        self._number += 1
        return call

    async def _timed(self, attempt: Send, digest: str | None, output_tokens: int | None) -> Call:
        """Makes one attempt within the player's timeout."""
        config, topic, started = self._config, self._journal.topic, time.monotonic()
        try:
            async with asyncio.timeout(config.timeout):
                call = await attempt(output_tokens)
        except Retry as retry:
            if retry.pause > MAX_PAUSE:
                reason = f"{retry}, and asks for a wait of {retry.pause:.0f} s"
                raise Fatal(config.name, reason) from None
            raise
        except TimeoutError:
            # A stateful player may have heard the request, and must not hear it twice.
            weight = config.retries + 1 if self._stateful else COSTLY
            raise Retry(too_slow(config.timeout), weight=weight) from None
        call.digest, call.topic, call.seconds = digest, topic, time.monotonic() - started
        return call


def _pause_after(retry: Retry, retries_used: float) -> float:
    """The seconds that the endpoint asked for, or else an exponential backoff with jitter."""
    if retry.pause or not retry.weight:
        return retry.pause
    backoff = min(FIRST_BACKOFF * 2.0 ** (retries_used - 1), MAX_BACKOFF)
    return backoff * retry.backoff * _jitter.uniform(0.5, 1)
