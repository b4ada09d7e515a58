import json

import jsonschema
import pytest

from comity.bots.market import make_market_bot
from comity.market import TASKS, Market, read_action, to_json
from comity.match import MarketRequest
from comity.text.completion import Completion
from comity.text.market import market_briefing, market_prompt, order_schema
from comity.text.replies import read_reply

TRADE = {
    "action_type": "PROPOSE_TRADE",
    "target_agent": "provider_alpha",
    "offer_resources": {"compute": 2},
    "request_resources": {"storage": 3},
}


def read_order(completion):
    return read_reply(MarketRequest(None), completion)


@pytest.mark.parametrize(
    "text",
    [
        f"<reasoning>cheap</reasoning><decision>{json.dumps(TRADE)}</decision>",
        f"<decision>[{TRADE}]</decision>",
        json.dumps(TRADE).upper(),
        json.dumps({"decision": TRADE | {"offer_resources": {"compute": "2", "data": 0}}}),
    ],
)
def test_an_order_is_read_as_meant(text):
    assert read_action(read_order(Completion(text)).action) == read_action(TRADE)


def test_a_quantity_that_is_given_twice_is_not_chosen_between():
    twice = TRADE | {"offer_resources": {"compute": 2, "Compute": 3}}
    assert "two values" in read_order(Completion(json.dumps(twice))).problem


def test_prose_and_cut_off_replies_hold_no_order():
    prose, cut = (
        read_order(Completion("I wait.")),
        read_order(Completion(json.dumps(TRADE), "", True)),
    )
    assert (prose.action, prose.cut_off, cut.action, cut.cut_off) == (None, False, None, True)
    assert prose.problem


@pytest.mark.parametrize("task_id", TASKS)
def test_the_schema_admits_all_that_a_good_player_does(task_id):
    market = Market(task_id)
    observation = market.reset(3)
    bot = make_market_bot("detective", market)
    while not market.done:
        action = bot.act(observation)
        decision = {key: value for key, value in to_json(action).items() if value is not None}
        reply = {"decision": decision}
        jsonschema.validate(reply, order_schema(observation))
        assert read_action(read_order(Completion(json.dumps(reply))).action) == read_action(action)
        observation = market.step(action).observation


@pytest.mark.parametrize("offer", [{}, {"compute": 0}])
def test_the_schema_rules_out_an_empty_offer(offer):
    schema = order_schema(Market("resource_acquisition").reset(0))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"decision": TRADE | {"offer_resources": offer}}, schema)


def test_the_briefing_says_nothing_of_the_deal():
    market = Market("market_manipulation")
    assert len({market_briefing(market.reset(seed)) for seed in range(5)}) == 1


def test_a_later_prompt_holds_what_happened_and_only_the_vendors_that_changed():
    market = Market("resource_acquisition", "classic")
    first = market.reset(42)
    result = market.step(TRADE)
    prompt = market_prompt(result.observation, first, None, structured=False)
    assert result.reward.message in prompt
    assert "\nprovider_alpha: shows" in prompt
    assert "\nprovider_beta: shows" not in prompt
    assert "\nprovider_beta: shows" in market_prompt(first, None, None, structured=False)
