"""Runs a server's app under uvicorn, and refuses to expose one that has no token."""

import asyncio
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.safe_text import excerpt
from comity.serve.guard import MAX_BODY_BYTES, TOKEN_VARIABLE, Guard
from comity.serve.sockets import is_loopback, url_of

HEADER_SECONDS = 60.0


def require_loopback(host: str, port: int, risk: str) -> None:
    """Refuses an address that other machines can reach. `risk` is what their users could do."""
    if not is_loopback(host, port):
        raise InputError(
            f"Whoever can reach this server on {excerpt(host)} could {risk}. Set {TOKEN_VARIABLE} "
            "to require a token, or give --open if the network is trusted."
        )


def require_loopback_if_paid(host: str, port: int, players: Iterable[PlayerConfig]) -> None:
    """Calls `require_loopback` unless all players are bots, since any other may cost money."""
    if paid := [config.name for config in players if config.kind != "bot"]:
        require_loopback(host, port, f"make {paid[0]} play at your expense")


def make_server(guard: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        guard,
        http=TimedH11Protocol,
        log_level="warning",
        server_header=False,
        ws_max_size=MAX_BODY_BYTES,
        # A trainer that is busy generating answers no pings. Idle time is limited instead.
        ws_ping_interval=None,
        # Compressing a step takes longer than playing it.
        ws_per_message_deflate=False,
        # Longer than clients keep a spare connection, so that none is closed as it is reused.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


def serve(guard: Guard, listener: socket.socket, host: str) -> None:
    """Serves until the process is stopped. `host` is what `listen` was given."""
    guard.answer_to(host)
    if not ip_address(listener.getsockname()[0]).is_loopback:
        guard.host_names = None  # other machines may know this one by any name
    print(f"Serving on {url_of(listener)}", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt):
        make_server(guard).run([listener])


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
