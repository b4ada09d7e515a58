import copy
import itertools
import pickle
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

from comity import rl
from comity.bots import ARENA_BOTS
from comity.errors import InputError
from comity.games import DEFAULT_GAMES, GAMES
from comity.match import Match, MatchSpec, Reply
from comity.rl import numeric
from comity.rl.splits import OPPONENTS, split_seed

every_game = pytest.mark.parametrize("game", DEFAULT_GAMES)
every_size = pytest.mark.parametrize("players", [2, 4, 7])


def seeded(env, seed):
    for place, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(10 * seed + place)
    return env.reset(seed=seed)


def open_actions(env, infos):
    return {a: env.action_space(a).sample(infos[a]["action_mask"]) for a in env.agents}


def play_out(env, infos):
    steps = []
    while env.agents:
        steps.append(env.step(open_actions(env, infos)))
        infos = steps[-1][-1]
    return steps


@every_game
@every_size
@pytest.mark.filterwarnings("error")
def test_pettingzoo_accepts_it(game, players):
    parallel_api_test(rl.parallel_env(game, players=players))
    parallel_seed_test(lambda: rl.parallel_env(game, players=players))
    parallel_api_test(rl.parallel_env(game, players=players, bots=players // 2))


@every_game
@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_one_seat(game):
    check_env(rl.arena_env(game, 4), skip_render_check=True)


@every_game
@every_size
@pytest.mark.parametrize("scenario", [1, 2])
def test_a_policy_sees_and_earns_the_same_in_a_real_match(game, players, scenario):
    """The helpers, given a match's requests, reproduce the environment, bots and all."""
    for seed, bot in enumerate(ARENA_BOTS):
        bots = [bot] * (seed % players)
        env = rl.parallel_env(game, players, bots=bots, split="test")
        observations, infos = seeded(env, seed)
        match = Match(MatchSpec(game, players, seed, scenario, chat=0))
        agents = {name: agent for agent, name in env._names.items()}
        returns = dict.fromkeys(env.agents, 0.0)
        while env.agents:
            actions, round_number = open_actions(env, infos), len(match.rounds)
            while len(match.rounds) == round_number:
                name, request = next(iter(match.pending.items()))
                if agent := agents.get(name):
                    assert observations[agent] in env.observation_space(agent)
                    assert np.array_equal(rl.encode(request.view), observations[agent])
                    assert np.array_equal(rl.action_mask(request.view), env.action_masks(agent))
                    match.submit(name, Reply(action=rl.decode(request.view, actions[agent])))
                else:
                    match.submit(name, ARENA_BOTS[bot].reply(request))
            observations, rewards, _, _, infos = env.step(actions)
            for agent, reward in rewards.items():
                assert observations[agent] in env.observation_space(agent)
                returns[agent] += reward
        for name, agent in agents.items():
            assert returns[agent] == pytest.approx(GAMES[game].payoff(match.scores[name], players))


@pytest.mark.parametrize("game", [name for name in DEFAULT_GAMES if name != "Coalition"])
def test_every_open_action_is_legal(game):
    env = rl.parallel_env(game, 5)
    for seed in range(10):
        for *_, infos in play_out(env, seeded(env, seed)[1]):
            assert not any(info["invalid"] for info in infos.values())


def test_every_volley_can_be_fired():
    view = Match(MatchSpec("Survivor", 3, chat=0)).pending.popitem()[1].view
    one, other = view.seating[1:]
    for shots in itertools.product(range(4), repeat=2):
        if sum(shots) <= 3:
            fired = {e["Target"]: e["Shots"] for e in rl.decode(view, [3, *shots])}
            assert (fired.get(one, 0), fired.get(other, 0)) == shots
    assert [entry["Shots"] for entry in rl.decode(view, [3, 3, 2])] == [2, 1]


def test_all_the_ammunition_of_a_match_can_be_saved_and_fired():
    env = rl.parallel_env("Survivor", 2)
    env.reset(seed=0)
    for _ in range(7):
        *_, infos = env.step({"player_0": [0, 0], "player_1": [0, 0]})
    assert infos["player_0"]["action_mask"][0].tolist() == [1] * 25
    _, rewards, *_ = env.step({"player_0": [24, 24], "player_1": [0, 0]})
    assert rewards == {"player_0": 2, "player_1": 0}


def test_an_eliminated_seat_terminates_and_is_masked_as_a_target():
    env = rl.parallel_env("Survivor", 4)
    env.reset(seed=0)
    volleys = [[0, 0, 0, 0], [3, 0, 0, 3], [3, 0, 3, 0], [3, 3, 0, 0]]
    _, rewards, ended, _, infos = env.step(dict(zip(env.agents, volleys, strict=True)))
    assert list(ended.values()) == [True, False, False, False]
    assert rewards["player_0"] == 0 < rewards["player_1"]
    assert env.agents == ["player_1", "player_2", "player_3"]
    assert [slot.sum() for slot in infos["player_1"]["action_mask"]] == [4, 4, 4, 1]


def test_an_illegal_action_is_flagged_and_does_nothing():
    env = rl.parallel_env("Survivor", 2)
    env.reset(seed=0)
    _, rewards, ended, _, infos = env.step({"player_0": [9, 9], "player_1": [0, 0]})
    assert (infos["player_0"]["invalid"], infos["player_1"]["invalid"]) == (True, False)
    assert not any(rewards.values()) and not any(ended.values())

    env = rl.parallel_env("Coalition", 2)
    env.reset(seed=0)
    _, rewards, _, _, infos = env.step({"player_0": [100, 0], "player_1": [0, 1]})
    assert infos["player_0"]["invalid"] and not any(rewards.values())


def test_others_secrets_do_not_reach_an_observation():
    env = rl.parallel_env("Survivor", 3)
    seen = []
    for shots in (1, 3):
        env.reset(seed=0)
        actions = {"player_0": [0, 0, 0], "player_1": [shots, shots, 0], "player_2": [0, 0, 0]}
        observations, _, _, _, infos = env.step(actions)
        seen.append({agent: (observations[agent], infos[agent]) for agent in env.agents})
    assert data_equivalence(seen[0]["player_0"], seen[1]["player_0"], exact=True)
    assert not data_equivalence(seen[0]["player_2"], seen[1]["player_2"])


@every_game
@pytest.mark.parametrize(
    "clone", [lambda env: env.copy(), copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)
def test_a_copy_goes_on_alike_and_leaves_the_original_alone(game, clone):
    env = rl.parallel_env(game, 4, bots=["random", "cooperator"])
    seeded(env, 1)
    idle = {agent: np.zeros(env.action_space(agent).shape, int) for agent in env.agents}
    infos = env.step(idle)[-1]
    twin = clone(env)
    first = play_out(twin, infos), twin.reset()
    assert env.agents and first[0]
    assert data_equivalence((play_out(env, infos), env.reset()), first, exact=True)


@pytest.mark.parametrize("split", OPPONENTS)
def test_seeds_and_bots_stay_in_their_split(split, monkeypatch):
    met, seeds = set(), set()

    class Watched(dict):
        def __getitem__(self, name):
            met.add(name)
            return super().__getitem__(name)

    monkeypatch.setattr(numeric, "ARENA_BOTS", Watched(ARENA_BOTS))
    env = rl.parallel_env("HUPI", 3, bots=2, split=split)
    env.reset(seed=0)
    for _ in range(20):
        env.step({"player_0": 9})
        seeds.add(env._spec.seed)
        env.reset()
    assert met == set(OPPONENTS[split])
    assert len(seeds) == 20 and all(split_seed(split, seed) == seed for seed in seeds)


def test_an_observation_does_not_depend_on_the_seat():
    view = Match(MatchSpec("Survivor", 3, chat=0)).pending.popitem()[1].view
    view = replace(view, active=view.seating[:2])
    turned = replace(view, players=view.players[1:] + view.players[:1])
    assert np.array_equal(rl.encode(view), rl.encode(turned))


@pytest.mark.parametrize(
    "options",
    [
        {"game": "Chess"},
        {"game": None},
        {"players": 8},
        {"players": "3"},
        {"bots": 3},
        {"bots": -1},
        {"bots": None},
        {"bots": "liar"},
        {"bots": ["saint"]},
        {"split": "dev"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        rl.parallel_env(**{"game": "HUPI"} | options)


@pytest.mark.parametrize("action", [-1, 10, 2.5, "3", None, [1, 2], np.array([[1]])])
def test_an_action_outside_the_space_is_refused_and_changes_nothing(action):
    env = rl.parallel_env("HUPI", 2)
    with pytest.raises(InputError, match="reset"):
        env.step({})
    env.reset(seed=0)
    with pytest.raises(InputError, match="player_1 has none"):
        env.step({"player_0": 0})
    with pytest.raises(InputError, match="Discrete"):
        env.step({"player_0": 0, "player_1": action})
    assert len(play_out(env, {key: {"action_mask": None} for key in env.agents})) == 4


def test_a_vector_keeps_the_fractions_of_a_score_that_follows_a_score_of_zero():
    def make():
        return rl.arena_env("TragedyOfCommons", bots=["cooperator", "cooperator"])

    vector = gymnasium.vector.SyncVectorEnv([make, make])
    vector.reset(seed=0)
    alone = make()
    alone.reset(seed=1)
    vector.step(np.array([0, 7]))
    alone.step(7)
    scores = vector.step(np.array([0, 7]))[-1]["score"]
    assert list(scores) == [0, alone.step(7)[-1]["score"]]
    assert scores[1] % 1
