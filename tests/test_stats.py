"""The clustered mean, against Student's interval and against simulated truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from comity.stats import Clusters, Confidence, Estimate, Fit, exact, skewed_mean


def mean_of(values, size=1, **options):
    cluster, ones = np.arange(len(values)) // size, np.ones(len(values))
    stratum = options.pop("stratum", None)
    return Clusters(0 * cluster, cluster, 1, stratum=stratum).mean(values, ones, **options)


@pytest.mark.parametrize("stratum", [None, np.zeros(40, int)])
def test_without_the_pseudo_observation_it_is_students_interval_over_clusters(stratum):
    values = np.random.default_rng(0).random(40)
    (ours,) = mean_of(values, 2, stratum=stratum, pseudo=0).estimates()
    theirs = stats.ttest_1samp(values.reshape(-1, 2).mean(axis=1), 0).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-6)


def test_only_the_variance_within_strata_is_chance():
    stratum = np.arange(40) % 4
    assert mean_of(1.0 * stratum, stratum=stratum, pseudo=0).estimates() == [Estimate(*[1.5] * 3)]
    assert mean_of(np.ones(2), 2, stratum=np.zeros(2, int)).estimates() == [Estimate(1)]


def test_the_difference_of_two_players_allows_for_the_clusters_that_they_share():
    first = np.random.default_rng(0).random(30)
    clusters = Clusters(np.arange(60) // 30, np.arange(60) % 30, 2)
    fit = clusters.mean(np.append(first, 1 - first), np.ones(60), pseudo=0)
    (ours,) = fit.difference(0, 1).estimates()
    theirs = stats.ttest_rel(first, 1 - first).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-6)


def test_two_rates_differ_by_one_at_most():
    clusters = Clusters(np.arange(6) // 3, np.arange(6) % 3, 2)
    fit = clusters.mean(np.repeat([1.0, 0], 3), np.ones(6), (0, 1))
    (lead,), (lag,) = fit.difference(0, 1).estimates(), fit.difference(1, 0).estimates()
    assert (lead.high, lag.low) == (1, -1) and lead.low == -lag.high < 0


def test_a_player_without_a_denominator_is_neither_measured_nor_ranked():
    fit = Clusters(np.arange(3), np.zeros(3, int), 4).mean(np.ones(3), np.array([1.0, 0, 2]))
    assert [each and each.value for each in fit.estimates()] == [1, None, 0.5, None]
    assert fit.ranks() == [(1, 1, 2), None, (2, 1, 2), None]
    assert exact([3, None, 3, 1]).ranks() == [(1, 1, 2), None, (1, 1, 2), (3, 3, 3)]


def test_every_interval_follows_the_critical_values_that_it_is_given():
    fit = Fit(np.array([0.0, 10]), np.eye(2) / 2, np.ones(2))
    wide = replace(fit, confidence=Confidence(gap=np.sqrt))
    assert wide.estimates() == fit.estimates()
    assert wide.difference(1, 0).estimates() == [Estimate(10, 9, 11)]
    assert wide.clearly_above()[1, 0] and not fit.clearly_above()[1, 0]


def test_a_skewed_mean_allows_for_a_collapse_that_the_sample_lacks():
    rng, seeds = np.random.default_rng(0), np.arange(20)
    samples = np.where(rng.random((300, 20)) < 0.05, 0.1, 0.95)
    found = [skewed_mean(0 * seeds, seeds, 1, each).estimates()[0] for each in samples]
    assert np.mean([each.low <= 0.9075 <= each.high for each in found]) > 0.95
    many = np.arange(1000)
    (sure,) = skewed_mean(0 * many, many, 1, np.where(many < 900, 0.9, 0.2)).estimates()
    assert sure.high - sure.low < 0.03


@pytest.mark.parametrize(
    ("seeds", "gap", "noise"), [(3, 0.12, 0.1), (20, 0.03, 0.1), (50, 0.05, 0.4)]
)
def test_the_growth_to_settle_shows_the_gap_about_four_times_in_five(seeds, gap, noise):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=seeds)
    seen = mean_of(gap + noise * (draws - draws.mean()) / draws.std(ddof=1))
    needed = round(seeds * seen.growth_to_settle())
    shown = [mean_of(rng.normal(gap, noise, needed)).estimates()[0].low > 0 for _ in range(400)]
    assert 0.74 < np.mean(shown) < 0.88


@pytest.mark.parametrize("gap", [0.0, 0.5])
def test_a_gap_that_is_nothing_or_is_clear_needs_no_growth(gap):
    assert mean_of(np.full(30, gap)).growth_to_settle() is None


def test_a_floored_fit_keeps_an_unbroken_run_uncertain_and_adds_nothing_to_a_varied_one():
    clusters, ones = Clusters(np.arange(20) // 10, np.arange(20) % 10, 2), np.ones(20)
    values = np.append(np.zeros(10), np.arange(10) % 2)
    added, plain = clusters.mean(values, ones), clusters.mean(values, ones, pseudo=0)
    assert added.floored().estimates() == [added.estimates()[0], plain.estimates()[1]]
