"""95% intervals. Matches that share a seed are one *unit*, and count as one piece of evidence."""

import sys
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

# Enough for any use, and few enough to hide the order in which sums were taken.
DIGITS = 6
# The size of the one imagined trial that keeps a short run of equal differences from looking sure.
_SURPRISE = 0.5


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def estimate(
    value: float, margin: float, lowest: float = -np.inf, highest: float = np.inf
) -> Estimate:
    ends = (value, max(value - margin, lowest), min(value + margin, highest))
    return Estimate(*(round(float(end), DIGITS) + 0.0 for end in ends))  # + 0.0 turns -0.0 into 0.0


def margins(variance: Floats, freedom: Floats) -> Floats:
    reach = stdtrit(np.maximum(freedom, 1), 0.975)
    return np.asarray(reach * np.sqrt(np.maximum(variance, 0)), float)


def totals(index: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(index, values, length).astype(np.float64, copy=False)


def numbered(keys: NDArray[np.integer]) -> Ints:
    """The keys renumbered from 0, without gaps."""
    return np.unique(keys, return_inverse=True)[1]


@dataclass(frozen=True)
class Fit:
    """Each player's value in one model, their covariance, and each one's degrees of freedom."""

    values: Floats
    covariance: Floats
    freedom: Floats

    def estimates(self) -> list[Estimate]:
        half_widths = margins(self.covariance.diagonal(), self.freedom)
        return [estimate(*pair) for pair in zip(self.values, half_widths, strict=True)]

    def gap_variances(self) -> Floats:
        own = self.covariance.diagonal()
        return own[:, None] + own - 2 * self.covariance

    def clearly_above(self) -> NDArray[np.bool_]:
        """[a, b] is true where the interval for a minus b lies wholly above 0."""
        reach = margins(np.ones_like(self.freedom), self.freedom)
        spread = np.sqrt(np.maximum(self.gap_variances(), 0))
        return self.values[:, None] - self.values > np.maximum.outer(reach, reach) * spread


class Averager:
    """Averages any column of some rows for each of their owners.

    A unit counts as one trial, since its rows may be one deal played under both backstories. Rows
    marked `distinct`, such as those of rotated roles, count as a trial each.
    """

    def __init__(
        self,
        owner: NDArray[np.integer],
        unit: NDArray[np.integer],
        owners: int,
        distinct: NDArray[np.bool_] | None = None,
    ) -> None:
        self._distinct = distinct.astype(float) if distinct is not None and distinct.any() else None
        keys, self._cluster = np.unique(unit.astype(np.intp) * owners + owner, return_inverse=True)
        self._owner, self._owners = keys % max(owners, 1), owners

    def shares(self, hits: Floats, chances: Floats) -> list[Estimate | None]:
        """Hits over chances, from 0 to 1. None for an owner who had no chance."""
        return self._ratios(hits, chances, (0, 1))

    def gaps(
        self, amounts: Floats, cases: Floats, lowest: float = -np.inf, highest: float = np.inf
    ) -> list[Estimate | None]:
        """The mean of differences, which may have either sign."""
        return self._ratios(amounts, cases, (lowest, highest))

    def _ratios(
        self, above: Floats, below: Floats, limits: tuple[float, float]
    ) -> list[Estimate | None]:
        owner, owners = self._owner, self._owners
        distinct = (
            0 if self._distinct is None else totals(self._cluster, self._distinct * np.sign(below))
        )
        above, below = totals(self._cluster, above), totals(self._cluster, below)
        units, whole = totals(owner, np.sign(below), owners), totals(owner, below, owners)
        trials = totals(owner, np.maximum(np.sign(below), distinct), owners)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = totals(owner, above, owners) / whole
            scatter = totals(owner, (above - mean[owner] * below) ** 2, owners) / whole**2
            # One imagined trial that went otherwise, or a short unbroken run would look certain.
            surprise = np.maximum(mean, 1 - mean) if limits == (0, 1) else _SURPRISE
            variance = scatter * units / np.maximum(units - 1, 1) + (surprise / trials) ** 2
            half_widths = margins(variance, units - 1)
        return [
            estimate(value, margin, *limits) if seen else None
            for value, margin, seen in zip(mean.tolist(), half_widths.tolist(), units, strict=True)
        ]


def units_to_settle(gap: Estimate, units: int) -> int | None:
    """How many units in all would show this gap four times in five. None if it is clear, or 0.

    `gap` is from `Averager.gaps`. With few units, most of its margin is the imagined trial and
    Student's correction. Both shrink faster than the noise, so the margin cannot just be scaled.
    """
    if not gap.value or not gap.low <= 0 <= gap.high:
        return None
    variance = ((gap.high - gap.value) / stdtrit(max(units - 1, 1), 0.975)) ** 2
    noise = max(variance - (_SURPRISE / units) ** 2, 0) * units

    def is_enough(total: int) -> bool:
        sure = stdtrit(total - 1, 0.975) * np.sqrt(noise / total + (_SURPRISE / total) ** 2)
        return bool(abs(gap.value) >= sure + ndtri(0.8) * np.sqrt(noise / total))

    return bisect_left(range(sys.maxsize), True, units + 1, key=is_enough)
