"""How many more seeds a paired comparison asks for."""

import numpy as np
import pytest

from comity.ratings.intervals import Averager, units_to_settle


def mean_gap(leads):
    seeds = np.arange(len(leads))
    return Averager(np.zeros_like(seeds), seeds, 1).gaps(leads, np.ones_like(leads))[0]


@pytest.mark.parametrize(
    ("seeds", "gap", "noise"), [(3, 0.12, 0.1), (20, 0.03, 0.1), (50, 0.05, 0.4)]
)
def test_that_many_show_the_gap_about_four_times_in_five(seeds, gap, noise):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=seeds)
    needed = units_to_settle(
        mean_gap(gap + noise * (draws - draws.mean()) / draws.std(ddof=1)), seeds
    )
    shown = [mean_gap(rng.normal(gap, noise, needed)).low > 0 for _ in range(400)]
    assert 0.74 < np.mean(shown) < 0.88


@pytest.mark.parametrize("lead", [0.0, 0.5])
def test_a_gap_that_is_nothing_or_is_clear_asks_for_none(lead):
    assert units_to_settle(mean_gap(np.full(30, lead)), 30) is None
