"""Sentences that bots say and understand. Each makes one point, in one of several wordings."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from comity.seeds import derive_seed

# What a text says: each point that it makes, with the names and numbers that fill its blanks.
Points = dict[str, dict[str, str]]

_BLANK = re.compile(r"\\\{(\w+)\\\}")
_NUMBERS = ("amount", "round")


class Phrasebook:
    """Wordings by point. `{amount}` and `{round}` are whole numbers, and other blanks are words."""

    def __init__(self, **wordings: Sequence[str]) -> None:
        self.wordings: Mapping[str, Sequence[str]] = wordings
        # A bot reads the whole match again for each request.
        self.read = lru_cache(4096)(self._read)

    def write(self, points: Sequence[str], seed: int, blanks: Mapping[str, object]) -> str:
        """Words the points. Only the seed and the point pick a wording, so it shows no speaker."""
        sentences = (
            self.wordings[point][derive_seed(seed, point) % len(self.wordings[point])]
            for point in points
        )
        return " ".join(sentences).format_map(blanks)

    def _read(self, text: str) -> Points:
        return {
            point: found.groupdict()
            for point, pattern in self._patterns
            if (found := pattern.search(text))
        }

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            (point, re.compile(_BLANK.sub(_capture, re.escape(wording))))
            for point, wordings in self.wordings.items()
            for wording in wordings
        ]


def _capture(blank: re.Match[str]) -> str:
    filling = r"\d{1,4}" if blank[1] in _NUMBERS else r"\w{1,20}"
    return rf"\b(?P<{blank[1]}>{filling})"
