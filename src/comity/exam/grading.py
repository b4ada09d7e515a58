"""The exam's scale, on which `mindless` scores 0 and `scholar` scores 100.

Both baselines play the player's own matches, which takes the luck of the draw out of the score.
The cast and `scholar` leave nothing else to chance, so rollouts could take out no more: the
advantages of a match's decisions would add up to the player's payoff minus `scholar`'s.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from comity.bots import find_bot
from comity.exam.suites import ExamSetup, payoff_in, play_setup
from comity.match import MatchRecord
from comity.numerics import Floats, Index, numbered
from comity.stats import PSEUDO_RESIDUAL, Clusters, Estimate, Fit

BASELINES = ("scholar", "mindless")
POINTS = 100

T = TypeVar("T", float, Floats)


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


def score_terms(payoff: T, scholar: T, mindless: T) -> tuple[T, T]:
    """What a match adds to the score's numerator and denominator. It takes arrays too."""
    return POINTS * (payoff - mindless), scholar - mindless


def exam_mean(
    player: Index,
    pair: Index,
    pairing: Index,
    terms: tuple[Floats, Floats],
    scale: Floats,
) -> Fit:
    """Each player's ratio of these `terms`, to whose numerator a payoff of 1 adds its `scale`.

    A matched pair is one cluster. Every test set has as many pairs from each pairing, so the
    pairings are strata. Every interval of the exam comes from here.
    """
    clusters = Clusters(player, pair, len(scale), stratum=pairing)
    return clusters.mean(*terms, pseudo=scale * PSEUDO_RESIDUAL)


class ExamScale:
    """The baselines' payoffs in some matches, against which one player's payoffs are scored."""

    def __init__(self, setups: Sequence[ExamSetup], scholar: Floats, mindless: Floats) -> None:
        self.scholar, self.mindless = scholar, mindless
        self._pair = numbered(np.array([setup.pair for setup in setups]))
        self._pairing = np.array([setup.pairing for setup in setups])

    def score(self, payoffs: Floats) -> Estimate | None:
        """None if the baselines are level in these matches."""
        terms = score_terms(payoffs, self.scholar, self.mindless)
        fit = exam_mean(0 * self._pair, self._pair, self._pairing, terms, np.array([POINTS]))
        return fit.estimates()[0]


def scale_of(setups: Sequence[ExamSetup]) -> ExamScale:
    scholar, mindless = np.array([[e.own for e in baseline_earnings(setup)] for setup in setups]).T
    return ExamScale(setups, scholar, mindless)
