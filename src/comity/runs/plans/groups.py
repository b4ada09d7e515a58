"""Deals groups of players so that everyone's turns, games and opponents stay level.

The players stand in a circle. A *shape* is a group up to rotation, and its rotations seat every
player equally often. Each game and size works through all shapes, one shape at a time, so nothing
needs to remember which groups were dealt.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, combinations, islice, pairwise
from math import comb, gcd, isqrt

import numpy as np
from numpy.typing import NDArray

from comity.seeds import derive_seed

Shape = tuple[int, ...]  # the steps from each member to the next, once round the circle
Counts = NDArray[np.int64]

_SHAPES_IN_HAND = 12
# Level turns come first; games, sizes and opponents settle most of what is left open.
_TURN_WEIGHT = 4


class GroupDealer:
    def __init__(self, players: int, seed: int) -> None:
        self._players, self._seed = players, seed
        self._streams: dict[tuple[str, int], Iterator[list[int]]] = {}
        self._turns: defaultdict[object, Counts] = defaultdict(lambda: np.zeros(players, np.int64))
        self._meetings = np.zeros((players, players), np.int32)
        self._distances: Counter[int] = Counter()

    def next_group(self, game: str, size: int) -> list[int]:
        """No group comes twice for a game before all of its size have come once."""
        if size in (0, self._players):
            return list(range(size))
        if (game, size) not in self._streams:
            self._streams[game, size] = self._groups(game, size)
        return next(self._streams[game, size])

    def _groups(self, game: str, size: int) -> Iterator[list[int]]:
        overall, in_game, at_size = (self._turns[key] for key in (None, game, size))
        one, other = np.nonzero(~np.eye(size, dtype=bool))
        while True:
            for shape in self._level_shapes(size, derive_seed(self._seed, game, size)):
                waiting = _rotations(shape)
                while len(waiting):
                    cost = (_TURN_WEIGHT * overall + 2 * in_game + at_size)[waiting].sum(axis=1)
                    cost += self._meetings[waiting[:, one], waiting[:, other]].sum(axis=1) // 2
                    best = cost.argmin()
                    group, waiting = waiting[best], np.delete(waiting, best, axis=0)
                    for turns in (overall, in_game, at_size):
                        turns[group] += 1
                    self._meetings[group[one], group[other]] += 1
                    yield group.tolist()

    def _level_shapes(self, size: int, seed: int) -> Iterator[Shape]:
        """Every shape once, preferring those whose members stand at distances seldom used."""
        shapes = _shapes(self._players, size, seed)
        hand = {shape: _spans(shape) for shape in islice(shapes, _SHAPES_IN_HAND)}
        while hand:
            shape = min(hand, key=lambda shape: self._crowding(hand[shape]))
            self._distances.update(hand.pop(shape))
            hand |= {shape: _spans(shape) for shape in islice(shapes, 1)}
            yield shape

    def _crowding(self, spans: Counter[int]) -> float:
        added = sum(n * (2 * self._distances[span] + n) for span, n in spans.items())
        return added / max(spans.total(), 1)


def _shapes(players: int, size: int, seed: int) -> Iterator[Shape]:
    """Strides through the groups that hold player 0, and keeps one of each shape."""
    total = comb(players - 1, size - 1)
    stride = (isqrt(5 * total**2) - total) // 2  # the golden section scatters the steps best
    while gcd(stride, total) != 1:
        stride += 1
    for step in range(total):
        members = _combination((seed + step * stride) % total, players - 1, size - 1)
        shape = tuple(b - a for a, b in pairwise((-1, *members, players - 1)))
        if all(shape <= shape[turn:] + shape[:turn] for turn in range(size)):
            yield shape


def _combination(rank: int, among: int, size: int) -> list[int]:
    members: list[int] = []
    for left in range(size, 0, -1):
        largest = bisect_right(range(among), rank, key=lambda n: comb(n, left)) - 1
        rank -= comb(largest, left)
        members.insert(0, largest)
    return members


def _period(shape: Shape) -> int:
    """How many different rotations it has. A symmetric shape has fewer than there are players."""
    return next(sum(shape[:n]) for n in range(1, len(shape) + 1) if shape[n:] + shape[:n] == shape)


def _rotations(shape: Shape) -> Counts:
    rotations: Counts = (np.arange(_period(shape))[:, None] + np.cumsum(shape)) % sum(shape)
    return rotations


def _spans(shape: Shape) -> Counter[int]:
    """In proportion to how often its rotations bring together two players so far apart."""
    players, period = sum(shape), _period(shape)
    spans: Counter[int] = Counter()
    for near, far in combinations(accumulate(shape), 2):
        spans[far - near] += period
        spans[players - far + near] += period
    return spans
