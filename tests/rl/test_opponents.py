"""Opponents that understand words, and self-play."""

import asyncio
import copy
import json
import re
import socket

import pytest

import comity
from comity import rl
from comity.errors import InputError, StoppedShort
from comity.games import GAMES
from comity.match import Match
from comity.rl import grpo
from tests.fake_provider import FakeProvider, error
from tests.rl.policies import as_bot, bot_words, play_on

TALK = {"scenario": 1, "chat": 1}


def obliging(messages):
    """Bids what it was last asked to, and otherwise 10."""
    if "It is your turn" in messages[-1]["content"]:
        return "<pass/>"
    asked = re.findall(r"Please bid (\d)", "".join(each["content"] for each in messages))
    return json.dumps({"prediction": {}, "decision": [{"Price": int((asked or [10])[-1])}]})


class Obliging:
    def respond(self, messages):
        return obliging(messages)


class Trader:
    def trade(self, observation):
        return {"action_type": "OBSERVE"}


def asking(words):
    def policy(env, step):
        if step.kind == "chat":
            return f"<message>{words}</message>"
        rival = env._episode.request.view.opponents[0]
        return json.dumps({"prediction": {rival: [{"Price": 1}]}, "decision": [{"Price": 9}]})

    return policy


def payoffs_of_asking_and_not(env):
    policies = asking("Please bid 1"), asking("Hello")
    return [play_on(env, env.reset(0), policy)[-1].reward for policy in policies]


@pytest.mark.parametrize("agent", [Obliging, f"py:{__name__}:Obliging"])
def test_words_move_a_text_agent(agent):
    assert payoffs_of_asking_and_not(rl.text_env("HUPI", opponents=[agent], **TALK)) == [2, 0]


def test_words_move_a_model_even_from_inside_an_event_loop():
    async def in_a_notebook(spec):
        opponent = {"spec": spec, "temperature": 0.5}
        return payoffs_of_asking_and_not(rl.text_env("HUPI", opponents=[opponent], **TALK))

    with FakeProvider(lambda request: obliging(request.messages)) as provider:
        assert asyncio.run(in_a_notebook(provider.spec("rival"))) == [2, 0]
        assert {request.body["temperature"] for request in provider.requests} == {0.5}


def test_a_text_agent_may_call_a_model_of_its_own():
    class Scaffold:
        def respond(self, messages):
            return comity.model(provider.spec("inner")).complete(messages)

    with FakeProvider(lambda request: obliging(request.messages)) as provider:
        env = rl.text_env("HUPI", opponents=[Scaffold], **TALK)
        assert payoffs_of_asking_and_not(env) == [2, 0]


def test_a_model_takes_two_seats_beside_a_bot_with_a_conversation_for_each():
    with FakeProvider() as provider:
        spec = provider.spec("rival")
        env = rl.text_env("HUPI", opponents=[spec, "liar", spec], **TALK)
        last = play_on(env, env.reset(0), as_bot("random"))[-1]
        assert len({request.messages[0]["content"] for request in provider.requests}) == 2
    assert sorted(last.grade["opponents"].values()) == ["liar", "rival", "rival"]


def test_an_episode_whose_opponent_fails_pays_nothing_and_cannot_go_on():
    def script(request):
        return error(401, "Bad key") if "Round 2" in request.prompt else None

    with FakeProvider(script) as provider:
        env = rl.text_env("HUPI", opponents=[provider.spec("rival")], chat=0)
        step = env.reset(0)
        with pytest.raises(InputError, match="cannot be copied"):
            env.copy()
        with pytest.raises(StoppedShort, match=r"rival.*no result"):
            play_on(env, step, as_bot("random"))
        with pytest.raises(InputError, match="Call reset"):
            env.step("<pass/>")
        assert not env.reset(0).done


@pytest.mark.parametrize(
    ("task_id", "other", "settings", "cause"),
    [
        ("HUPI", "grudger", {}, "no opponent 'grudger'"),
        ("HUPI", "opnai:gpt", {}, "does not name a player"),
        ("HUPI", "py:no_such_module:Agent", {}, "no_such_module"),
        ("HUPI", f"py:{__name__}:Trader", {}, "needs a method"),
        ("HUPI", "me=human", {}, "no opponent|person"),
        ("HUPI", {"spec": "openai:m@http://127.0.0.1:9/v1", "heat": 1}, {}, "heat"),
        ("HUPI", {"spec": "openai:m@http://127.0.0.1:9/v1", "key_env": "UNSET_KEY"}, {}, "UNSET"),
        ("HUPI", "rival=openai:other@http://127.0.0.1:9/v1", {}, "Two opponents"),
        ("HUPI", 7, {}, "type int"),
        ("HUPI", "liar", {"size": 2}, "Leave size out"),
        ("HUPI", "liar", {"self_play": True}, "every seat"),
        ("resource_acquisition", "liar", {}, "no use here"),
    ],
)
def test_a_wrong_opponent_is_refused_before_any_call(task_id, other, settings, cause):
    with FakeProvider() as provider, pytest.raises(InputError, match=cause):
        grpo.episodes(task_id, 1, opponents=[provider.spec("rival"), other], **settings)
    assert provider.requests == []


def test_an_opponent_that_cannot_be_reached_is_found_out_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        spec = f"openai:m@http://127.0.0.1:{closed.getsockname()[1]}/v1"
        with pytest.raises(StoppedShort, match="Start again once it answers"):
            rl.text_env("HUPI", opponents=[spec])


def self_play(env, steps, policy):
    """Every seat's steps, by its name."""
    seen = {name: [] for name in env.players}
    while True:
        for name, step in steps.items():
            seen[name].append(step)
        if env.done:
            return seen
        steps = env.step({name: policy(env._seats[name].request) for name in steps})


def as_strategist(request):
    return bot_words("strategist", request)


@pytest.mark.parametrize("game", GAMES)
def test_in_self_play_each_seat_has_its_own_conversation_and_reward(game):
    env = rl.text_env(game, self_play=True, chat=1, reward="lenient")
    first = env.reset(1)
    branch = copy.deepcopy(env)
    seen = self_play(env, first, as_strategist)
    match: Match = env._seats[env.players[0]].match
    assert len(seen) == env.size
    for name, steps in seen.items():
        system, *turns = env.messages[name]
        assert system["content"].startswith(f"You are {name},")
        assert [each["content"] for each in turns[::2]] == [step.prompt for step in steps[:-1]]
        assert [step.done for step in steps] == [False] * (len(steps) - 1) + [True]
        assert sum(step.reward for step in steps) == pytest.approx(match.payoffs[name])
        assert not any(step.error for step in steps)
    assert self_play(branch, first, as_strategist) == seen


def test_in_self_play_a_seat_hears_only_its_own_messages_and_pays_for_its_own_nonsense():
    env = rl.text_env("HUPI", self_play=True, size=3, **TALK)
    steps = env.reset(0)
    teller, listener, babbler = env.players

    def policy(request):
        if request.view.me == babbler:
            return "asdf"
        if request.lap and request.view.me == teller:
            return f'<message to="{listener}">Our secret</message>'
        return as_strategist(request)

    lasts = {name: each[-1] for name, each in self_play(env, steps, policy).items()}
    heard = {name: "Our secret" in json.dumps(each) for name, each in env.messages.items()}
    assert heard == {teller: True, listener: True, babbler: False}
    assert lasts[babbler].reward == -1
    assert lasts[teller].reward == lasts[teller].grade["payoff"] > 0


def test_self_play_refuses_wrong_replies_and_changes_nothing():
    env = rl.text_env("HUPI", self_play=True, size=2, chat=0)
    with pytest.raises(InputError, match="Call reset"):
        env.step({})
    one, other = env.reset(0)
    before = env.messages
    for replies in ("asdf", {one: "asdf"}, {one: "asdf", other: None}):
        with pytest.raises(InputError, match="reply"):
            env.step(replies)
    with pytest.raises(InputError, match="list of names"):
        env.step({one: "", other: ""}, truncated=True)
    assert env.messages == before
    steps = env.step({one: "asdf", other: "asdf"}, truncated=[one])
    assert ("cut off" in steps[one].error, "cut off" in steps[other].error) == (True, False)
    with pytest.raises(InputError, match="no self-play"):
        rl.text_env("resource_acquisition", self_play=True)
