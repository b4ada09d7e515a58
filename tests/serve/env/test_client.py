import jsonschema

from comity.market import ActionType
from comity.serve.env.client import (
    ArenaAction,
    ArenaObservation,
    ComityEnv,
    MarketAction,
    TextAction,
)
from tests.serve.env.playing import FIRST_TRADE, as_data, as_json_text, play


def test_the_typed_client_plays_the_market(url):
    with ComityEnv(url).sync() as env:
        env.reset(seed=42, episode_id="mine")
        result = env.step(MarketAction(**FIRST_TRADE))
        assert result.observation.trade_history[0].outcome == "success"
        result = env.step(TextAction(text='<decision>{"action_type": "OBSERVE"}</decision>'))
        assert result.observation.error is None
        while not result.done:
            result = env.step(MarketAction(ActionType.OBSERVE))
        state = env.state()
    assert result.observation.grade.metrics["successful_trades"] == 1
    assert (state.episode_id, state.step_count, state.seed) == ("mine", 20, 42)


def test_the_typed_client_plays_a_match(url):
    answer = ArenaAction(message="Hello.", decision=[{"Amount": 2}])
    with ComityEnv(url).sync() as env:
        result = env.reset(task_id="TragedyOfCommons", seed=1, opponents=["cooperator"], chat=1)
        while not result.done:
            result = env.step(answer)
    seen = result.observation
    assert isinstance(seen, ArenaObservation)
    assert seen.moves[0].action == answer.decision
    assert "Hello." in [message.text for message in seen.messages]
    assert seen.grade.scores[seen.view["me"]] == 10


def test_the_published_schemas_describe_what_is_sent(env, http):
    schemas = {k: jsonschema.Draft202012Validator(v) for k, v in http.get("/schema").json().items()}
    schemas["action"].validate(FIRST_TRADE)
    assert not schemas["action"].is_valid({"action_type": "STEAL"})
    assert not schemas["observation"].is_valid({"task_id": "HUPI"})
    for task_id in ("resource_acquisition", "Survivor"):
        first, *_, last = play(env, task_id=task_id, seed=1, structured=True)
        schemas["observation"].validate(first.observation)
        schemas["observation"].validate(last.observation)
        schemas["action"].validate(as_json_text(first.observation))
        schemas["state"].validate(env.state())
    schemas["action"].validate(as_data(first.observation))
