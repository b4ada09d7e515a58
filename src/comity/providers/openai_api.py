"""What OpenAI's two protocols share: headers, paths and the way that errors come."""

import json
import os
from abc import abstractmethod
from functools import cached_property
from importlib.metadata import version
from typing import Any

from comity.errors import InputError
from comity.providers.base import Provider
from comity.providers.call import Call
from comity.providers.errors import error_reply
from comity.providers.json_values import events, parsed
from comity.providers.transport import Transport

_HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class OpenAIProvider(Provider):
    @abstractmethod
    def read(self, answer: dict[str, Any]) -> Call:
        """The call in a body that holds no error."""

    @abstractmethod
    def whole(self, stream: list[dict[str, Any]]) -> dict[str, Any]:
        """The body that these events add up to, from a server that streams unasked."""

    def url(self, path: str) -> str:
        return self.address.base_url + path

    def credentials(self) -> dict[str, str]:
        """The headers that say who calls. OpenAI's SDK reads the same variables."""
        headers = {"Authorization": f"Bearer {self.secret.key}"} if self.secret.key else {}
        if self.address.is_home:
            lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            pairs = [(name, os.environ.get(each, "")) for name, each in _HEADER_VARIABLES.items()]
            for name, value in (*pairs, *(line.partition(":")[::2] for line in lines)):
                if value.strip():
                    headers[name.strip()] = value.strip()
        return headers

    async def post(self, path: str, body: bytes) -> Call:
        status, headers, raw = await self._transport.request(self.url(path), self._headers, body)
        answer = parsed(raw)
        if not answer and (stream := events(raw)):
            failed = [event for event in stream if event.get("error")]
            answer = failed[0] if failed else self.whole(stream)
        if not 200 <= status < 300 or answer.get("error"):
            raise error_reply(status, headers, answer, raw)
        return self.read(answer)

    async def knock(self) -> None:
        await self._transport.request(self.url("/models"), self._headers)

    async def close(self) -> None:
        await self._transport.close()

    @cached_property
    def _transport(self) -> Transport:
        return Transport(self.player, self.address.base_url, self.secret)

    @cached_property
    def _headers(self) -> dict[str, str]:
        ours = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": f"comity/{version('comity')}",
        }
        headers = {name.title(): value for name, value in (ours | self.credentials()).items()}
        if not "".join([*headers, *headers.values()]).isprintable():
            raise InputError("An OPENAI_* variable holds characters that no header may have.")
        return headers


def encoded(body: dict[str, Any], key: bytes, messages: bytes) -> bytes:
    """The JSON of `body`, with messages that are already encoded as a list under `key`."""
    return b'%b, "%b": [%b]}' % (json.dumps(body)[:-1].encode(), key, messages)
