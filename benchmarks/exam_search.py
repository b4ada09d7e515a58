"""Searches for the best mindless routine of each game and table size, which `bot:mindless` plays.

    python -m benchmarks.exam_search [--game NAME]... [--size N]... [--write]

It starts from the shipped routines as well as afresh, so a second run can only improve on them.
Prints each routine's payoff on matches that the search never saw, beside the shipped routine's.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import fmean

from benchmarks.exam_checks.search import RoutineTrials, climb, lineups
from comity.bots import find_bot
from comity.bots.base import play_on
from comity.bots.baselines import ROUTINES_FILE
from comity.exam import find_suite
from comity.games import DEFAULT_GAMES
from comity.match import Match

FIRST_SEARCH_SEED, FIRST_CHECK_SEED = 1_000_000, 1_500_000


def mean_payoff(bot, matches):
    played = (play_on(Match(spec), [each or bot for each in bots]) for spec, bots in matches)
    records = (match.record(match.players) for match in played)
    seats = (bots.index(None) for _, bots in matches)
    return fmean(r.payoff(r.players[seat]) for r, seat in zip(records, seats, strict=True))


def write(kind, size, routine):
    path = Path(sys.modules[kind.__module__].__file__).with_name(ROUTINES_FILE)
    routines = (json.loads(path.read_text()) if path.exists() else {}) | {str(size): routine}
    blocks = (
        f'  "{key}": [\n' + ",\n".join(f"    {json.dumps(plan)}" for plan in plans) + "\n  ]"
        for key, plans in sorted(routines.items())
    )
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--game", action="append", choices=DEFAULT_GAMES)
    parser.add_argument("--size", action="append", type=int, choices=range(2, 8))
    parser.add_argument("--write", action="store_true", help="replace the shipped routines")
    parser.add_argument("--quick", action="store_true", help="a third of the matches")
    args, suite = parser.parse_args(), find_suite()
    examined = {(pairing.game, pairing.size) for pairing in suite.pairings}
    for size in args.size or range(2, 8):
        for game in args.game or DEFAULT_GAMES:
            count = 324 if (game, size) in examined else 108 if size <= 5 else 36
            count //= 3 if args.quick else 1
            trials = RoutineTrials(lineups(suite, game, size, FIRST_SEARCH_SEED, count))
            known = map(trials.kind().routine, range(2, 8))
            genes = climb(trials, known, (game, size) in examined, sweeps=3 if size <= 5 else 1)
            routine = trials.routine(genes)
            if args.write:
                write(trials.kind, size, routine)
            unseen = lineups(suite, game, size, FIRST_CHECK_SEED, count)
            found = mean_payoff(trials.kind(routine), unseen)
            shipped = found if args.write else mean_payoff(find_bot("mindless"), unseen)
            print(f"{game:17}{size}  found {found:.3f}  shipped {shipped:.3f}", flush=True)


if __name__ == "__main__":
    main()
