"""Keeps the calls to each address under a cap and a rate limit."""

import asyncio
import heapq
import itertools
import time
from collections import defaultdict

DEFAULT_CONCURRENCY = 8

Rank = tuple[float, ...]


class Endpoint:
    """A queue for one address. The lowest rank goes first, and equal ranks go in turn."""

    def __init__(self, concurrency: int) -> None:
        self.in_flight = 0
        self._concurrency = concurrency
        self._interval = self._not_before = 0.0
        self._waiting: list[tuple[Rank, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    def limit_rate(self, requests_per_minute: float | None) -> None:
        """Players that share an address share the strictest of their limits."""
        if requests_per_minute:
            self._interval = max(self._interval, 60 / requests_per_minute)

    def pause(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    async def enter(self, rank: Rank) -> None:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), turn))
        self._let_in()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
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
