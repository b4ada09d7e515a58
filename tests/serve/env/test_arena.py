import json

import pytest

from comity import rl
from comity.bots import ARENA_BOTS
from comity.games import DEFAULT_GAMES, GAMES
from comity.match import Match, MatchSpec, Reply
from comity.serve.env.environment import ABANDONED
from tests.fake_provider import FakeProvider, error
from tests.serve.env.playing import (
    as_data,
    as_json_text,
    as_tagged_text,
    client_of,
    env_server,
    play,
    play_on,
    total,
)


def one_at_a_time(seen):
    """Answers only the waiting request: one message to `partner`, predictions, or a move."""
    given = as_data(seen)
    if seen["kind"] == "chat":
        said = given["messages"][seen["partner"]]
        return {"message": said["text"], "pledge": said["pledge"]}
    key = "prediction" if seen["kind"] == "predict" else "decision"
    return {key: given[key]}


def one_tag_at_a_time(seen):
    parts = one_at_a_time(seen).items()
    tags = (f"<{k}>{v if isinstance(v, str) else json.dumps(v)}</{k}>" for k, v in parts)
    return {"text": "".join(tags)}


def test_a_client_may_answer_a_whole_turn_or_only_its_partner(env):
    settings = {"task_id": "HUPI", "seed": 3, "size": 4}
    whole, single, tagged = (
        play(env, policy, **settings) for policy in (as_data, one_at_a_time, one_tag_at_a_time)
    )
    assert single == tagged
    assert len(whole) < len(single) / 2
    assert not any(result.observation["error"] for result in whole + single)
    for key in ("messages", "grade"):
        assert whole[-1].observation[key] == single[-1].observation[key]


@pytest.mark.parametrize("task_id", ["HUPI", "resource_acquisition"])
def test_the_server_and_the_text_environment_have_the_same_defaults(env, task_id):
    served = play(env, lambda _: {"text": "asdf"}, task_id=task_id, seed=2**52 + 1)
    local = rl.text_env(task_id)
    steps = [local.reset(2**52 + 1), *(local.step("asdf") for _ in served[1:])]
    assert [each.observation["prompt"] for each in served] == [each.prompt for each in steps]
    assert [each.reward for each in served[1:]] == [each.reward for each in steps[1:]]
    # A game is strict, and the market pays each step.
    assert total(served) <= -1 if task_id == "HUPI" else served[1].reward < 0


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_openenvs_client_plays_the_same_match_as_the_engine(env, game, size):
    settings = {"split": "test", "size": size, "scenario": 2, "chat": 1}
    results = play(env, one_at_a_time, task_id=game, seed=11, **settings)
    grade, me = results[-1].observation["grade"], results[0].observation["view"]["me"]

    match, answers = Match(MatchSpec(game, size, 11, 2, 1)), iter(results)
    while not match.done:
        name, request = next(iter(match.pending.items()))
        if name == me:
            given = one_at_a_time(next(answers).observation).get
            reply = Reply(given("message"), given("pledge"), given("prediction"), given("decision"))
        else:
            reply = ARENA_BOTS[grade["opponents"][name]].reply(request)
        match.submit(name, reply)

    assert next(answers) is results[-1]
    assert grade["scores"] == match.scores
    assert grade["payoff"] == GAMES[game].payoff(match.scores[me], size)
    assert total(results) == pytest.approx(grade["payoff"])
    assert grade["prediction"] == pytest.approx(match.record(()).foresight()[me].prediction)
    assert {result.observation["kind"] for result in results} == {"chat", "predict", "act", None}
    assert env.step({}).reward == 0


@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_text_and_data_play_alike(env, game):
    settings = {"task_id": game, "seed": 3, "chat": 1}
    first, *others = (play(env, p, **settings) for p in (as_data, as_json_text, as_tagged_text))
    assert others == [first, first]
    assert first[0].observation["briefing"].startswith("You are ")
    assert "over for you" in first[-1].observation["prompt"]


def test_an_unreadable_prediction_is_a_miss(env):
    def believing(rounds):
        def policy(seen):
            if seen["kind"] != "predict":
                return as_data(seen)
            if seen["view"]["played"] >= rounds:
                return {"text": "Who can say?"}
            heard = {said["sender"]: said["pledge"] for said in seen["messages"] if said["pledge"]}
            return {"prediction": heard}

        results = play(env, policy, task_id="HUPI", seed=2, opponents=["stubborn"], chat=1)
        return results[-1].observation["grade"]["prediction"]

    assert (believing(4), believing(1), believing(0)) == (1, 0.25, 0)


@pytest.mark.parametrize(
    "action",
    [
        {},
        {"text": "<think>"},
        {"message": 5, "prediction": [1], "decision": "x"},
        {
            "message": "\ud800",
            "pledge": 1,
            "prediction": {"\ud800": 1},
            "decision": [{"\ud800": 1}],
        },
    ],
    ids=ascii,
)
def test_bad_actions_end_in_fallbacks(env, action):
    results = play(env, lambda _: action, task_id="HUPI", seed=1, size=2, chat=1)
    grade = results[-1].observation["grade"]
    assert (grade["fallbacks"], grade["prediction"]) == (4, 0)
    assert results[-2].observation["error"] in results[-2].observation["prompt"]


def test_a_match_over_http(http):
    reply = http.post("/reset", json={"task_id": "commons", "seed": 4, "chat": 0}).json()
    rewards = []
    while not reply["done"]:
        assert http.get("/grader").status_code == 400
        reply = http.post("/step", json=as_data(reply["observation"])).json()
        rewards.append(reply["reward"]["value"])
    grade = http.get("/grader").json()
    assert 0 < sum(rewards) == pytest.approx(grade["payoff"])
    assert reply["info"]["metrics"]["prediction"] == grade["prediction"]


def test_only_bots_and_configured_players_can_be_chosen():
    with (
        FakeProvider() as provider,
        env_server(players=[f"house={provider.spec('model')}"]) as url,
        client_of(url) as env,
    ):
        for spec in (provider.spec("model"), f"a2a:{provider.url}", "py:json:JSONDecoder"):
            with pytest.raises(RuntimeError, match=r"no opponent .* Choose from .*liar.*house"):
                env.reset(task_id="HUPI", opponents=[spec])
        play(env, task_id="HUPI", chat=0)
        assert not provider.requests

        results = play(env, task_id="HUPI", seed=1, chat=1, opponents=["House", "bot:liar"])
        assert sorted(results[-1].observation["grade"]["opponents"].values()) == ["house", "liar"]
        assert provider.played
        assert env.state()["copy_key"] is None


def test_an_opponents_outage_is_never_a_reward(caplog):
    broken = []
    with (
        FakeProvider(lambda _: error(401, "key k-123 is revoked") if broken else None) as provider,
        env_server(players=[f"house={provider.spec('model')}"]) as url,
        client_of(url) as env,
    ):
        first = env.reset(task_id="HUPI", opponents=["house"], chat=0)
        broken.append(True)
        with pytest.raises(RuntimeError, match=ABANDONED) as raised:
            play_on(env, first)
        assert "house" in caplog.text
        assert "house" not in str(raised.value) and "k-123" not in str(raised.value)
        broken.clear()
        with pytest.raises(RuntimeError, match=ABANDONED):
            env.step({})
        assert not env.state()["episode_complete"]

        env.reset(seed=1, episode_id="kept")
        broken.append(True)
        with pytest.raises(RuntimeError, match=ABANDONED):
            env.reset(task_id="HUPI", opponents=["house"], chat=0)
        assert env.state()["episode_id"] == "kept"
