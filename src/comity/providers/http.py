"""What the HTTP clients of models and of A2A agents share."""

import ssl
from collections.abc import AsyncIterator, Callable
from functools import cache

import httpx2


class Bounded(httpx2.AsyncByteStream):
    """A response's bytes. Past the limit it raises what `refusal` makes of the reason."""

    def __init__(
        self, response: httpx2.Response, max_bytes: int, refusal: Callable[[str], Exception]
    ) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream, self._max_bytes, self._refusal = response.stream, max_bytes, refusal

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._max_bytes:
                limit = f"{self._max_bytes // 2**20} MiB"
                raise self._refusal(f"its response is over the limit of {limit}")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@cache
def certificates() -> ssl.SSLContext:
    """Loading them takes as long as ten calls, so all players share them."""
    return httpx2.create_ssl_context()
