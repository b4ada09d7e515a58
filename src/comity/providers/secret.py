"""Keeps every configured key and token out of what any player or provider sends back."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from comity.safe_text import printable
from comity.seeds import identify
from comity.text.completion import Completion

# A shorter key is a placeholder, such as "EMPTY", and is hidden only as a whole word of an error.
_MIN_SECRET_CHARS = 8
# A shorter key may be a plain word, such as "anything", so it is not hidden in replies.
_NEVER_A_WORD_CHARS = 12
# An A2A token is never a placeholder, but hiding a very short one would garble moves.
_MIN_TOKEN_CHARS = 6
_HIDDEN = "[key]"
_KEY_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSW[A-Z]*|(^|_)PAT)S?\d*(_|$)", re.IGNORECASE)
_KEY_FIELD = re.compile(
    r"(key|token|secret|passw[a-z]*|auth|authorization|credentials?)(\Z|[\W_])", re.IGNORECASE
)

# The secrets of all players in this process, the longest first: one may repeat another's.
_known: tuple[str, ...] = ()


def keep_secret(key: str, least_chars: int = _MIN_TOKEN_CHARS) -> None:
    """Makes `without_secrets` hide this key from now on, also as JSON would spell it."""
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


def redacted(extra_body: Any, path: str = "") -> Any:
    """`extra_body` as it may be stored: each text that could be a secret becomes a digest.

    A key leaves no digest, so a player whose key is replaced stays the same player.
    """
    if isinstance(extra_body, dict):
        return {name: redacted(part, f"{path}.{name}") for name, part in extra_body.items()}
    if isinstance(extra_body, list):
        return [redacted(part, path) for part in extra_body]
    if not isinstance(extra_body, str) or len(extra_body) < _MIN_SECRET_CHARS:
        return extra_body
    return _HIDDEN if _keys_in(path, extra_body) else f"digest {identify(extra_body)[:8]}"


def possible_secrets(extra_body: object) -> list[str]:
    """The long words in `extra_body`, the longest first, to be hidden in errors.

    Its keys are hidden in replies too, from now on. The other words are not, since a stop string
    or a grammar is part of a good reply.
    """
    found = set()
    for path, text in _texts(extra_body):
        for key in _keys_in(path, text):
            keep_secret(key)
        for word in (each for each in text.split() if len(each) >= _MIN_SECRET_CHARS):
            found |= {word, json.dumps(word)[1:-1]}
    return sorted(found, key=len, reverse=True)


def _keys_in(path: str, text: str) -> list[str]:
    """The words of a text that look like a key, if its field has a name such as `token`."""
    words = text.split() if _KEY_FIELD.search(path) else []
    return [word for word in words if re.fullmatch(r"[\w.~+/=-]{12,}", word)]


def _texts(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, with the names that lead to it."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part, path)
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from _texts(part, f"{path}.{name}")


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

        words = without_secrets(words)
        pieces = (words.replace(key, _HIDDEN) if ends else words)[:2000].split()
        return printable(" ".join(map(shown, pieces)))[:700]
