import pytest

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


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_openenvs_client_plays_the_same_match_as_the_engine(env, game, size):
    results = play(env, task_id=game, seed=11, size=size, scenario=2, chat=1)
    grade, me = results[-1].observation["grade"], results[0].observation["view"]["me"]

    match, answers = Match(MatchSpec(game, size, 11, 2, 1)), iter(results)
    while not match.done:
        name, request = next(iter(match.pending.items()))
        if name == me:
            given = as_data(next(answers).observation).get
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
