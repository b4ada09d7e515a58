"""Binds a server's socket, and runs its guarded app there under uvicorn."""

import asyncio
import os
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from typing import Any

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.safe_text import excerpt
from comity.serve.guard import TOKEN_VARIABLE, Guard

HEADER_SECONDS = 60.0


def require_loopback(host: str, port: int, risk: str) -> None:
    """Refuses an address that other machines can reach. `risk` is what their users could do."""
    with _explained(host, port):
        _, address = _resolved(host, port)
    if not ip_address(address[0]).is_loopback:
        raise InputError(
            f"Whoever can reach this server on {excerpt(host)} could {risk}. Set {TOKEN_VARIABLE} "
            "to require a token, or give --open if the network is trusted."
        )


def require_loopback_if_paid(host: str, port: int, players: Iterable[PlayerConfig]) -> None:
    """Calls `require_loopback` unless all players are bots, since any other may cost money."""
    if paid := [config.name for config in players if config.kind != "bot"]:
        require_loopback(host, port, f"make {paid[0]} play at your expense")


def listen(host: str, port: int) -> socket.socket:
    """Binds a socket early, so that a taken port is reported at once. Port 0 is any."""
    with _explained(host, port), ExitStack() as on_failure:
        family, address = _resolved(host, port)
        # asyncio sets TCP_NODELAY only on sockets that name their protocol.
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        on_failure.callback(listener.close)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
        on_failure.pop_all()
    return listener


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    """The family and address that a server on this host binds. IPv4 is preferred."""
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be from 0 to 65535, not {port}.")
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    family, *_, address = min(found, key=lambda each: each[0])
    return family, address


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"Cannot listen on {excerpt(host)}, port {port}: {cause}. Change --host or --port."
        ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(guard: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        guard,
        http=TimedH11Protocol,
        log_level="warning",
        server_header=False,
        ws_max_size=guard.max_body_bytes,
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
