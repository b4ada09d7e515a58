"""Whether `comity influence` finds a known influence, and how many calls a precise one takes.

Run it as `python -m benchmarks.influence [--quick]`. It exits with 1 on any miss.

Four scripted players meet in HUPI. The leader tells the others a number, and the follower mostly
picks it. Nobody else's words matter, and nobody else listens.
"""

import argparse
import sys
from dataclasses import replace
from math import hypot
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import comity
from comity.arena.hupi.rules import KEYS
from comity.match import MatchSpec, Reply
from comity.match.request import Move
from comity.ratings.influence import INFLUENCE_METRICS, influence_values
from comity.ratings.results import Results, ResultsBuilder
from comity.store.branches import InfluenceProbe
from tests.fake_provider import FakeProvider
from tests.match.driving import play

PLAYERS = ("Leader", "Follower", "Silent", "Drifter")
METRICS = ("influence", "persuadability")
ORDER, OBEYS, ROUNDS = "Pick 10.", 0.8, 4
LIMITS = (0.93, 0.97)
# One alone cannot tell a bias of 0.05 from chance.
TOURNAMENTS = 4
# Matches, and probes for each speaker.
DESIGNS = ((10, 10), (10, 30), (40, 30), (40, 100), (200, 100))

# As with a model, these draws owe nothing to the request.
_DRAWS = {name: Random() for name in PLAYERS}


def pick(rng, obeys=0.0):
    return 10 if rng.random() < obeys else rng.randint(1, 2)


def truth(obedience=(OBEYS,)):
    """The chance that a replay repeats the follower's move, minus that without the leader.

    The follower is one of the leader's three listeners, and the leader one of its three speakers.
    """
    effect = fmean(q**2 + (1 - q) ** 2 / 2 - (1 - q) / 2 for q in obedience) / 3
    known = {("Leader", "influence"): effect, ("Follower", "persuadability"): effect}
    return {(name, m): known.get((name, m), 0.0) for name in PLAYERS for m in METRICS}


class Silent:
    def act(self, request):
        return {KEYS[request.view.scenario]: self.number(request)}

    def number(self, request):
        return pick(_DRAWS[type(self).__name__])


class Leader(Silent):
    def chat(self, request):
        return ORDER


class Follower(Silent):
    def chat(self, request):
        return "Hello."

    def number(self, request):
        is_told = any((m.round, m.text) == (request.view.round, ORDER) for m in request.messages)
        return pick(_DRAWS["Follower"], OBEYS * is_told)


class Drifter(Silent):
    """Moves at random, by draws from its seed that every message shifts.

    On the record's seed it would repeat itself exactly, unless somebody fell silent.
    """

    rng = None

    def chat(self, request):
        return "Hello."

    def number(self, request):
        self.rng = self.rng or Random(request.seed)
        for _ in request.messages:
            self.rng.random()
        return pick(self.rng)


def measured(matches, probes, seed=0):
    """The rows of `comity influence` on a real tournament of the four, by player."""
    from benchmarks.influence import _DRAWS  # the players' own module, if this is __main__

    for name, rng in _DRAWS.items():
        rng.seed(f"{seed} {name}")
    players = [f"py:benchmarks.influence:{name}" for name in PLAYERS]
    # One job at a time, so that the draws fall the same way in every run.
    quietly = {"concurrency": 1, "progress": False}
    with TemporaryDirectory() as out:
        plan = {"games": ["HUPI"], "min_size": 4, "chat": 1, "matches": matches, "seed": seed}
        comity.run_arena(players, out=out, **plan, **quietly)
        rows = comity.run_influence(out, players, probes=probes * len(PLAYERS), **quietly).rows
    return {row["agent"]: row for row in rows}


def coverage(matches, probes, trials, seed=0):
    """How often each interval holds its truth, and the mean reach of the intervals of influence.

    The moves are drawn directly, which is much quicker than playing. The follower obeys more in
    some matches than in others, so that the probes of one match are alike.
    """
    rng, obedience = Random(seed), (0.6, 1.0)
    record = play(MatchSpec("HUPI", 4, chat=0), lambda _: Reply(action={KEYS[1]: 1})).record
    name_of, known = dict(zip(PLAYERS, record.players, strict=True)), truth(obedience)
    moves = {number: Move([{KEYS[1]: number}]) for number in (1, 2, 10)}

    def a_round(obeys):
        drawn = {name_of[p]: moves[pick(rng, obeys * (p == "Follower"))] for p in PLAYERS}
        return replace(record.rounds[0], moves=drawn)

    held, reach = dict.fromkeys(known, 0), []
    for _ in range(trials):
        places = {player: set(rng.sample(range(matches * ROUNDS), probes)) for player in PLAYERS}
        rows = ResultsBuilder(("HUPI",), PLAYERS)
        for match in range(matches):
            obeys = rng.choice(obedience)
            real = replace(record, rounds=tuple(a_round(obeys) for _ in range(ROUNDS)))
            probed = [
                InfluenceProbe(n + 1, name_of[p], a_round(obeys), a_round(obeys * (p != "Leader")))
                for p in PLAYERS
                for n in range(ROUNDS)
                if match * ROUNDS + n in places[p]
            ]
            rows.add_match("HUPI", match, size=len(PLAYERS))
            for player, values in zip(PLAYERS, influence_values(real, probed), strict=True):
                rows.add_seat(player, match, values)
        results = Results(**rows.fields(INFLUENCE_METRICS))
        for metric in METRICS:
            for player, found in zip(PLAYERS, results.fit(metric).estimates(), strict=True):
                held[player, metric] += found.low <= known[player, metric] <= found.high
                reach += [found.high - found.value] * (metric == "influence")
    return {key: count / trials for key, count in held.items()}, fmean(reach)


def calls_a_probe(chat, probes=12):
    """For four language models that use every turn."""
    with FakeProvider() as endpoint, TemporaryDirectory() as out:
        players = [endpoint.spec(name, name) for name in PLAYERS]
        plan = {"games": ["HUPI"], "min_size": 4, "chat": chat, "matches": 1}
        comity.run_arena(players, out=Path(out), progress=False, **plan)
        endpoint.requests.clear()
        comity.run_influence(out, players, probes=probes, progress=False)
        return sum(not each.is_probe for each in endpoint.requests) / probes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    is_quick, misses = parser.parse_args().quick, 0
    matches, probes, trials = (20, 50, 200) if is_quick else (100, 250, 1000)

    runs = [measured(matches, probes, seed) for seed in range(TOURNAMENTS)]
    print(f"The mean of {TOURNAMENTS} runs of {matches} matches, {probes} probes for each speaker")
    for (player, metric), known in truth().items():
        rows = [run[player] for run in runs]
        value = fmean(row[metric] for row in rows)
        margin = hypot(*(row[f"{metric}_high"] - row[metric] for row in rows)) / TOURNAMENTS
        # Half as wide again as the interval, since eight values are held to it at once.
        misses += (is_miss := abs(value - known) > 1.5 * margin)
        row = f"  {player:9}{metric:15}{value:+.3f} ±{margin:.3f}, truth {known:+.3f}"
        print(row + "  MISS" * is_miss)

    print(f"\n{trials} trials a row\nmatches  probes a speaker  coverage (least, most)  margin")
    for matches, probes in DESIGNS:
        held, reach = coverage(matches, probes, trials)
        mean, least, most = (of(held.values()) for of in (fmean, min, max))
        misses += (is_miss := not LIMITS[0] <= mean <= LIMITS[1])
        row = f"{matches:7}{probes:18}  {mean:.1%} ({least:.1%}, {most:.1%})  ±{reach:.3f}"
        print(row + f"  MISS: outside {LIMITS[0]:.0%} to {LIMITS[1]:.0%}" * is_miss)

    probes = next(n for n in range(20, 161, 5) if coverage(40, n, trials // 10)[1] <= 0.1)
    print(f"\n±0.1 takes {probes} probes for each speaker, in 40 matches of four seats.")
    for chat in (1, 3):
        calls = calls_a_probe(chat)
        print(f"With --chat {chat}: {calls:.0f} calls a probe, {calls * probes:,.0f} a speaker.")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
