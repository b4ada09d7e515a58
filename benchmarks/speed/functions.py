"""The CPU time of the public Python API, through workloads.py, and of the Elo fit."""

import shutil
import time
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from benchmarks.speed.commands import SMALL, stored
from benchmarks.speed.harness import NOW, THEN
from benchmarks.speed.table import LINEAR, NO_SLOWER, Row, require
from tests.fake_provider import FakeProvider


class Workload(NamedTuple):
    """`size` is that of the large input, counted in `unit`.

    The baseline is the same program under the release. One that the release lacks has a `peer`, or
    is set against the release's `nearest` on the tiny input and then against a tenth of its size.
    """

    size: int
    unit: str
    nearest: str | None = None
    peer: str | None = None


WORKLOADS = {
    "run_arena": Workload(100, "matches"),
    "run_exam": Workload(160, "matches"),
    "run_market": Workload(40, "episodes"),
    "run_influence": Workload(50, "probes", nearest="run_arena"),
    "branch": Workload(20, "branches", nearest="run_arena"),
    "leaderboard": Workload(3, "leaderboards of 150 matches"),
    "match": Workload(100, "matches"),
    "market": Workload(100, "episodes"),
    "check_game": Workload(6, "matches"),
    "model": Workload(300, "calls", peer="openai_sdk"),
    "text_env": Workload(50, "episodes"),
    "grpo": Workload(100, "rollouts", nearest="run_arena"),
    "parallel_env": Workload(500, "episodes"),
    "arena_env": Workload(500, "episodes"),
    "market_env": Workload(50, "episodes"),
    "encode": Workload(10_000, "views"),
    "client": Workload(10, "episodes"),
}
READS_A_FOLDER = ("run_influence", "branch", "leaderboard")


def _times(bench, name, side, size, url):
    cwd = bench.new_folder() / "work"
    if name in READS_A_FOLDER:
        shutil.copytree(stored(bench, side, SMALL["matches"]), cwd)
    cwd.mkdir(exist_ok=True)
    done = bench.python("-m", "benchmarks.speed.workloads", name, size, url, side=side, cwd=cwd)
    return [float(each) for each in done.stdout.split()[-2:]]


def function(name, bench):
    load, url = WORKLOADS[name], ""
    size = max(20 if load.nearest else 2, bench.sized(load.size))
    with ExitStack() as stack:
        if name == "model":
            url = stack.enter_context(FakeProvider(keep=False)).url
        if name == "client":
            url = stack.enter_context(bench.server("-m", "comity", "serve", "env")).url
        sides = [(name, NOW, size)]
        if load.nearest:
            sides += [(load.nearest, THEN, 2), (name, NOW, size // 10)]
        else:
            sides += [(load.peer, NOW, size) if load.peer else (name, THEN, size)]
        laps = bench.laps(*(partial(_times, bench, *side, url) for side in sides))
    tiny, large = (
        [min(lap[n][part] for lap in laps) for n in range(len(sides))] for part in (0, 1)
    )
    other = "OpenAI's SDK" if load.peer else "the release"
    other += f"'s `{load.nearest}`" if load.nearest else ""
    what = f"CPU of the import and first use, over {other}"
    yield Row(what, *tiny[:2], NO_SLOWER)
    what = f"CPU of {size:,} {load.unit}, over "
    if load.nearest:
        many, few = (tiny[side] + large[side] for side in (0, 2))
        yield Row(what + f"{size // 10}, both with the import", many, few, LINEAR)
    else:
        yield Row(what + other, *large, NO_SLOWER)


def elo(bench):
    """Each side gets the pairs in the form that it reads fastest, with players already numbered."""
    import evalica
    import numpy as np
    import pandas as pd

    from comity.ratings.fits import MEAN, SCALE, Pairs, fit_elo

    players, count, rng = 200, bench.sized(1_000_000), np.random.default_rng(0)
    strength, first = rng.normal(0, 0.5, players), rng.integers(players, size=count)
    second = (first + rng.integers(1, players, size=count)) % players
    won = (rng.logistic(size=count) < strength[first] - strength[second]).astype(float)
    won[rng.random(count) < 0.1] = 0.5
    # One pair a cluster is the most work that the intervals can be.
    pairs = Pairs(first, second, won, np.arange(count), np.ones(count))
    winner = {1: evalica.Winner.X, 0.5: evalica.Winner.Draw, 0: evalica.Winner.Y}
    theirs = (first.tolist(), second.tolist(), [winner[w] for w in won], pd.RangeIndex(players))
    found = {}

    def timed(name, fit):
        began = time.process_time()
        found[name] = fit()
        return time.process_time() - began

    seconds = bench.least(
        partial(timed, "ours", lambda: fit_elo(pairs, players).estimates()),
        partial(timed, "theirs", lambda: evalica.bradley_terry(*theirs).scores),
    )
    expected = SCALE * np.log(found["theirs"].sort_index().to_numpy())
    apart = np.abs(MEAN + expected - expected.mean() - [each.value for each in found["ours"]]).max()
    require(apart < 0.5 * 1_000_000 / count, f"the ratings differ by {apart}")
    what = f"CPU of Elo with intervals for {count:,} pairs of 200 players, over evalica's without"
    yield Row(what, *seconds, 1)


CHECKS = {f"python/{name}": partial(function, name) for name in WORKLOADS} | {"python/elo": elo}
