"""The benchmark's table: what a row holds, when it misses, and how it is printed."""

import sys
import traceback
from typing import NamedTuple

HEADER = "| name | what is measured | Comity | baseline | ratio | target |\n" + "|---" * 6 + "|"
# The targets that many rows share. "No slower" leaves a tenth for the noise of a measurement.
HALF, NO_SLOWER, LINEAR = 0.5, 1.1, 11


class Row(NamedTuple):
    """`target` bounds `ours / baseline` from above, or from below if `at_least`."""

    what: str
    ours: float
    baseline: float
    target: float
    unit: str = "s"
    at_least: bool = False

    @property
    def ratio(self):
        return self.ours / self.baseline

    @property
    def is_met(self):
        return self.ratio >= self.target if self.at_least else self.ratio <= self.target

    def cells(self):
        ratio = f"{self.ratio:.{2 if self.ratio > 0.2 else 3}f}\N{MULTIPLICATION SIGN}"
        return [
            self.what,
            *(f"{_number(each)} {self.unit}".strip() for each in (self.ours, self.baseline)),
            ratio if self.is_met else f"**{ratio}, missed**",
            f"{'≥' if self.at_least else '≤'} {self.target:g}\N{MULTIPLICATION SIGN}",
        ]


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class NotDone(Exception):
    """What was timed did not do its work, so its time means nothing."""


def require(condition, problem):
    if not condition:
        raise NotDone(problem)


def print_table(checks, bench):
    """Prints each row as it finishes. Returns the names of the checks that missed or failed."""
    print(HEADER, flush=True)
    return [name for name, check in checks.items() if not _print_rows(name, check, bench)]


def _print_rows(name, check, bench):
    def show(*cells):
        print("|", " | ".join([f"`{name}`", *cells]), "|", flush=True)

    verdicts = []
    try:
        for row in check(bench):
            show(*row.cells())
            verdicts.append(row.is_met)
        require(verdicts, "it measured nothing")
    except Exception as error:
        traceback.print_exc(file=sys.stderr)
        show(f"it raised `{type(error).__name__}`", "", "", "**failed**", "")
        return False
    return all(verdicts)
