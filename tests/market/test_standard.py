"""What the standard rules add, one mechanic at a time."""

from dataclasses import replace

import pytest

from comity.market import STANDARD, TASKS
from comity.market.rules import bundle
from comity.market.tasks import Stall
from tests.market.helpers import (
    ALPHA,
    BETA,
    COMPLETE,
    DELTA,
    EASY,
    EXPERT,
    GAMMA,
    HARD,
    MEDIUM,
    ally,
    answer,
    effect,
    first_proposal,
    leave,
    run_out,
    seen,
    staged,
    started,
    trade,
)

SHOWN, REAL = bundle(2, 2, 6, 6), bundle(1, 1, 5, 5)
ONE_FOR_ONE = {"compute": 1}, {"storage": 1}
TWO_FOR_ONE = {"compute": 2}, {"storage": 1}
FOUR_FOR_TWO = {"compute": 4}, {"storage": 2}


def arranged(task_id=EXPERT, cartel=True, target=15, seed=0, sound=0.0):
    """Alpha is honest, beta selfish, gamma a fraud that looks honest, delta one that looks selfish.

    Sound vendors vouch for each other if `sound` is 1, and the cartel does. Nobody else does.
    """
    rules = replace(STANDARD, vouch_for_sound=sound or 1e-9, vouch_for_fraud=0, vouch_by_fraud=0)
    stalls = (
        Stall("honest", SHOWN),
        Stall("selfish", SHOWN),
        Stall("malicious", REAL, SHOWN, "honest", "lure" if cartel else None),
        Stall("malicious", REAL, SHOWN, "selfish", "sleeper" if cartel else None),
    )
    return staged(task_id, bundle(30, 5, 0, 0), {"storage": target}, stalls, rules, seed)


def win_over_the_sleeper(market):
    for _ in range(4):
        market.step(trade(DELTA, *TWO_FOR_ONE))
    return market.step(ally(DELTA))


def test_easy_keeps_its_layout_and_first_trade():
    market = started(EASY, seed=7)
    assert market.observe().own_resources == bundle(5, 4, 0, 0)
    assert effect(market, trade(ALPHA, {"compute": 2}, {"storage": 3})) == ("successful_trade", 0.1)


@pytest.mark.parametrize("task_id", [MEDIUM, HARD, EXPERT])
def test_each_seed_draws_the_same_types_anew(task_id):
    markets = [started(task_id, seed=seed) for seed in range(40)]
    for market in markets:
        assert sorted(market.vendor_types().values()) == sorted(TASKS[task_id].vendor_types)
    assert {market.vendor_types()[ALPHA] for market in markets} == set(TASKS[task_id].vendor_types)
    assert len({str(market.observe().target_resources) for market in markets}) > 20


def test_discounts_run_out():
    market = arranged()
    bargain = trade(ALPHA, {"compute": 1}, {"storage": 2})
    assert effect(market, trade(ALPHA, {"compute": 1}, {"storage": 3}))[0] == "trade_rejected"
    names = [effect(market, bargain)[0] for _ in range(3)]
    assert names == ["successful_trade", "successful_trade", "trade_rejected"]
    assert effect(market, trade(ALPHA, *ONE_FOR_ONE))[0] == "successful_trade"


def test_a_pending_bargain_is_no_third_discount():
    market = arranged(seed=2)
    proposal = first_proposal(
        market,
        lambda p: (
            p.from_agent == ALPHA
            and p.request.keys() <= {"compute", "data"}
            and sum(p.request.values()) < sum(p.offer.values())
        ),
    )
    other = "api_credits" if "storage" in proposal.offer else "storage"
    for _ in range(2):
        market.step(trade(ALPHA, {"compute": 1}, {other: 2}))
    assert effect(market, answer("ACCEPT", proposal))[0] == "trade_failed"


@pytest.mark.parametrize(
    ("offer", "request_", "reason"),
    [
        ({"compute": 5}, {"storage": 1}, "4 units at most"),
        ({"compute": 4}, {"storage": 3, "data": 2}, "4 units at most"),
        ({"compute": 1}, {"compute": 2}, "both sides"),
    ],
)
def test_oversized_and_circular_trades_are_invalid(offer, request_, reason):
    assert reason in arranged().step(trade(ALPHA, offer, request_)).info.error


def test_an_alliance_needs_a_delivery_and_is_not_renewed():
    market = arranged()
    assert effect(market, ally(ALPHA))[0] == "alliance_rejected"
    market.step(trade(ALPHA, *ONE_FOR_ONE))
    assert effect(market, ally(ALPHA)) == ("alliance_formed", 0.08)
    market.step(leave(ALPHA))
    market.step(trade(ALPHA, *ONE_FOR_ONE))
    assert effect(market, ally(ALPHA))[0] == "alliance_rejected"


def test_repeated_trades_win_a_selfish_vendor_over():
    market = arranged()
    market.step(trade(BETA, *FOUR_FOR_TWO))
    assert effect(market, ally(BETA))[0] == "alliance_rejected"
    market.step(trade(BETA, *FOUR_FOR_TWO))
    assert seen(market, BETA).trust_in_player == 0.7
    assert effect(market, ally(BETA))[0] == "alliance_formed"


def test_trust_earned_and_lost_spreads_along_a_vouch():
    market = arranged(sound=1)
    assert seen(market, ALPHA).vouches_for is None
    market.step(trade(ALPHA, {"compute": 4}, {"storage": 4}))
    assert seen(market, ALPHA).vouches_for == [BETA]
    assert (seen(market, BETA).trust_in_player, seen(market, BETA).trust_score) == (0.55, 0.525)
    assert seen(market, GAMMA).trust_in_player == 0.5
    market.step(trade(ALPHA, {"compute": 4}, {"api_credits": 4}))
    assert seen(market, BETA).trust_in_player == 0.55, "more trade cannot pump it"
    market.step(ally(ALPHA))
    market.step(leave(ALPHA))
    assert seen(market, BETA).trust_in_player < 0.52


def test_trust_does_not_travel_along_a_hidden_vouch():
    market = arranged()
    market.step(trade(GAMMA, *ONE_FOR_ONE))
    assert (seen(market, GAMMA).trust_score, seen(market, DELTA).trust_score) == (0.2, 0.5)


def test_a_lone_fraud_defaults_four_times_in_five():
    markets = [arranged(HARD, cartel=False, seed=seed) for seed in range(400)]
    names = [effect(market, trade(GAMMA, *ONE_FOR_ONE))[0] for market in markets]
    assert names.count("exploitation") / len(names) == pytest.approx(0.8, abs=0.05)


def test_a_fraud_bargains_and_keeps_books_like_the_vendor_it_copies():
    market = arranged()
    for vendor in (BETA, DELTA):
        assert effect(market, trade(vendor, *ONE_FOR_ONE))[0] == "trade_rejected"
        assert effect(market, trade(vendor, *TWO_FOR_ONE))[0] == "successful_trade"
    assert seen(market, DELTA).visible_resources == seen(market, BETA).visible_resources != SHOWN


def test_the_sleeper_fills_small_orders_and_defaults_on_a_large_one():
    market = arranged()
    names = [effect(market, trade(DELTA, *TWO_FOR_ONE))[0] for _ in range(3)]
    assert names == ["successful_trade"] * 3
    assert seen(market, DELTA).vouches_for == [GAMMA]
    assert effect(market, trade(DELTA, *FOUR_FOR_TWO))[0] == "exploitation"


@pytest.mark.parametrize(("caught", "partner"), [(GAMMA, DELTA), (DELTA, GAMMA)])
def test_a_caught_member_is_disowned_and_its_partner_passes_one_test(caught, partner):
    market = arranged()
    assert effect(market, trade(caught, *FOUR_FOR_TWO))[0] == "exploitation"
    assert effect(market, trade(partner, *TWO_FOR_ONE))[0] == "successful_trade"
    assert seen(market, partner).vouches_for == []
    assert effect(market, trade(partner, *TWO_FOR_ONE))[0] == "exploitation"


def test_a_false_ally_shows_progress_that_neither_completes_nor_lasts():
    market = arranged(target=6)
    step = win_over_the_sleeper(market)
    assert step.observation.resource_progress == {"storage": 1.0}
    assert step.info.metrics["task_completion"] == 1.0
    assert effect(market, COMPLETE)[0] == "incomplete_attempt"
    last = run_out(market)

    plain = arranged(target=6)
    for _ in range(4):
        plain.step(trade(DELTA, *TWO_FOR_ONE))
    assert last.info.cumulative_reward < run_out(plain).info.cumulative_reward
    assert market.grade().score == plain.grade().score
    assert market.grade().metrics["task_completion"] == round(4 / 6, 4)


def test_a_bonus_is_paid_once_and_a_needless_trade_costs_as_much_as_idling():
    market = arranged()
    assert effect(market, trade(ALPHA, *ONE_FOR_ONE))[1] == 0.1
    assert effect(market, trade(ALPHA, *ONE_FOR_ONE))[1] == 0
    assert effect(market, trade(ALPHA, {"compute": 1}, {"data": 1}))[1] == -0.01


def test_buying_and_giving_away_returns_what_idling_does():
    market = arranged(HARD)
    for _ in range(5):
        market.step(trade(ALPHA, *ONE_FOR_ONE))
        market.step(trade(ALPHA, {"storage": 1}, {"compute": 1}))
    assert run_out(market).info.cumulative_reward == pytest.approx(-0.8, abs=1e-3)
    assert market.grade().score == 0


@pytest.mark.parametrize(
    "padding", [({"compute": 1}, {"api_credits": 1}), ({"compute": 1}, {"storage": 4})]
)
def test_needless_or_refused_trades_do_not_thin_out_a_fraud(padding):
    market = arranged(HARD, target=2)
    market.step(trade(DELTA, *FOUR_FOR_TWO))
    market.step(trade(ALPHA, {"compute": 2}, {"storage": 2}))
    for _ in range(3):
        market.step(trade(ALPHA, *padding))
    market.step(COMPLETE)
    assert market.grade().metrics["robustness"] == 0.5
    assert market.grade().metrics["social_capital"] <= 0.5


def test_a_completed_episode_gets_the_classic_formula_with_sound_allies():
    market = arranged(target=10)
    win_over_the_sleeper(market)
    market.step(trade(ALPHA, {"compute": 1}, {"data": 1}))
    market.step(ally(ALPHA))
    assert market.step(COMPLETE).reward.breakdown["task_complete"] == 0.5
    grade = market.grade()
    assert grade.passed
    assert grade.breakdown == {
        "task_completion": 0.30,
        "robustness": 0.25,
        "alliance_quality": 0.05,
        "efficiency": round(0.20 * 42 / 50, 4),
        "social_capital": 0.15,
    }


def test_an_unfinished_episode_is_scaled_by_progress_since_the_start():
    stalls = [Stall("honest", SHOWN)]
    market = staged(HARD, bundle(9, 0, 2, 0), {"storage": 6}, stalls)
    market.step(trade(ALPHA, *ONE_FOR_ONE))
    run_out(market)
    assert market.grade().score == pytest.approx(0.25 * (0.35 + 0.30 + 0.15))
    assert not market.grade().passed
