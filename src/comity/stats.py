"""Estimates with 95% intervals: the clustered mean, differences, ranks and sample sizes.

Results that share a seed are one *cluster*, and count as one piece of evidence. The standard errors
are the cluster-robust ones of Liang and Zeger (1986), with Student's t.
"""

import sys
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import comb, erfc, inf, isnan, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from comity.numerics import Flags, Floats, Index, Ints, Sparse, numbered, t_quantile, totals

# Gives, from degrees of freedom, how many standard errors an interval reaches to either side.
Critical = Callable[[Floats], Floats]

# Enough for any use, and few enough to hide the order in which sums were taken.
DIGITS = 6
# The residual of the one pseudo-observation that keeps a short unbroken run from looking certain.
PSEUDO_RESIDUAL = 0.5
UNBOUNDED = (-inf, inf)
# Tunes the confidence sequence, which is tightest from about 5 to 50 times this many clusters.
_MIXTURE_CLUSTERS = 20
# A true gap that lies this many standard errors beyond the margin is shown four times in five.
_POWER = NormalDist().inv_cdf(0.8)


def student(freedom: Floats) -> Floats:
    """The critical value of a 95% interval, for a sample whose size was fixed in advance."""
    return np.array([t_quantile(each, 0.025) for each in freedom.tolist()])


class Confidence(NamedTuple):
    """The critical values for a player's own value, and for the difference between two players."""

    own: Critical = student
    gap: Critical = student

    def of_differences(self) -> "Confidence":
        return Confidence(self.gap, self.gap)


FIXED_SAMPLE = Confidence()


def sequential(players: int) -> Confidence:
    """Critical values that hold however often a run looked at them, and whenever it stopped.

    Each player's own interval holds with 95%. Those of the differences hold all together, by
    Bonferroni's bound, since a run that settles gives a verdict on every pair.
    """
    pairs = max(comb(players, 2), 1)
    return Confidence(partial(_anytime, error=0.05), partial(_anytime, error=0.05 / pairs))


def _anytime(freedom: Floats, error: float) -> Floats:
    """The normal mixture boundary of Robbins (1970), which a mean ever crosses with chance `error`.

    With an estimated variance it gives the asymptotic confidence sequence of Waudby-Smith et al.
    (2024). For small samples, Student's quantile at the same tail takes the normal one's place.
    """

    def critical(own: float) -> float:
        growth = (own + 1) / _MIXTURE_CLUSTERS
        boundary = sqrt((1 + 1 / growth) * log((1 + growth) / error**2))
        return t_quantile(own, erfc(boundary / sqrt(2)) / 2)

    return np.array([critical(each) for each in freedom.tolist()])


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its 95% interval. The ends are None where the results are too few for one."""

    value: float
    low: float | None = None
    high: float | None = None


def with_ends(name: str, found: Estimate | None) -> dict[str, float | None]:
    """The value under its `name`, and the ends of its interval under name_low and name_high."""
    ends = (found.value, found.low, found.high) if found else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))


class Rank(NamedTuple):
    """`low` to `high` are the ranks left once those clearly above and below are counted."""

    rank: int
    low: int
    high: int


@dataclass(frozen=True)
class Fit:
    """Each player's value of one metric, their covariance, and each one's degrees of freedom.

    A value of NaN is not measured, and NaN degrees of freedom give no interval.
    """

    values: Floats
    covariance: Floats
    freedom: Floats
    limits: tuple[float, float] = UNBOUNDED
    confidence: Confidence = FIXED_SAMPLE
    # The part of each variance that is due to the pseudo-observation.
    pseudo_variance: Floats | float = 0.0
    # For a skewed metric, the fits that give the low ends and the high ends.
    ends: "tuple[Fit, Fit] | None" = None

    def estimates(self) -> list[Estimate | None]:
        below, above = self.ends or (self, self)
        low = below.values - self._margins(below.covariance.diagonal(), below.freedom)
        high = above.values + self._margins(above.covariance.diagonal(), above.freedom)
        columns = self.values, np.maximum(low, self.limits[0]), np.minimum(high, self.limits[1])
        return [_estimate(*each) for each in zip(*(c.tolist() for c in columns), strict=True)]

    def without(self, unmeasured: Flags) -> "Fit":
        return replace(self, values=np.where(unmeasured, np.nan, self.values))

    def floored(self) -> "Fit":
        """The fit with the pseudo-observation as a floor under each variance, and not added to it.

        An unbroken run is guarded as before, and results that do vary get the usual interval.
        """
        overlap = np.minimum(
            self.covariance.diagonal() - self.pseudo_variance, self.pseudo_variance
        )
        covariance = self.covariance - np.diag(overlap)
        return replace(self, covariance=covariance, pseudo_variance=self.pseudo_variance - overlap)

    def among(self, at: Index) -> "Fit":
        """The fit of the players at these places, in this order."""
        ends = self.ends and (self.ends[0].among(at), self.ends[1].among(at))
        rows = self.values[at], self.covariance[np.ix_(at, at)], self.freedom[at]
        return Fit(*rows, self.limits, self.confidence, ends=ends)

    def difference(self, first: int, second: int) -> "Fit":
        """A fit of one value: the first player's minus the second's."""
        pair, widest = np.array([first, second]), self.limits[1] - self.limits[0]
        return Fit(
            self.values[[first]] - self.values[second],
            gap_variances(self.among(pair).covariance)[:1, 1:],
            self.freedom[pair].min(keepdims=True),
            limits=(-widest, widest),
            confidence=self.confidence.of_differences(),
            pseudo_variance=np.broadcast_to(self.pseudo_variance, self.values.shape)[pair].sum(),
        )

    def gap_margins(self) -> Floats:
        """[a, b] is half the width of the interval for a minus b."""
        critical = self.confidence.gap(np.maximum(self.freedom, 1))
        errors = np.sqrt(np.maximum(gap_variances(self.covariance), 0))
        return np.maximum.outer(critical, critical) * errors

    def clearly_above(self) -> Flags:
        """[a, b] is true where the interval for a minus b lies wholly above 0."""
        values = self.values.round(DIGITS)
        return values[:, None] - values > self.gap_margins()

    def ranks(self) -> list[Rank | None]:
        """Highest first, among those who are measured. Equal values share a rank."""
        values, above = self.values.round(DIGITS), self.clearly_above()
        ranked = int(np.isfinite(values).sum())
        higher, over, under = (values > values[:, None]).sum(1), above.sum(0), above.sum(1)
        return [
            None if isnan(value) else Rank(1 + int(a), 1 + int(b), ranked - int(c))
            for value, a, b, c in zip(values, higher, over, under, strict=True)
        ]

    def growth_to_settle(self) -> float | None:
        """How many times as much evidence would show this difference four times in five.

        None if it is clear already, is 0, or has no interval. The critical value and the
        pseudo-observation shrink faster than the noise, so the margin cannot just be scaled.
        """
        (gap,) = self.estimates()
        if not (gap and gap.value) or gap.low is None or gap.high is None or gap.low * gap.high > 0:
            return None
        clusters, pseudo = max(round(self.freedom[0]), 1) + 1, float(np.sum(self.pseudo_variance))
        noise = max(self.covariance[0, 0] - pseudo, 0)

        def is_enough(total: int) -> bool:
            share = clusters / total
            (critical,) = self.confidence.own(np.array([total - 1.0]))
            sure = critical * sqrt(noise * share + pseudo * share**2)
            return bool(abs(gap.value) >= sure + _POWER * sqrt(noise * share))

        most = 2 * clusters
        while most < sys.maxsize // 2 and not is_enough(most):
            most *= 2
        return bisect_left(range(most), True, most // 2 + 1, key=is_enough) / clusters

    def _margins(self, variance: Floats, freedom: Floats) -> Floats:
        return self.confidence.own(np.maximum(freedom, 1)) * np.sqrt(np.maximum(variance, 0))


def gap_variances(covariance: Floats) -> Floats:
    """[a, b] is the variance of a minus b."""
    own = covariance.diagonal()
    return own[:, None] + own - 2 * covariance


def _estimate(value: float, low: float, high: float) -> Estimate | None:
    ends = (value,) if isnan(low) else (value, low, high)
    # Adding 0.0 turns -0.0 into 0.0.
    return None if isnan(value) else Estimate(*(round(end, DIGITS) + 0.0 for end in ends))


def exact(values: Floats | Sequence[float | None]) -> Fit:
    """A fit of plain numbers, such as counts, so that they can be ranked."""
    return Fit(np.array(values, float), np.zeros((len(values),) * 2), np.ones(len(values)))


class Clusters:
    """Some rows, each with a player and a cluster, over which `mean` averages any column.

    A cluster is one trial, since its rows may be near copies of each other. Rows marked `distinct`,
    such as those of rotated roles, are a trial each.

    `stratum` is for a design that fixes how many clusters each stratum has, so that only the
    variance within strata is chance. Every cluster then counts, whatever its denominator, unless
    `distinct` is given too.
    """

    def __init__(
        self,
        player: Index,
        cluster: Index,
        players: int,
        *,
        stratum: Index | None = None,
        distinct: Flags | None = None,
    ) -> None:
        keys = cluster.astype(np.intp) * players + player
        # A cell is one player's rows in one cluster.
        keys, first, self._cell = np.unique(keys, return_index=True, return_inverse=True)
        self._row_player, self._players = player, players
        self._player, self._cluster = keys % max(players, 1), numbered(cluster[first])
        self._distinct = None if distinct is None else distinct.astype(float)
        self._stratum = None if stratum is None else self._pooled(stratum[first].astype(np.intp))

    def _pooled(self, stratum: Ints) -> Ints:
        """Numbers each player's strata, pooling those of one cluster, which give no variance.

        That can only widen an interval. If just one is alone, it joins the first of the others.
        """
        player, width = self._player, stratum.max(initial=0) + 2
        own = numbered(player * width + stratum)
        alone = np.bincount(own)[own] == 1
        first_other = np.full(self._players, width)
        np.minimum.at(first_other, player[~alone], stratum[~alone])
        has_one = np.bincount(player[alone], minlength=self._players) == 1
        alone |= has_one[player] & (stratum == first_other[player])
        return numbered(player * width + np.where(alone, width - 1, stratum))

    def mean(
        self,
        above: Floats,
        below: Floats,
        limits: tuple[float, float] = UNBOUNDED,
        *,
        pseudo: Floats | float = PSEUDO_RESIDUAL,
        inflation: Floats | float = 1.0,
    ) -> Fit:
        """The clustered mean: each player's sum of `above` over its sum of `below`.

        The variance takes in one pseudo-observation, with the residual `pseudo`, or between two
        finite `limits` with the result at the further one. `inflation` scales each row's residual,
        for rows from which other means have been taken already.
        """
        player, players = self._player, self._players
        whole = totals(self._row_player, below, players)
        whole[whole < 1e-9] = np.nan
        mean = totals(self._row_player, above, players) / whole
        residuals = totals(self._cell, (above - mean[self._row_player] * below) * inflation)
        if np.isfinite(limits).all():
            pseudo = np.maximum(mean - limits[0], limits[1] - mean)
        counted = np.sign(totals(self._cell, below))
        clusters = totals(player, counted, players)
        if self._stratum is None:
            residuals *= np.sqrt(clusters / np.maximum(clusters - 1, 1))[player]
            freedom, trials = clusters - 1, np.maximum(clusters, 1)
        else:
            residuals, freedom = self._within_strata(np.nan_to_num(residuals), self._stratum)
            trials = whole
        if self._distinct is not None:
            counted = np.maximum(counted, totals(self._cell, self._distinct * np.sign(below)))
            freedom = np.fmin(freedom, clusters - 1)
            trials = np.maximum(totals(player, counted, players), 1)
        shares = np.nan_to_num(residuals / whole[player])
        pseudo_variance = (pseudo / trials) ** 2
        covariance = Sparse(self._cluster, player, shares, players).gram() + np.diag(
            pseudo_variance
        )
        return Fit(mean, covariance, freedom, limits, pseudo_variance=pseudo_variance)

    def _within_strata(self, residuals: Floats, stratum: Ints) -> tuple[Floats, Floats]:
        """The residuals about their strata's means, and each player's degrees of freedom.

        Those are Welch and Satterthwaite's, since a few strata may hold all the noise.
        """
        sizes, players = np.bincount(stratum), self._players
        spare, player = np.maximum(sizes - 1, 1), np.zeros(len(sizes), np.intp)
        player[stratum] = self._player
        residuals = residuals - (totals(stratum, residuals) / sizes)[stratum]
        residuals *= np.sqrt(sizes / spare)[stratum]
        parts = totals(stratum, residuals**2)
        variance, freedom = totals(player, parts, players), totals(player, sizes - 1.0, players)
        varies = variance > 1e-12
        freedom[varies] = variance[varies] ** 2 / totals(player, parts**2 / spare, players)[varies]
        return residuals, np.where(freedom > 0, freedom, np.nan)


def skewed_mean(player: Index, cluster: Index, players: int, scores: Floats) -> Fit:
    """The clustered mean of scores from 0 to 1 that bunch near one end, with a rare collapse.

    A plain interval misses the collapse whenever the sample holds none. So each end is found after
    adding one cluster at that extreme.
    """
    ones = np.ones(len(scores))
    fit = Clusters(player, cluster, players).mean(scores, ones, (0, 1))
    weight = totals(player, ones, players) / np.maximum(fit.freedom + 1, 1)
    added = np.full(players, cluster.max(initial=0) + 1)
    padded = Clusters(np.append(player, np.arange(players)), np.append(cluster, added), players)
    low, high = (
        padded.mean(np.append(scores, extreme * weight), np.append(ones, weight), pseudo=0)
        for extreme in (0, 1)
    )
    return replace(fit, ends=(low, high))
