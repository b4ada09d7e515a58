"""Views as numbers and numbers as moves. It knows no game: all derives from the game's form."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

from comity.errors import InputError
from comity.games.base import AnyGame, View
from comity.games.form import Action, Field, Form, Number, OneOf, SomeOf
from comity.match import MatchSpec
from comity.rl.slots import Allowed, Features, as_features, read_slots

# An amount that need not be whole is chosen in hundredths of its range.
AMOUNT_STEPS = 100
_OPEN = b"\x01"


class _Slots(ABC):
    """The slots of one field. It is sized by the widest form, and used with the current one."""

    sizes: list[int]

    @abstractmethod
    def allowed(self, field: Any, view: View) -> Allowed: ...

    @abstractmethod
    def value(self, field: Any, view: View, slots: list[int]) -> Any: ...


class _Amount(_Slots):
    def __init__(self) -> None:
        self.sizes = [AMOUNT_STEPS + 1]

    def allowed(self, field: Number, view: View) -> Allowed:
        return [_OPEN * self.sizes[0]]

    def value(self, field: Number, view: View, slots: list[int]) -> float:
        return field.low + (field.high - field.low) * slots[0] / AMOUNT_STEPS


class _Count(_Slots):
    def __init__(self, widest: Number) -> None:
        self._numbers = range(int(widest.low), int(widest.high) + 1)
        self.sizes = [len(self._numbers)]

    def allowed(self, field: Number, view: View) -> Allowed:
        return [bytes([field.low <= number <= field.high for number in self._numbers])]

    def value(self, field: Number, view: View, slots: list[int]) -> int:
        return self._numbers[slots[0]]


class _Options:
    """Gives each option a place. A player keeps its place when others leave the game."""

    def __init__(self, widest: OneOf | SomeOf, view: View) -> None:
        self._are_players = set(widest.options) <= set(view.players)
        self._first_seat = 0 if view.me in widest.options else 1
        self.count = len(view.players[self._first_seat :] if self._are_players else widest.options)

    def names(self, field: OneOf | SomeOf, view: View) -> tuple[str | None, ...]:
        if self._are_players:
            return view.seating[self._first_seat :]
        return (*field.options, *[None] * (self.count - len(field.options)))

    def offered(self, field: OneOf | SomeOf, view: View) -> list[bool]:
        return [name in field.options for name in self.names(field, view)]


class _Pick(_Slots):
    def __init__(self, widest: OneOf, view: View) -> None:
        self._options = _Options(widest, view)
        self.sizes = [self._options.count]

    def allowed(self, field: OneOf, view: View) -> Allowed:
        return [bytes(self._options.offered(field, view))]

    def value(self, field: OneOf, view: View, slots: list[int]) -> str | None:
        return self._options.names(field, view)[slots[0]]


class _Flags(_Slots):
    def __init__(self, widest: SomeOf, view: View) -> None:
        self._options = _Options(widest, view)
        self.sizes = [2] * self._options.count

    def allowed(self, field: SomeOf, view: View) -> Allowed:
        return [bytes([True, offered]) for offered in self._options.offered(field, view)]

    def value(self, field: SomeOf, view: View, slots: list[int]) -> list[str | None]:
        names = self._options.names(field, view)
        return [name for name, flag in zip(names, slots, strict=True) if flag]


def _part(widest: Field, view: View) -> _Slots:
    if isinstance(widest, Number):
        return _Count(widest) if widest.whole else _Amount()
    return _Pick(widest, view) if isinstance(widest, OneOf) else _Flags(widest, view)


class _Entry(_Slots):
    """An action of one object: the slots of its fields, in order."""

    def __init__(self, widest: Form, view: View) -> None:
        self._parts = [_part(field, view) for field in widest.fields]
        self.sizes = [size for part in self._parts for size in part.sizes]

    def allowed(self, field: Form, view: View) -> Allowed:
        allowed = []
        for place, part in enumerate(self._parts):
            allowed += part.allowed(field.fields[place], view)
        return allowed

    def value(self, field: Form, view: View, slots: list[int]) -> Action:
        entry = {}
        for place, part in enumerate(self._parts):
            each = field.fields[place]
            entry[each.key] = part.value(each, view, slots[: len(part.sizes)])
            slots = slots[len(part.sizes) :]
        return [entry]


class _Allotment(_Slots):
    """An action that shares a count among options: a cap on the total, then a slot for each.

    No mask can limit a sum, so counts that exceed the cap are scaled down to it.
    """

    def __init__(self, options: OneOf, count: Number, view: View) -> None:
        self._options, self._count = _Options(options, view), _Count(count)
        self.sizes = self._count.sizes * (1 + self._options.count)

    def allowed(self, field: Any, view: View) -> Allowed:
        options, count = field.fields
        (counts,) = self._count.allowed(count, view)
        only_zero = _OPEN + bytes(len(counts) - 1)
        return [
            counts,
            *(counts if on else only_zero for on in self._options.offered(options, view)),
        ]

    def value(self, field: Any, view: View, slots: list[int]) -> Action:
        options, count = field.fields
        shares = zip(self._options.names(options, view), _capped(slots[1:], slots[0]), strict=True)
        return [{options.key: name, count.key: share} for name, share in shares if share]


def _capped(counts: list[int], cap: int) -> list[int]:
    """Whole shares in proportion. What rounding leaves goes to the largest remainders."""
    total = sum(counts)
    if total <= cap:
        return counts
    shares = [count * cap // total for count in counts]
    by_remainder = sorted(range(len(counts)), key=lambda place: -(counts[place] * cap % total))
    for place in by_remainder[: cap - sum(shares)]:
        shares[place] += 1
    return shares


def _layout(widest: Form, view: View) -> _Slots:
    match widest:
        case Form((OneOf() as options, Number(low=0, whole=True) as count), many=True):
            return _Allotment(options, count, view)
    return _Entry(widest, view)


class ArenaCoder:
    """Encodes views and decodes moves for one game and table size. It keeps no state."""

    def __init__(self, game: AnyGame, size: int) -> None:
        if game.has_own_phases:
            raise InputError(
                f"{game.name} is played through its messages, which a numeric action cannot carry. "
                "Train on it in text, with comity.rl.text_env or comity serve env."
            )
        self.game = game
        self._best_total = self.game.best_total(size)
        spec = MatchSpec(game.name, size, version=game.version)
        names = spec.names()
        first = self.game.view(self.game.start(names, spec.scenario, spec.secrets(names)), names[0])
        self._layout = _layout(self.game.widest_form(first), first)
        self.sizes = self._layout.sizes
        self.length = len(self.encode(first))

    def encode(self, view: View) -> Features:
        row = [0.0] * (view.rounds + 1)
        row[view.played] = 1.0
        share = view.score / self._best_total
        row.append(0.0 if share < 0 else 1.0 if share > 1 else share)
        if view.active == view.players:
            row += [1.0] * len(view.players)
        else:
            row += [name in view.active for name in view.seating]
        return as_features(row + self.game.features(view))

    def allowed(self, view: View) -> Allowed:
        if view.over or view.me not in view.active:
            # No move follows, but trainers still sample here, and an empty mask would fail them.
            return [_OPEN * size for size in self.sizes]
        return self._layout.allowed(self.game.own_form(view), view)

    def decode(self, view: View, action: object) -> Action:
        slots = read_slots(action, self.sizes)
        move: Action = self._layout.value(self.game.own_form(view), view, slots)
        return move


arena_coder = cache(ArenaCoder)
