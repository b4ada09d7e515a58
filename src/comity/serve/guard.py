"""The middleware of all servers: it checks the caller, limits the body and hides tracebacks."""

import asyncio
import logging
import os
from collections.abc import Collection
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.errors import InputError
from comity.providers.secret import keep_secret
from comity.safe_text import excerpt
from comity.serve.sockets import OTHER_HOST, OTHER_SITE, SERVER_FAULT, is_other_site, is_own_host

MAX_BODY_BYTES = 2**20
BODY_SECONDS = 60
TOKEN_VARIABLE = "COMITY_TOKEN"

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """A request that is turned away, with its HTTP status and a reason fit for the client."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    def response(self) -> JSONResponse:
        challenge = {"WWW-Authenticate": "Bearer"} if self.status == 401 else None
        return JSONResponse({"detail": str(self)}, self.status, challenge)


class Guard:
    """Wraps an ASGI app. A GET of one of `open_paths` needs no token."""

    def __init__(
        self, app: ASGIApp, token: str | None = None, open_paths: Collection[str] = ()
    ) -> None:
        self.app, self._token, self._open_paths = app, token, open_paths
        # The names that a request's Host may hold, beside any IP address. None allows all.
        self.host_names: set[str] | None = None if token else {"localhost"}

    def answer_to(self, name: str) -> None:
        if self.host_names is not None:
            self.host_names.add(name.lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._admit(scope, headers)
            if scope["type"] == "http":
                receive = await self._with_whole_body(headers, receive)
        except Refusal as refusal:
            return await refusal.response()(scope, receive, send)
        if scope["type"] == "http":
            return await self._answer(scope, receive, send)
        return await self.app(scope, receive, send)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "")
        if is_other_site(headers.get("origin"), host):
            raise Refusal(403, OTHER_SITE)
        if self.host_names is not None and not is_own_host(host, self.host_names):
            raise Refusal(
                403,
                f"{OTHER_HOST} To serve it through a proxy, set {TOKEN_VARIABLE} or have the "
                "proxy rewrite Host.",
            )
        is_open = scope.get("method") in ("GET", "HEAD") and scope["path"] in self._open_paths
        if (
            self._token
            and not is_open
            and not compare_digest(_bearer(headers), self._token.encode())
        ):
            raise Refusal(401, "This server needs its token. Send Authorization: Bearer TOKEN.")

    async def _with_whole_body(self, headers: Headers, receive: Receive) -> Receive:
        """Reads the body ahead, so that the app never starts on one that is over the limit."""
        too_large = Refusal(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise too_large
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Refusal(400, "The body ended early.")
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
                    if len(body) > MAX_BODY_BYTES:
                        raise too_large
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} s.") from None
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def noting(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self.app(scope, receive, noting)
        except Exception:
            logger.exception("%s %s failed", scope["method"], excerpt(scope["path"]))
            if not started:
                await Refusal(500, SERVER_FAULT).response()(scope, receive, send)


def _bearer(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def token_from_environment() -> str | None:
    """Reads the bearer token. It is never a flag, which other users of the machine could read."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not all("!" <= character <= "~" for character in token):
        raise InputError(f"{TOKEN_VARIABLE} must be printable ASCII without spaces.")
    keep_secret(token)
    return token or None
