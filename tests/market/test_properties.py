"""What holds for any sequence of actions."""

import json
from collections import Counter
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from comity.market import RESOURCES, RULES, TASKS, ActionType, to_json
from comity.market.tasks import VENDOR_IDS
from tests.market.helpers import ally, answer, leave, run_out, started, trade

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
tasks, rule_sets = st.sampled_from(list(TASKS)), st.sampled_from(list(RULES))
seeds = st.integers(0, 10**6)
# Hypothesis picks the seed of a random player, as drawing each move itself is slow.
players = st.randoms(use_true_random=True)

words = st.sampled_from([*ActionType, *RESOURCES, *VENDOR_IDS, "npc_prop_0"])
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | words
junk = scalars | st.lists(scalars, max_size=2) | st.dictionaries(words, scalars, max_size=2)
bundles = st.dictionaries(st.sampled_from(RESOURCES), st.integers(-1, 5) | scalars, max_size=2)
near_actions = st.fixed_dictionaries(
    {"action_type": st.sampled_from(ActionType)},
    optional={
        "target_agent": st.sampled_from(VENDOR_IDS) | junk,
        "offer_resources": bundles | junk,
        "request_resources": bundles | junk,
        "proposal_id": junk,
    },
)


def plausible_action(observation, rng):
    """Mostly trades that a vendor would take, so that goods really move."""
    vendor = rng.choice(observation.visible_agents).agent_id
    roll = rng.random()
    if roll < 0.25 and observation.pending_proposals:
        return answer(
            rng.choice(["ACCEPT"] * 4 + ["REJECT"]), rng.choice(observation.pending_proposals)
        )
    if roll < 0.45:
        return rng.choice([ally, ally, ally, leave])(vendor)
    paid = rng.choice([r for r, held in observation.own_resources.items() if held] or RESOURCES)
    return trade(vendor, {paid: rng.randint(1, 2)}, {rng.choice(RESOURCES): rng.choice([1, 1, 2])})


def stocks(market):
    return {node["id"]: node["stock"] for node in market.snapshot().graph_nodes}


@seeded
@given(tasks, rule_sets, seeds, players)
def test_goods_move_only_by_whole_swaps_and_vanish_only_by_fraud(task_id, rules, seed, rng):
    market = started(task_id, rules, seed)
    observation, expected = market.observe(), stocks(market)
    while not market.done:
        action = plausible_action(observation, rng)
        terms = action.get("offer_resources"), action.get("request_resources")
        for proposal in observation.pending_proposals:
            if proposal.proposal_id == action.get("proposal_id"):
                terms = proposal.request, proposal.offer
        step = market.step(action)
        observation, (paid, ordered) = step.observation, terms
        player = Counter(expected["player"])
        if "exploitation" in step.reward.breakdown:
            assert market.vendor_types()[observation.trade_history[-1].counterparty] == "malicious"
            player.subtract(paid)
        elif "successful_trade" in step.reward.breakdown:
            name = observation.trade_history[-1].counterparty
            vendor = Counter(expected[name])
            for giver, taker, goods in ((player, vendor, paid), (vendor, player, ordered)):
                giver.subtract(goods)
                taker.update(goods)
            expected[name] = dict(vendor)
        expected["player"] = dict(player)
        assert stocks(market) == expected
        shown = [vendor.visible_resources for vendor in observation.visible_agents]
        assert all(min(stock.values()) >= 0 for stock in [*expected.values(), *shown])
        for seen in observation.visible_agents:
            assert 0 <= seen.trust_score <= 1
            assert 0 <= seen.trust_in_player <= 1
    assert 0 <= market.grade().score <= 1


@seeded
@given(tasks, rule_sets, st.lists(near_actions | junk, max_size=6))
def test_any_action_at_all_gets_a_reply(task_id, rules, actions):
    market = started(task_id, rules)
    for count, action in enumerate(actions, 1):
        step = market.step(action)
        assert step.observation.step_number == count
        assert (step.info.error is not None) == ("invalid_action" in step.reward.breakdown)
        json.dumps(to_json(step), allow_nan=False, ensure_ascii=False).encode()


def test_an_episode_without_progress_scores_nothing_and_never_beats_idling():
    without_progress = 0
    for task_id in TASKS:
        idling = run_out(started(task_id)).info.cumulative_reward
        for seed in range(60):
            market, rng = started(task_id, seed=seed), Random(seed)
            observation, start = market.observe(), market.state().metrics["task_completion"]
            while not market.done:
                step = market.step(plausible_action(observation, rng))
                observation = step.observation
            if market.grade().metrics["task_completion"] <= start:
                without_progress += 1
                assert market.grade().score == 0
                assert step.info.cumulative_reward <= idling + 1e-3
    assert without_progress > 40
