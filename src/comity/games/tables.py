"""A game's own SQL tables."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

from comity.errors import InputError
from comity.safe_text import excerpt

Rows = Iterable[tuple[Any, ...]]

_NAME = "[a-z][a-z0-9_]{0,39}"
# The values, besides None, that fit each type of column.
_FITS: dict[str, Callable[[Any], bool]] = {
    "TEXT": lambda value: isinstance(value, str),
    "INT": lambda value: type(value) is int and abs(value) < 2**31,
    "BIGINT": lambda value: type(value) is int and abs(value) < 2**63,
    "DOUBLE": lambda value: type(value) is int or (isinstance(value, float) and isfinite(value)),
    "BOOL": lambda value: isinstance(value, bool),
}


@dataclass(frozen=True)
class GameTable:
    """A table that holds `rows(record)` for each of a game's matches, after a `match_id` column.

    `columns` lists the other columns as SQL would, such as "round INT, agent TEXT".
    """

    name: str
    columns: str
    rows: Callable[[Any], Rows]

    @cached_property
    def _declared(self) -> list[list[str]]:
        return [column.split() for column in self.columns.split(",")]

    def check_declaration(self, game: str) -> None:
        """Raises `InputError` unless the names are plain and distinct, and the types are known."""
        if not re.fullmatch(_NAME, self.name):
            raise InputError(f"{game}'s table {excerpt(self.name)} needs a name in lower case.")
        names = ["match_id"]
        for words in self._declared:
            is_valid = len(words) == 2 and re.fullmatch(_NAME, words[0]) and words[1] in _FITS
            if not is_valid or words[0] in names:
                raise InputError(
                    f"{game}'s table {self.name} has the column {excerpt(' '.join(words))}. Give "
                    f"each a name of its own in lower case, and a type from {', '.join(_FITS)}."
                )
            names.append(words[0])

    def checked_rows(self, record: Any) -> Iterator[tuple[Any, ...]]:
        """A match's rows. Raises `ValueError` at one that does not fit the columns."""
        for row in self.rows(record):
            if len(row) != len(self._declared):
                raise ValueError(f"{excerpt(row)} is no row of {len(self._declared)} values")
            for value, (name, kind) in zip(row, self._declared, strict=True):
                if value is not None and not _FITS[kind](value):
                    raise ValueError(f"{excerpt(value)} does not fit the column {name} {kind}")
            yield row
