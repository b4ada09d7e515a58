"""HTTP to a model's endpoint. On aiohttp, a call takes a sixth of the CPU that httpx needs."""

from collections.abc import Mapping
from typing import NamedTuple

import aiohttp
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError

from comity.errors import InputError
from comity.providers import network
from comity.providers.retry import COSTLY, Retry
from comity.providers.secret import Secret

MAX_RESPONSE_BYTES = 16 * 2**20
_MAX_HEADER_BYTES = 2**16
_SOCKS_ERRORS = (ProxyConnectionError, ProxyError, ProxyTimeoutError)
_UNSENT = (
    *(aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError),
    *(aiohttp.InvalidURL, *_SOCKS_ERRORS),
)


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Transport:
    """It never retries or follows a redirect: each request must pass the budget and the caps."""

    def __init__(self, player: str, base_url: str, secret: Secret) -> None:
        self._player, self._base_url, self._secret = player, base_url, secret
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> HttpResponse:
        """A POST, or with no body a GET. Raises `Retry` if no whole response comes."""
        session = self._session = self._session or self._open()
        method = "GET" if body is None else "POST"
        try:
            async with session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as response:
                return HttpResponse(response.status, response.headers, await _read(response))
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, *_SOCKS_ERRORS) as error:
            unsent = isinstance(error, _UNSENT)
            what = "cannot connect to" if unsent else "lost the connection to"
            advice = network.connection_advice(self._base_url, error)
            reason = f"{what} {self._base_url} ({self._secret.safe(_cause(error))}){advice}"
            raise Retry(reason, billed=not unsent) from None

    async def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        """Not aiohttp's own reading of the environment, which would send passwords from .netrc."""
        try:
            proxy = network.proxy_for(self._base_url)
            is_secure = any(
                url.startswith("https") for url in (self._base_url.lower(), proxy or "")
            )
            options = {
                "limit": 0,
                "keepalive_timeout": network.KEEP_SECONDS,
                "ssl": network.certificates() if is_secure else True,
            }
            connector: aiohttp.TCPConnector
            if proxy and proxy.startswith("socks"):
                socks, proxy = proxy.replace("socks5h:", "socks5:"), None
                connector = ProxyConnector.from_url(socks, rdns=True, **options)
            else:
                connector = aiohttp.TCPConnector(**options)  # type: ignore[arg-type]
        except (ValueError, OSError) as error:
            # Its own words may quote a proxy's password.
            raise InputError(
                f"Cannot connect {self._player} ({type(error).__name__}). Check ALL_PROXY, "
                "HTTPS_PROXY and SSL_CERT_FILE."
            ) from None
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            # The caller times each whole reply.
            timeout=aiohttp.ClientTimeout(sock_connect=network.CONNECT_SECONDS),
            max_field_size=_MAX_HEADER_BYTES,
        )


async def _read(response: aiohttp.ClientResponse) -> bytes:
    """The size is counted after decompression."""
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            limit = f"{MAX_RESPONSE_BYTES // 2**20} MiB"
            raise Retry(f"its response is over the limit of {limit}", weight=COSTLY)
    return bytes(body)


def _cause(error: Exception) -> str:
    """Without the address that some errors quote, which may be a proxy's with its password."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return error.message
    if isinstance(error, aiohttp.InvalidURL):
        return "a bad address"
    return str(error) or type(error).__name__
