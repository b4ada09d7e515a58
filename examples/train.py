"""Trains a policy with MaskablePPO, and sets it against its untrained self on the test split.

    pip install '.[rl]' sb3-contrib scipy
    python examples/train.py                            # TragedyOfCommons, three players
    python examples/train.py resource_acquisition       # or any other game or market task

The policy is saved as policy.zip, where trained_player.py looks for it. The market's hard task
needs more than this: random trades there lose goods to frauds, so PPO from scratch learns to wait.
"""

import argparse
import time

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from scipy import stats
from stable_baselines3.common.vec_env import DummyVecEnv

from comity import rl
from comity.errors import InputError
from comity.market import TASKS

COPIES = 16


def make_env(name, players, split):
    if name in TASKS:
        return rl.market_env(name, split=split)
    return rl.arena_env(name, players, split=split)


def evaluate(model, env, episodes):
    """The return and the score of each episode, with the policy's likeliest actions."""
    returns, scores = np.zeros(episodes), np.zeros(episodes)
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        done = False
        while not done:
            mask = env.action_masks()
            action, _ = model.predict(observation, action_masks=mask, deterministic=True)
            observation, reward, done, _, info = env.step(action)
            returns[seed] += reward
        scores[seed] = info["score"]
    return returns, scores


def with_interval(values):
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():.3f} [{values.mean() - margin:.3f}, {values.mean() + margin:.3f}]"


def report(label, model, env, episodes):
    returns, scores = evaluate(model, env, episodes)
    print(f"{label:9}  return {with_interval(returns)}  score {with_interval(scores)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", nargs="?", default="TragedyOfCommons", help="a game or a task")
    parser.add_argument("--players", type=int, default=3, help="the size of a game's table")
    parser.add_argument("--steps", type=int, default=200_000, help="decisions to train on")
    parser.add_argument("--episodes", type=int, default=500, help="test seeds to play")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="policy.zip")
    args = parser.parse_args()
    try:
        test = make_env(args.name, args.players, "test")
    except InputError as error:
        parser.error(f"{error} The market's tasks are {', '.join(TASKS)}.")

    # A network this small gains nothing from more threads, and checking its outputs is slow.
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    train = DummyVecEnv([lambda: make_env(args.name, args.players, "train")] * COPIES)
    # Episodes are short and scored by their total, so nothing is discounted.
    model = MaskablePPO(
        "MlpPolicy",
        train,
        gamma=1.0,
        learning_rate=1e-3,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        ent_coef=0.01,
        seed=args.seed,
    )

    print(f"{args.name}: means with 95% intervals over {args.episodes} test seeds")
    report("untrained", model, test, args.episodes)
    model.learn(args.steps)
    model.save(args.out)
    report("trained", model, test, args.episodes)
    print(f"Saved {args.out} after {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
