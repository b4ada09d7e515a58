"""The balanced plan against uniform sampling: matches needed to put the players in order.

Run it as `python -m benchmarks.plan_balance [--quick]`. It has no target.
"""

import argparse
from itertools import combinations, product

import numpy as np

from comity.games import DEFAULT_GAMES
from comity.games.base import SCENARIOS
from comity.ratings.fits import SCALE, fit_elo, pairs_of
from tests.simulated_players import ELO_SPREAD, Field, planned, unplayed

PLAYERS = 10
LENGTHS = (20, 40, 80, 160, 320, 640, 1280)
ACCURACY = 0.85
SIZES = {"2": [2], "4": [4], "2-5": [2, 3, 4, 5]}
PLANS = 10


def uniform(sizes, rng):
    """Each match is any composition, game and backstory with equal chance, on its own seed."""
    groups = [group for size in sizes for group in combinations(range(PLAYERS), size)]
    return [
        (
            seed,
            rng.choice(list(DEFAULT_GAMES)),
            rng.choice(SCENARIOS),
            groups[rng.integers(len(groups))],
        )
        for seed in range(max(LENGTHS))
    ]


def accuracy(results, field):
    """The share of pairs of players in their true order. Two who are not linked count a half."""
    agreement = 0
    for group in results.linked_groups():
        fitted = fit_elo(pairs_of(group), len(group.agents)).values.round(6)
        true = field.elo[[int(name) for name in group.agents]]
        agreement += np.sign(
            np.subtract.outer(fitted, fitted) * np.subtract.outer(true, true)
        ).sum()
    return (1 + agreement / (PLAYERS * (PLAYERS - 1))) / 2


def needed(plans, sameness, tournaments):
    """Matches, and seats in them, at which the mean accuracy reaches `ACCURACY`."""
    curve, seats = np.zeros(len(LENGTHS)), np.zeros(len(LENGTHS))
    for number in range(tournaments):
        rng = np.random.default_rng(number)  # the same players under every plan
        field, results = Field.draw(PLAYERS, rng), plans[number % len(plans)]
        # Players are better at some games than at others, or a balance of games could not matter.
        knack = rng.normal(0, ELO_SPREAD / SCALE, (PLAYERS, len(DEFAULT_GAMES)))
        knack -= knack.mean(axis=1, keepdims=True)
        field.play(results, rng, sameness)
        results.seats["score"] += knack[results.seats["agent"], results.per_seat("task")]
        for place, length in enumerate(LENGTHS):
            prefix = results.select(np.arange(results.match_count) < length)
            curve[place] += accuracy(prefix, field) / tournaments
            seats[place] += len(prefix.seats) / tournaments
    return [
        np.exp(np.interp(ACCURACY, curve, np.log(cost), np.nan, np.nan))
        for cost in (LENGTHS, seats)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    tournaments = 30 if parser.parse_args().quick else 200
    print(f"{PLAYERS} players, {tournaments} tournaments a figure.")
    print(f"What it takes to put {ACCURACY:.0%} of pairs in order, balanced / uniform = ratio")
    print(f"{'size':>5}  {'second backstory':<18}{'matches':<22}seats")
    rng = np.random.default_rng(0)
    for (label, sizes), sameness in product(SIZES.items(), (0, 1)):
        balanced = [planned(PLAYERS, max(LENGTHS), sizes, seed) for seed in range(PLANS)]
        sampled = [uniform(sizes, rng) for _ in range(PLANS)]
        costs = [
            needed([unplayed(plan, PLAYERS) for plan in plans], sameness, tournaments)
            for plans in (balanced, sampled)
        ]
        matches, seats = (f"{a:.0f} / {b:.0f} = {a / b:.2f}" for a, b in zip(*costs, strict=True))
        second = "ends the same" if sameness else "is a fresh draw"
        print(f"{label:>5}  {second:<18}{matches:<22}{seats}", flush=True)


if __name__ == "__main__":
    main()
