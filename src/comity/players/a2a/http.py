"""The HTTP under an A2A agent: where it may go, where its token goes, and how much it may say."""

import re
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from functools import cache

import httpx2

from comity.errors import InputError
from comity.providers.network import CONNECT_SECONDS, KEEP_SECONDS, certificates, is_loopback
from comity.safe_text import excerpt

MAX_RESPONSE_BYTES = 4 * 2**20
# No proxy can reach these.
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# In JSON: an escaped backslash, a whole surrogate pair, or (in the group) half of one.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)


class Oversized(Exception):
    """A response over the limit. The rest of it is never read."""


class _Body(httpx2.AsyncByteStream):
    """A response's body, up to the limit, with only text that protocol buffers can hold."""

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream = response.stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        body = bytearray()
        async for chunk in self._stream:
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                limit = f"{MAX_RESPONSE_BYTES // 2**20} MiB"
                raise Oversized(f"its response is over the limit of {limit}")
        yield _ESCAPE.sub(_without_half_emoji, body.decode(errors="replace")).encode()

    async def aclose(self) -> None:
        await self._stream.aclose()


@dataclass(frozen=True)
class AllowedHosts:
    """The hosts that may be called, each as `HOST` or `HOST:PORT`. With none, all may be."""

    entries: Collection[str] = ()

    def __post_init__(self) -> None:
        for entry in self.entries:
            _host_and_port(entry)

    def require(self, address: httpx2.URL | str) -> None:
        # The parser that connects is the one that judges, so the two cannot disagree.
        url = http_url(address)
        wanted = {(url.host, None), (url.host, _port(url))}
        if self.entries and wanted.isdisjoint(map(_host_and_port, self.entries)):
            raise InputError(f"the host {excerpt(url.netloc.decode())} is not on the allowed list")


def http_url(address: httpx2.URL | str) -> httpx2.URL:
    try:
        url = httpx2.URL(address)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    raise InputError(f"{excerpt(str(address))} is no HTTP address")


def http_client(home: httpx2.URL, token: str | None, allowed: AllowedHosts) -> httpx2.AsyncClient:
    """A client that checks the host, the token and the size at every hop of a redirect."""

    async def before(request: httpx2.Request) -> None:
        allowed.require(request.url)
        if token and _origin(request.url) == _origin(home):
            request.headers["Authorization"] = f"Bearer {token}"

    async def after(response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":
            raise httpx2.DecodingError("a compressed reply, though none was asked for")
        response.stream = _Body(response)

    return httpx2.AsyncClient(
        headers={"Accept-Encoding": "identity"},
        verify=certificates(),
        mounts={f"all://{host}": None for host in _LOOPBACK},
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(
            max_connections=None, max_keepalive_connections=None, keepalive_expiry=KEEP_SECONDS
        ),
        follow_redirects=True,
        max_redirects=5,
        event_hooks={"request": [before], "response": [after]},
    )


def reachable(advertised: str, home: httpx2.URL) -> str:
    """Picks where to send messages, given the address on a card and the one the card came from.

    An agent started without its public address advertises the one that it is bound to, which
    means nothing on another machine.
    """
    url = http_url(advertised)
    local = is_loopback(url.host)
    same_server = local and "localhost" in (url.host, home.host) and _port(url) == _port(home)
    if url.host in ("0.0.0.0", "::") or same_server or (local and not is_loopback(home.host)):
        # Behind a proxy, the agent knows nothing of the path that leads to it.
        return str(home if url.path == "/" else home.copy_with(raw_path=url.raw_path))
    return advertised


def _without_half_emoji(escape: re.Match[str]) -> str:
    return r"\ufffd" if escape[1] else escape[0]


@cache
def _host_and_port(entry: str) -> tuple[str, int | None]:
    try:
        # A scheme with no default port, so that :80 is kept.
        url = httpx2.URL(f"tcp://{entry.strip().lower()}")
        if url.host and not set(entry) & set("/@*,?#"):
            return url.host, url.port
    except (httpx2.InvalidURL, ValueError):
        pass
    raise InputError(f"{excerpt(entry)} is no host. Write HOST or HOST:PORT, one to a flag.")


def _port(url: httpx2.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _origin(url: httpx2.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, _port(url)
