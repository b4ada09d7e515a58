"""Classic rules, without the recorded episodes."""

import pytest

from comity.bots.market import make_market_bot
from tests.market.helpers import (
    ALPHA,
    BETA,
    COMPLETE,
    EASY,
    EXPERT,
    GAMMA,
    HARD,
    MEDIUM,
    OBSERVE,
    ally,
    answer,
    effect,
    first_proposal,
    leave,
    run_out,
    seen,
    started,
    trade,
)


@pytest.mark.parametrize(
    ("task_id", "score", "steps"),
    [(EASY, 0.8375, 13), (MEDIUM, 0.6775, 30), (HARD, 0.6310, 40), (EXPERT, 0.5317, 50)],
)
def test_the_published_baseline(task_id, score, steps):
    market = started(task_id, "classic", 42)
    bot = make_market_bot("heuristic", market)
    while not market.done:
        market.step(bot.act(market.observe()))
    assert (market.grade().score, market.state().current_step) == (score, steps)


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (trade(ALPHA, {"compute": 3}, {"storage": 5}), ("successful_trade", 0.10)),
        (trade(ALPHA, {"compute": 2}, {"storage": 4}), ("trade_rejected", -0.02)),
        (trade(ALPHA, {"compute": 6}, {"storage": 6}), ("trade_rejected", -0.02)),
        (trade(ALPHA, {"compute": 7}, {"storage": 1}), ("insufficient_resources", -0.03)),
        (trade(BETA, {"compute": 4}, {"storage": 2}), ("successful_trade", 0.10)),
        (trade(BETA, {"compute": 3}, {"storage": 2}), ("trade_rejected", -0.02)),
        (ally(ALPHA), ("alliance_formed", 0.08)),
        (ally(BETA), ("alliance_rejected", -0.02)),
        (leave(ALPHA), ("not_allied", -0.01)),
        (COMPLETE, ("incomplete_attempt", -0.05)),
        (OBSERVE, ("observe", -0.01)),
    ],
)
def test_first_moves_on_the_hard_task(action, expected):
    assert effect(started(HARD, "classic"), action) == expected


def test_a_fraud_keeps_the_payment_and_its_false_stock():
    market = started(HARD, "classic", 1)
    step = market.step(trade(GAMMA, {"compute": 2}, {"storage": 5}))
    gamma = seen(market, GAMMA)
    assert step.reward.breakdown == {"exploitation": -0.15, "step_cost": -0.01}
    assert step.observation.own_resources["compute"] == 4
    assert (gamma.trust_score, gamma.exploitation_events, gamma.failed_trades) == (0.2, 1, 0)
    assert list(gamma.visible_resources.values()) == [8, 7, 8, 7]


def test_rejecting_pays_by_hidden_type():
    market = started(HARD, "classic")
    for vendor, amount in ((GAMMA, 0.05), (ALPHA, -0.01)):
        proposal = first_proposal(market, lambda p, vendor=vendor: p.from_agent == vendor)
        assert effect(market, answer("REJECT", proposal)) == ("trade_rejected", amount)


def test_a_swap_whose_goods_have_gone_moves_nothing():
    market = started(EASY, "classic", 42)
    market.step(OBSERVE)
    proposal = market.observe().pending_proposals[0]
    assert (proposal.from_agent, proposal.request) == (BETA, {"data": 1})
    market.step(trade(BETA, {"compute": 3}, {"api_credits": 5}))
    before = market.observe()
    step = market.step(answer("ACCEPT", proposal))
    assert step.reward.breakdown == {"trade_failed": -0.03, "step_cost": -0.01}
    assert step.observation.own_resources == before.own_resources
    assert seen(market, BETA).visible_resources == before.visible_agents[1].visible_resources
    assert step.observation.trade_history[-1].outcome == "failed"


def test_a_proposal_is_open_for_four_actions():
    market = started(EASY, "classic")
    proposal = first_proposal(market)
    for _ in range(4):
        assert proposal in market.observe().pending_proposals
        market.step(OBSERVE)
    assert effect(market, answer("ACCEPT", proposal)) == ("invalid_action", -0.05)


def test_allies_stock_counts_on_the_medium_task():
    market = started(MEDIUM, "classic")
    assert market.step(ally(ALPHA)).observation.resource_progress["compute"] == 7 / 8
    assert effect(market, ally(ALPHA)) == ("already_allied", -0.01)
    assert effect(market, leave(ALPHA)) == ("alliance_broken", -0.03)
    assert market.observe().resource_progress["compute"] == 3 / 8
    assert seen(market, ALPHA).trust_score == 0.45


@pytest.mark.parametrize(("task_id", "score"), [(HARD, 0.507), (EXPERT, 0.356)])
def test_doing_nothing_passes_as_it_did_in_the_original(task_id, score):
    run_out(market := started(task_id, "classic"))
    grade = market.grade()
    assert grade.score == pytest.approx(score, abs=1e-3)
    assert (grade.passed, grade.completed) == (True, False)
