"""95% intervals that take a twin as one piece of evidence.

Every paper has the same number of twins from each pairing, so only the spread within a pairing
is chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from comity.exam.suites import ExamDeal

Floats = NDArray[np.float64]

# The payoff lost in one imagined twin, or a short unbroken run would look certain.
SURPRISE = 0.5


@dataclass(frozen=True, slots=True)
class ExamScore:
    """A figure and its 95% interval. None is what the matches cannot tell."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Twins:
    """Some deals, grouped. The arrays that its methods take have one number for each deal."""

    def __init__(self, deals: Sequence[ExamDeal]) -> None:
        _, first, self._twin = np.unique(
            [d.twin for d in deals], return_index=True, return_inverse=True
        )
        self._group = _groups(np.array([deals[each].pairing for each in first]))
        self._sizes = np.bincount(self._group)

    def ratio(self, above: Floats, below: Floats, surprise: float = SURPRISE) -> ExamScore:
        """The sum of `above` over the sum of `below`."""
        whole = float(below.sum())
        if whole < 1e-9:
            return ExamScore(None)
        value = float(above.sum()) / whole
        if len(self._group) < 2:
            return ExamScore(value)
        group, sizes = self._group, self._sizes
        left_over = np.bincount(self._twin, above - value * below)
        spread = left_over - (np.bincount(group, left_over) / sizes)[group]
        parts = np.bincount(group, spread**2) * sizes / (sizes - 1)
        variance = parts.sum()
        freedom = (sizes - 1).sum()
        if variance > 1e-12:  # Welch and Satterthwaite, since a few pairings may hold all the noise
            freedom = variance**2 / (parts**2 / (sizes - 1)).sum()
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance + surprise**2)) / whole
        return ExamScore(value, value - margin, value + margin)


def _groups(pairings: NDArray[np.intp]) -> NDArray[np.intp]:
    """A lone twin shows no spread, so lone ones are pooled. That can only widen an interval."""
    lone = np.bincount(pairings)[pairings] == 1
    if lone.sum() == 1:
        lone |= pairings == pairings[np.argmin(lone)]
    return np.unique(np.where(lone, -1, pairings), return_inverse=True)[1]
