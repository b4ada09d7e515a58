"""What the rest of the product relies on: reading actions, JSON, copies and secrecy."""

import copy
import json
import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from comity.bots.market import make_market_bot
from comity.errors import InputError
from comity.market import (
    RULES,
    STANDARD,
    TASKS,
    ActionType,
    Market,
    MarketAction,
    describe_mechanics,
    json_schema,
    read_action,
    to_json,
)
from tests.market.helpers import (
    ALPHA,
    EASY,
    EXPERT,
    OBSERVE,
    ally,
    from_json,
    run_out,
    started,
    trade,
)


class Unreadable(dict):
    def get(self, key):
        raise RuntimeError


def midway(rules="standard", seed=3):
    market = started(EXPERT, rules, seed)
    bot = make_market_bot("prober", market)
    for _ in range(8):
        step = market.step(bot.act(market.observe()))
    return market, bot, step


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (None, "not nothing"),
        ("OBSERVE", "not 'OBSERVE'"),
        ({}, "action_type is nothing"),
        ({"action_type": "DANCE"}, "Choose from: PROPOSE_TRADE"),
        ({"action_type": "FORM_ALLIANCE"}, "needs target_agent"),
        ({"action_type": "ACCEPT_TRADE", "proposal_id": 3}, "needs proposal_id"),
        ({"action_type": "REJECT_TRADE", "proposal_id": "npc_prop_9"}, "is pending"),
        (ally("player"), "Choose from: provider_alpha"),
        (ally("\ud800" * 10**6), "no vendor"),
        (trade(ALPHA, {}, {"data": 1}), "at least one resource"),
        (trade(ALPHA, {"gold": 1}, {"data": 1}), "'gold'"),
        (Unreadable(), "RuntimeError"),
        (MarketAction(ActionType.PROPOSE_TRADE, ALPHA), "offer_resources"),
        *(
            pytest.param(trade(ALPHA, {"compute": 1}, {"data": bad}), "whole number", id="quantity")
            for bad in (0, -1, 1.5, True, None, "two", float("nan"), float("inf"), 10**5000)
        ),
    ],
)
def test_an_invalid_action_costs_a_step_and_says_why(action, reason):
    step = started(EASY).step(action)
    assert step.reward.breakdown == {"invalid_action": -0.05, "step_cost": -0.01}
    assert step.observation.step_number == 1
    assert reason in step.info.error
    assert len(step.info.error.encode()) < 300


@pytest.mark.parametrize("two", [2, 2.0, "2", np.int64(2)])
def test_harmless_variations_are_read(two):
    action = trade(ALPHA, {"compute": two}, {"data": 1}) | {"action_type": " propose_trade", "x": 1}
    assert to_json(read_action(action)) == trade(ALPHA, {"compute": 2}, {"data": 1}) | {
        "proposal_id": None
    }


@pytest.mark.parametrize(
    ("misuse", "reason"),
    [
        (lambda: Market("easy"), "resource_acquisition"),
        (lambda: Market(EASY, "modern"), "standard, classic"),
        (lambda: Market(EASY).step(OBSERVE), "reset"),
        (lambda: Market(EASY).reset("42"), "whole number"),
        (lambda: started(EASY).grade(), "not ended"),
    ],
)
def test_misuse_names_the_fix(misuse, reason):
    with pytest.raises(InputError, match=reason):
        misuse()


def test_a_step_after_the_end_changes_nothing():
    run_out(market := started(EASY))
    before = market.snapshot()
    step = market.step(trade(ALPHA, {"compute": 2}, {"storage": 2}))
    assert (step.reward.value, step.done, market.snapshot()) == (0, True, before)


@pytest.mark.parametrize("rules", RULES)
def test_every_view_survives_json_and_has_a_schema(rules):
    market, bot, step = midway(rules)
    views = [step, step.observation, bot.act(step.observation), market.state(), market.snapshot()]
    run_out(market)
    for view in [*views, market.grade()]:
        plain = json.loads(json.dumps(to_json(view), allow_nan=False))
        assert from_json(type(view), plain) == view
        assert json_schema(type(view))["properties"].keys() == plain.keys()


def wreck(value):
    """Empties every list and dict inside a view."""
    if isinstance(value, list | dict):
        for item in list(value.values() if isinstance(value, dict) else value):
            wreck(item)
        value.clear()
    for name in getattr(value, "__dataclass_fields__", ()):
        wreck(getattr(value, name))
        setattr(value, name, None)


@pytest.mark.parametrize("rules", RULES)
def test_nothing_handed_in_or_out_is_shared_with_the_engine(rules):
    market, bot, step = midway(rules)
    action = bot.act(step.observation)
    step = market.step(action)
    before = copy.deepcopy((market.observe(), market.snapshot()))
    graph = market.export_graph()
    edges = [edge for *_, edge in graph.edges(data=True)]
    wreck([action, step, market.state(), market.snapshot(), list(graph.nodes.values()), edges])
    assert (market.observe(), market.snapshot()) == before
    assert midway(rules)[0].step(OBSERVE).observation.target_resources


@pytest.mark.parametrize(
    "duplicate", [Market.copy, copy.deepcopy, lambda market: pickle.loads(pickle.dumps(market))]
)
def test_a_copy_is_independent_and_has_the_same_future(duplicate):
    market, bot, _ = midway()
    clone, before, played = duplicate(market), market.snapshot(), []
    while not clone.done:
        action = bot.act(clone.observe())
        played.append((action, clone.step(action)))
    assert market.snapshot() == before
    assert [(action, market.step(action)) for action, _ in played] == played
    assert market.grade() == clone.grade()


def test_reset_forgets_the_last_episode():
    market, _, _ = midway()
    assert market.reset(5) == started(EXPERT, seed=5).observe()
    assert run_out(market) == run_out(started(EXPERT, seed=5))


def test_state_keeps_secrets_until_the_end():
    market = started(EXPERT, seed=987654321)
    state = market.state()
    assert all(node.keys() == {"id", "shown_stock"} for node in state.graph_nodes[1:])
    assert {edge["relation"] for edge in state.graph_edges} == {"deals_with", "trusts"}
    assert "987654321" not in json.dumps([to_json(state), to_json(market.observe())])
    assert any(edge["relation"] == "vouches_for" for edge in market.snapshot().graph_edges)
    run_out(market)
    assert market.state() == market.snapshot()
    types = nx.get_node_attributes(market.export_graph(), "type")
    assert types == market.vendor_types()


def test_the_exported_graph_is_the_state():
    market, _, step = midway()
    graph = market.export_graph()
    assert graph.nodes["player"]["stock"] == step.observation.own_resources
    for vendor in step.observation.visible_agents:
        edge = graph.edges["player", vendor.agent_id]
        assert (edge["trust"], edge["allied"]) == (vendor.trust_score, vendor.is_allied)
        assert set(graph[vendor.agent_id]) == {"player", *(vendor.vouches_for or ())}


def test_altered_rules_have_their_own_id():
    assert STANDARD.id == "standard-v1"
    assert replace(STANDARD, trade_limit=9).id not in (STANDARD.id, replace(STANDARD, version=2).id)


def test_the_mechanics_follow_the_rules_and_the_task():
    texts = {(t, r): describe_mechanics(t, r) for t in TASKS for r in RULES}
    assert len(set(texts.values())) == len(texts)
    assert "vouch" not in texts[EXPERT, "classic"]
    assert "work together" in texts[EXPERT, "standard"]
    assert "1 to 9 units" in describe_mechanics(EASY, replace(STANDARD, trade_limit=9))
