"""The shape of an action, stated once. Parsing, prompts and schemas all derive from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from comity.games.frozen import quick_init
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
        number = raw if type(raw) is float else _as_float(raw)
        if not math.isfinite(number) or (self.whole and not number.is_integer()):
            kind = "a whole number" if self.whole else "a number"
            raise InvalidAction(f'"{self.key}" must be {kind}, not {excerpt(raw)}.')
        if not self.low <= number <= self.high + TOLERANCE:
            raise InvalidAction(f'"{self.key}" must be {self._limits()}, not {excerpt(raw)}.')
        return tidy(number if number < self.high else self.high)

    def describe(self) -> tuple[str, str]:
        """What stands for the value in a template, and what it may be."""
        return "<whole number>" if self.whole else "<number>", self._limits()

    def _limits(self) -> str:
        return f"from {number_text(self.low)} to {number_text(self.high)}"


@dataclass(frozen=True, slots=True)
class OneOf:
    """One of the `options`. `placeholder` stands for it in a template."""

    key: str
    options: tuple[str, ...]
    placeholder: str = "name"

    def read(self, raw: object) -> str:
        return _option(self.key, self.options, raw)

    def describe(self) -> tuple[str, str]:
        return f'"<{self.placeholder}>"', f"one of: {', '.join(self.options)}"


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
        named = [
            _option(self.key, self.options, item)
            for item in items
            if not (isinstance(item, str) and _same(item, self.ignored))
        ]
        return list(filter(named.__contains__, self.options))

    def describe(self) -> tuple[str, str]:
        return '["<name>", ...]', f"one or more of: {', '.join(self.options)}"


Field = Number | OneOf | SomeOf


@quick_init
@dataclass(frozen=True)
class Form:
    """The shape of an action: a list of one object with these fields, or any number if `many`."""

    fields: tuple[Field, ...]
    many: bool = False

    @cached_property
    def description(self) -> str:
        """What players are shown: `[{"Price": <whole number>}] where "Price" is from 1 to 10`.

        It ends without a full stop, so that an option can end it.
        """
        parts = [(field.key, *field.describe()) for field in self.fields]
        entry = ", ".join([f'"{key}": {placeholder}' for key, placeholder, _ in parts])
        limits = "; ".join([f'"{key}" is {allowed}' for key, _, allowed in parts])
        if self.many:
            return f"[{{{entry}}}, ...] where {limits}; list any number of objects, or [] for none"
        return f"[{{{entry}}}] where {limits}"

    def entries(self, raw: object) -> Sequence[Mapping[Any, object]]:
        """The objects of an action, whose fields are not yet read."""
        items: Any = [raw] if isinstance(raw, dict) else raw
        for item in items if isinstance(items, (list, tuple)) else [None]:
            if not isinstance(item, dict):
                raise InvalidAction(
                    f"An action must be a JSON list of objects, not {excerpt(raw)}."
                )
        if len(items) > MAX_ENTRIES:
            raise InvalidAction(f"The list may hold {MAX_ENTRIES} objects at most.")
        if not self.many and len(items) != 1:
            raise InvalidAction(f"The list must hold exactly one object, not {len(items)}.")
        entries: Sequence[Mapping[Any, object]] = items
        return entries

    def read(self, raw: object) -> Action:
        action, fields = [], self.fields
        for entry in self.entries(raw):
            # With exactly its own keys, none can be given twice in another case.
            is_exact = len(entry) == len(fields)
            for field in fields:
                is_exact = is_exact and field.key in entry
            read: dict[str, Any] = {}
            for field in fields:
                key = field.key
                read[key] = field.read(entry[key] if is_exact else lookup(entry, key))
            action.append(read)
        return action


def lookup(entry: Mapping[Any, object], key: str) -> object:
    """The value under `key`, in whatever case it was written."""
    values, folded = [], key.casefold()
    for name in entry:
        if name == key or (isinstance(name, str) and name.strip().casefold() == folded):
            values.append(entry[name])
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
