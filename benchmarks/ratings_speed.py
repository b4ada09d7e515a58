"""Elo with intervals against evalica's Bradley-Terry fit without them: time, and agreement.

Run it as `python -m benchmarks.ratings_speed [--quick]`. It exits with 1 if a target is missed.
"""

import argparse
import os
import sys
import time
from statistics import median

# One thread each: idle BLAS threads spin, which CPU time would count as work.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import evalica
import numpy as np
import pandas as pd
from scipy.special import expit

from comity.ratings.fits import MEAN, SCALE, Pairs, fit_elo
from tests.simulated_players import ELO_SPREAD

MOST_TIME = 2
MOST_POINTS_APART = 0.5
ROUNDS = 5


def compare(players, count):
    """Each side gets the pairs in the form that it reads fastest, with players already numbered."""
    rng = np.random.default_rng(players)
    strength = rng.normal(0, ELO_SPREAD / SCALE, players)
    first = rng.integers(players, size=count)
    second = (first + rng.integers(1, players, size=count)) % players
    won = (rng.random(count) < expit(strength[first] - strength[second])).astype(float)
    won[rng.random(count) < 0.1] = 0.5
    # One pair a cluster is the most work that the intervals can be.
    pairs = Pairs(first, second, won, np.arange(count), np.ones(count))
    winner = {1: evalica.Winner.X, 0.5: evalica.Winner.Draw, 0: evalica.Winner.Y}
    theirs = (first.tolist(), second.tolist(), [winner[w] for w in won], pd.RangeIndex(players))

    our_times, their_times = [], []
    for _ in range(ROUNDS):
        start = time.process_time()
        ours = fit_elo(pairs, players).estimates()
        middle = time.process_time()
        scores = evalica.bradley_terry(*theirs).scores
        our_times.append(middle - start)
        their_times.append(time.process_time() - middle)
    elo = SCALE * np.log(scores.sort_index().to_numpy())
    apart = np.abs(MEAN + elo - elo.mean() - [each.value for each in ours]).max()
    return median(our_times), median(their_times), apart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 300_000 if parser.parse_args().quick else 1_000_000
    print(f"{count:,} pairs; median CPU seconds of {ROUNDS} interleaved rounds")
    print("players  comity  evalica  ratio  largest Elo difference")
    missed = False
    for players in (10, 50, 200):
        ours, theirs, apart = compare(players, count)
        missed |= ours > MOST_TIME * theirs or apart > MOST_POINTS_APART
        print(f"{players:>7}{ours:>8.3f}{theirs:>9.3f}{ours / theirs:>7.2f}{apart:>8.3f}")
    print(f"Targets: ratio {MOST_TIME}, difference {MOST_POINTS_APART}.", "MISSED" * bool(missed))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
