"""Ten four-player matches among A2A agents, against making the same calls one at a time.

The agents are built on a2a-sdk with its default request handler, and run in another process.
`comity run` has its default settings. The target is on the time from the first match's start to the
last one's end; the whole command, with its imports and its report, is shown beside it.
Run it from the checkout: python -m benchmarks.a2a_matches
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.endpoint import children_cpu
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import COMITY, players
from tests.peers.processes import SDKS, peer_agents

LATENCY = 0.05
SEATS = 4
TARGET = 1 / 8


def measure(sdk, options):
    with peer_agents(sdk, SEATS, LATENCY) as url, tempfile.TemporaryDirectory() as out:
        specs = players(*(f"agent{n}=a2a:{url}/{n}" for n in range(SEATS)))
        flags = ["--min-size", str(SEATS), "--matches", "10", "--out", out, *options]
        httpx.get(f"{url}/contexts", timeout=60)  # until it is up
        wall, cpu = time.perf_counter(), children_cpu()
        run = subprocess.run([*COMITY, "run", *specs, *flags], capture_output=True, text=True)
        wall, cpu = time.perf_counter() - wall, children_cpu() - cpu
        if run.returncode:
            sys.exit(run.stderr)
        contexts = httpx.get(f"{url}/contexts", timeout=60).json()
        with reading(Path(out)) as folder:
            spans = [(m.finished - m.seconds, m.finished) for m in load_matches(folder)]
    played = max(end for _, end in spans) - min(start for start, _ in spans)
    calls = sum(map(len, contexts.values()))
    serial = calls * LATENCY
    print(
        f"{sdk}: {len(spans)} matches, {calls} calls, {serial:.1f} s one at a time. They took "
        f"{played:.1f} s = 1/{serial / played:.1f} (target: 1/{1 / TARGET:.0f} or less). The whole "
        f"command: {wall:.1f} s = 1/{serial / wall:.1f}, {cpu / calls * 1000:.1f} ms of CPU a call."
    )
    return played / serial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one SDK, one exchange to a chat")
    quick = parser.parse_args().quick
    shares = [measure("sdk1", ["--chat", "1"])] if quick else [measure(sdk, []) for sdk in SDKS]
    sys.exit(max(shares) > TARGET and not quick)


if __name__ == "__main__":
    main()
