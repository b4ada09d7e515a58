"""Makes a seat's calls: each is admitted, timed, retried and journalled here."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from random import SystemRandom
from typing import Protocol

from comity.providers.call import Call, Failure, PlannedCall
from comity.providers.journal import Journal
from comity.providers.outages import Fatal, JournalMismatch, Outage

FIRST_BACKOFF = 0.25
MAX_BACKOFF = 30.0
MAX_PAUSE = 600.0
# The most room that a budget gives the reply of a player without max_tokens.
MAX_REPLY_TOKENS = 65_536

# How many of a call's retries one failure uses up. Being asked to wait is hardly a fault, and
# a failure that is slow or paid for is not worth many repeats.
PATIENT, COSTLY = 0.25, 3.0

_jitter = SystemRandom()


class Retry(Exception):
    """Raised by an attempt that may be made again. The arguments are those of `Failure`.

    `outage` is what is raised in its place when the retries are used up. `backoff` multiplies the
    wait before the next attempt.
    """

    def __init__(
        self,
        reason: str,
        *,
        billed: bool = True,
        pause: float = 0,
        call: Call | None = None,
        weight: float = 1,
        backoff: float = 1,
        needs_room: bool = False,
        outage: type[Outage] = Outage,
    ) -> None:
        super().__init__(reason)
        self.outage, self.backoff = outage, backoff
        self.failure = Failure(reason, billed, pause, call, needs_room=needs_room)
        self.weight = PATIENT if pause else weight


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
        call = self._journal.recall(self._number)
        if call is not None and call.digest not in (None, digest):
            raise JournalMismatch(self._policy.name)
        used = 0.0
        while call is None:
            try:
                call = await self._once(attempt, meter, digest)
            except Retry as retry:
                used += retry.weight
                await self._back_off(retry, used)
        self._number += 1
        return call

    async def _once(
        self, attempt: Callable[[], Awaitable[Call]], meter: Metered | None, digest: str | None
    ) -> Call:
        rate, bounds = self._policy.requests_per_minute, meter.bounds() if meter else ()
        allowed = await self._journal.admit(PlannedCall(self._policy.address, rate, *bounds))
        failure: Failure | None = Failure("abandoned")
        try:
            if meter:
                meter.allow(allowed)
            call = replace(await self._in_time(attempt), digest=digest)
            await self._journal.write(self._number, call)
            failure = None
            return call
        except Retry as retry:
            failure = retry.failure
            raise
        except Outage as outage:
            # An agent's fatal error may not be allowed to stop the others: its run decides.
            paid, is_fatal = outage.call, isinstance(outage, Fatal) and not self._policy.stateful
            failure = Failure(outage.reason, billed=paid is not None, call=paid, fatal=is_fatal)
            raise
        finally:
            self._journal.release(failure)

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


def too_slow(timeout: float) -> str:
    return f"no reply within its timeout of {timeout:g} s"
