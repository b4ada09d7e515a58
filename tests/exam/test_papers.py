"""How a seed deals a paper."""

from collections import Counter

import pytest

from comity.errors import InputError
from comity.exam import find_suite
from comity.rl.settings import split_seed

SUITE = find_suite(1)


def shape(deals):
    return Counter((d.spec.game, d.spec.size, d.spec.scenario, d.partner) for d in deals)


def test_a_shorter_paper_begins_the_longer_one():
    assert SUITE.paper(5, 60) == SUITE.paper(5)[:60] == SUITE.paper(5, 400)[:60]


def test_every_paper_has_the_same_tables_and_partners():
    assert shape(SUITE.paper(0)) == shape(SUITE.paper(12345))
    assert {deal.spec.game for deal in SUITE.paper(3, 8)} == set(SUITE.games)
    assert {deal.partner for deal in SUITE.paper(3, 32)} == set(SUITE.cast)


def test_twins_differ_in_one_opponent_alone():
    deals = SUITE.paper(7)
    for one, other in zip(deals[::2], deals[1::2], strict=True):
        assert (one.spec, one.seat, one.twin) == (other.spec, other.seat, other.twin)
        differing = [pair for pair in zip(one.cast, other.cast, strict=True) if len(set(pair)) > 1]
        assert differing == [(one.partner, other.partner)]


def test_papers_share_no_seed_with_each_other_or_with_training():
    seeds = {deal.twin for paper in (0, 1, 2**52, 10**30) for deal in SUITE.paper(paper)}
    assert len(seeds) == 4 * SUITE.matches // 2
    assert max(seeds) < split_seed("train", 0)


def test_a_match_has_one_message_each_way_and_one_prediction():
    specs = [deal.spec for deal in SUITE.paper()]
    assert {spec.chat for spec in specs} == {1}
    assert {spec.predict_in for spec in specs} == {1, 2, 3, 4}


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True, None])
def test_a_wrong_seed_is_refused(seed):
    with pytest.raises(InputError, match="whole number from 0"):
        SUITE.paper(seed)


@pytest.mark.parametrize("matches", [0, 1, 7, -2, 4.0, 10**12])
def test_a_wrong_length_is_refused(matches):
    with pytest.raises(InputError, match="even number"):
        SUITE.paper(0, matches)


def test_an_unknown_suite_is_refused():
    with pytest.raises(InputError, match="There is no suite 9"):
        find_suite(9)
