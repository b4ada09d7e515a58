"""What mindless policies earn in the text environment. None may beat legal random play.

Run it from the checkout: python -m benchmarks.text_rewards
"""

import argparse
import sys
from statistics import fmean

from comity.games import GAMES
from comity.market import TASKS
from tests.rl.policies import IDLE, MINDLESS, as_bot, earned, saying


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 5 if parser.parse_args().quick else 40

    def mean(task_id, policy, reward="strict"):
        # In Barter, idling and random play earn nearly the same.
        seeds = range(10 * count if task_id == "Barter" else count)
        settings = {"chat": 1} if task_id in GAMES else {}
        return fmean(earned(task_id, policy, seed, reward=reward, **settings) for seed in seeds)

    print("| task | asdf, lenient | asdf | the best mindless policy | random or idle |")
    print("|---|---|---|---|---|")
    missed = False
    for task_id in (*GAMES, *TASKS):
        is_game = task_id in GAMES
        policies = MINDLESS if is_game else {"asdf": saying("asdf"), "quits": saying("")}
        means = {name: mean(task_id, policy) for name, policy in policies.items()}
        best = max(means, key=means.get)
        floor = mean(task_id, as_bot("random") if is_game else saying(IDLE))
        lenient = mean(task_id, saying("asdf"), "lenient")
        print(
            f"| {task_id} | {lenient:.2f} | {means['asdf']:.2f} | {means[best]:.2f} ({best}) "
            f"| {floor:.2f} |",
            flush=True,
        )
        missed |= means[best] > floor
    sys.exit(missed)


if __name__ == "__main__":
    main()
