"""The score, its intervals and paired differences."""

import numpy as np
import pytest
from scipy import stats

from comity.bots import find_bot
from comity.exam import difference, find_suite, grade, mean_payoff, play_deal, yardstick_grades
from comity.exam.grading import scale_of
from comity.exam.intervals import Twins
from tests.exam.handicaps import Noisy

SUITE = find_suite(1)
DEALS = SUITE.paper(0, 64)


def sit(bot, deals=DEALS):
    return [play_deal(deal, find_bot(bot) if isinstance(bot, str) else bot) for deal in deals]


@pytest.mark.parametrize(("name", "points"), [("scholar", 100), ("mindless", 0)])
def test_the_yardsticks_set_the_scale(name, points):
    result, exact = grade(DEALS, sit(name)), yardstick_grades(DEALS)[name]
    assert {each.value for each in (result.score, *result.games.values())} == {points}
    assert result.score.low < points < result.score.high
    assert (exact.score.low, exact.score.high, exact.payoff) == (points, points, result.payoff)


def test_the_partners_average_to_the_whole_score():
    result = grade(DEALS, sit("cooperator"))
    mean = np.mean([result.partners[deal.partner].value for deal in DEALS])
    assert mean == pytest.approx(result.score.value, abs=1e-4)


def test_a_difference_is_that_of_the_scores_or_of_the_payoffs():
    one, other = sit("strategist"), sit("stubborn")
    points, payoff = difference(DEALS, one, other), difference(DEALS, one, other, scaled=False)
    scores = [grade(DEALS, each).score.value for each in (one, other)]
    payoffs = [mean_payoff(DEALS, each).value for each in (one, other)]
    assert points.value == pytest.approx(scores[0] - scores[1], abs=1e-4)
    assert payoff.value == pytest.approx(payoffs[0] - payoffs[1], abs=1e-4)
    assert min(points.low, payoff.low) > 0
    assert points.matches_to_settle is None
    assert difference(DEALS, other, one).high == -points.low


def test_a_bot_differs_from_itself_by_exactly_nothing():
    same = difference(DEALS, sit("random"), sit("random"))
    assert (same.value, same.matches_to_settle) == (0, None)


def test_an_unclear_difference_says_how_many_more_matches_would_settle_it():
    lead = difference(DEALS, *(sit(Noisy(find_bot("scholar"), 0.2, dice)) for dice in (0, 1)))
    assert lead.low < 0 < lead.high
    margin_then = (lead.high - lead.value) * (64 / (64 + lead.matches_to_settle)) ** 0.5
    assert abs(lead.value) / margin_then == pytest.approx(2.8 / 1.96, rel=0.02)


def test_within_one_pairing_the_interval_is_students():
    deals = [deal for deal in SUITE.paper(0, 320) if deal.pairing == 0]
    payoffs = np.random.default_rng(0).random(len(deals))
    ours = Twins(deals).ratio(payoffs, np.ones(len(deals)), surprise=0)
    theirs = stats.ttest_1samp(payoffs.reshape(-1, 2).mean(axis=1), 0).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs))


def test_the_worst_partner_is_named_only_when_it_stands_out():
    scale = scale_of(DEALS)

    def worst(*kinds):
        loss = np.array([deal.partner in kinds for deal in DEALS], float)
        return scale.grade(scale.scholar - loss).worst_partner

    assert worst("grudger") == "grudger"
    assert worst("grudger", "hardliner") is None
    assert worst() is None


@pytest.mark.parametrize("matches", [2, 4, 8, 30, 34])
def test_a_short_paper_claims_no_more_than_it_can_tell(matches):
    deals = DEALS[:matches]
    result = grade(deals, sit("scholar", deals))
    assert result.score.value == 100
    assert result.worst_partner is None
    if matches == 2:
        assert result.score.low is None
    else:
        assert result.score.low < 100 - 150 / matches


def test_records_of_other_deals_are_refused():
    with pytest.raises(ValueError, match="not of the Scheduler deal"):
        grade(DEALS[:2], sit("scholar", SUITE.paper(1, 2)))
