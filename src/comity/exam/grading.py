"""Turns a player's finished matches into a score, on which `mindless` is 0 and `scholar` is 100.

Both yardsticks play the player's own deals, which takes the luck of the deal out of the score.
The cast and `scholar` leave nothing else to chance, so rollouts could take out no more: the
advantages of a match's decisions would add up to the player's payoff less `scholar`'s.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from math import ceil

import numpy as np
from numpy.typing import NDArray

from comity.bots import find_bot
from comity.exam.intervals import SURPRISE, ExamScore, Floats, Twins
from comity.exam.suites import ExamDeal, find_suite, payoff_in, play_deal
from comity.match import MatchRecord

YARDSTICKS = ("scholar", "mindless")
_DIGITS = 6
# A true gap of this many margins is found four times in five: (1.96 + 0.84) / 1.96.
_MARGINS_TO_SETTLE = 1.43


@dataclass(frozen=True, slots=True)
class ExamGrade:
    """A player's score overall, by game and by kind of partner.

    Each game has its own 0 and 100. Partners do not, as `mindless` suits some of them well:
    against each, `scholar` is 100, and a point is as much payoff as in the whole score.
    """

    payoff: float
    score: ExamScore
    games: dict[str, ExamScore]
    partners: dict[str, ExamScore]
    worst_partner: str | None


@dataclass(frozen=True, slots=True)
class PairedDifference(ExamScore):
    """One player's lead. If unclear, `matches_to_settle` more show it four times in five."""

    matches_to_settle: int | None = None


class ExamScale:
    """The yardsticks' payoffs on some deals, against which any payoffs on them are scored."""

    def __init__(self, deals: Sequence[ExamDeal], scholar: Floats, mindless: Floats) -> None:
        self.deals, self.scholar, self.mindless = deals, scholar, mindless
        self._gap, self._twins = scholar - mindless, Twins(deals)

    def score(self, payoffs: Floats, surprise: float = SURPRISE) -> ExamScore:
        return _scaled(self._twins.ratio(payoffs - self.mindless, self._gap, surprise), 100)

    def lead(self, first: Floats, second: Floats) -> ExamScore:
        return _scaled(self._twins.ratio(first - second, self._gap), 100)

    def grade(self, payoffs: Floats, surprise: float = SURPRISE) -> ExamGrade:
        suite = find_suite(self.deals[0].suite)
        games = np.array([deal.spec.game for deal in self.deals])
        partners = np.array([deal.partner for deal in self.deals])
        # Weights that turn a sum over the paper into one over a kind, at the paper's length.
        weights = {k: (partners == k) / np.mean(partners == k) for k in suite.cast if k in partners}
        by_partner = {
            kind: _scaled(self._against(weight, payoffs, surprise), 100, 100)
            for kind, weight in weights.items()
        }
        return ExamGrade(
            payoff=round(float(payoffs.mean()), _DIGITS),
            score=self.score(payoffs, surprise),
            games={
                game: self._part(games == game).score(payoffs[games == game], surprise)
                for game in suite.games
                if game in games
            },
            partners=by_partner,
            worst_partner=self._clearly_worst(weights, payoffs),
        )

    def _part(self, chosen: NDArray[np.bool_]) -> "ExamScale":
        deals = list(compress(self.deals, chosen))
        return ExamScale(deals, self.scholar[chosen], self.mindless[chosen])

    def _against(self, weight: Floats, payoffs: Floats, surprise: float) -> ExamScore:
        lead = (payoffs - self.scholar) * weight
        figure = self._twins.ratio(lead, self._gap, surprise * np.abs(weight).max())
        is_lone = min(np.sum(side) for side in (weight > 0, weight < 0) if side.any()) < 2
        return ExamScore(figure.value) if is_lone else figure

    def _clearly_worst(self, weights: dict[str, Floats], payoffs: Floats) -> str | None:
        """The kind against which it is clearly further behind `scholar` than against any other."""
        worst = min(weights, key=lambda kind: (payoffs - self.scholar) @ weights[kind])
        leads = [
            self._against(weights[worst] - weight, payoffs, SURPRISE)
            for kind, weight in weights.items()
            if kind != worst
        ]
        return worst if all(lead.high is not None and lead.high < 0 for lead in leads) else None


def grade(deals: Sequence[ExamDeal], records: Sequence[MatchRecord]) -> ExamGrade:
    """`records[i]` is the player's finished match of `deals[i]`, against the scripted cast."""
    return scale_of(deals).grade(_payoffs(deals, records))


def yardstick_grades(deals: Sequence[ExamDeal]) -> dict[str, ExamGrade]:
    """The grades of `scholar` and `mindless`, which are exactly 100 and 0 by definition."""
    scale = scale_of(deals)
    return {name: scale.grade(getattr(scale, name), surprise=0) for name in YARDSTICKS}


def mean_payoff(deals: Sequence[ExamDeal], records: Sequence[MatchRecord]) -> ExamScore:
    """The player's mean payoff with its interval, for a live cast, which has no 0 or 100."""
    return _mean(deals, _payoffs(deals, records))


def difference(
    deals: Sequence[ExamDeal],
    first: Sequence[MatchRecord],
    second: Sequence[MatchRecord],
    scaled: bool = True,
) -> PairedDifference:
    """The first player less the second, deal by deal: in points if `scaled`, or else in payoff."""
    one, other = _payoffs(deals, first), _payoffs(deals, second)
    lead = scale_of(deals).lead(one, other) if scaled else _mean(deals, one - other)
    more = matches_to_settle(lead.value, lead.low, lead.high, len(deals))
    return PairedDifference(lead.value, lead.low, lead.high, more)


def matches_to_settle(
    gap: float | None, low: float | None, high: float | None, played: int
) -> int | None:
    """How many more would show an unclear gap four times in five. It is even, as twins are."""
    if not gap or low is None or high is None or not low <= 0 <= high:
        return None
    times = (_MARGINS_TO_SETTLE * (high - gap) / gap) ** 2
    return 2 * ceil((times - 1) * played / 2)


def scale_of(deals: Sequence[ExamDeal]) -> ExamScale:
    scholar, mindless = np.array([_yardstick_payoffs(deal) for deal in deals]).T
    return ExamScale(deals, scholar, mindless)


@lru_cache(20_000)
def _yardstick_payoffs(deal: ExamDeal) -> tuple[float, ...]:
    return tuple(payoff_in(deal, play_deal(deal, find_bot(name))) for name in YARDSTICKS)


def _payoffs(deals: Sequence[ExamDeal], records: Sequence[MatchRecord]) -> Floats:
    return np.array([payoff_in(*pair) for pair in zip(deals, records, strict=True)])


def _mean(deals: Sequence[ExamDeal], values: Floats) -> ExamScore:
    return _scaled(Twins(deals).ratio(values, np.ones(len(deals))), 1)


def _scaled(figure: ExamScore, times: float, plus: float = 0) -> ExamScore:
    ends = (figure.value, figure.low, figure.high)
    # Adding 0.0 turns -0.0 into 0.0.
    return ExamScore(*(e if e is None else round(e * times + plus, _DIGITS) + 0.0 for e in ends))
