"""How a run grows: time and memory with ten times the matches, and its folder with longer talk.

Time and memory are those of the whole `comity run`, with its leaderboard and report.
Run it from the checkout: python -m benchmarks.run_scale
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.endpoint import children_cpu, endpoint, specs
from comity.bots import PLAIN_BOTS
from comity.store.folder import DATABASE
from tests.commands import COMITY, players
from tests.running import arena, play, usage

TIME_TARGET, MEMORY_TARGET = 11, 1.3


def bots(matches):
    """Wall and CPU seconds, and the peak MiB of the driver and of all processes together."""
    with tempfile.TemporaryDirectory() as out:
        command = [*COMITY, "run", *players(*(f"bot:{name}" for name in PLAIN_BOTS))]
        wall, cpu, driver, together = time.perf_counter(), children_cpu(), 0, 0
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = psutil.Popen([*command, "--matches", str(matches), "--out", out], **quiet)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in (process, *process.children(True))]
                driver, together = max(driver, sizes[0]), max(together, sum(sizes))
            time.sleep(0.05)
        if process.returncode:
            sys.exit(f"comity run ended with exit code {process.returncode}")
        figures = time.perf_counter() - wall, children_cpu() - cpu, driver / 2**20, together / 2**20
    print(
        f"{matches} matches:",
        "{:.1f} s, {:.1f} s of CPU, {:.0f} MiB, {:.0f} MiB in all".format(*figures),
    )
    return figures


def folder_size(url, chat):
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        play(arena(*specs(url)[:2], matches=10, chat=chat), out)
        calls = sum(used.calls for used in usage(out).values())
        tokens = sum(used.input_tokens for used in usage(out).values())
        size = (out / DATABASE).stat().st_size
    print(
        f"--chat {chat}: {calls} calls, {tokens / calls:.0f} prompt tokens a call, "
        f"{size / calls:.0f} bytes stored a call"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    few = 500 if parser.parse_args().quick else 2_000
    small, large = bots(few), bots(10 * few)
    wall, cpu, driver, together = (b / a for a, b in zip(small, large, strict=True))
    print(f"time {wall:.1f}x, CPU {cpu:.1f}x (target: {TIME_TARGET}x or less)")
    print(f"peak memory {driver:.2f}x, {together:.2f}x in all (target: {MEMORY_TARGET}x or less)")
    with endpoint(0) as address:
        for exchanges in (2, 20):
            folder_size(address, exchanges)
    sys.exit(wall > TIME_TARGET or max(driver, together) > MEMORY_TARGET)
