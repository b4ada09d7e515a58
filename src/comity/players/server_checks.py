"""Detects faults of a model's server, so that they are not rated as the model's poor play."""

from collections.abc import Mapping
from typing import NamedTuple

from comity.providers.call import Call
from comity.text.completion import Unreadable
from comity.text.reasoning import split_thoughts

# Fewer than a move's tries, so that these alone bring about no fallback.
FIRST_CUTS = 2
# An end token, and perhaps a line break: the model chose to say nothing.
_SILENCE_TOKENS = 3
# A tokenizer makes more than one token of a word. The margin is for counts that wobble.
_TOKENS_PER_WORD = 0.75
# No context is smaller, so a lower count is not one of the whole prompt.
_SMALLEST_CONTEXT = 256


class ServerChecks:
    """Watches one player's replies and token counts.

    A blank reply counts against the player only once it has answered. Its server's counts are
    trusted once two of them have differed.
    """

    def __init__(self, cuts: int = FIRST_CUTS, trusts_counts: bool = False) -> None:
        self._cuts_left, self._has_answered = cuts, False
        # Whether it has answered in this process. The server may have changed since the journal's.
        self.answers_now = False
        self._trusts_counts = trusts_counts
        self._counts: set[int] = set()

    def fault_in(self, call: Call) -> str | None:
        """Why this new reply must not be played, if its set-up may be to blame."""
        said = call.completion
        if not _is_blank(call):
            self.answers_now = True
            return None
        if said.truncated:
            if self._has_answered or self._cuts_left > 0:
                return None
            return (
                "its replies reach their limit on tokens before any answer, as when reasoning "
                "uses them up. Raise max_tokens, or lower reasoning_effort"
            )
        is_silence = not said.reasoning and (call.output_tokens or 0) <= _SILENCE_TOKENS
        if is_silence and self.answers_now:
            return None
        where = (
            "all that it writes arrives as reasoning (reasoning_content), and no answer does"
            if said.reasoning
            else "its replies count tokens, but have neither content nor reasoning"
        )
        return f"{where}. Check its server's reasoning parser and chat template"

    def falls_short(self, call: Call, floor: float) -> bool:
        """Whether the server counted too few tokens to have seen the whole prompt."""
        self._note_count(call)
        return self._trusts_counts and _SMALLEST_CONTEXT <= (call.input_tokens or 0) < floor

    def note(self, call: Call) -> None:
        """Records a reply that is played, whether new or journalled."""
        self._note_count(call)
        if not self._has_answered:
            self._has_answered = not _is_blank(call)
            self._cuts_left -= call.completion.truncated

    def _note_count(self, call: Call) -> None:
        if call.input_tokens is not None and not self._trusts_counts:
            self._counts.add(call.input_tokens)
            self._trusts_counts = len(self._counts) > 1


def _is_blank(call: Call) -> bool:
    text = call.completion.text
    if "refused" in call.settings or "malformed" in call.settings:
        return False
    try:
        return not (split_thoughts(text).public if call.completion.truncated else text.strip())
    except Unreadable:
        return True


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
        """The fewest tokens that this call's server should have counted."""
        upstream = call.settings.get("upstream")
        alike = (
            tokens - chars * (chars != schema_chars)
            for (server, chars), tokens in self.surplus.items()
            if server == upstream
        )
        return self.by_words + max((0, *alike))

    def after(self, call: Call, schema_chars: int) -> "TokenFloor":
        """Raises the floor to this call's count."""
        key = call.settings.get("upstream"), schema_chars
        surplus = max((call.input_tokens or 0) - self.by_words, self.surplus.get(key, 0))
        return TokenFloor(self.by_words, {**self.surplus, key: surplus})
