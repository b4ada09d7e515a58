"""Foresees a player's move by weighing several ways to read that player against its record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

Move = TypeVar("Move")
# For each way to read a player, the moves that it would then make, all equally likely.
Readings = Sequence[tuple[Move, ...]]

_SURPRISE = 0.01


def odds_of_moves(
    prior: Sequence[float], record: Iterable[tuple[Readings[Move], Move]], now: Readings[Move]
) -> dict[Move, float]:
    """Each move's weight. `record` has the readings of past rounds, each with the move made."""
    weights = list(prior)
    for readings, made in record:
        for way, moves in enumerate(readings):
            weights[way] *= _SURPRISE + moves.count(made) / len(moves)
    odds: dict[Move, float] = defaultdict(float)
    for weight, moves in zip(weights, now, strict=True):
        for move in moves:
            odds[move] += weight / len(moves)
    return odds
