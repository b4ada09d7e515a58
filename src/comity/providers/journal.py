"""What every call passes through: a place in its address's queue, and a record of its reply."""

from collections.abc import Sequence

from comity.providers.call import Call, Failure, PlannedCall
from comity.providers.rate_limit import Endpoint, Endpoints, Rank


class Journal:
    """One seat's calls, numbered from 0. This one keeps nothing; a run folder's keeps all.

    Each request goes `admit`, `write` if it was answered, then `release`. Journals that share
    `endpoints` share each address's cap and rate limit.
    """

    rank: Rank = ()
    # The JSON of the replies that a stateful player gave in earlier tries at this seat.
    replies: Sequence[str] = ()

    def __init__(self, endpoints: Endpoints | None = None) -> None:
        self._endpoints = Endpoints() if endpoints is None else endpoints
        self._entered: Endpoint | None = None

    def recall(self, number: int) -> Call | None:
        return None

    async def admit(self, planned: PlannedCall) -> int | None:
        """Waits until the request may be sent. A budget may return a limit on its reply."""
        endpoint = self._endpoints[planned.address]
        endpoint.limit_rate(planned.requests_per_minute)
        await endpoint.enter(self.rank)
        self._entered = endpoint
        return None

    async def write(self, number: int, call: Call) -> None:
        """Returns once the call is safe, and before it is used."""

    async def keep(self, number: int, reply: str) -> None:
        """Stores a stateful player's reply before it is used. It counts as no call."""

    def release(self, failure: Failure | None = None) -> None:
        endpoint, self._entered = self._entered, None
        if endpoint is not None:
            if failure is not None:
                endpoint.pause(failure.pause)
            endpoint.leave()
