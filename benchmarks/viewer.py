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
PLAYED, WINDOW_SECONDS, SETTLING_SECONDS = 100, 6, 3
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
                    db.execute(f"UPDATE {table}_ SET {key} = substr({key}, 1, 16) || 'x{copy:03}'")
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


def opening_times(page, url, ids):
    """From following a match's link to its drawn replay and calls."""
    for match in ids:
        began = time.perf_counter()
        page.goto(f"{url}/#match/{match}")
        page.locator(".eyebrow", has_text=match).wait_for()
        yield time.perf_counter() - began
        assert page.get_by_role("region", name="Calls of round 1").count()


def interleaved(label, out, run, watchers, pause, pairs):
    """Sets windows with and without `pause` against each other, in the order ABBA.

    Returns the CPU time that the watchers added, as a share of the time and of the run's CPU time.
    """

    def now():
        return time.perf_counter(), calls_in(out), cpu(*run), cpu(*watchers)

    windows, was_paused = {False: [], True: []}, True
    for is_paused in [False, True, True, False] * pairs:
        if is_paused != was_paused:
            pause(was_paused := is_paused)
            time.sleep(SETTLING_SECONDS)
        before = now()
        time.sleep(WINDOW_SECONDS)
        windows[is_paused].append([end - start for start, end in zip(before, now(), strict=True)])
    on, off = ([sum(each) for each in zip(*found, strict=True)] for found in windows.values())
    added, speed = on[3] - off[3] * on[0] / off[0], on[1] / on[0] / (off[1] / off[0])
    print(
        f"{label}: {added / on[0]:.1%} of a core, and {added / on[2]:.1%} of the run's CPU time. "
        f"The run made {speed:.2f}x its {off[1] / off[0]:.0f} calls/s, with "
        f"{on[2] / on[1] / (off[2] / off[1]):.2f}x its CPU time a call."
    )
    return added / on[0], added / on[2]


def watch_pages(page, viewer, out, run, pairs):
    """Each page is on show and hidden in turn. A hidden page asks nothing."""

    def hide(hidden):
        setting = "Object.defineProperty(document, 'hidden', {value, configurable: true})"
        page.evaluate(f"(value) => {{ {setting}; }}", hidden)

    for heading in ("Run", "Matches"):
        page.goto(f"{viewer.url}/#{heading.lower()}")
        page.get_by_role("heading", name=heading, exact=True).wait_for()
        chromium = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
        watchers = [psutil.Process(viewer.pid), *chromium]
        share, _ = interleaved(f"the {heading} page", out, [run], watchers, hide, pairs)
        yield share <= SHARE_TARGET


def watch_rating(page, viewer, out, run, pairs):
    """The process that rates is suspended in turn.

    It would fill any idle core, so it shares one with the run and its endpoint, as the worst case.
    """
    server = psutil.Process(viewer.pid)
    page.goto(f"{viewer.url}/#leaderboard")
    wait_for(lambda: any(each.nice() > server.nice() for each in server.children()))
    rater = max(server.children(), key=psutil.Process.nice)
    (mock,) = (p for p in psutil.Process().children() if "--latency" in p.cmdline())
    for process in (run, mock, rater):
        process.cpu_affinity(server.cpu_affinity()[:1])

    def suspend(is_paused):
        rater.suspend() if is_paused else rater.resume()

    _, share = interleaved("rating on the run's core", out, [run, mock], [rater], suspend, pairs)
    return share <= SHARE_TARGET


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
            page = browser.new_page()
            page.goto(f"{viewer.url}/#matches")
            page.get_by_role("region", name="Matches").wait_for()
            seconds = list(opening_times(page, viewer.url, ids))
            print(
                f"a match opens during the run in {median(seconds):.2f} s, and at worst in "
                f"{max(seconds):.2f} s (target: under {OPEN_TARGET:g} s)"
            )
            setting = page, viewer, out, run, pairs
            within = [*watch_pages(*setting), watch_rating(*setting)]
    print(f"target: {SHARE_TARGET:.0%} of a core for a page, and of the run's CPU time for rating")
    sys.exit(max(seconds) >= OPEN_TARGET or not all(within))


if __name__ == "__main__":
    main()
