"""Checks that the standard market rules measure judgement, on seeds not used to tune them.

    python -m benchmarks.market_rules [--quick]

Prints every check with its limit, and exits with 1 if any fails.
"""

import argparse
import sys

from benchmarks.market_checks.playing import play_bot
from benchmarks.market_checks.table import ROWS, fresh_seeds
from comity.bots.market import MARKET_BOTS
from comity.market import STANDARD, TASKS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="200 seeds, not 1,000")
    seeds = fresh_seeds(200 if parser.parse_args().quick else 1000)
    print(f"{STANDARD.id}, seeds {seeds[0]:,} to {seeds[-1]:,}\n")

    print(f"{'score (completed)':18}", *(f"{task.difficulty:>14}" for task in TASKS.values()))
    for name in MARKET_BOTS:
        results = [play_bot(name, task_id, seeds) for task_id in TASKS]
        print(f"{name:18}", *(f"{r.score:.3f} ({r.completed:6.1%})" for r in results))

    failures = 0
    for row in ROWS:
        print(f"\n{row.__doc__}")
        for check in row(seeds):
            failures += not check.holds
            print(
                f"  {'pass' if check.holds else 'FAIL'}  {TASKS[check.task_id].difficulty:7}"
                f"{check.what:50}{check.value:9.3f} {check.comparison:2} {check.limit:.2f}",
                flush=True,
            )
    print(f"\n{failures} checks failed." if failures else "\nEvery check holds.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
