"""HTTP to a model's endpoint. On aiohttp, a call takes a sixth of the CPU that httpx needs."""

import json
import os
import socket
import sys
from abc import abstractmethod
from collections.abc import Mapping

import aiohttp

from comity.errors import InputError
from comity.providers import network
from comity.providers.address import Address
from comity.providers.base import Provider
from comity.providers.call import COSTLY, Call, Retry
from comity.providers.errors import error_reply
from comity.providers.json_values import Json, events, parsed, table
from comity.providers.model_names import FALLBACK_MARK
from comity.providers.request import ModelSettings
from comity.versions import release

MAX_RESPONSE_BYTES = 16 * 2**20
_MAX_HEADER_BYTES = 2**16
_IDLE_SECONDS = 60
_LOST: tuple[type[Exception], ...] = (aiohttp.ClientError, aiohttp.http.HttpProcessingError)
_UNSENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)


class HttpProvider(Provider):
    """A protocol that posts JSON. It writes its own requests, and reads its own replies."""

    def __init__(self, player: str, address: Address, config: ModelSettings) -> None:
        super().__init__(player, address, config)
        self._session: aiohttp.ClientSession | None = None
        # The errors by which a request fails before any of it is sent.
        self._unsent: tuple[type[Exception], ...] = _UNSENT
        # By the adaptations in force, since one of them moves the key to another header.
        self._headers_by_dialect: dict[tuple[str, ...], dict[str, str]] = {}

    @abstractmethod
    def protocol_headers(self) -> dict[str, str]:
        """The headers of this protocol, with the key."""

    @abstractmethod
    def read(self, answer: Json) -> Call:
        """The call in a body that holds no error."""

    @abstractmethod
    def whole(self, stream: list[Json]) -> Json:
        """The body that these events add up to, from a server that streams unasked."""

    def read_headers(self, headers: Mapping[str, str]) -> Json:
        """The call's settings that a response's headers give, where its body does not."""
        return {}

    def url(self, path: str) -> str:
        return self.address.base_url + path

    async def post(self, path: str, fields: Json, **encoded: bytes) -> Call:
        """Posts `fields`, and those that are `encoded` as JSON already. It reads the reply."""
        for name, value in (self.config.extra_body or {}).items():  # it wins, and tables merge
            ours = fields.get(name)
            both_tables = isinstance(ours, dict) and isinstance(value, dict)
            fields[name] = table(ours) | value if both_tables else value
        parts = [json.dumps(fields)[:-1].encode()]
        for name, text in encoded.items():
            parts += f', "{name}": '.encode(), text
        status, headers, raw = await self._request(path, b"".join([*parts, b"}"]))
        answer = parsed(raw)
        if not answer and (stream := events(raw)):
            failed = [event for event in stream if event.get("error")]
            answer = failed[0] if failed else self.whole(stream)
        if not 200 <= status < 300 or answer.get("error"):
            raise error_reply(status, headers, answer, raw)
        call = self.read(answer)
        call.settings.update(self.read_headers(headers) | call.settings)
        # After a fallback, LiteLLM's reply may still name the model that was asked for.
        if headers.get("x-litellm-attempted-fallbacks", "0") != "0":
            name = headers.get("x-litellm-model-group") or call.settings.get("served", "a model")
            call.settings["served"] = name[:200] + FALLBACK_MARK
        return call

    async def health_check(self) -> None:
        await self._request("/models")

    async def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            await session.close()

    async def _request(
        self, path: str, body: bytes | None = None
    ) -> tuple[int, Mapping[str, str], bytes]:
        """A POST, or with no body a GET. Raises `Retry` if no whole response comes.

        It never retries or follows a redirect, since each request must pass the run's limits.
        """
        session = self._session = self._session or self._open()
        method, payload = ("GET", None) if body is None else ("POST", aiohttp.BytesPayload(body))
        errors = _LOST + self._unsent
        try:
            async with session.request(
                method, self.url(path), data=payload, headers=self._headers(), allow_redirects=False
            ) as response:
                return response.status, response.headers, await _read(response)
        except errors as error:
            unsent = isinstance(error, self._unsent)
            what = "cannot connect to" if unsent else "lost the connection to"
            advice = network.connection_advice(self.address.base_url, error)
            reason = f"{what} {self.address.base_url} ({self.secret.safe(_cause(error))}){advice}"
            raise Retry(reason, billed=not unsent) from None

    def _open(self) -> aiohttp.ClientSession:
        """Makes the session. With its `trust_env`, aiohttp would send passwords from .netrc."""
        try:
            proxy = network.proxy_for(self.address.base_url)
            is_secure = any(
                url.startswith("https") for url in (self.address.base_url.lower(), proxy or "")
            )
            options = {
                "limit": 0,
                "socket_factory": _kept_alive,
                "keepalive_timeout": network.KEEP_SECONDS,
                "ssl": network.certificates() if is_secure else True,
            }
            connector: aiohttp.TCPConnector
            if proxy and proxy.startswith("socks"):
                import aiohttp_socks as socks  # it takes a tenth as long to import as aiohttp

                url, proxy = proxy.replace("socks5h:", "socks5:"), None
                connector = socks.ProxyConnector.from_url(url, rdns=True, **options)
                errors = socks.ProxyConnectionError, socks.ProxyError, socks.ProxyTimeoutError
                self._unsent = _UNSENT + errors
            else:
                connector = aiohttp.TCPConnector(**options)  # type: ignore[arg-type]
        except (ValueError, OSError) as error:
            # Its own words may quote a proxy's password.
            raise InputError(
                f"Cannot connect {self.player} ({type(error).__name__}). Check ALL_PROXY, "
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

    def _headers(self) -> dict[str, str]:
        if (headers := self._headers_by_dialect.get(self.dialect.adapted)) is None:
            ours = {
                "Accept": "application/json",
                "Content-Type": "application/json",
                "User-Agent": f"comity/{release()}",
            }
            ours |= self.protocol_headers()
            headers = {name.title(): value for name, value in ours.items()}
            if not "".join([*headers, *headers.values()]).isprintable():
                raise InputError(
                    "An OPENAI_* or ANTHROPIC_* variable holds characters that no header may have."
                )
            self._headers_by_dialect[self.dialect.adapted] = headers
        return headers


def custom_headers(variable: str) -> dict[str, str]:
    """The headers in an environment variable that holds one `Name: value` a line."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").split("\n"))
    return {name.strip(): value.strip() for name, _, value in lines if value.strip()}


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """Makes a socket with TCP keep-alive. Routers drop one that waits silently for minutes."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "darwin":
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPALIVE, _IDLE_SECONDS)
    else:
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _IDLE_SECONDS)
    return made


async def _read(response: aiohttp.ClientResponse) -> bytes:
    """Reads the body, up to a size that is counted after decompression."""
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            limit = f"{MAX_RESPONSE_BYTES // 2**20} MiB"
            raise Retry(f"its response is over the limit of {limit}", weight=COSTLY)
    return bytes(body)


def _cause(error: Exception) -> str:
    """An error's words without the address, which may be a proxy's with its password."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return error.message
    if isinstance(error, aiohttp.InvalidURL):
        return "a bad address"
    return str(error) or type(error).__name__
