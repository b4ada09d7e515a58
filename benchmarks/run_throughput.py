"""The wall time of a whole `comity run` against its limit: calls x latency / concurrency.

Five models share one endpoint, with the default games, sizes and chat.
Run it from the checkout: python -m benchmarks.run_throughput
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.endpoint import endpoint, specs
from tests.commands import COMITY, players
from tests.running import usage

LATENCY = 0.2
TARGET = 1.10


def children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(concurrency, matches):
    with endpoint(LATENCY) as url, tempfile.TemporaryDirectory() as out:
        options = ["--matches", str(matches), "--concurrency", str(concurrency), "--out", out]
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run(
            [*COMITY, "run", *players(*specs(url)), *options], capture_output=True, check=True
        )
        wall, cpu = time.perf_counter() - wall, children_cpu() - cpu
        calls = sum(used.calls for used in usage(Path(out)).values())
    limit = calls * LATENCY / concurrency
    print(
        f"concurrency {concurrency}: {matches} matches, {calls} calls, {wall:.1f} s against a "
        f"limit of {limit:.1f} s = {wall / limit:.3f}x; {calls / wall:.0f} calls/s; "
        f"the run used {cpu / wall:.0%} of one core, {cpu / calls * 1000:.2f} ms a call"
    )
    return wall / limit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="too short to fill the endpoint")
    scale = 10 if parser.parse_args().quick else 1
    ratio = measure(32, 240 // scale)
    print(f"target at 32: {TARGET}x or less: {'met' if ratio <= TARGET else 'MISSED'}")
    # Enough that the limit is longer than any one match, whose calls follow one another.
    measure(256, 600 // scale)
    sys.exit(ratio > TARGET and scale == 1)
