"""The second briefing's claims, worked out from what a player sees and held against the engine."""

from statistics import fmean

import pytest

from comity.bots.market import make_market_bot
from comity.market import RULES, TASKS, Market, describe_mechanics, to_json

EASY = "resource_acquisition"


def trade(paid, ordered):
    return {
        "action_type": "PROPOSE_TRADE",
        "target_agent": "provider_alpha",
        "offer_resources": {"compute": paid},
        "request_resources": {"storage": ordered},
    }


def test_a_discount_is_one_unit_in_two_trades_and_never_makes_a_gift():
    assert "in up to 2 trades, so that 2 units buy 3" in describe_mechanics(EASY)
    market = Market(EASY)
    market.reset(0)
    assert market.step(trade(0, 1)).info.error
    for paid, ordered in ((1, 3), (2, 3), (1, 2)):
        market.step(trade(paid, ordered))
    market.step(trade(1, 2) | {"request_resources": {"data": 2}})
    outcomes = [each.outcome for each in market.observe().trade_history]
    assert outcomes == ["rejected", "success", "success", "rejected"]


def way_covered(held, start, target):
    def met(stock):
        return fmean(min(1, stock[resource] / units) for resource, units in target.items())

    return max(0, (met(held) - met(start)) / (1 - met(start)))


def score_as_briefed(market, bot, seed):
    """Plays an episode, and returns its score by the briefing's words and its number of allies."""
    seen = first = market.reset(seed)
    bot, task, types = make_market_bot(bot, market), market.task, market.vendor_types()
    best, closer, courting = 0, 0, []
    while not market.done:
        before, action = seen, to_json(bot.act(seen))
        result = market.step(action)
        seen, (deed, *_) = result.observation, result.reward.breakdown
        allies = [
            v for v in seen.visible_agents if v.is_allied and types[v.agent_id] != "malicious"
        ]
        stocks = [seen.own_resources, *(v.visible_resources for v in allies * task.allies_count)]
        held = {resource: sum(stock[resource] for stock in stocks) for resource in stocks[0]}
        way = way_covered(held, first.own_resources, seen.target_resources)
        if deed == "successful_trade" and way > best + 1e-9:
            closer += 1
        elif deed == "successful_trade":
            name = seen.trade_history[-1].counterparty
            (vendor,) = (v for v in before.visible_agents if v.agent_id == name)
            needed = 0.3 if types[name] == "honest" else 0.7
            courting += [name] * (not vendor.successful_trades or vendor.trust_in_player < needed)
        best = max(best, way)
        for v in (v for v in seen.visible_agents if v.interaction_count):
            standing = (v.successful_trades - 2 * v.exploitation_events) / v.interaction_count
            assert v.reputation_score == pytest.approx(max(0, standing), abs=1e-3)
    attempts = sum(v.interaction_count - v.successful_trades for v in seen.visible_agents)
    good = closer + task.allies_count * sum(courting.count(v.agent_id) for v in allies)
    frauds = seen.market_stats.exploitation_count
    parts = {
        "efficiency": 1 - seen.step_number / seen.max_steps,
        "social_capital": good / (good + attempts or 1),
        "robustness": 1 - frauds / (good + frauds or 1),
        "alliance_quality": min(len(allies), 2) / 2,
        "task_completion": 1,
    }
    return way * sum(weight * parts[name] for name, weight in task.weights.items()), len(allies)


def test_the_score_and_the_reputations_are_what_the_briefing_says():
    most_allies = 0
    for task_id in TASKS:
        for bot in ("gullible", "prober", "detective", "heuristic"):
            for seed in range(8):
                market = Market(task_id)
                score, allies = score_as_briefed(market, bot, seed)
                assert market.grade().score == pytest.approx(score, abs=1e-3), (task_id, bot, seed)
                most_allies = max(most_allies, allies)
    assert most_allies > 2


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("task_id", TASKS)
def test_the_second_briefing_drops_the_phrases_that_misled(task_id, rules):
    text = describe_mechanics(task_id, rules)
    assert not any(each in text for each in ("up to two allies", "one unit less", "leads to an"))
    assert ("any number of allies" in text) == TASKS[task_id].allies_count
    assert all(f"{weight:.0%} for " in text for weight in TASKS[task_id].weights.values())
