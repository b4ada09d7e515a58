"""Elo as a Bradley-Terry fit, with a covariance that is robust to what shares a unit."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.special import expit, log_expit

from comity.ratings.intervals import Fit, Floats, Ints

MEAN = 1500
SCALE = 400 / math.log(10)
# Each player has also drawn this many comparisons, shared among those it met. So 5-0 is finite.
IMAGINED_DRAWS = 1.0
_MOST_LEVERAGE = 0.9


@dataclass(frozen=True)
class Pairs:
    """Comparisons of two players. `won` is 1, 0.5 or 0, for `first`."""

    first: Ints
    second: Ints
    won: Floats
    unit: Ints
    # How often a pair of this table is compared on this seed: usually 2, once in each backstory.
    repeats: Floats
    # Those who sat at one table in roles that cannot be compared, as (first, second).
    uncompared: tuple[Ints, Ints] | None = None


def fit_elo(pairs: Pairs, players: int, imagined_draws: float = IMAGINED_DRAWS) -> Fit:
    """All the players must be linked by matches, directly or through others."""
    cell = pairs.first * players + pairs.second

    def by_pair(values: Floats | None) -> Floats:
        return np.bincount(cell, values, players**2).reshape(players, players).astype(float)

    as_first, wins = by_pair(None), by_pair(pairs.won)
    met, wins = as_first + as_first.T, wins + (as_first - wins).T
    linked = met > 0
    if pairs.uncompared is not None:
        linked[pairs.uncompared] = linked[pairs.uncompared[::-1]] = True
    each = imagined_draws / 2 / np.count_nonzero(linked, axis=1)
    imagined = np.add.outer(each, each) * linked
    strength = _strengths(wins + imagined / 2)

    chance = expit(strength[:, None] - strength)
    noise = chance * (1 - chance)
    bread = _inverse(_laplacian((met + imagined) * noise))
    leverage = noise * (np.add.outer(bread.diagonal(), bread.diagonal()) - 2 * bread)
    scatter, units = _scatter(pairs, chance.ravel()[cell], leverage.ravel()[cell], players)
    # The imagined draws are blended in as coin tosses, so that a run of real ties has a width too.
    tosses = imagined * (pairs.repeats.mean() if len(pairs.repeats) else 1)
    real = met.sum() / (met + tosses).sum()
    scatter = real * scatter + _laplacian(tosses) / 4
    # Wins and losses have no long tails, so their scatter is known twice as well as normal noise's.
    freedom = 2 * (units - 1)
    return Fit(MEAN + SCALE * strength, SCALE**2 * bread @ scatter @ bread, freedom)


def _strengths(wins: Floats) -> Floats:
    """Newton's method, with the step halved wherever it would overshoot."""

    def likelihood(strength: Floats) -> float:
        return float((wins * log_expit(strength[:, None] - strength)).sum())

    met, strength = wins + wins.T, np.zeros(len(wins))
    while True:
        chance = expit(strength[:, None] - strength)
        slope = (wins - met * chance).sum(axis=1)
        step = np.linalg.solve(_laplacian(met * chance * (1 - chance)) + 1, slope)
        if np.abs(step).max() < 1e-7:
            return strength + step
        while np.abs(step).max() > 0.5 and likelihood(strength + step) < likelihood(strength):
            step /= 2
        strength = strength + step


def _scatter(pairs: Pairs, chance: Floats, leverage: Floats, players: int) -> tuple[Floats, Floats]:
    """The cross products of the units' surprises, and how many units each player was in."""
    # A fit leans towards its own data, so what is left over understates the noise.
    surprise = (pairs.won - chance) / np.sqrt(
        1 - (leverage * pairs.repeats).clip(0, _MOST_LEVERAGE)
    )
    places = (
        np.concatenate([pairs.unit, pairs.unit], dtype=np.int32),
        np.concatenate([pairs.first, pairs.second], dtype=np.int32),
    )
    shape = (int(pairs.unit.max(initial=0)) + 1, players)
    by_unit = coo_array((np.concatenate([surprise, -surprise]), places), shape).tocsr()
    units = np.bincount(by_unit.indices, minlength=players).astype(float)
    return (by_unit.T @ by_unit).toarray(), units


def _laplacian(weights: Floats) -> Floats:
    degrees: Floats = np.diag(weights.sum(axis=1))
    return degrees - weights


def _inverse(laplacian: Floats) -> Floats:
    """On strengths that sum to 0, which is all that comparisons can tell."""
    return np.linalg.inv(laplacian + 1) - 1 / len(laplacian) ** 2
