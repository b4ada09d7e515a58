"""How fast `comity view` opens a match of a large folder, and what watching takes from a run.

The folder holds matches between two models, copied with their calls under new ids. A tournament
against an endpoint that answers at once then writes to it, so that it wants all the CPU that it can
get. Its calls a second are counted with the viewer and Chromium at work, and with both suspended.
"""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from random import Random
from statistics import fmean

import psutil

from benchmarks.endpoint import endpoint, specs
from benchmarks.speed.table import Row, require
from comity.serve.rater import FREE_SECONDS
from comity.store.folder import writing
from tests.commands import COMITY, players
from tests.report.viewing import viewing
from tests.running import column, wait_for

# A machine's own speed drifts by a tenth within seconds, which many short windows cancel out.
PLAYED, WINDOW_SECONDS, LAPS = 100, 1, 15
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
    require(column(out, "SELECT count(*) FROM matches") == [matches], "matches are missing")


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
        require(page.get_by_role("region", name="Calls of round 1").count(), "it shows no calls")


def slowing(label, out, watchers, laps):
    """The run's calls a second with the watchers at work and suspended, in ABBA windows."""
    rates = {False: [], True: []}
    try:
        for is_watched in [False, True, True, False] * laps:
            for each in watchers:
                each.resume() if is_watched else each.suspend()
            began, before = time.perf_counter(), calls_in(out)
            time.sleep(WINDOW_SECONDS)
            rates[is_watched].append((calls_in(out) - before) / (time.perf_counter() - began))
    finally:
        for each in watchers:
            each.resume()
    alone, watched = map(fmean, rates.values())
    what = f"calls of a run watched on {label}, over the same run unwatched"
    return Row(what, watched, alone, 0.95, "/s", at_least=True)


def pin(processes):
    """Puts every thread of these processes on one core."""
    core = {min(os.sched_getaffinity(0))}
    for thread in (thread for each in processes for thread in each.threads()):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, core)


def viewer(bench):
    from playwright.sync_api import sync_playwright

    matches, laps = bench.sized(20_000), bench.sized(LAPS)
    with endpoint(0) as url, sync_playwright() as playwright:
        fill(url, out := bench.new_folder(), matches)
        ids = Random(0).sample(column(out, "SELECT id FROM matches ORDER BY id"), 10)
        flags = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with viewing(out) as viewer, running(url, out):
            server, page = psutil.Process(viewer.pid), browser.new_page()

            def watchers():
                chromium = [
                    each for each in psutil.Process().children(True) if "chrom" in each.name()
                ]
                return [server, *server.children(), *chromium]

            page.goto(f"{viewer.url}/#matches")
            page.get_by_role("region", name="Matches").wait_for()
            slowest = max(opening_times(page, viewer.url, ids))
            what = f"the slowest opening of ten of {matches:,} matches during a run, over 1 s"
            yield Row(what, slowest, 1, 1)

            page.goto(f"{viewer.url}/#run")
            page.get_by_role("heading", name="Run", exact=True).wait_for()
            yield slowing("the Run page", out, watchers(), laps)

            # Once in a viewer's life, rating works for a moment without a rest.
            page.goto(f"{viewer.url}/#leaderboard")
            wait_for(lambda: time.sleep(0.2) or cpu(*server.children()) > FREE_SECONDS, 600)
            time.sleep(1)
            yield slowing("the leaderboard", out, watchers(), laps)
            pin(psutil.Process().children(True))
            yield slowing("the leaderboard, all on one core", out, watchers(), laps)


CHECKS = {"serve/viewer": viewer}
