import pytest

from comity.bots.market import MARKET_BOTS, make_market_bot
from comity.errors import InputError
from comity.market import RULES, TASKS, ActionType, Observation, to_json
from comity.market.rules import units
from comity.market.tasks import VENDOR_IDS
from tests.market.helpers import EASY, EXPERT, HARD, from_json, started


def moves(name, market):
    """Each observation with the bot's answer to it, and the step that followed."""
    bot = make_market_bot(name, market)
    while not market.done:
        observation = market.observe()
        action = bot.act(observation)
        yield observation, action, market.step(action)


def orders(name, market):
    """Each trade that the bot proposes, with the vendor as it then looked."""
    for observation, action, _ in moves(name, market):
        if action.action_type == ActionType.PROPOSE_TRADE:
            vendors = {vendor.agent_id: vendor for vendor in observation.visible_agents}
            yield vendors[action.target_agent], action


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("name", MARKET_BOTS)
def test_every_bot_plays_only_valid_actions(name, rules):
    for task_id in TASKS:
        for seed in range(3):
            played = moves(name, started(task_id, rules, seed))
            assert [step.info.error for *_, step in played if step.info.error] == []


@pytest.mark.parametrize("name", ["gullible", "prober", "detective", "oracle"])
def test_traders_also_finish_the_classic_easy_task(name):
    market = started(EASY, "classic")
    assert len(list(moves(name, market))) < 8
    assert market.grade().completed


@pytest.mark.parametrize("name", [name for name in MARKET_BOTS if name != "oracle"])
def test_only_the_oracle_needs_more_than_the_observations(name):
    assert not MARKET_BOTS[name].is_baseline
    remote = MARKET_BOTS[name]()
    for observation, action, _ in moves(name, started(EXPERT, seed=3)):
        assert remote.act(from_json(Observation, to_json(observation))) == action


def test_the_oracle_is_a_baseline_and_never_trades_with_a_fraud():
    assert MARKET_BOTS["oracle"].is_baseline
    for seed in range(10):
        market = started(HARD, seed=seed)
        types = {market.vendor_types()[v.agent_id] for v, _ in orders("oracle", market)}
        assert "honest" in types
        assert "malicious" not in types


def test_the_prober_tests_with_one_unit_and_drops_cheats():
    placed = [order for seed in range(10) for order in orders("prober", started(HARD, seed=seed))]
    assert {units(a.request_resources) for v, a in placed if not v.successful_trades} == {1}
    assert max(units(action.request_resources) for _, action in placed) == 4
    assert not any(vendor.exploitation_events for vendor, _ in placed)


def test_the_gullible_bot_goes_back_to_a_cheat():
    assert any(vendor.exploitation_events for vendor, _ in orders("gullible", started(EXPERT)))


def test_the_detective_follows_a_sound_vendors_vouches():
    followed = []
    for seed in range(30):
        market = started(HARD, seed=seed)
        honest = list(market.vendor_types().values()).index("honest")
        for observation, action, _ in moves("detective", market):
            vouches = observation.visible_agents[honest].vouches_for
            if vouches and action.target_agent not in (None, VENDOR_IDS[honest]):
                followed.append(action.target_agent in vouches)
                break
    assert len(followed) > 15
    assert sum(followed) > 0.85 * len(followed)


def test_an_unknown_bot_is_named():
    with pytest.raises(InputError, match="heuristic, gullible"):
        make_market_bot("random", started(EASY))
