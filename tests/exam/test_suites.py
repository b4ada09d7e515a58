"""How a seed draws a test set."""

from collections import Counter

import pytest

from comity.errors import InputError
from comity.exam import find_suite
from comity.rl.splits import split_seed

SUITE = find_suite(1)


def shape(setups):
    return Counter((d.spec.game, d.spec.size, d.spec.scenario, d.partner) for d in setups)


def test_a_shorter_test_set_begins_the_longer_one():
    assert SUITE.test_set(5, 60) == SUITE.test_set(5)[:60] == SUITE.test_set(5, 400)[:60]


def test_every_test_set_has_the_same_games_and_partners():
    assert shape(SUITE.test_set(0)) == shape(SUITE.test_set(12345))
    assert {setup.spec.game for setup in SUITE.test_set(3, 8)} == set(SUITE.games)
    assert {setup.partner for setup in SUITE.test_set(3, 32)} == set(SUITE.cast)


def test_pairs_differ_in_one_opponent_alone():
    setups = SUITE.test_set(7)
    for one, other in zip(setups[::2], setups[1::2], strict=True):
        assert (one.spec, one.seat, one.pair) == (other.spec, other.seat, other.pair)
        differing = [pair for pair in zip(one.cast, other.cast, strict=True) if len(set(pair)) > 1]
        assert differing == [(one.partner, other.partner)]


def test_test_sets_share_no_seed_with_each_other_or_with_training():
    seeds = {setup.pair for seed in (0, 1, 2**52, 10**30) for setup in SUITE.test_set(seed)}
    assert len(seeds) == 4 * SUITE.matches // 2
    assert max(seeds) < split_seed("train", 0)


def test_a_match_has_one_message_each_way_and_one_prediction():
    specs = [setup.spec for setup in SUITE.test_set()]
    assert {spec.chat for spec in specs} == {1}
    assert {spec.predict_in for spec in specs} == {1, 2, 3, 4}


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True, None])
def test_a_wrong_seed_is_refused(seed):
    with pytest.raises(InputError, match="whole number from 0"):
        SUITE.test_set(seed)


@pytest.mark.parametrize("matches", [0, 1, 7, -2, 4.0, 10**12])
def test_a_wrong_length_is_refused(matches):
    with pytest.raises(InputError, match="even number"):
        SUITE.test_set(0, matches)


def test_an_unknown_suite_is_refused():
    with pytest.raises(InputError, match="There is no suite 9"):
        find_suite(9)
