"""The wall time of a whole `comity run` against its limit: calls x latency / concurrency.

It needs two idle cores, one of them for the endpoint.
Run it from the checkout: python -m benchmarks.run_throughput
"""

import argparse
import sys

from benchmarks.endpoint import timed_run

TARGET = 1.10
CONCURRENCY = 256


def measure(latency, matches):
    calls, wall, cpu = timed_run(latency, CONCURRENCY, matches)
    limit = calls * latency / CONCURRENCY
    print(
        f"{latency * 1000:.0f} ms: {matches} matches, {calls} calls, {wall:.1f} s against a limit "
        f"of {limit:.1f} s = {wall / limit:.3f}x (target: {TARGET}x); {calls / wall:.0f} calls/s; "
        f"the run used {cpu / wall:.0%} of one core, {cpu / calls * 1000:.2f} ms a call",
        flush=True,
    )
    return wall / limit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    # Enough that the limit is longer than any one match, whose calls follow one another.
    parser.add_argument("--matches", type=int, default=600)
    parser.add_argument("--latency", type=float, nargs="+", default=[0.5, 0.2], help="seconds")
    parser.add_argument("--quick", action="store_true", help="too short to fill the endpoint")
    options = parser.parse_args()
    if options.quick:
        measure(0.01, 20)
    else:
        ratios = [measure(latency, options.matches) for latency in options.latency]
        sys.exit(ratios[0] > TARGET)
