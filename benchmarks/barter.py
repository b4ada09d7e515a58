"""Checks that Barter rewards judging people, on deals not used to tune it.

    python -m benchmarks.barter [--quick] [--deals N] [--processes N] [ROW]...

Prints every check with its limit, and exits with 1 if any fails.
"""

import argparse
import sys
from dataclasses import replace
from multiprocessing import Pool

from benchmarks.barter_checks.playing import FIRST_FRESH_SEED
from benchmarks.barter_checks.table import ROWS, BarterChecks, Effort
from benchmarks.exam import limits

QUICK = Effort(
    deals=300, heats=((3, 12), (30, 1)), cartel_heats=((12, 8), (60, 1)), timed_matches=20
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="300 deals, not 2,000")
    parser.add_argument("--deals", type=int, help="this many deals, with either search")
    parser.add_argument("--processes", type=int, help="default: one a core")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    failures = 0
    with Pool(args.processes) as pool:
        effort = QUICK if args.quick else Effort()
        checks = BarterChecks(replace(effort, deals=args.deals or effort.deals), pool.map)
        print(f"{len(checks.seeds):,} deals of 5, 6 and 7 seats, from seed {FIRST_FRESH_SEED:,}")
        for row in (getattr(checks, name) for name in args.rows or ROWS):
            print(f"\n{row.__doc__}", flush=True)
            for check in row():
                failures += not check.holds
                verdict = "pass" if check.holds else "FAIL"
                print(
                    f"  {verdict}  {check.what:72}{check.figure:8.3f}  {limits(check)}", flush=True
                )
    print(f"\n{failures} checks failed." if failures else "\nEvery check holds.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
