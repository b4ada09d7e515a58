"""Binds a server's socket, and tells which requests to it come from other sites' pages.

It needs no web framework, so the viewer shares it with the servers that need an extra.
"""

import os
import re
import socket
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from typing import Any

from comity.errors import InputError
from comity.safe_text import excerpt

OTHER_SITE = "This server takes no requests from other sites' pages."
OTHER_HOST = "This server listens on loopback, and the request names another host."
SERVER_FAULT = "The server failed on this request. Its log has the cause."
_FLAGS = "--host or --port"


def is_loopback(host: str, port: int) -> bool:
    with _explained(host, port):
        _, address = _resolved(host, port)
    return ip_address(address[0]).is_loopback


def listen(host: str, port: int, flags: str = _FLAGS) -> socket.socket:
    """Binds a socket early, so that a taken port is reported at once. Port 0 is any."""
    with _explained(host, port, flags), ExitStack() as on_failure:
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
def _explained(host: str, port: int, flags: str = _FLAGS) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        raise InputError(
            f"Cannot listen on {excerpt(host)}, port {port}: {cause}. Change {flags}."
        ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_other_site(origin: str | None, host: str) -> bool:
    """Whether another site's page sent a request. Any page may open a WebSocket or post a form."""
    return bool(origin and origin.partition("://")[2].lower() != host.lower())


def is_own_host(host: str, names: Collection[str]) -> bool:
    """Whether a Host header is an IP address or one of `names`, which stops DNS rebinding."""
    name = re.sub(r":\d*$", "", host).strip("[]").lower()
    with suppress(ValueError):
        return bool(ip_address(name))
    return not name or name in names
