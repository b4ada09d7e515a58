"""Finds out from a server's token counts that it drops old messages unasked, as Ollama does."""

from collections.abc import Mapping
from typing import NamedTuple

from comity.providers.call import Call

# A tokenizer makes more than one token of a word. The margin is for counts that wobble.
_TOKENS_PER_WORD = 0.75
# No context is smaller, so a lower count is not one of the whole prompt.
_SMALLEST_CONTEXT = 256


class TokenFloor(NamedTuple):
    """The fewest tokens that a conversation can have: by its words, and by past counts.

    `surplus` is how far counts have been above the words. It is kept apart for each upstream
    server and each size of schema, since some count the schema too.
    """

    by_words: float = 0
    surplus: Mapping[tuple[object, int], float] = {}

    def plus(self, text: str) -> "TokenFloor":
        return TokenFloor(self.by_words + _TOKENS_PER_WORD * len(text.split()), self.surplus)

    def tokens(self, call: Call, schema_chars: int) -> float:
        upstream = call.settings.get("upstream")
        alike = (
            tokens - chars * (chars != schema_chars)
            for (server, chars), tokens in self.surplus.items()
            if server == upstream
        )
        return self.by_words + max((0, *alike))

    def after(self, call: Call, schema_chars: int) -> "TokenFloor":
        key = call.settings.get("upstream"), schema_chars
        surplus = max((call.input_tokens or 0) - self.by_words, self.surplus.get(key, 0))
        return TokenFloor(self.by_words, {**self.surplus, key: surplus})


class TokenCounts:
    """Watches one player's token counts. They are trusted once two of them have differed."""

    def __init__(self, trusted: bool = False) -> None:
        self._trusted = trusted
        self._seen: set[int] = set()

    def note(self, call: Call) -> None:
        if call.input_tokens is not None and not self._trusted:
            self._seen.add(call.input_tokens)
            self._trusted = len(self._seen) > 1

    def falls_short(self, call: Call, floor: float) -> bool:
        self.note(call)
        return self._trusted and _SMALLEST_CONTEXT <= (call.input_tokens or 0) < floor
