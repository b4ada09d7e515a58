import json
from dataclasses import replace

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from comity import rl
from comity.games import GameBundle, registry
from comity.games.base import Game, State, View
from comity.games.form import Form, Number, OneOf, SomeOf
from comity.market import ActionType
from comity.rl.encoding import MOVES
from tests.commands import comity, players

TASK = "resource_acquisition"


class Vote(Game):
    """A form unlike any shipped game's, and no `features` of its own."""

    name, rounds = "Vote", 3

    def start(self, players, scenario, secrets):
        return State(**self.opening(players, scenario))

    def step(self, state, actions):
        scores = {name: score + actions[name][0]["Stake"] for name, score in state.scores.items()}
        played = state.played + 1
        return replace(state, scores=scores, played=played, over=played == self.rounds)

    def view(self, state, player):
        return View(**self.seen_by(state, player))

    def form(self, view, actor):
        motions = SomeOf("Motions", ("tax", "toll", "tithe")[view.played :])
        return Form((OneOf("Chair", view.players), motions, Number("Stake", -1, 1, whole=True)))

    def fallback(self, view, rng):
        return [{"Chair": view.me, "Motions": [], "Stake": 0}]

    def best_total(self, size):
        return size * self.rounds


def test_a_new_game_needs_only_its_rules(monkeypatch):
    monkeypatch.setitem(registry._loaded, "Vote", {1: GameBundle(Vote(), None)})
    env = rl.parallel_env("Vote", 4)
    parallel_api_test(env)
    assert env.action_space("player_0").nvec.tolist() == [4, 2, 2, 2, 3]
    env.reset(seed=0)
    observations, rewards, _, _, infos = env.step(dict.fromkeys(env.agents, (0, 1, 1, 1, 0)))
    assert observations["player_0"] in env.observation_space("player_0")
    assert rewards["player_0"] == pytest.approx(-1 / 3)
    assert infos["player_0"]["action_mask"][3].tolist() == [1, 0]
    *_, infos = env.step(dict.fromkeys(env.agents, (0, 1, 1, 1, 2)))
    assert infos["player_0"]["invalid"]


def accept_anything(mask):
    offers = [n for n, move in enumerate(MOVES) if mask[n] and move[0] == ActionType.ACCEPT_TRADE]
    return np.array([max(offers, default=0), 0, 0, 0, 0])


class Policy:
    def trade(self, observation):
        return rl.decode(observation, accept_anything(rl.action_mask(observation)))


def test_a_policy_scores_in_comity_market_what_it_scores_on_the_test_split(tmp_path):
    env, scores = rl.market_env(TASK, split="test"), []
    for seed in range(8):
        _, info = env.reset(seed=seed)
        while "score" not in info:
            info = env.step(accept_anything(env.action_masks()))[-1]
        scores.append(info["score"])
    options = ["--task", TASK, "--episodes", 8, "--seed", 0, "--format", "json", "--out", tmp_path]
    result = comity("market", *players(f"py:{__name__}:Policy"), *options)
    (row,) = json.loads(result.stdout)
    assert row["score"] == pytest.approx(np.mean(scores)) and any(scores)
