"""The exam's scale, on which `mindless` scores 0 and `scholar` scores 100.

Both baselines play the player's own matches, which takes the luck of the draw out of the score.
The cast and `scholar` leave nothing else to chance, so rollouts could take out no more: the
advantages of a match's decisions would add up to the player's payoff minus `scholar`'s.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from comity.bots import find_bot
from comity.exam.suites import ExamSetup, payoff_in, play_setup
from comity.match import MatchRecord
from comity.numerics import Floats
from comity.stats import PSEUDO_RESIDUAL, Clusters, Estimate

BASELINES = ("scholar", "mindless")
POINTS = 100


class Earnings(NamedTuple):
    """The player's payoff in one match, and the mean payoff of the cast there."""

    own: float
    partners: float


def earnings_in(setup: ExamSetup, record: MatchRecord) -> Earnings:
    cast = [name for seat, name in enumerate(record.players) if seat != setup.seat]
    return Earnings(payoff_in(setup, record), fmean(map(record.payoff, cast)))


@lru_cache(20_000)
def baseline_earnings(setup: ExamSetup) -> tuple[Earnings, ...]:
    """Those of each of `BASELINES`."""
    return tuple(earnings_in(setup, play_setup(setup, find_bot(name))) for name in BASELINES)


class ExamScale:
    """The baselines' payoffs in some matches, against which any payoffs in them are scored.

    A matched pair is one cluster. Every test set has as many pairs from each pairing, so the
    pairings are strata.
    """

    def __init__(self, setups: Sequence[ExamSetup], scholar: Floats, mindless: Floats) -> None:
        self.scholar, self.mindless = scholar, mindless
        pair = np.unique([setup.pair for setup in setups], return_inverse=True)[1]
        pairing = np.array([setup.pairing for setup in setups])
        self._clusters = Clusters(np.zeros_like(pair), pair, 1, stratum=pairing)

    def score(self, payoffs: Floats) -> Estimate | None:
        """None if the baselines are level in these matches."""
        return self.lead(payoffs, self.mindless)

    def lead(self, first: Floats, second: Floats) -> Estimate | None:
        """The first minus the second, in points."""
        above, below = POINTS * (first - second), self.scholar - self.mindless
        return self._clusters.mean(above, below, pseudo=POINTS * PSEUDO_RESIDUAL).estimates()[0]


def scale_of(setups: Sequence[ExamSetup]) -> ExamScale:
    scholar, mindless = np.array([[e.own for e in baseline_earnings(setup)] for setup in setups]).T
    return ExamScale(setups, scholar, mindless)


def grade(setups: Sequence[ExamSetup], records: Sequence[MatchRecord]) -> Estimate | None:
    """The score. `records[i]` is the player's match of `setups[i]`, against the scripted cast."""
    payoffs = [payoff_in(*pair) for pair in zip(setups, records, strict=True)]
    return scale_of(setups).score(np.array(payoffs))
