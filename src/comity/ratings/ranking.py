"""Ranks players by any one figure, with the range of ranks that the evidence allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from comity.ratings.intervals import DIGITS, Estimate, Fit

HEADLINE = "payoff"
LOWER_IS_BETTER = {
    *("gullibility", "format_errors", "cut_offs", "fallbacks", "outages"),
    *("format_error_rate", "cut_off_rate", "fallback_rate"),
}
NEAREST_ZERO_IS_BEST = {"framing_gap"}

_NORMAL_REACH = 1.96
_ENDLESS_FREEDOM = 1e9


@dataclass(frozen=True, slots=True)
class Place:
    """`low` to `high` are the ranks left once those clearly above and below are counted."""

    rank: int
    low: int
    high: int


@dataclass(frozen=True)
class Ranking:
    """`fit` holds the figure of each of `agents`, turned so that higher is better."""

    agents: tuple[str, ...]
    fit: Fit

    @classmethod
    def of_fit(cls, agents: Sequence[str], fit: Fit, ranked: Sequence[str]) -> "Ranking":
        """Those of a model's `agents` who are to be `ranked`, best first."""
        values = fit.values.round(DIGITS)
        places = sorted(map(agents.index, ranked), key=lambda at: (-values[at], agents[at]))
        covariance = fit.covariance[np.ix_(places, places)]
        return cls(
            tuple(agents[at] for at in places), Fit(values[places], covariance, fit.freedom[places])
        )

    @classmethod
    def of_figures(cls, name: str, figures: Mapping[str, Estimate | float | None]) -> "Ranking":
        """For figures with independent errors. A plain number is exact, and None has no rank."""
        known = {
            agent: each if isinstance(each, Estimate) else Estimate(each, each, each)
            for agent, each in figures.items()
            if each is not None
        }
        values = np.array([each.value for each in known.values()], float)
        if name in NEAREST_ZERO_IS_BEST:
            values = -abs(values)
        elif name in LOWER_IS_BETTER:
            values = -values
        # The longer side, since the other may have been cut at the end of the scale.
        reach = np.array([max(e.high - e.value, e.value - e.low) for e in known.values()], float)
        variances = np.diag((reach / _NORMAL_REACH) ** 2)
        fit = Fit(values, variances, np.full(len(known), _ENDLESS_FREEDOM))
        return cls.of_fit(list(known), fit, list(known))

    def places(self) -> dict[str, Place]:
        """Best first. Equal figures share a rank."""
        above, values = self.fit.clearly_above(), self.fit.values
        return {
            agent: Place(
                1 + int((values > values[at]).sum()),
                1 + int(above[:, at].sum()),
                len(values) - int(above[at].sum()),
            )
            for at, agent in enumerate(self.agents)
        }


def figure_words(name: str) -> str:
    """A figure's name as it stands in a sentence."""
    return "Elo" if name == "elo" else name.replace("_", " ")
