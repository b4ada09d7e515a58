"""Keeps every configured key and token out of what any player or provider sends back."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from comity.safe_text import printable
from comity.text.completion import Completion

# A shorter key is a placeholder, such as "EMPTY", and is hidden only as a whole word of an error.
_MIN_SECRET_CHARS = 8
# A shorter key may be a plain word, such as "anything", so it is not hidden in replies.
_NEVER_A_WORD_CHARS = 12
# An A2A token is never a placeholder, but hiding a very short one would garble moves.
_MIN_TOKEN_CHARS = 6
_HIDDEN = "[key]"
_KEY_VARIABLE = re.compile(
    r"(^|_)((API)?KEY|TOKEN|SECRET|PASSWORD|PASSWD|PAT)\d*(_|$)", re.IGNORECASE
)

# The secrets of all players in this process, the longest first: one may repeat another's.
_known: tuple[str, ...] = ()


def keep_secret(key: str, least_chars: int = _MIN_TOKEN_CHARS) -> None:
    """From now on, `without_secrets` hides it, also as JSON would spell it."""
    global _known
    if len(key) >= least_chars and key not in _known:
        _known = tuple(sorted({*_known, key, json.dumps(key)[1:-1]}, key=len, reverse=True))


def keep_environment_secrets() -> None:
    """Hides the value of each variable that is named like a key. Users' code may use any."""
    for name in _key_variables(tuple(os.environ)):
        keep_secret(os.environ.get(name, "").strip(), _NEVER_A_WORD_CHARS)


@lru_cache(maxsize=1)
def _key_variables(names: tuple[str, ...]) -> list[str]:
    return list(filter(_KEY_VARIABLE.search, names))


def without_secrets(text: str) -> str:
    for key in _known:
        text = text.replace(key, _HIDDEN)
    return text


def hidden_in(said: Completion) -> Completion:
    text, reasoning = without_secrets(said.text), without_secrets(said.reasoning)
    if (text, reasoning) == (said.text, said.reasoning):
        return said
    return replace(said, text=text, reasoning=reasoning)


@dataclass(frozen=True, slots=True)
class Secret:
    key: str = field(repr=False)

    def __post_init__(self) -> None:
        keep_secret(self.key, _NEVER_A_WORD_CHARS)

    def safe(self, words: str) -> str:
        """An error's words as one short line, without the key or a masked echo of its ends."""
        key = self.key
        ends = [key[:8], key[-4:]] if len(key) >= _MIN_SECRET_CHARS else []

        def shown(piece: str) -> str:
            # Only a masked echo is known by its last characters, which ordinary words may share.
            is_echo = ends and (
                ends[0] in piece or (ends[1] in piece and re.search(r"\*|\.\.|\u2026", piece))
            )
            return _HIDDEN if is_echo or piece == key else piece

        pieces = self._hide(without_secrets(words))[:2000].split()
        return printable(" ".join(map(shown, pieces)))[:700]

    def _hide(self, text: str) -> str:
        return text.replace(self.key, _HIDDEN) if len(self.key) >= _MIN_SECRET_CHARS else text
