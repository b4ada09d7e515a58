import json
from statistics import fmean

import pytest

from comity.bots.market import make_market_bot
from comity.market import TASKS, Market, Observation, to_json
from comity.text.market import market_briefing
from tests.market.helpers import from_json
from tests.serve.env.playing import (
    FIRST_TRADE,
    OBSERVE,
    as_data,
    as_json_text,
    as_tagged_text,
    play,
)


@pytest.mark.parametrize("rules", ["standard", "classic"])
@pytest.mark.parametrize("task_id", TASKS)
def test_openenvs_client_plays_the_same_episode_as_the_engine(env, task_id, rules):
    market = Market(task_id, rules)
    seen, result = market.reset(5), env.reset(task_id=task_id, seed=5, rules=rules)
    assert result.observation["briefing"] == market_briefing(seen)
    bot = make_market_bot("detective", market)
    while not market.done:
        assert from_json(Observation, result.observation) == seen
        assert result.observation["grade"] is None
        action = bot.act(seen)
        expected, result = market.step(action), env.step(to_json(action))
        assert (result.reward, result.done) == (expected.reward.value, expected.done)
        seen = expected.observation
    assert result.observation["grade"] == to_json(market.grade())
    after = env.step(OBSERVE)
    assert (after.reward, after.done, env.state()["step_count"]) == (0, True, seen.step_number)


def test_text_and_data_play_alike(env):
    settings = {"task_id": "coalition_building", "seed": 3, "structured": True}
    first, *others = (play(env, p, **settings) for p in (as_data, as_json_text, as_tagged_text))
    assert others == [first, first]
    assert "JSON" in first[0].observation["prompt"]


def test_a_policy_that_reads_data_can_do_without_text(env):
    worded, bare = (play(env, lambda _: FIRST_TRADE, seed=1, text=text) for text in (True, False))
    blank = {"briefing": None, "prompt": ""}
    assert [each.observation | blank for each in worded] == [each.observation for each in bare]


def test_the_documented_round_over_http(http):
    first = http.post("/reset", json={"task_id": "resource_acquisition", "seed": 42}).json()
    assert first["own_resources"] == first["observation"]["own_resources"]
    assert (first["reward"], first["done"]) == (None, False)
    traded = http.post("/step", json=FIRST_TRADE).json()
    assert traded["observation"]["trade_history"][0]["outcome"] == "success"
    assert traded["reward"]["value"] == pytest.approx(sum(traded["reward"]["breakdown"].values()))
    assert traded["info"]["step"] == traded["info"]["metrics"]["successful_trades"] == 1
    assert http.get("/grader").status_code == 400
    rewards = [traded["reward"]["value"]]
    for _ in range(19):
        waited = http.post("/step", json={"action": OBSERVE}).json()
        rewards.append(waited["reward"])
    state, grade = http.get("/state").json(), http.get("/grader").json()
    assert waited["done"] and state["episode_complete"]
    assert state["cumulative_reward"] == pytest.approx(sum(rewards))
    assert state["graph_nodes"] and state["graph_edges"] and state["current_step"] == 20
    assert 0 < grade["score"] < 1 and grade["passed"] is False


def test_the_baseline_is_the_published_one_unless_asked_otherwise(http):
    rows = http.post("/baseline").json()
    assert [row["score"] for row in rows] == [0.8375, 0.6775, 0.6310, 0.5317]
    assert round(fmean(row["score"] for row in rows), 4) == 0.6694
    assert rows[0]["steps_taken"] == 13
    for body in ({"seed": 1}, {"rules": "standard"}):
        assert http.post("/baseline", json=body).json()[1:] != rows[1:]
    assert http.post("/baseline", json={"player": "openai:any"}).status_code == 400


def test_every_listed_task_can_be_started(http):
    tasks, games = http.get("/tasks").json(), http.get("/games").json()
    assert [task["task_id"] for task in tasks] == list(TASKS)
    assert "action_type" in tasks[0]["action_schema"]["properties"]
    assert [each["task_id"] for each in tasks + games] == http.get("/").json()["task_ids"]
    for each in tasks + games:
        assert http.post("/reset", json={"task_id": each["task_id"]}).json()["prompt"]


BAD_ACTIONS = [
    {},
    {"action_type": "STEAL"},
    {"action_type": ["OBSERVE"], "metadata": 3},
    FIRST_TRADE | {"offer_resources": {"compute": float("nan")}},
    FIRST_TRADE | {"target_agent": "\ud800"},
    {"text": "<think>never closed"},
    {"text": '<decision>{"action_type": "OBSERVE"}</decision>', "truncated": True},
    {"text": 7},
    {"decision": "\ud800"},
]


@pytest.mark.parametrize("action", BAD_ACTIONS, ids=ascii)
def test_a_bad_action_is_an_invalid_action(env, http, action):
    env.reset(seed=1)
    result = env.step(action)
    assert result.reward == -0.06
    assert result.observation["error"] in result.observation["prompt"]
    http.post("/reset")
    bare = http.post("/step", content=json.dumps(action)).json()
    assert "invalid_action" in bare["reward"]["breakdown"]
    assert http.post("/step", content=json.dumps({"action": action})).json()["reward"] == -0.06


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe{", b"[" * 10_000, b"1" * 5_000], ids=len)
def test_a_body_that_is_no_json_spends_no_step(http, body):
    http.post("/reset")
    assert http.post("/step", content=body).status_code == 400
    assert http.get("/state").json()["step_count"] == 0


@pytest.mark.parametrize("index", ["NaN", r'"\ud800"'])
def test_the_task_api_names_a_field_that_does_not_fit(http, index):
    body, headers = f'{{"split": "test", "index": {index}}}', {"Content-Type": "application/json"}
    reply = http.post("/comity/task", content=body, headers=headers)
    assert (reply.status_code, reply.json()["detail"][:11]) == (422, "body.index:")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_is_read_however_it_was_saved(http, encoding):
    reply = http.post("/reset", content='{"task_id": "HUPI"}\r\n'.encode(encoding))
    assert reply.json()["task_id"] == "HUPI"
