"""How fast `comity view` opens a match of a large folder, and what watching takes from a run.

The folder holds matches between two models, copied with their calls under new ids. A tournament
against an endpoint that answers at once then writes to it, while Chromium watches.
Run it from the checkout: python -m benchmarks.viewer
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.endpoint import endpoint, specs
from comity.store.folder import DATABASE, writing
from tests.commands import COMITY, players
from tests.report.viewing import viewing
from tests.running import column, wait_for

OPEN_TARGET, SHARE_TARGET = 1.0, 0.05
PLAYED, WINDOW_SECONDS = 100, 5
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tournament(url, out, matches):
    flags = ["--seed", "1", "--matches", str(matches), "--out", out]
    return [*COMITY, "run", *players(*specs(url)[:2]), *flags]


def fill(url, out, matches):
    subprocess.run(tournament(url, out, PLAYED), check=True, **QUIET)
    with writing(out) as folder:
        db = folder.db
        for table, key in (("matches", "id"), ("calls", "job")):
            db.execute(f"CREATE TEMP TABLE {table}_ AS SELECT * FROM {table} WHERE {key} < 'g'")
        for copy in range(1, matches // PLAYED):
            for table, key in (("matches", "id"), ("calls", "job")):
                with db:
                    db.execute(f"UPDATE {table}_ SET {key} = substr({key}, 1, 16) || '{copy:04}'")
                    db.execute(f"INSERT INTO {table} SELECT * FROM {table}_")
    held = [column(out, f"SELECT count(*) FROM {table}")[0] for table in ("matches", "calls")]
    megabytes = (out / DATABASE).stat().st_size / 1e6
    print("{:,} matches, {:,} calls,".format(*held), f"{megabytes:,.0f} MB")


def cpu(*processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


@contextmanager
def running(url, out):
    process = psutil.Popen(tournament(url, out, 1_000_000), **QUIET)
    try:
        before = calls_in(out)
        wait_for(lambda: time.sleep(0.2) or calls_in(out) > before + 500, 600)
        yield process
    finally:
        process.kill()
        process.wait()


def calls_in(out):
    return column(out, "SELECT max(rowid) FROM calls")[0]


def opening_times(browser, url, ids):
    """From a new tab to the drawn replay, each time with nothing cached."""
    for match in ids:
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(f"{url}/#match/{match}")
        page.get_by_role("region", name="Calls of round 1").wait_for()
        yield time.perf_counter() - began
        page.close()


def window(out, run, watchers, until=None):
    """Over a stretch of time: seconds, calls, and the CPU seconds of the run and its watchers."""

    def now():
        return time.perf_counter(), calls_in(out), cpu(run), cpu(*watchers)

    before = now()
    until() if until else time.sleep(WINDOW_SECONDS)
    return [end - start for start, end in zip(before, now(), strict=True)]


def compare(label, watched, alone):
    """Prints both kinds of window, and returns the share of a core that watching added."""
    on, off = ([sum(each) for each in zip(*windows, strict=True)] for windows in (watched, alone))
    share = on[3] / on[0] - off[3] / off[0]
    print(
        f"{label}: {share:.1%} of a core for {on[0]:.0f} s; the run made "
        f"{on[1] / on[0] / (off[1] / off[0]):.2f}x its {off[1] / off[0]:.0f} calls/s, "
        f"with {on[2] / on[1] / (off[2] / off[1]):.2f}x its CPU a call"
    )
    return share


def watch(browser, viewer, out, run, pairs):
    """Each page is in turn on show and hidden. A hidden page asks nothing."""
    page, shares = browser.new_page(), []
    page.set_default_timeout(900_000)

    def hide(hidden):
        setting = "Object.defineProperty(document, 'hidden', {value, configurable: true})"
        page.evaluate(f"(value) => {{ {setting}; }}", hidden)

    def watchers():
        chromium = [p for p in psutil.Process().children(True) if "chrom" in p.name()]
        return [server, *server.children(True), *chromium]

    server = psutil.Process(viewer.pid)
    for name, heading in (("run", "Run"), ("matches", "Matches"), ("leaderboard", "Leaderboard")):
        page.goto(f"{viewer.url}/#{name}")
        drawn = page.get_by_role("heading", name=heading, exact=True).wait_for
        if name == "leaderboard":
            wait_for(lambda: len(server.children()) > 1)
        first = window(out, run, watchers(), drawn)
        windows = {True: [], False: []}
        for hidden in [False, True, True, False] * pairs:
            hide(hidden)
            windows[hidden].append(window(out, run, watchers()))
        hide(False)
        if name == "leaderboard":
            compare("rating the folder, at a low priority", [first], windows[True])
        shares.append(compare(f"the {heading} page", windows[False], windows[True]))
    return shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="2,000 matches instead of 20,000")
    matches, pairs = (2_000, 1) if parser.parse_args().quick else (20_000, 2)
    with TemporaryDirectory() as scratch, endpoint(0) as url, sync_playwright() as playwright:
        fill(url, out := Path(scratch), matches)
        ids = Random(0).sample(column(out, "SELECT id FROM matches ORDER BY id"), 10)
        flags = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with viewing(out) as viewer, running(url, out) as run:
            seconds = list(opening_times(browser, viewer.url, ids))
            print(
                f"a match opens during the run in {median(seconds):.2f} s, and at worst in "
                f"{max(seconds):.2f} s (target: under {OPEN_TARGET:g} s)"
            )
            shares = watch(browser, viewer, out, run, pairs)
    print(f"target: {SHARE_TARGET:.0%} of a core or less for each page")
    sys.exit(max(seconds) >= OPEN_TARGET or max(shares) > SHARE_TARGET)


if __name__ == "__main__":
    main()
