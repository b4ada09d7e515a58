"""Seat decisions a second through PettingZoo, against TextArena's PublicGoodsGame-v0.

Both sides play whole three-player matches with legal moves. Resets and observations are timed.
Rounds alternate and count CPU time, so other work on the machine weighs on both alike.
"""

import argparse
import sys
import time
from statistics import median

import numpy as np

from comity import rl
from comity.market import TASKS

GAMES = ("Survivor", "TragedyOfCommons", "Scheduler", "Coalition", "HUPI")
PLAYERS = 3
TARGET = 0.5
BASELINE = "PublicGoodsGame-v0"


def refuse_network(event, args):
    # Some of TextArena's games download word lists as they are imported. This one must not.
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise RuntimeError(f"The benchmark tried to reach {args}.")


def commons(matches):
    env, decisions = rl.parallel_env("TragedyOfCommons", PLAYERS), 0
    # Takes of up to 15% each, which leave the stock standing for all five rounds.
    takes = iter(np.random.default_rng(0).integers(0, 16, matches * 5 * PLAYERS))
    for seed in range(matches):
        env.reset(seed=seed)
        while env.agents:
            decisions += len(env.agents)
            env.step({agent: next(takes) for agent in env.agents})
    return decisions


def public_goods(matches, name):
    import textarena

    steps = 0
    for seed in range(matches):
        # Its observation wrapper keeps the text of earlier matches, so each gets a new one.
        env, done = textarena.make(name), False
        env.reset(num_players=PLAYERS, seed=seed)
        while not done:
            env.get_observation()
            done, _ = env.step("{Agreed.} [10]")
            steps += 1
        env.close()
    return steps


def one_seat(env, steps):
    """Random open moves. Only the environment's own time counts, not the drawing of them."""
    spent, done = 0.0, True
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(steps):
        start = time.process_time()
        if done:
            _, info = env.reset()
        spent += time.process_time() - start
        action = env.action_space.sample(info["action_mask"])
        start = time.process_time()
        _, _, done, _, info = env.step(action)
        spent += time.process_time() - start
    return steps / spent


def rate(play, *args):
    start = time.process_time()
    return play(*args) / (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    rounds, matches = (3, 100) if parser.parse_args().quick else (9, 500)
    sys.addaudithook(refuse_network)
    sides = {
        "Comity TragedyOfCommons": (commons, 2 * matches),
        f"TextArena {BASELINE}": (public_goods, matches, BASELINE),
        f"TextArena {BASELINE}-raw": (public_goods, matches, f"{BASELINE}-raw"),
    }
    for play, _, *rest in sides.values():
        play(5, *rest)
    rates = np.array([[rate(*side) for side in sides.values()] for _ in range(rounds)])
    for name, column in zip(sides, rates.T, strict=True):
        print(f"{name:36} {median(column):9,.0f} decisions/s")
    ratios, raw = rates[:, 0] / rates[:, 1], median(rates[:, 0] / rates[:, 2])
    print(
        f"Ratio {median(ratios):.2f} (rounds {ratios.min():.2f} to {ratios.max():.2f}; "
        f"target {TARGET}). Against TextArena without its wrappers: {raw:.2f}\n"
    )

    envs = {f"{game}, against bots": rl.arena_env(game, PLAYERS) for game in GAMES}
    for name, env in (envs | {task: rl.market_env(task) for task in TASKS}).items():
        print(f"{name:36} {one_seat(env, 4 * matches):9,.0f} Gymnasium steps/s")
    return 0 if median(ratios) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
