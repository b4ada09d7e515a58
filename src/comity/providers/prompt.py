"""What is new in a call's prompt, and how the whole prompt is rebuilt from that.

A conversation is sent whole on every call, so storing each prompt would take quadratic space. The
*earlier* messages of a call are the prompt of the seat's previous call, and then its reply. An
agent's calls may overlap, so each of those names the call that it builds on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from comity.providers.secret import without_secrets
from comity.safe_text import storable

Message = dict[str, str]

_BETWEEN = "\n\n"


class Prompt(NamedTuple):
    """`text` holds the new messages, with a blank line between them. `outline` lists all in order.

    In the outline, `[2, 7]` is a slice of the earlier messages, `["user", 80]` is a message made of
    the next 80 characters of `text`, and `["assistant", "…"]` is a reply as it was handed back.
    A first entry of `[None, 4]` says that the earlier messages are those of call 4.
    """

    text: str
    outline: list[list[Any]]

    @classmethod
    def of(
        cls, sent: Sequence[Message], earlier: Sequence[Message] = (), after: int | None = None
    ) -> Self:
        """Describes the messages that were sent, without any key in them."""
        texts: list[str] = []
        outline: list[list[Any]] = [] if after is None else [[None, after]]
        # Most prompts repeat the last one whole, and so need no search until its reply.
        place = len(earlier) - 1
        if place > 0 and sent[:place] == earlier[:place]:
            outline.append([0, place])
        else:
            place = 0
        for message in sent[place:]:
            try:
                found = earlier.index(message, place)
            except ValueError:
                role, content = message["role"], storable(without_secrets(message["content"]))
                outline.append([role, content if role == "assistant" else len(content)])
                if role != "assistant":
                    texts.append(content)
                continue
            if outline and found == place and isinstance(outline[-1][0], int):
                outline[-1][1] += 1
            else:
                outline.append([found, found + 1])
            place = found + 1
        return cls(_BETWEEN.join(texts), outline)

    @property
    def size(self) -> int:
        return len(self.text) + len(repr(self.outline))

    def builds_on(self, number: int) -> int | None:
        """The call whose messages the prompt of this call repeats, if it repeats any."""
        if not any(isinstance(first, int) for first, _ in self.outline):
            return None
        first, after = self.outline[0]
        return after if first is None else number - 1

    def messages(self, earlier: Sequence[Message]) -> list[Message]:
        """Rebuilds the messages that were sent."""
        sent: list[Message] = []
        start = 0
        for first, second in self.outline:
            if isinstance(first, int):
                sent += earlier[first:second]
            elif isinstance(second, str):
                sent.append({"role": first, "content": second})
            elif first is not None:
                sent.append({"role": first, "content": self.text[start : start + second]})
                start += second + len(_BETWEEN)
        return sent


def with_reply(sent: Sequence[Message], reply: str) -> list[Message]:
    """The earlier messages of the next call."""
    return [*sent, {"role": "assistant", "content": reply}]


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """Moves the system message to the start of the first user message."""
    if messages[0]["role"] != "system":
        return list(messages)
    system, first, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
