"""The ranking benchmark on small pools and few runs, without OpenSkill."""

from statistics import fmean

import pytest

from benchmarks import ranking
from benchmarks.ranking_checks import plans
from benchmarks.ranking_checks.pools import FIELDS, EqualPool, Pool
from comity.stats import FIXED_SAMPLE

FIVE = [*range(5)]


@pytest.fixture(scope="module")
def equal():
    return EqualPool(FIELDS["graded"][2], repeats=8)


def missed(rows):
    return [row.check for row in rows if not row.is_met]


def test_as_good_an_order_takes_a_fifth_of_the_releases_calls_and_its_intervals_hold():
    """It compares the first looks, since a longer run would soon have drawn all of these pools."""
    bots, repeats = FIELDS["graded"][::2], {2: 2, 3: 1, 4: 1, 5: 1}
    turns, pairs = (Pool(bots, order, repeats) for order in ("turns", "pairs"))
    ours = [next(plans.until_settled(turns, FIVE, seed, 0.05)) for seed in range(30)]
    released = [next(plans.as_released(pairs, FIVE, seed)) for seed in range(30)]
    assert sum(look.calls for look in ours) <= sum(look.calls for look in released) / 5
    shares = [
        fmean(plans.in_order(look.fit.values, pool.truth(FIVE, look.mix)) for look in looks)
        for pool, looks in ((turns, ours), (pairs, released))
    ]
    assert shares[0] > max(0.7, shares[1] - 0.1)
    assert not missed(ranking.validity("graded", turns, FIVE, 8, margin=0.3, joins_later=1))


def test_equal_players_are_not_told_apart_unless_the_run_forgets_that_it_looked(equal, monkeypatch):
    assert not missed(ranking.validity("equal", equal, [*range(6)], 20, margin=0.3))
    monkeypatch.setattr(plans, "sequential", lambda players: FIXED_SAMPLE)
    forgetful = ranking.validity("equal", equal, [*range(6)], 20, margin=0.3)
    assert 'false "better"' in missed(forgetful)[0]


def test_the_default_plan_the_early_stop_and_the_seats_are_within_their_limits(equal):
    assert not missed([*ranking.default_plan(), *ranking.early_stop(equal, 6), *ranking.seats(120)])


def test_a_miss_is_shown_and_exits_1(capsys):
    assert ranking.main([ranking.at_most("met", 1, 2)]) == 0
    assert ranking.main([ranking.at_most("not met", 3, 2), ranking.at_most("met", 1, 2)]) == 1
    assert capsys.readouterr().out.count("MISSED") == 1
