"""The stopping rule of `--until-settled`, and how far a run of some length can be expected to get.

A ranking is *settled* once every two neighbours are told apart, or shown to lie within the margin.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from comity.stats import FIXED_SAMPLE, Fit, Flags, Floats, sequential

# The standard deviation of one match's or episode's result among scripted players, by kind of run.
_SPREADS = {"arena": 0.6, "exam": 75.0, "market": 0.2}
# With fewer matches or episodes than this, a player has no interval and so no rank to speak of.
FEWEST_RESULTS = 2


@dataclass(frozen=True)
class Standing:
    """What the results so far say of the order of some players. `fit` has them in that order."""

    players: tuple[str, ...]
    fit: Fit

    @cached_property
    def _gaps(self) -> Floats:
        gaps: Floats = np.abs(self.fit.values[:, None] - self.fit.values)
        return gaps

    @cached_property
    def _margins(self) -> Floats:
        """[a, b] is the least margin at which the two are settled: 0 if they are told apart."""
        above = self.fit.clearly_above()
        widest = np.nan_to_num(self._gaps + self.fit.gap_margins(), nan=np.inf)
        return np.where(above | above.T | np.eye(len(above), dtype=bool), 0, widest)

    @cached_property
    def _neighbours(self) -> Flags:
        found = np.zeros_like(self._gaps, bool)
        for one, other in pairwise(np.argsort(-self.fit.values, kind="stable")):
            found[one, other] = found[other, one] = True
        return found

    def margins(self) -> Floats:
        """For each player, the least margin at which its place is settled.

        A lone player has no neighbour, and is settled once its own interval is that narrow.
        """
        if len(self.players) > 1:
            margins: Floats = np.where(self._neighbours, self._margins, 0).max(axis=1)
            return margins
        (own,) = self.fit.estimates()
        if own is None or own.low is None or own.high is None:
            return np.array([np.inf])
        return np.array([max(own.high - own.value, own.value - own.low)])

    @property
    def margin_reached(self) -> float:
        return float(self.margins().max())


def expected_reach(kind: str, results: float, players: int = 1, settling: bool = False) -> float:
    """About how far a player's interval will reach to either side, after so many results each.

    `kind` is the name of the work. For more `players` than one, it is the interval of the
    difference between two of them: the least gap that the run can show.
    """
    confidence = sequential(players) if settling else FIXED_SAMPLE
    critical = (confidence.gap if players > 1 else confidence.own)(np.array(max(results - 1, 1.0)))
    return float(critical * _SPREADS[kind] * np.sqrt(min(players, 2) / results))
