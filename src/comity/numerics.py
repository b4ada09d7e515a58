"""Student's quantile, and the few sparse products that the estimates need.

SciPy has both, and the tests check these against it. Importing it would add half again to the
time that a command takes to start.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import exp, isnan, lgamma, log, log1p, nan
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Index = NDArray[np.integer]

# From these degrees of freedom on, the first term of Fisher's expansion gives eight digits.
_NEARLY_NORMAL = 100_000


@lru_cache(10_000)
def t_quantile(freedom: float, tail: float) -> float:
    """The value that Student's t exceeds with the chance `tail`, which is 0.04 at most."""
    if isnan(freedom):
        return nan
    t = -NormalDist().inv_cdf(tail)
    if freedom >= _NEARLY_NORMAL:
        return t + (t**3 + t) / (4 * freedom)
    half = freedom / 2
    log_beta = lgamma(half) + lgamma(0.5) - lgamma(half + 0.5)
    # Newton's method on the tail's logarithm, which is concave in that of t, and so converges.
    while True:
        odds = t * t / freedom
        fraction = _beta_fraction(half, 0.5, 1 / (1 + odds)) / freedom
        log_t_density = log(odds) / 2 - (half + 0.5) * log1p(odds) - log_beta
        step = (log_t_density + log(fraction / tail)) * fraction
        t *= exp(step)
        if abs(step) < 1e-8:
            return t


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    above, below = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value, m = below, 0
    while abs(above * below - 1) > 1e-14:
        m += 1
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            above, below = 1 + term / above, 1 / (1 + term * below)
            value *= above * below
    return value


def totals(index: Index, values: NDArray[np.number], length: int = 0) -> Floats:
    """The sum of the values at each index."""
    return np.bincount(index, values, length).astype(np.float64, copy=False)


def numbered(keys: Index) -> Ints:
    """The keys renumbered from 0, without gaps."""
    return np.unique(keys, return_inverse=True)[1]


def present(numbers: Index | Flags) -> list[int]:
    """The distinct ones among small whole numbers, in order."""
    found: list[int] = np.flatnonzero(np.bincount(numbers)).tolist()
    return found


def places_by(index: Ints, length: int) -> list[Ints]:
    """For each number below `length`, the places in `index` that hold it."""
    ends = np.cumsum(np.bincount(index, minlength=length))
    return np.split(np.argsort(index, kind="stable"), ends)[:length]


def pairs_within(group: Index) -> Iterator[tuple[Ints, Ints]]:
    """The places of every two items of one group, in batches. `group` must be sorted."""
    first, step = np.flatnonzero(group[:-1] == group[1:]), 1
    padded = np.append(group, -1)
    while len(first):
        yield first, first + step
        step += 1
        first = first[padded[first + step] == padded[first]]


@dataclass(frozen=True)
class Sparse:
    """A matrix as the row, column and value of each entry, in the order of the rows."""

    row: Ints
    column: Ints
    value: Floats
    width: int

    @classmethod
    def summing(cls, row: Ints, column: Ints, value: Floats, width: int) -> Self:
        """From entries in any order. Those in the same place are added up."""
        place = row * width + column
        order = np.argsort(place, kind="stable")
        starts = np.flatnonzero(np.diff(place[order], prepend=-1))
        kept = order[starts]
        return cls(row[kept], column[kept], np.add.reduceat(value[order], starts), width)

    def times(self, vector: Floats) -> Floats:
        return totals(self.row, self.value * vector[self.column])

    def column_sums(self, weights: Floats) -> Floats:
        """The sum of the rows, each times its weight."""
        return totals(self.column, self.value * weights[self.row], self.width)

    def gram(self) -> Floats:
        """Its transpose times itself."""
        column, value, upper = self.column, self.value, np.zeros(self.width**2)
        for one, other in pairs_within(self.row):
            np.add.at(upper, column[one] * self.width + column[other], value[one] * value[other])
        square = upper.reshape(self.width, self.width)
        return square + square.T + np.diag(totals(column, value**2, self.width))

    def quadratic_forms(self, symmetric: Floats) -> Floats:
        """For each row x, the product of x, the `symmetric` matrix and x."""
        column, value = self.column, self.value
        sums = value * symmetric[column, column]
        for one, other in pairs_within(self.row):
            sums[one] += 2 * value[other] * symmetric[column[one], column[other]]
        return totals(self.row, value * sums)
