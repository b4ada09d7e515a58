"""What mindless policies earn in the text environment. Unreadable replies must earn the least.

Run it from the checkout: python -m benchmarks.text_rewards
"""

import argparse
import sys
from statistics import fmean

from comity.games import GAMES
from comity.market import TASKS
from tests.rl.test_text import IDLE, as_bot, earned, saying


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = range(5 if parser.parse_args().quick else 40)

    def mean(task_id, policy, reward):
        settings = {"chat": 1} if task_id in GAMES else {}
        return fmean(earned(task_id, policy, seed, reward=reward, **settings) for seed in seeds)

    print("| task | asdf, lenient | asdf, strict | random or idle, strict |\n|---|---|---|---|")
    missed = False
    for task_id in (*GAMES, *TASKS):
        lenient, strict = (mean(task_id, saying("asdf"), each) for each in ("lenient", "strict"))
        floor = mean(task_id, as_bot("random") if task_id in GAMES else saying(IDLE), "strict")
        print(f"| {task_id} | {lenient:.2f} | {strict:.2f} | {floor:.2f} |", flush=True)
        missed |= strict >= floor
    sys.exit(missed)


if __name__ == "__main__":
    main()
