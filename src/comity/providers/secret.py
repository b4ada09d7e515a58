"""Keeps a player's key out of what its provider sends back."""

import re
from dataclasses import dataclass, field, replace

from comity.safe_text import printable
from comity.text.completion import Completion

# Shorter keys are placeholders such as "EMPTY". Up to "anything", a reply may hold one innocently.
_MIN_SECRET_CHARS, _NEVER_A_WORD_CHARS = 8, 12
_HIDDEN = "[key]"


@dataclass(frozen=True, slots=True)
class Secret:
    key: str = field(repr=False)

    def hidden_in(self, said: Completion) -> Completion:
        if len(self.key) < _NEVER_A_WORD_CHARS:
            return said
        return replace(said, text=self._hide(said.text), reasoning=self._hide(said.reasoning))

    def safe(self, words: str) -> str:
        """One short line without the key, of which providers echo the whole or the ends."""
        key = self.key
        ends = [key[:8], key[-4:]] if len(key) >= _MIN_SECRET_CHARS else []

        def shown(piece: str) -> str:
            # Only a masked echo is known by its last characters, which ordinary words may share.
            is_echo = ends and (
                ends[0] in piece or (ends[1] in piece and re.search(r"\*|\.\.|\u2026", piece))
            )
            return _HIDDEN if is_echo or piece == key else piece

        return printable(" ".join(map(shown, self._hide(words)[:2000].split())))[:700]

    def _hide(self, text: str) -> str:
        return text.replace(self.key, _HIDDEN) if len(self.key) >= _MIN_SECRET_CHARS else text
