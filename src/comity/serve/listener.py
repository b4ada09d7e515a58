"""Binds a server's socket, and runs its guarded app there under uvicorn."""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from ipaddress import ip_address

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from comity.errors import InputError
from comity.safe_text import excerpt
from comity.serve.guard import Guard


def listen(host: str, port: int) -> socket.socket:
    """A socket, bound early so that a taken port is reported at once. Port 0 is any."""
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be from 0 to 65535, not {port}.")
    listener = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(found, key=lambda each: each[0])
        # asyncio sets TCP_NODELAY only on sockets that name their protocol.
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"Cannot listen on {excerpt(host)}, port {port}: {cause}. Change --host or --port."
        ) from error
    return listener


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
