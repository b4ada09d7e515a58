"""A conversation's messages. It is sent whole on every call, but each message is encoded once."""

import json
from typing import NamedTuple, Self

Message = dict[str, str]


class Messages(NamedTuple):
    """`encoded` is the JSON of `each`, without the list's brackets."""

    each: list[Message]
    encoded: bytes

    @classmethod
    def of(cls, each: list[Message]) -> Self:
        return cls(each, json.dumps(each)[1:-1].encode())

    def plus(self, role: str, content: str) -> "Messages":
        encoded = f', {{"role": "{role}", "content": {json.dumps(content)}}}'.encode()
        return Messages([*self.each, {"role": role, "content": content}], self.encoded + encoded)
