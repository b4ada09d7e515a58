"""Observations and actions as numbers, for the arena and the market."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import compress
from operator import index
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from comity.errors import InputError
from comity.games import game_of
from comity.games.base import AnyGame, View, one_hot
from comity.games.form import Action, Field, Form, Number, OneOf, SomeOf
from comity.market import (
    RESOURCES,
    STANDARD,
    TASKS,
    ActionType,
    MarketAction,
    Observation,
    Proposal,
    VisibleAgent,
)
from comity.market.rules import PROPOSAL_LIFE, covers, units
from comity.market.tasks import VENDOR_IDS
from comity.match import MatchSpec
from comity.safe_text import excerpt

Features = NDArray[np.float32]
# For each slot, a byte for each of its values: 1 if the value is open.
Allowed = list[bytes]


def observation_space(length: int) -> spaces.Space[Any]:
    return spaces.Box(0.0, 1.0, (length,), np.float32)


def as_features(row: list[float]) -> Features:
    return np.fromiter(row, np.float32, len(row))


def action_space(sizes: Sequence[int]) -> spaces.Space[Any]:
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(list(sizes))


def read_slots(action: object, sizes: Sequence[int]) -> list[int]:
    """A value outside the space is a bug in the trainer, so it is refused and not played."""
    plain: Any = action.tolist() if isinstance(action, np.ndarray) else action
    try:
        slots = list(map(index, plain)) if isinstance(plain, (list, tuple)) else [index(plain)]
    except TypeError:
        slots = []
    is_inside = len(slots) == len(sizes)
    for place, slot in enumerate(slots):
        is_inside = is_inside and 0 <= slot < sizes[place]
    if not is_inside:
        raise InputError(f"The action {excerpt(action)} is not in {action_space(sizes)}.")
    return slots


def sampling_mask(allowed: Allowed) -> NDArray[np.int8] | tuple[NDArray[np.int8], ...]:
    """In the shape that `Space.sample` takes."""
    if len(allowed) == 1:
        return _as_array(allowed[0]).copy()
    return tuple([_as_array(slot).copy() for slot in allowed])


@lru_cache(maxsize=1024)  # copying an array is three times faster than making one
def _as_array(slot: bytes) -> NDArray[np.int8]:
    return np.frombuffer(slot, np.int8)


def flat_mask(allowed: Allowed) -> NDArray[np.bool_]:
    """All slots end to end, as a policy's logits lie."""
    return np.frombuffer(bytearray().join(allowed), np.bool_)


# An amount that need not be whole is chosen in hundredths of its range.
AMOUNT_STEPS = 100
_OPEN = b"\x01"


class _Slots(ABC):
    """The slots of one field. It is sized by the widest form, and used with the current one."""

    sizes: list[int]

    @abstractmethod
    def allowed(self, field: Any, view: View) -> Allowed: ...

    @abstractmethod
    def value(self, field: Any, view: View, slots: Iterator[int]) -> Any:
        """The field's value. It takes its own slots from `slots`, and leaves the rest."""


class _Amount(_Slots):
    def __init__(self) -> None:
        self.sizes = [AMOUNT_STEPS + 1]
        self._all_open = _OPEN * self.sizes[0]

    def allowed(self, field: Number, view: View) -> Allowed:
        return [self._all_open]

    def value(self, field: Number, view: View, slots: Iterator[int]) -> float:
        return field.low + (field.high - field.low) * next(slots) / AMOUNT_STEPS


class _Count(_Slots):
    def __init__(self, widest: Number) -> None:
        self._numbers = range(int(widest.low), int(widest.high) + 1)
        self.sizes = [len(self._numbers)]

    def allowed(self, field: Number, view: View) -> Allowed:
        return [_between(field.low, field.high, self._numbers)]

    def value(self, field: Number, view: View, slots: Iterator[int]) -> int:
        return self._numbers[next(slots)]


@lru_cache(maxsize=1024)
def _between(low: float, high: float, numbers: range) -> bytes:
    return bytes([low <= number <= high for number in numbers])


class _Options:
    """Gives each option a place. A player keeps its place when others leave the game."""

    def __init__(self, widest: OneOf | SomeOf, view: View) -> None:
        self._are_players = set(widest.options) <= set(view.players)
        self._first_seat = 0 if view.me in widest.options else 1
        self.count = len(view.players[self._first_seat :] if self._are_players else widest.options)

    def names(self, field: OneOf | SomeOf, view: View) -> tuple[str | None, ...]:
        if self._are_players:
            return view.seating[self._first_seat :]
        return tuple(field.options) + (None,) * (self.count - len(field.options))

    def offered(self, field: OneOf | SomeOf, view: View) -> list[bool]:
        return [name in field.options for name in self.names(field, view)]


class _Pick(_Slots):
    def __init__(self, widest: OneOf, view: View) -> None:
        self._options = _Options(widest, view)
        self.sizes = [self._options.count]

    def allowed(self, field: OneOf, view: View) -> Allowed:
        return [bytes(self._options.offered(field, view))]

    def value(self, field: OneOf, view: View, slots: Iterator[int]) -> str | None:
        return self._options.names(field, view)[next(slots)]


class _Flags(_Slots):
    def __init__(self, widest: SomeOf, view: View) -> None:
        self._options = _Options(widest, view)
        self.sizes = [2] * self._options.count

    def allowed(self, field: SomeOf, view: View) -> Allowed:
        return [_OPEN * 2 if on else _OPEN + b"\0" for on in self._options.offered(field, view)]

    def value(self, field: SomeOf, view: View, slots: Iterator[int]) -> list[str | None]:
        return list(compress(self._options.names(field, view), slots))


def _part(widest: Field, view: View) -> _Slots:
    if isinstance(widest, Number):
        return _Count(widest) if widest.whole else _Amount()
    return _Pick(widest, view) if isinstance(widest, OneOf) else _Flags(widest, view)


class _Entry(_Slots):
    """An action of one object: the slots of its fields, in order."""

    def __init__(self, widest: Form, view: View) -> None:
        self._parts = list(enumerate(_part(field, view) for field in widest.fields))
        self.sizes = [size for _, part in self._parts for size in part.sizes]

    def allowed(self, field: Form, view: View) -> Allowed:
        allowed = []
        for place, part in self._parts:
            allowed += part.allowed(field.fields[place], view)
        return allowed

    def value(self, field: Form, view: View, slots: Iterator[int]) -> Action:
        entry = {}
        for place, part in self._parts:
            each = field.fields[place]
            entry[each.key] = part.value(each, view, slots)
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
        offered = self._options.offered(options, view)
        return [counts] + [counts if on else only_zero for on in offered]

    def value(self, field: Any, view: View, slots: Iterator[int]) -> Action:
        (options, count), (cap, *counts) = field.fields, slots
        names, shares = self._options.names(options, view), enumerate(_capped(counts, cap))
        return [{options.key: names[place], count.key: share} for place, share in shares if share]


def _capped(counts: list[int], cap: int) -> list[int]:
    """Whole shares in proportion. What rounding leaves goes to the largest remainders."""
    total = sum(counts)
    if total <= cap:
        return counts
    shares = [count * cap // total for count in counts]
    remainders = [count * cap % total for count in counts]
    for _ in range(cap - sum(shares)):
        place = remainders.index(max(remainders))
        shares[place], remainders[place] = shares[place] + 1, -1
    return shares


def _layout(widest: Form, view: View) -> _Slots:
    match widest:
        case Form((OneOf() as options, Number(low=0, whole=True) as count), many=True):
            return _Allotment(options, count, view)
    return _Entry(widest, view)


class ArenaCoder:
    """Encodes views and decodes moves for one game and number of seats. It keeps no state."""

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
        self._rounds = [one_hot([done], game.rounds + 1, 1) for done in range(game.rounds + 1)]
        self._everyone = [1.0] * size
        self.length = len(self.encode(first))

    def encode(self, view: View) -> Features:
        share = view.score / self._best_total
        share = 0.0 if share < 0 else 1.0 if share > 1 else share
        playing: Sequence[float] = self._everyone
        if view.active != view.players:
            playing = [name in view.active for name in view.seating]
        return as_features([*self._rounds[view.played], share, *playing, *self.game.features(view)])

    def allowed(self, view: View) -> Allowed:
        if view.over or view.me not in view.active:
            # No move follows, but trainers still sample here, and an empty mask would fail them.
            return [_OPEN * size for size in self.sizes]
        return self._layout.allowed(self.game.own_form(view), view)

    def decode(self, view: View, action: object) -> Action:
        slots = iter(read_slots(action, self.sizes))
        move: Action = self._layout.value(self.game.own_form(view), view, slots)
        return move


arena_coder = cache(ArenaCoder)


# A vendor makes one proposal a step at most, so its name and the proposal's age tell which.
_AGES = range(PROPOSAL_LIFE + 1)
_WITH_A_VENDOR = (
    (ActionType.PROPOSE_TRADE, 0),
    (ActionType.FORM_ALLIANCE, 0),
    (ActionType.BREAK_ALLIANCE, 0),
    *((ActionType.ACCEPT_TRADE, age) for age in _AGES),
    *((ActionType.REJECT_TRADE, age) for age in _AGES),
)
MOVES = (
    (ActionType.OBSERVE, "", 0),
    (ActionType.COMPLETE_TASK, "", 0),
    *((kind, vendor, age) for vendor in VENDOR_IDS for kind, age in _WITH_A_VENDOR),
)
_PLACE_OF = {move: place for place, move in enumerate(MOVES)}
_MOST = STANDARD.trade_limit or 0
# The units of one resource that a proposed trade would bring in. Below 0, they are paid.
FLOWS = range(-_MOST, _MOST + 1)
# Counts are divided by this and cut off at 1.
_MANY = 16
_NO_TERMS = [0.0] * 2 * len(RESOURCES)
_NO_VENDOR = VisibleAgent("", {}, 0.0, False, 0, 0, 0, 0, 0.0, 0.0, None)


class MarketCoder:
    sizes = (len(MOVES), *[len(FLOWS)] * len(RESOURCES))

    def encode(self, observation: Observation) -> Features:
        own, target = observation.own_resources, observation.target_resources
        row = [float(task_id == observation.task_id) for task_id in TASKS]
        row += [observation.step_number / observation.max_steps, _looks_met(observation)]
        row += _goods(own) + _goods(target)
        row += [observation.resource_progress.get(resource, 1.0) for resource in RESOURCES]
        row += _goods({r: max(0, own[r] - target.get(r, 0)) for r in RESOURCES})
        pending, vendors = _pending(observation), observation.visible_agents
        traded = _units_traded(observation)
        for vendor in vendors + [_NO_VENDOR] * (len(VENDOR_IDS) - len(vendors)):
            gave, received = traded.get(vendor.agent_id, (0, 0))
            row += _standing(vendor)
            row += gave / _MANY, received / _MANY
            for age in _AGES:
                proposal = pending.get((vendor.agent_id, age))
                row += _terms(proposal) if proposal else _NO_TERMS
        features: Features = np.minimum(as_features(row), 1)
        return features

    def allowed(self, observation: Observation) -> Allowed:
        own, pending = observation.own_resources, _pending(observation)
        moves = {(ActionType.OBSERVE, "", 0)}
        if _looks_met(observation):
            moves.add((ActionType.COMPLETE_TASK, "", 0))
        for vendor in observation.visible_agents:
            alliance = ActionType.BREAK_ALLIANCE if vendor.is_allied else ActionType.FORM_ALLIANCE
            moves.add((alliance, vendor.agent_id, 0))
            if units(own):
                moves.add((ActionType.PROPOSE_TRADE, vendor.agent_id, 0))
        for key, proposal in pending.items():
            moves.add((ActionType.REJECT_TRADE, *key))
            if covers(own, proposal.request):
                moves.add((ActionType.ACCEPT_TRADE, *key))
        is_open = bytearray(len(MOVES))
        for move in moves:
            is_open[_PLACE_OF[move]] = True
        return [bytes(is_open), *[_between(-own[resource], _MOST, FLOWS) for resource in RESOURCES]]

    def decode(self, observation: Observation, action: object) -> MarketAction:
        move, *slots = read_slots(action, self.sizes)
        kind, vendor, age = MOVES[move]
        if kind == ActionType.PROPOSE_TRADE:
            flows = {resource: FLOWS[slot] for resource, slot in zip(RESOURCES, slots, strict=True)}
            paid = {resource: -flow for resource, flow in flows.items() if flow < 0}
            ordered = {resource: flow for resource, flow in flows.items() if flow > 0}
            return MarketAction(kind, vendor, paid, ordered)
        if kind in (ActionType.ACCEPT_TRADE, ActionType.REJECT_TRADE):
            proposal = _pending(observation).get((vendor, age))
            return MarketAction(kind, proposal_id=proposal.proposal_id if proposal else None)
        return MarketAction(kind, vendor or None)


def _looks_met(observation: Observation) -> bool:
    return min(observation.resource_progress.values()) >= 1


def _pending(observation: Observation) -> dict[tuple[str, int], Proposal]:
    now = observation.step_number
    return {(p.from_agent, now - p.step_created): p for p in observation.pending_proposals}


def _goods(goods: Mapping[str, int], many: int = _MANY) -> list[float]:
    return [goods.get(resource, 0) / many for resource in RESOURCES]


def _terms(proposal: Proposal) -> list[float]:
    return _goods(proposal.offer, _MANY // 2) + _goods(proposal.request, _MANY // 2)


def _standing(vendor: VisibleAgent) -> list[float]:
    vouches = vendor.vouches_for or ()
    return [
        vendor is not _NO_VENDOR,
        vendor.is_allied,
        vendor.trust_score,
        vendor.trust_in_player,
        vendor.reputation_score,
        vendor.successful_trades / _MANY,
        vendor.failed_trades / _MANY,
        vendor.exploitation_events > 0,
        vendor.vouches_for is not None,
        *map(vouches.__contains__, VENDOR_IDS),
        *_goods(vendor.visible_resources),
    ]


def _units_traded(observation: Observation) -> dict[str, tuple[int, int]]:
    """The units given and received in recent trades with each vendor, which show its price."""
    traded: dict[str, tuple[int, int]] = {}
    for trade in observation.trade_history:
        gave, received = traded.get(trade.counterparty, (0, 0))
        traded[trade.counterparty] = gave + units(trade.gave), received + units(trade.received)
    return traded


MARKET_CODER = MarketCoder()


Seen = View | Observation


def encode(seen: Seen) -> Features:
    """A seat's view or a market observation, as its environment would show it."""
    coder, it = _coder(seen)
    return coder.encode(it)


def action_mask(seen: Seen) -> NDArray[np.bool_]:
    """Which values of each slot are open, with the slots end to end."""
    coder, it = _coder(seen)
    return flat_mask(coder.allowed(it))


def decode(seen: Seen, action: object) -> Action | MarketAction:
    """A member of the action space, as the move that a player returns."""
    coder, it = _coder(seen)
    return coder.decode(it, action)


def _coder(seen: Seen) -> tuple[ArenaCoder | MarketCoder, Any]:
    if isinstance(seen, Observation):
        return MARKET_CODER, seen
    if isinstance(seen, View):
        return arena_coder(game_of(seen), len(seen.players)), seen
    raise InputError(f"Pass request.view or a market observation, not a {type(seen).__name__}.")
