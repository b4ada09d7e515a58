"""A time limit on a request's headers, which uvicorn lacks."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 60.0


class TimedH11Protocol(H11Protocol):
    """Closes a connection that trickles bytes while no request of it is being answered."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time(True)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # DONE: the request was refused, and the rest of its body is still arriving.
        self._time(self.conn.our_state in (h11.IDLE, h11.DONE))

    def connection_lost(self, exc: Exception | None) -> None:
        self._time(False)
        super().connection_lost(exc)

    def _time(self, waiting: bool) -> None:
        if waiting and self._timer is None:
            self._timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)
        elif not waiting and self._timer is not None:
            self._timer.cancel()
            self._timer = None
