"""Payoff and benefit to others, from one regression over all seats:

payoff = the level of the game, size and role + its own effect + the mean effect of its opponents
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, hstack

from comity.games.base import MAX_PLAYERS
from comity.ratings.intervals import Fit, Floats, Ints, numbered, totals
from comity.ratings.results import Results

# How far levels and opponents' effects are taken to lie from their mean before any match is seen.
# It decides only what the matches leave open, and the intervals then carry that doubt.
PRIOR_SPREAD = 0.4
# The noise of one imagined seat, which keeps a few equal results from looking certain.
_PRIOR_NOISE = 0.5
_MOST_LEVERAGE = 0.9
_CHUNK = 2**16


@dataclass(frozen=True)
class Payoffs:
    """`benefit` is None if everyone sat at every table: it takes tables without the player."""

    own: Fit
    benefit: Fit | None


def fit_payoffs(results: Results, chosen: NDArray[np.bool_] | None = None) -> Payoffs:
    """Over the `chosen` seats, or all. The figures of an agent with none of them mean nothing."""
    players = len(results.agents)
    varied = bool(results.matches["size"].min() < players)
    chosen = np.ones(len(results.seats), bool) if chosen is None else chosen
    design, payoff, agent, unit = _observations(results, chosen, varied)
    model = _Regression(design, payoff, unit, np.isin(np.arange(design.shape[1]), agent))
    freedom = (
        np.bincount(np.unique(unit * players + agent) % players, None, players).astype(float) - 1
    )

    # Each player's own effect, at the mean level, against the mean of all players as opponents.
    contrasts = np.tile(design.mean(axis=0), (players, 1))
    contrasts[:, :players] = np.eye(players)
    if not varied:
        return Payoffs(model.fit(contrasts, freedom), None)
    contrasts[:, -players:] = 1 / players
    above_average = np.zeros_like(contrasts)
    above_average[:, -players:] = np.eye(players) - 1 / players
    return Payoffs(model.fit(contrasts, freedom), model.fit(above_average, freedom))


def _observations(
    results: Results, chosen: NDArray[np.bool_], with_opponents: bool
) -> tuple[csr_array, Floats, Ints, Ints]:
    """The design, payoffs, agents and units. An agent's chosen seats at a table are one row."""
    keys, first, row = results.places_at_tables()
    agent, seats = keys % len(results.agents), np.flatnonzero(chosen)
    counts = np.bincount(row[seats], minlength=len(keys))
    shares = 1 / counts[row[seats]]
    payoff = totals(row[seats], results.seats["payoff"][seats] * shares, len(keys))
    game_and_size = results.per_seat("game") * (MAX_PLAYERS + 1) + results.per_seat("size")
    level = numbered((game_and_size * MAX_PLAYERS + results.seats["role"])[seats])
    own, tables = _indicators(agent), results.per_seat("table")[first]
    blocks = [own, csr_array((shares, (row[seats], level)), (len(keys), level.max() + 1))]
    if with_opponents:
        at_table, size = _indicators(numbered(tables)), results.per_seat("size")[first]
        blocks.append(diags_array(1 / (size - 1)) @ (at_table @ (at_table.T @ own) - own))
    rows = np.flatnonzero(counts)
    unit = numbered(results.per_seat("unit")[first[rows]])
    return csr_array(hstack(blocks))[rows], payoff[rows], agent[rows], unit


class _Regression:
    """Ridge regression that leaves its `free` coefficients unshrunk."""

    def __init__(
        self, design: csr_array, observed: Floats, unit: Ints, free: NDArray[np.bool_]
    ) -> None:
        rows = design.shape[0]
        gram, moments = (design.T @ design).toarray(), design.T @ observed
        shrunk = np.diag(~free) / PRIOR_SPREAD**2
        noise = _PRIOR_NOISE**2
        for _ in range(4):
            penalty = noise * shrunk
            bread = np.linalg.inv(gram + penalty)
            self._coefficients = bread @ moments
            left_over = observed - design @ self._coefficients
            spare = rows - (bread * gram).sum()
            noise = (left_over @ left_over + _PRIOR_NOISE**2) / (spare + 1)
        # A fit leans towards its own data, so what is left over understates the noise.
        left_over /= np.sqrt(1 - _leverages(design, bread).clip(0, _MOST_LEVERAGE))
        by_unit = csr_array((left_over, (unit, np.arange(rows)))) @ design
        scatter = (by_unit.T @ by_unit).toarray()
        imagined = np.diag(free) * noise
        self._covariance = bread @ (scatter + imagined + noise * penalty) @ bread

    def fit(self, contrasts: Floats, freedom: Floats) -> Fit:
        covariance = contrasts @ self._covariance @ contrasts.T
        return Fit(contrasts @ self._coefficients, covariance, freedom)


def _leverages(design: csr_array, bread: Floats) -> Floats:
    step = max(1, _CHUNK // len(bread))
    chunks = (design[start : start + step] for start in range(0, design.shape[0], step))
    return np.concatenate([chunk.multiply(chunk @ bread).sum(axis=1) for chunk in chunks])


def _indicators(index: Ints) -> csr_array:
    starts = np.arange(len(index) + 1, dtype=np.int32)
    return csr_array((np.ones(len(index)), index.astype(np.int32), starts))
