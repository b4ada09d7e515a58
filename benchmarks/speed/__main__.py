"""Times every command, public function, environment and server, beside the last release or a peer.

It prints a Markdown table, and exits with 1 if any row misses its target or fails.
Run it from the checkout, on an idle machine: python -m benchmarks.speed
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# Before numpy is imported: idle BLAS threads spin, which CPU time would count as work.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks.speed import calls, commands, environments, functions, servers, viewer
from benchmarks.speed.harness import Bench
from benchmarks.speed.table import print_table

_PARTS = commands, functions, calls, environments, servers, viewer
CHECKS = {name: check for part in _PARTS for name, check in part.CHECKS.items()}


def chosen(names):
    """The checks with one of these names, or with one as the part before or after the slash."""
    found = {name: [key for key in CHECKS if name in (key, *key.split("/"))] for name in names}
    if unknown := [name for name in names if not found[name]]:
        sys.exit(f"No row is called {unknown[0]}. The names are: {', '.join(CHECKS)}.")
    return {key: CHECKS[key] for name in names for key in found[name]} or CHECKS


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"names: {', '.join(CHECKS)}")
    parser.add_argument("names", nargs="*", help="such as tiny/run, tiny or run. Default: all")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="one round, and a tenth of each large input. The targets stay, so expect more misses",
    )
    options, began = parser.parse_args(), time.perf_counter()
    checks = chosen(options.names)
    with TemporaryDirectory() as scratch:
        missed = print_table(checks, Bench(Path(scratch), options.quick))
    verdict = f"Missed or failed: {', '.join(missed)}." if missed else "Every row met its target."
    print(f"\nThat took {time.perf_counter() - began:.0f} s. {verdict}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
