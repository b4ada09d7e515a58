"""The CPU time of bot matches and of RL steps, against the last release's.

Each source has a process of its own. They share one core at the same time, so that changes in
the machine's speed weigh on both alike.
"""

import argparse
import os
import subprocess
import sys
import time
from importlib import import_module
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.release import environments

LIMIT = 1.10
BOTS = ("random", "cooperator", "reciprocator", "stubborn", "liar", "strategist")


def tournament(command, *flags):
    from tests.commands import comity

    with TemporaryDirectory() as out:
        assert comity(command, *flags, "--out", out).returncode == 0


def bare_matches():
    import comity
    from benchmarks.rl_speed import GAMES

    home = import_module("comity.bots" if hasattr(comity, "bot") else "comity.bots.arena")
    for seed in range(100):
        match = comity.Match(comity.MatchSpec(GAMES[seed % 5], 2 + seed % 4, seed))
        seats = {n: home.ARENA_BOTS[BOTS[(seed + i) % 6]] for i, n in enumerate(match.players)}
        while not match.done:
            name, request = next(iter(match.pending.items()))
            match.submit(name, seats[name].reply(request))


def pettingzoo():
    from benchmarks.rl_speed import commons

    commons(1500)


def gymnasium():
    from benchmarks.rl_speed import GAMES, one_seat
    from comity import rl

    for game in GAMES:
        one_seat(rl.arena_env(game, 3), 600)


TASKS = {
    "Match alone, 100 bot matches": bare_matches,
    "comity run, 100 bot matches": lambda: tournament(
        "run", *(f"--player=bot:{name}" for name in BOTS), "--matches=100"
    ),
    "comity market, 80 bot episodes": lambda: tournament("market", "--episodes=4"),
    "PettingZoo steps": pettingzoo,
    "Gymnasium steps against bots": gymnasium,
}


def serve():
    for line in sys.stdin:
        start = time.process_time()
        TASKS[line.strip()]()
        print(time.process_time() - start, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--only", default="", help="the start of a row's name")
    given, missed = parser.parse_args(), False
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    command = [sys.executable, "-c", "from benchmarks.since_release import serve; serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        environments() as sources,
        subprocess.Popen(command, env=sources["release"], **pipes) as release,
        subprocess.Popen(command, env=sources["now"], **pipes) as now,
    ):

        def ratio(task):
            for process in (now, release):
                print(task, file=process.stdin, flush=True)
            return float(now.stdout.readline()) / float(release.stdout.readline())

        for task in (name for name in TASKS if name.startswith(given.only)):
            # The first round pays for imports.
            _, *ratios = (ratio(task) for _ in range(given.rounds + 1))
            spread = f"rounds {min(ratios):.2f} to {max(ratios):.2f}; limit {LIMIT:.2f}"
            print(f"{task:32} {median(ratios):.2f}x the release ({spread})", flush=True)
            missed |= median(ratios) > LIMIT
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
