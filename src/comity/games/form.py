"""The shape of an action, stated once. Parsing, prompts and schemas all derive from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from comity.safe_text import excerpt

Action = list[dict[str, Any]]

MAX_ENTRIES = 32
# Amounts are decimals that players add up by hand, so limits forgive rounding this small.
TOLERANCE = 1e-6


class InvalidAction(ValueError):
    """An action breaks the rules. The reason is shown to the player, who may try again."""


@dataclass(frozen=True, slots=True)
class Number:
    key: str
    low: float
    high: float
    whole: bool = False

    def read(self, raw: object) -> float:
        if type(raw) is int and self.low <= raw <= self.high:
            return raw
        number = _as_float(raw)
        if not math.isfinite(number) or (self.whole and not number.is_integer()):
            kind = "a whole number" if self.whole else "a number"
            raise InvalidAction(f'"{self.key}" must be {kind}, not {excerpt(raw)}.')
        if not self.low <= number <= self.high + TOLERANCE:
            limits = f"from {number_text(self.low)} to {number_text(self.high)}"
            raise InvalidAction(f'"{self.key}" must be {limits}, not {excerpt(raw)}.')
        return tidy(number if number < self.high else self.high)


@dataclass(frozen=True, slots=True)
class OneOf:
    """One of the `options`. `placeholder` stands for it in a template."""

    key: str
    options: tuple[str, ...]
    placeholder: str = "name"

    def read(self, raw: object) -> str:
        return _option(self.key, self.options, raw)


@dataclass(frozen=True, slots=True)
class SomeOf:
    """A set of options, read into the order of `options`. `ignored` may be named to no effect."""

    key: str
    options: tuple[str, ...]
    ignored: str = ""

    def read(self, raw: object) -> list[str]:
        items = [raw] if isinstance(raw, str) else raw
        if not isinstance(items, list | tuple) or len(items) > MAX_ENTRIES:
            raise InvalidAction(f'"{self.key}" must be a list of names, not {excerpt(raw)}.')
        named = {
            _option(self.key, self.options, item)
            for item in items
            if not (isinstance(item, str) and _same(item, self.ignored))
        }
        return [option for option in self.options if option in named]


Field = Number | OneOf | SomeOf


@dataclass(frozen=True, slots=True)
class Form:
    """The shape of an action: a list of one object with these fields, or any number if `many`."""

    fields: tuple[Field, ...]
    many: bool = False

    def entries(self, raw: object) -> list[Mapping[Any, object]]:
        if type(raw) is list and len(raw) == 1 and type(raw[0]) is dict:
            return raw.copy()
        items = [raw] if isinstance(raw, dict) else raw
        if not isinstance(items, list | tuple) or not all(isinstance(i, dict) for i in items):
            raise InvalidAction(f"An action must be a JSON list of objects, not {excerpt(raw)}.")
        if len(items) > MAX_ENTRIES:
            raise InvalidAction(f"The list may hold {MAX_ENTRIES} objects at most.")
        if not self.many and len(items) != 1:
            raise InvalidAction(f"The list must hold exactly one object, not {len(items)}.")
        return list(items)

    def read(self, raw: object) -> Action:
        action: Action = []
        for entry in self.entries(raw):
            # With exactly its own keys, none can be given twice in another case.
            is_exact = len(entry) == len(self.fields)
            for field in self.fields:
                is_exact = is_exact and field.key in entry
            read: dict[str, Any] = {}
            for field in self.fields:
                value = entry[field.key] if is_exact else lookup(entry, field.key)
                read[field.key] = field.read(value)
            action.append(read)
        return action


def lookup(entry: Mapping[Any, object], key: str) -> object:
    """The value under `key`, in whatever case it was written."""
    if len(entry) == 1 and key in entry:
        return entry[key]
    values = [value for name, value in entry.items() if isinstance(name, str) and _same(name, key)]
    if len(values) != 1:
        raise InvalidAction(f'The key "{key}" is {"given twice" if values else "missing"}.')
    return values[0]


def tidy(number: float) -> float:
    """Turns 7.0 into 7, so that equal amounts are written alike."""
    return int(number) if number == int(number) else number


def number_text(number: float) -> str:
    """Formats a number for players to read, exact to within `TOLERANCE`."""
    return f"{number:.6f}".rstrip("0").rstrip(".")


def _as_float(raw: object) -> float:
    if type(raw) is float:
        return raw
    if isinstance(raw, bool) or not isinstance(raw, (float, int, str, Real)):
        return math.nan
    if isinstance(raw, str) and "_" in raw:  # Python would read "1_0" as 10
        return math.nan
    try:
        return float(raw)
    except (ValueError, OverflowError):
        return math.nan


def _same(written: str, known: str) -> bool:
    return written == known or written.strip().casefold() == known.casefold()


def _option(key: str, options: tuple[str, ...], raw: object) -> str:
    if isinstance(raw, str):
        if type(raw) is str and raw in options:
            return raw
        for option in options:
            if _same(raw, option):
                return option
    raise InvalidAction(f'"{key}" must be one of {", ".join(options)}, not {excerpt(raw)}.')
