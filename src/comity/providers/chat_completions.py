"""One request to an OpenAI-compatible endpoint, through the official SDK."""

import json
import re
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import httpx2
import openai

from comity.errors import InputError
from comity.providers.address import Address
from comity.providers.call import Call
from comity.providers.chat_replies import call_in, complaint_in, parsed, trouble
from comity.providers.http import Bounded, certificates
from comity.providers.retry import COSTLY, Retry, retry_after
from comity.safe_text import printable

MAX_RESPONSE_BYTES = 16 * 2**20
CONNECT_TIMEOUT = 10.0
# Shorter keys are placeholders such as "EMPTY". Up to "anything", a reply may hold one innocently.
_MIN_SECRET_CHARS, _NEVER_A_WORD_CHARS = 8, 12
_HIDDEN = "[key]"


class ChatClient:
    """The SDK's own retries are off, because each request must pass the budget and the caps.

    Bodies go in and out as bytes: the SDK's typed methods would walk every message of a long
    conversation on every call, and trust the shape of what comes back.
    """

    def __init__(self, player: str, address: Address) -> None:
        self._player, self._address = player, address
        self._key = address.key(player)
        try:
            http = httpx2.AsyncClient(
                verify=certificates(),
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
                event_hooks={"request": [self._own_headers_only], "response": [_bound]},
            )
        except (
            ImportError,
            ValueError,
            OSError,
        ) as error:
            # Its own words may quote a proxy's password.
            raise InputError(
                f"Cannot connect {player} ({type(error).__name__}). Check ALL_PROXY, "
                "HTTPS_PROXY and SSL_CERT_FILE; a SOCKS proxy needs the socksio package."
            ) from None
        self._sdk = openai.AsyncOpenAI(
            base_url=address.base_url,
            api_key=self._key or "none",
            max_retries=0,
            # The SDK's timeout is per read, which a trickling reply never meets. We time calls.
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            http_client=http,
        )

    async def complete(self, body: dict[str, Any]) -> Call:
        response = await self._send("/chat/completions", _encoded(body))
        answer = parsed(response.content)
        if not response.is_success or answer.get("error"):
            raise self._trouble(response, answer)
        call = call_in(answer)
        said = call.completion
        if len(self._key or "") >= _NEVER_A_WORD_CHARS:
            said = replace(said, text=self._hide(said.text), reasoning=self._hide(said.reasoning))
        served = answer.get("model")
        other = isinstance(served, str) and served != self._address.model
        settings = {"served": self._safe(str(served))} if other else {}
        return replace(call, completion=said, settings=settings)

    async def knock(self) -> None:
        """Raises if nothing answers, or the key is refused. Listing models is free everywhere."""
        response = await self._send("/models", None)
        # A key may be allowed to chat and yet not to list.
        if response.status_code == 401 and not re.search("scope|permission", response.text):
            raise self._trouble(response, parsed(response.content))

    async def close(self) -> None:
        await self._sdk.close()

    async def _send(self, path: str, content: bytes | None) -> httpx2.Response:
        url = self._address.base_url + path
        try:
            if content is None:
                return await self._sdk.get(url, cast_to=httpx2.Response)
            return await self._sdk.post(url, cast_to=httpx2.Response, content=content)
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            unsent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            what = "cannot connect to" if unsent else "lost the connection to"
            why = self._safe(str(cause) or type(cause).__name__)
            raise Retry(f"{what} {self._address.base_url} ({why})", billed=not unsent) from None

    def _trouble(self, response: httpx2.Response, answer: dict[str, Any]) -> Exception:
        is_page = "html" in response.headers.get("content-type", "")
        words = complaint_in(answer) if answer or is_page else response.text
        pause = retry_after(response.headers.get("retry-after"))
        return trouble(self._player, response.status_code, answer, self._safe(words), pause)

    def _hide(self, text: str) -> str:
        key = self._key or ""
        return text.replace(key, _HIDDEN) if len(key) >= _MIN_SECRET_CHARS else text

    def _safe(self, words: str) -> str:
        """One short line without the key, of which providers echo the whole or the ends."""
        key = self._key or ""
        ends = [key[:8], key[-4:]] if len(key) >= _MIN_SECRET_CHARS else []
        pieces = self._hide(words)[:2000].split()
        # Only a masked echo is known by its ends, which ordinary words may share.
        echoes = {
            p for p in pieces if re.search(r"\*|\.\.|\u2026", p) and any(e in p for e in ends)
        }
        shown = (
            _HIDDEN if p == key or p in echoes or (ends and ends[0] in p) else p for p in pieces
        )
        return printable(" ".join(shown))[:700]

    async def _own_headers_only(self, request: httpx2.Request) -> None:
        """The SDK adds an organisation, a project and headers from OPENAI_* variables."""
        if self._address.is_openai:
            return
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                "User-Agent": self._sdk.user_agent,
                **({"Authorization": f"Bearer {self._key}"} if self._key else {}),
            }
        )


def _encoded(body: dict[str, Any]) -> bytes:
    """A conversation is sent whole on every call, but each of its messages is encoded once."""
    rest = json.dumps({key: value for key, value in body.items() if key != "messages"})
    messages = b", ".join([_message(each["role"], each["content"]) for each in body["messages"]])
    return b'%b, "messages": [%b]}' % (rest[:-1].encode(), messages)


@lru_cache(maxsize=2**15)
def _message(role: str, content: str) -> bytes:
    return json.dumps({"role": role, "content": content}).encode()


async def _bound(response: httpx2.Response) -> None:
    response.stream = Bounded(response, MAX_RESPONSE_BYTES, partial(Retry, weight=COSTLY))
