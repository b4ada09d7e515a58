"""The CPU time of each command: on a tiny input, on a large one, and as its input grows tenfold.

The players are bots. Today's source is told to chat in pairs, which is the release's only order, so
both sides play and read matches of the same length. Each side reads folders that it wrote itself.
"""

import json
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import cycle
from typing import NamedTuple

import httpx
import psutil

from benchmarks.speed.harness import NOW, THEN
from benchmarks.speed.table import HALF, LINEAR, NO_SLOWER, Row, require
from tests.commands import players
from tests.running import column

BOTS = ("random", "cooperator", "reciprocator", "stubborn", "liar", "strategist")
MARKET_BOTS, TASKS = ("heuristic", "detective"), 4


class Size(NamedTuple):
    """`matches` is in each folder."""

    matches: int
    players: int
    folders: int = 1

    def specs(self, bots=BOTS):
        return [f"p{n}=bot:{bot}" for n, bot in zip(range(self.players), cycle(bots), strict=False)]

    @property
    def names(self):
        return [f"in{n}" for n in range(self.folders)]


TINY = Size(4, 2)
# What each kind of growth starts from.
SMALL = {"matches": Size(150, 6), "players": Size(150, 10), "folders": Size(20, 6, 6)}


@cache
def stored(bench, side, size):
    """A folder that holds the run folders in0, in1 and so on."""
    order = {"chat_order": "pairs"} if side == NOW else {}
    settings = {"players": size.specs(), "matches": size.matches, "progress": False, **order}
    script = f"""import comity
for seed, out in enumerate({size.names}): comity.run_arena(seed=seed, out=out, **{settings})"""
    return bench.python("-c", script, side=side).cwd


def on_folders(bench, side, size, command, *flags):
    """Reads new copies, so that no round gains from what the last one left there."""
    cwd = shutil.copytree(stored(bench, side, size), bench.new_folder() / "copy")
    done = bench.comity(command, *size.names, *flags, side=side, cwd=cwd)
    for name in size.names:
        shutil.rmtree(cwd / name)
    return done


def count_in(folder, table="matches"):
    return column(folder, f"SELECT count(*) FROM {table}")[0]


def expect(done, *texts):
    """The CPU time of a process, which must have printed each of these."""
    require(all(text in done.stdout for text in texts), f"{texts} are not in: {done.stdout}")
    return done.cpu


# Each of these runs one command, checks that it did its work, and returns its CPU time.


def show_help(bench, side, size):
    return expect(bench.comity("--help", side=side), "leaderboard")


def run(bench, side, size):
    order = ["--chat-order", "pairs"] if side == NOW else []
    flags = [*players(*size.specs()), "--matches", size.matches, *order, "--out", "out"]
    done = bench.comity("run", *flags, side=side)
    require(count_in(done.cwd / "out") == size.matches, "matches are missing")
    return expect(done, "p0", "report.html")


def _shared(size):
    """Each player's matches or episodes. More players each play as many, so the work grows."""
    return max(TASKS, size.matches // 40 * TASKS)


def exam(bench, side, size):
    flags = [*players(*size.specs()), "--matches", _shared(size), "--out", "out"]
    done = bench.comity("exam", *flags, side=side)
    require(count_in(done.cwd / "out") == _shared(size) * size.players, "matches are missing")
    return expect(done, "p0")


def market(bench, side, size):
    flags = [*players(*size.specs(MARKET_BOTS)), "--episodes", _shared(size) // TASKS]
    done = bench.comity("market", *flags, "--out", "out", side=side)
    played = count_in(done.cwd / "out", "episodes")
    require(played == _shared(size) * size.players, "episodes are missing")
    return expect(done, "p0")


def influence(bench, side, size):
    cwd = shutil.copytree(stored(bench, side, size), bench.new_folder() / "copy")
    probes = max(2, size.matches // 8)
    done = bench.comity("influence", "in0", "--probes", probes, "--format", "json", cwd=cwd)
    require(count_in(cwd / "in0/branches", "branches") == 2 * probes, "branches are missing")
    return expect(done, "p0")


def leaderboard(bench, side, size):
    total = f"{size.matches * size.folders:,} matches"
    return expect(on_folders(bench, side, size, "leaderboard"), total, f"p{size.players - 1}")


def compare(bench, side, size):
    return expect(on_folders(bench, side, size, "compare", *players("p0", "p1")), "p0", "interval")


def report(bench, side, size):
    done = on_folders(bench, side, size, "report", "--out", "out.html")
    require(f"p{size.players - 1}" in (done.cwd / "out.html").read_text("utf-8"), "it is empty")
    return done.cpu


def figures(bench, side, size):
    done = on_folders(bench, side, size, "figures", "--out", "out")
    require(any("<svg" in each.read_text("utf-8") for each in done.cwd.glob("out/*")), "no figure")
    return done.cpu


def transcript(bench, side, size):
    (match,) = column(stored(bench, side, size) / "in0", "SELECT max(id) FROM matches")
    return expect(on_folders(bench, side, size, "transcript", match), "Round 1")


def sql(bench, side, size):
    query = "SELECT count(DISTINCT match_id) AS n FROM moves"
    done = on_folders(bench, side, size, "sql", query, "--format", "json")
    require(json.loads(done.stdout) == [{"n": size.matches}], done.stdout)
    return done.cpu


def verify(bench, side, size):
    done = on_folders(bench, side, size, "verify")
    require(re.search(rf"\b{size.matches}\b", done.stdout.replace(",", "")), done.stdout)
    return done.cpu


def export(bench, side, size):
    done = on_folders(bench, side, size, "export", "--format", "jsonl", "--out", "out")
    lines = (done.cwd / "out/matches.jsonl").read_text("utf-8").splitlines()
    require(len(lines) == size.matches, "matches are missing")
    shutil.rmtree(done.cwd)
    return done.cpu


@cache
def _published(bench, size):
    flags = ["--format", "agentbeats", "--out", "out.json"]
    return on_folders(bench, NOW, size, "export", *flags).cwd / "out.json"


def import_results(bench, side, size):
    done = bench.comity("import", _published(bench, size), "--out", "out", side=side)
    require(count_in(done.cwd / "out") == size.matches, "matches are missing")
    return done.cpu


def view(bench, side, size):
    """Until it has served the page and the leaderboard."""
    folders = [stored(bench, side, size) / name for name in size.names]
    with bench.server("-m", "comity", "view", *folders) as server, httpx.Client() as http:
        http.get(server.url, follow_redirects=True).raise_for_status()
        deadline, last = time.monotonic() + 300, f'"p{size.players - 1}"'
        while last not in http.get(f"{server.url}/api/ratings").raise_for_status().text:
            require(time.monotonic() < deadline, "the leaderboard never came")
            time.sleep(0.1)
        return server.cpu()


def play(bench, side, size):
    """The person answers 1 to every question. A large input is a match with the most seats."""
    seats, chat = (2, 0) if size == TINY else (7, 3)
    order = ["--chat-order", "pairs"] if side == NOW else []
    flags = ["--seed", 1, "--size", seats, "--chat", chat, *order]
    return expect(bench.comity("play", "HUPI", *flags, side=side, stdin="1\n" * 999), "Final")


def stage_space(bench, side, size):
    done = bench.comity("stage-space", "out", side=side)
    require((done.cwd / "out/Dockerfile").exists(), "nothing was staged")
    return done.cpu


class Command(NamedTuple):
    """`grows` lists the inputs that can grow. The release's `nearest` stands in for a new one."""

    measure: Callable
    grows: tuple = ("matches",)
    nearest: str | None = None


_ALL = ("matches", "players", "folders")
COMMANDS = {
    "help": Command(show_help, ()),
    "run": Command(run, _ALL[:2]),
    "exam": Command(exam, _ALL[:2]),
    "market": Command(market, _ALL[:2]),
    "influence": Command(influence, _ALL[:2], nearest="run"),
    "leaderboard": Command(leaderboard, _ALL),
    "compare": Command(compare, _ALL),
    "report": Command(report, _ALL),
    "figures": Command(figures, _ALL),
    "view": Command(view, _ALL, nearest="report"),
    "transcript": Command(transcript, nearest="verify"),
    "sql": Command(sql),
    "verify": Command(verify),
    "export": Command(export),
    "import": Command(import_results),
    "play": Command(play, ()),
    "stage-space": Command(stage_space, ()),
}
# The release takes about a second for these, and they must take half. They are listed, so that a
# faster machine does not loosen their target.
SLOW_TO_START = ("run", "exam", "market", "leaderboard", "compare", "report", "figures")


def _against_release(bench, name, size, rounds=1):
    command = COMMANDS[name]
    theirs = COMMANDS[command.nearest or name]
    sides = partial(command.measure, bench, NOW, size), partial(theirs.measure, bench, THEN, size)
    return bench.least(*sides, rounds=rounds)


def tiny(name, bench):
    ours, theirs = _against_release(bench, name, TINY, rounds=2)
    nearest = COMMANDS[name].nearest
    what = "CPU, over the release's" + (f" `{nearest}`" if nearest else "")
    yield Row(what, ours, theirs, HALF if name in SLOW_TO_START else NO_SLOWER)


def large(name, bench):
    command = COMMANDS[name]
    for input_ in command.grows:
        few = SMALL[input_]
        if input_ == "matches":
            few = few._replace(matches=bench.sized(few.matches))
        many = few._replace(**{input_: 10 * getattr(few, input_)})
        sides = [(NOW, many), (NOW, few)]
        if input_ == "matches" and not command.nearest:
            sides.append((THEN, many))
        ours, smaller, *released = bench.least(
            *(partial(command.measure, bench, *side) for side in sides), most=1
        )
        for theirs in released:
            yield Row("CPU, over the release's", ours, theirs, NO_SLOWER)
        yield Row(f"CPU with ten times the {input_}", ours, smaller, LINEAR)


def large_play(bench):
    ours, theirs = _against_release(bench, "play", SMALL["matches"])
    yield Row("CPU of a match of seven seats, over the release's", ours, theirs, NO_SLOWER)


def dry_run(bench):
    def estimate(matches):
        flags = ["--player", "openai:alpha@http://127.0.0.1:9/v1", "--matches", matches]
        return expect(bench.comity("exam", *flags, "--dry-run"), f"{matches:,} matches")

    many, few = bench.least(partial(estimate, 100_000), partial(estimate, 160), rounds=2)
    yield Row("CPU of `exam --dry-run` for 100,000 matches, over 160", many, few, NO_SLOWER)


def memory(bench):
    def peak(matches):
        flags = [*players(*Size(matches, 6).specs()), "--matches", matches, "--out", "out"]
        with bench.started("-m", "comity", "run", *flags) as (process, log):
            most = 0
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    most = max(most, process.memory_info().rss)
                time.sleep(0.02)
        require(count_in(log.with_name("out")) == matches, log.read_text())
        require(process.returncode == 0, log.read_text())
        return most / 2**20

    few = bench.sized(500)
    what = f"peak memory of `run` with {10 * few:,} matches, over {few:,}"
    yield Row(what, peak(10 * few), peak(few), 1.3, "MiB")


CHECKS = {
    **{f"tiny/{name}": partial(tiny, name) for name in COMMANDS},
    **{f"large/{name}": partial(large, name) for name, each in COMMANDS.items() if each.grows},
    "large/play": large_play,
    "large/dry-run": dry_run,
    "large/memory": memory,
}
