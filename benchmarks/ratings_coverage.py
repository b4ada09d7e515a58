"""How often the 95% intervals of Elo and payoff, and the rank ranges by payoff, hold the truth.

Run it as `python -m benchmarks.ratings_coverage [--quick] [--players N]`. It exits with 1 if a
target is missed.
"""

import argparse
import sys
from itertools import product

import numpy as np

from comity.ratings.fits import fit_elo, fit_payoffs, pairs_of
from tests.simulated_players import Field, planned, unplayed

TARGETS = {20: (0.90, 1.0), 100: (0.93, 0.97), 1000: (0.93, 0.97)}
RANK_TARGET = 0.93
SIZES = {"2": [2], "5": [5], "2-5": [2, 5]}
# 0 is the plan as it is. Otherwise both backstories share a seed, as in the folders of earlier
# releases, and the second repeats the first half the time, or always.
SAMENESS = (0, 0.5, 1)
PLANS = 10


def on_shared_seeds(plan):
    """The first half of a plan, with each match played under both backstories."""
    half = plan[: len(plan) // 2]
    return [(seed, game, story, group) for seed, game, _, group in half for story in (1, 2)]


def coverage(players, matches, sizes, tournaments):
    """The share that hold the truth, for Elo, payoff and rank, at each sameness."""
    rng = np.random.default_rng([players, matches, *sizes])
    plans = [planned(players, matches, sizes, seed) for seed in range(PLANS)]
    apart = [unplayed(plan, players) for plan in plans]
    shared = [unplayed(on_shared_seeds(plan), players) for plan in plans]
    held = np.zeros((3, len(SAMENESS), 2))
    for number in range(tournaments):
        field, kind = Field.draw(players, rng), number % 3
        results = (shared if SAMENESS[kind] else apart)[number % PLANS]
        field.play(results, rng, SAMENESS[kind])
        for group in results.select(np.ones(matches, bool)).linked_groups():
            fits = fit_elo(pairs_of(group), len(group.agents)), fit_payoffs(group).own
            for metric, (fit, truths) in enumerate(zip(fits, field.truth(group), strict=True)):
                for each, truth in zip(fit.estimates(), truths, strict=True):
                    held[metric, kind] += (each.low <= truth <= each.high, 1)
            _, payoffs = field.truth(group)
            for place, payoff in zip(fits[1].ranks(), payoffs, strict=True):
                rank = 1 + (payoffs > payoff).sum()
                held[2, kind] += (place.low <= rank <= place.high, 1)
    return held[..., 0] / held[..., 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--players", type=int, default=6)
    args = parser.parse_args()
    tournaments = 240 if args.quick else 900
    print(f"{args.players} players, {tournaments} tournaments a row.")
    print(f"The target for rank ranges is {RANK_TARGET:.0%} or more.")
    print(f"In brackets: own seeds, then two matches a seed, alike with chance {SAMENESS[1:]}.")
    print(f"{'size':>5}{'matches':>9}  {'Elo':<29}{'payoff':<29}{'rank':<30}target")
    missed = False
    for (label, sizes), (matches, (least, most)) in product(SIZES.items(), TARGETS.items()):
        shares = coverage(args.players, matches, sizes, tournaments)
        cells = [f"{row.mean():.1%} ({' '.join(f'{s:.1%}' for s in row)})" for row in shares]
        met = all(least <= row.mean() <= most for row in shares[:2])
        met &= shares[2].mean() >= RANK_TARGET
        missed |= not met
        target = f"{least:.0%}-{most:.0%}{'' if met else '  MISSED'}"
        print(
            f"{label:>5}{matches:>9}  {cells[0]:<29}{cells[1]:<29}{cells[2]:<30}{target}",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
