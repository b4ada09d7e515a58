"""Checks that the exam measures what it says, on test sets not used to tune it.

    python -m benchmarks.exam [--quick] [ROW]...

Prints every check with its limit, and exits with 1 if any fails. Some values are only reported.
"""

import argparse
import sys
from math import isfinite

from benchmarks.exam_checks.fresh import FIRST_FRESH_SEED
from benchmarks.exam_checks.table import ROWS, Effort, ExamChecks

QUICK = Effort(
    test_sets=20, few=4, search_matches=108, generations=10, thirty_test_sets=1, tournament=1000
)


def limits(check):
    if not check.has_limit:
        return "reported only"
    if isfinite(check.least) and isfinite(check.most):
        return f"{check.least:g} to {check.most:g}"
    return f">= {check.least:g}" if isfinite(check.least) else f"<= {check.most:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="20 test sets, not 125")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    checks = ExamChecks(QUICK if args.quick else Effort())
    fresh, failures = checks.fresh, 0
    print(
        f"Suite {fresh.suite.number}: {fresh.count} test sets from seed {FIRST_FRESH_SEED:,}, "
        f"{len(fresh.setups):,} matches"
    )
    for row in (getattr(checks, name) for name in args.rows or ROWS):
        print(f"\n{row.__doc__}", flush=True)
        for check in row():
            failures += not check.holds
            verdict = ("pass" if check.holds else "FAIL") if check.has_limit else "    "
            print(f"  {verdict}  {check.what:56}{check.figure:9.3f}  {limits(check)}", flush=True)
    print(f"\n{failures} checks failed." if failures else "\nEvery check holds.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
