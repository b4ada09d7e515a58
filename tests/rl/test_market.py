import copy

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from comity import rl
from comity.bots.market import make_market_bot
from comity.errors import InputError
from comity.market import RESOURCES, RULES, TASKS, ActionType, Market
from comity.rl.encoding import FLOWS, MOVES

every_task = pytest.mark.parametrize("task", TASKS)
NO_FLOW = FLOWS.index(0)


def numeric(observation, action):
    """The open member of the action space that stands for `action`."""
    paid, ordered = action.offer_resources or {}, action.request_resources or {}
    flows = [FLOWS.index(ordered.get(r, 0) - paid.get(r, 0)) for r in RESOURCES]
    moves = np.flatnonzero(rl.action_mask(observation)[: len(MOVES)])
    return next([m, *flows] for m in moves if rl.decode(observation, [m, *flows]) == action)


def play_out(env, info):
    steps = [env.step(env.action_space.sample(info["action_mask"]))]
    while not steps[-1][2]:
        steps.append(env.step(env.action_space.sample(steps[-1][-1]["action_mask"])))
    return steps


@every_task
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_it(task, rules):
    env = rl.market_env(task, rules=rules)
    check_env(env, skip_render_check=True)
    env.action_space.seed(0)
    assert all(step[0] in env.observation_space for step in play_out(env, env.reset(seed=0)[1]))


@every_task
def test_open_actions_complete_it_with_the_rewards_and_grade_of_the_engine(task):
    env, completed = rl.market_env(task, split="test"), 0
    for seed in range(10):
        market = Market(task)
        seen, (features, _) = market.reset(seed), env.reset(seed=seed)
        oracle = make_market_bot("oracle", market)
        while not market.done:
            assert np.array_equal(features, rl.encode(seen))
            assert np.array_equal(env.action_masks(), rl.action_mask(seen))
            action = oracle.act(seen)
            features, reward, ended, truncated, info = env.step(numeric(seen, action))
            result = market.step(action)
            seen = result.observation
            assert (reward, ended, truncated) == (result.reward.value, result.done, False)
        assert info["score"] == market.grade().score
        completed += info["completed"]
    assert completed >= 9


def test_training_does_not_play_the_seed_it_is_given():
    hard = "adversarial_resilience"
    evaluated = rl.encode(Market(hard).reset(0))
    assert np.array_equal(rl.market_env(hard, split="test").reset(seed=0)[0], evaluated)
    assert not np.array_equal(rl.market_env(hard).reset(seed=0)[0], evaluated)


@pytest.mark.parametrize(
    "action",
    [
        [MOVES.index((ActionType.PROPOSE_TRADE, "provider_alpha", 0)), *[NO_FLOW] * 4],
        [MOVES.index((ActionType.PROPOSE_TRADE, "provider_alpha", 0)), 0, 0, NO_FLOW + 1, NO_FLOW],
        [MOVES.index((ActionType.FORM_ALLIANCE, "provider_epsilon", 0)), *[NO_FLOW] * 4],
        [MOVES.index((ActionType.ACCEPT_TRADE, "provider_alpha", 0)), *[NO_FLOW] * 4],
    ],
)
def test_an_illegal_action_spends_the_step_and_pays_less_than_waiting(action):
    env = rl.market_env("resource_acquisition")
    env.reset(seed=0)
    waited, wage, *_ = env.copy().step([0] * 5)
    features, reward, _, _, info = env.step(action)
    assert info["invalid"] and reward < wage
    assert np.array_equal(features, waited)


@pytest.mark.parametrize("clone", [lambda env: env.copy(), copy.deepcopy])
def test_a_copy_goes_on_alike_and_leaves_the_original_alone(clone):
    env = rl.market_env("market_manipulation")
    env.reset(seed=2)
    env.action_space.seed(2)
    info = env.step([0] * 5)[-1]
    twin = clone(env)
    first = play_out(twin, info), twin.reset()
    assert data_equivalence((play_out(env, info), env.reset()), first, exact=True)


def test_misuse_is_refused():
    for options in ({"task_id": "hard"}, {"rules": "new"}, {"split": "dev"}):
        with pytest.raises(InputError):
            rl.market_env(**{"task_id": "resource_acquisition"} | options)
    env = rl.market_env("resource_acquisition")
    with pytest.raises(InputError, match="reset"):
        env.step([0] * 5)
    with pytest.raises(InputError, match="MultiDiscrete"):
        env.reset(seed=0), env.step(0)
    play_out(env, {"action_mask": None})
    with pytest.raises(InputError, match="reset"):
        env.step([0] * 5)
    with pytest.raises(InputError, match="view"):
        rl.encode({"step_number": 0})
