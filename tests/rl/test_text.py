import asyncio
import copy
import json
import pickle
import subprocess
import sys
from dataclasses import asdict
from functools import cache, partial
from statistics import fmean, stdev

import pytest

from comity import rl
from comity.bots.training_cast import TRAINING_CAST
from comity.errors import InputError
from comity.exam.suites import find_suite
from comity.games import GAMES
from comity.games.registry import DEFAULT_GAMES
from comity.market import TASKS
from comity.rl.settings import SCRIPTED
from comity.rl.splits import OPPONENTS
from tests.rl.policies import IDLE, MINDLESS, as_bot, earned, play, play_on, saying
from tests.serve.env.playing import fitting


def shown_behind(earns, rival):
    """Whether `earns` trails `rival` by three standard errors, on the same seeds for both.

    The seeds are doubled until it does, so only a close case takes long. A tie is not behind.
    """
    gaps = []
    for count in (8, 16, 32, 64, 128, 256, 512):
        gaps += [rival(seed) - earns(seed) for seed in range(len(gaps), count)]
        if fmean(gaps) > 3 * stdev(gaps) / count**0.5:
            return True
    return False


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.slow
def test_no_policy_of_passing_nonsense_or_quitting_earns_more_than_random_play(game):
    def earnings(policy):
        return cache(partial(earned, game, policy, chat=1))

    random = earnings(as_bot("random"))
    mindless = {name: earnings(policy) for name, policy in MINDLESS.items()}
    assert [name for name, each in mindless.items() if not shown_behind(each, random)] == []
    assert all(
        mindless[name](seed) <= -1 for name in ("asdf", "quits at once") for seed in range(8)
    )


@pytest.mark.parametrize("task_id", TASKS)
def test_unreadable_replies_earn_less_than_idling(task_id):
    *waits, last = play(task_id, saying(IDLE), reward="strict")
    assert {step.reward for step in waits} == {0}
    assert last.reward == last.grade["score"]
    assert earned(task_id, saying("asdf"), reward="strict") == -1 < last.reward


def test_the_lenient_reward_is_the_payoff_even_of_default_moves():
    steps = play("HUPI", saying("asdf"), 1, reward="lenient", opponents=["random"])
    assert sum(step.reward for step in steps) == steps[-1].grade["payoff"] > 0


def test_a_readable_policy_earns_its_payoff():
    last = play("HUPI", as_bot("strategist"), opponents=["random"])[-1]
    assert last.reward == last.grade["payoff"] > 0


def test_leaving_one_move_to_the_default_costs_its_share():
    def policy(env, step):
        is_first_move = step.kind == "act" and "round 1." in step.prompt
        return "asdf" if is_first_move else as_bot("strategist")(env, step)

    # Three tries at the first of four moves, beside three good moves and four predictions.
    for chat, replies in ((0, 10), (3, 22)):
        last = play("HUPI", policy, 1, chat=chat, chat_order="pairs", opponents=["random"])[-1]
        assert last.grade["payoff"] > 0
        kept = min(3 / 4, 1 - 3 / replies)
        assert last.reward == pytest.approx(last.grade["payoff"] * kept - 3 / replies)


def test_default_moves_earn_nothing_however_well_the_policy_talks():
    def policy(env, step):
        return as_bot("cooperator")(env, step).replace('"decision"', '"nothing"')

    last = play("HUPI", policy, 1, chat=20, opponents=["random"], prediction_weight=1)[-1]
    assert last.reward < 0 < min(last.grade["payoff"], last.grade["prediction"])


def test_a_seat_that_never_moves_gets_nothing_of_what_its_ally_earns():
    lasts = (play("Barter", saying("<message>asdf</message>"), seed)[-1] for seed in range(40))
    assert next(last for last in lasts if last.grade["payoff"] > 0).reward == 0


def test_a_reply_that_was_cut_off_is_not_played():
    env = rl.text_env("HUPI", chat=0, predict_in=2)
    env.reset(0)
    step = env.step('<decision>[{"Price": 3}]</decision>', truncated=True)
    assert ("cut off" in step.error, "round 1." in step.prompt) == (True, True)


@pytest.mark.parametrize("reward", ["strict", "lenient"])
def test_prediction_is_paid_at_the_end_if_asked_for(reward):
    plain = play("HUPI", as_bot("strategist"), reward=reward)
    paid = play("HUPI", as_bot("strategist"), reward=reward, prediction_weight=0.5)
    assert plain[:-1] == paid[:-1]
    assert paid[-1].reward - plain[-1].reward == pytest.approx(plain[-1].grade["prediction"] / 2)
    assert plain[-1].grade["prediction"] > 0


def test_training_meets_the_training_cast_on_training_seeds():
    def opponents(**settings):
        lasts = (play("HUPI", saying(""), seed, chat=0, **settings)[-1] for seed in range(15))
        return {name for last in lasts for name in last.grade["opponents"].values()}

    assert opponents() == {f"cast:{name}" for name in TRAINING_CAST}
    assert opponents(split="test") == set(OPPONENTS["test"])
    env = rl.text_env("HUPI")
    for seed in (0, 2**52 - 1, 2**53, None):
        env.reset(seed)
        assert env._episode.seed >= 2**52


@pytest.mark.parametrize("task_id", [*GAMES, next(iter(TASKS))])
def test_a_copy_goes_on_alike_and_apart(task_id):
    def policy(env, step):
        return json.dumps(fitting(step.reply_schema))

    env = rl.text_env(task_id, structured=True, **({"chat": 1} if task_id in GAMES else {}))
    step = env.step(policy(env, env.reset(3)))
    clone, other, before = env.copy(), copy.deepcopy(env), env.messages
    play_on(other, step, saying("asdf"))
    assert env.messages == before
    assert play_on(clone, step, policy) == play_on(env, step, policy)
    assert clone.messages == env.messages != other.messages


def test_the_messages_are_the_conversation_and_no_event_loop_is_in_the_way():
    async def in_a_notebook():
        env = rl.text_env(DEFAULT_GAMES[0].lower())
        return env, play_on(env, env.reset(0), saying("Hello"))

    env, steps = asyncio.run(in_a_notebook())
    system, *turns = env.messages
    assert system == {"role": "system", "content": steps[0].briefing}
    assert turns[::2] == [{"role": "user", "content": step.prompt} for step in steps[:-1]]
    assert turns[1::2] == [{"role": "assistant", "content": "Hello"}] * (len(steps) - 1)
    with pytest.raises(InputError, match="Call reset"):
        env.step("Hello")


def test_resets_with_no_seed_follow_from_the_last():
    one, other = rl.text_env("Scheduler"), rl.text_env("Scheduler")
    first = one.reset(5)
    assert other.reset(5) == first != one.reset() == other.reset()


@pytest.mark.parametrize(
    ("task_id", "settings", "cause"),
    [
        ("Chess", {}, "no task 'Chess'"),
        ("HUPI", {"size": 9}, "seats 2 to 7"),
        ("HUPI", {"rules": "classic"}, "'rules' has no use"),
        ("HUPI", {"opponents": ["grudger"]}, "no opponent 'grudger'"),
        ("Barter", {"opponents": ["cast:moody"] * 4}, "cannot play Barter"),
        ("HUPI", {"split": "test", "cast": True}, "training seeds only"),
        ("HUPI", {"reward": "kind"}, "reward"),
        ("HUPI", {"prediction_weight": float("nan")}, "prediction_weight"),
        ("HUPI", {"split": "exam"}, "no split 'exam'"),
        ("HUPI", {"seed": 3}, "seed to reset"),
        ("resource_acquisition", {"rules": "loose"}, "no set of market rules"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(task_id, settings, cause):
    with pytest.raises(InputError, match=cause):
        rl.text_env(task_id, **settings)


@pytest.mark.slow
def test_it_needs_no_extra():
    code = (
        "import sys; from comity.rl import grpo, text_env; text_env('HUPI').reset(0);"
        "sys.exit(bool({'gymnasium', 'openenv', 'fastapi', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_exam_seed_or_character_can_be_met_in_training():
    suite = find_suite()
    assert all(setup.spec.seed < 2**52 for seed in range(3) for setup in suite.test_set(seed))
    assert not {type(each) for each in suite.cast.values()} & set(map(type, SCRIPTED.values()))


def test_a_steps_schema_is_a_field_like_any_other_though_it_is_made_late():
    env = rl.text_env("HUPI", chat=0)
    step = env.reset(seed=0)
    env.step("asdf")
    assert pickle.loads(pickle.dumps(step)) == step
    assert asdict(step)["reply_schema"]["required"] == ["prediction", "decision"]
