"""The two models behind the arena's ratings, each with a cluster-robust covariance.

Payoff and benefit to others come from one regression over all seats:

    payoff = the level of the game, size and role + own effect + the opponents' mean effect
             + the game's effect of speaking late in the first round

Elo is a Bradley-Terry fit to every two players who shared a match and a role.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, hstack
from scipy.special import expit, log_expit

from comity.ratings.results import Results
from comity.stats import PSEUDO_RESIDUAL, Fit, Flags, Floats, Ints, numbered, totals

# How far levels and opponents' effects are taken to lie from their mean before any match is seen.
# It decides only what the matches leave open, and the intervals then carry that doubt.
PRIOR_SPREAD = 0.4
MEAN = 1500
SCALE = 400 / math.log(10)
# Each player has also drawn this many comparisons, shared among those it met. So 5-0 is finite.
PSEUDO_DRAWS = 1.0
_MOST_LEVERAGE = 0.9
_CHUNK = 2**16


@dataclass(frozen=True)
class Payoffs:
    """`benefit` is None if everyone was in every match: it takes matches without the player."""

    own: Fit
    benefit: Fit | None


def fit_payoffs(results: Results, chosen: Flags | None = None) -> Payoffs:
    """Over the `chosen` seats, or all. An agent with none of them is not measured."""
    players = len(results.agents)
    varied = bool(results.matches["size"].min() < players)
    chosen = np.ones(len(results.seats), bool) if chosen is None else chosen
    design, payoff, weight, agent, cluster = _observations(results, chosen, varied)
    root, free = np.sqrt(weight), np.isin(np.arange(design.shape[1]), agent)
    model = _Regression(csr_array(diags_array(root) @ design), root * payoff, cluster, free)
    freedom = (
        np.bincount(np.unique(cluster * players + agent) % players, None, players).astype(float) - 1
    )

    # Each player's own effect, at the mean level, against the mean of all players as opponents.
    contrasts = np.tile(design.T @ weight / weight.sum(), (players, 1))
    contrasts[:, :players] = np.eye(players)
    is_absent = freedom < 0
    if not varied:
        return Payoffs(model.fit(contrasts, freedom).without(is_absent), None)
    contrasts[:, -players:] = 1 / players
    # Entrants never meet each other, so they are rated against the opponents that they were given.
    if (is_opponent := results.flags(results.opponents)).any():
        as_entrant = design[np.flatnonzero(~is_opponent[agent])]
        if as_entrant.shape[0] and not as_entrant[:, -players:].sum(axis=0)[~is_opponent].any():
            contrasts[:, players:] = as_entrant.mean(axis=0)[players:]
    above_average = np.zeros_like(contrasts)
    above_average[:, -players:] = np.eye(players) - 1 / players
    is_everywhere = np.bincount(results.seat_agents, minlength=players) == results.match_count
    return Payoffs(
        model.fit(contrasts, freedom).without(is_absent),
        model.fit(above_average, freedom).without(is_absent | is_everywhere),
    )


def _observations(
    results: Results, chosen: Flags, with_opponents: bool
) -> tuple[csr_array, Floats, Floats, Ints, Ints]:
    """The design, payoffs, weights, agents and clusters.

    An agent's chosen seats in a lineup are one row. The speaking order is drawn at random, so a
    term for it takes luck out of the estimate and leaves what is estimated as it is.
    """
    keys, first, row = results.lineup_places()
    agent, seats = keys % len(results.agents), np.flatnonzero(chosen)
    counts = np.bincount(row[seats], minlength=len(keys))
    shares = 1 / counts[row[seats]]
    payoff = totals(row[seats], results.seats["payoff"][seats] * shares, len(keys))
    level = numbered(results.levels()[seats])
    own, lineups = _indicators(agent), results.per_seat("lineup")[first]
    blocks = [own, csr_array((shares, (row[seats], level)), (len(keys), level.max() + 1))]
    if (speaks := results.seats["speaks"][seats]).any():
        game = numbered(results.per_seat("task")[seats])
        blocks.append(csr_array((speaks * shares, (row[seats], game)), (len(keys), game.max() + 1)))
    if with_opponents:
        in_lineup, size = _indicators(numbered(lineups)), results.per_seat("size")[first]
        blocks.append(diags_array(1 / (size - 1)) @ (in_lineup @ (in_lineup.T @ own) - own))
    rows = np.flatnonzero(counts)
    cluster = numbered(results.per_seat("cluster")[first[rows]])
    weight = np.exp(np.repeat(results.matches["log_weight"], results.matches["size"])[first[rows]])
    return csr_array(hstack(blocks))[rows], payoff[rows], weight, agent[rows], cluster


class _Regression:
    """Ridge regression that leaves its `free` coefficients unshrunk."""

    def __init__(self, design: csr_array, observed: Floats, cluster: Ints, free: Flags) -> None:
        rows = design.shape[0]
        gram, moments = (design.T @ design).toarray(), design.T @ observed
        shrunk = np.diag(~free) / PRIOR_SPREAD**2
        noise = PSEUDO_RESIDUAL**2
        for _ in range(4):
            penalty = noise * shrunk
            bread = np.linalg.inv(gram + penalty)
            self._coefficients = bread @ moments
            residuals = observed - design @ self._coefficients
            spare = rows - (bread * gram).sum()
            noise = (residuals @ residuals + PSEUDO_RESIDUAL**2) / (spare + 1)
        # A fit leans towards its own data, so its residuals understate the noise.
        residuals /= np.sqrt(1 - _leverages(design, bread).clip(0, _MOST_LEVERAGE))
        by_cluster = csr_array((residuals, (cluster, np.arange(rows)))) @ design
        meat = (by_cluster.T @ by_cluster).toarray()
        pseudo = np.diag(free) * noise
        self._covariance = bread @ (meat + pseudo + noise * penalty) @ bread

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


@dataclass(frozen=True)
class Pairs:
    """Comparisons of two players. `won` is 1, 0.5 or 0, for `first`."""

    first: Ints
    second: Ints
    won: Floats
    cluster: Ints
    # How often a pair of this lineup is compared on this seed, such as once in each backstory.
    repeats: Floats
    # Those who shared a match in roles that cannot be compared, as (first, second).
    uncompared: tuple[Ints, Ints] | None = None


def pairs_of(results: Results) -> Pairs:
    first, second = results.meetings()
    agent, score = results.seat_agents, results.seats["score"]
    rivals = results.are_rivals(first, second)
    uncompared = agent[first[~rivals]], agent[second[~rivals]]
    first, second = first[rivals], second[rivals]
    won = (np.sign(score[first] - score[second]) + 1) / 2
    lineup, size, cluster = (results.per_seat(c)[first] for c in ("lineup", "size", "cluster"))
    repeats = np.maximum(np.bincount(lineup)[lineup] / (size * (size - 1) / 2), 1)
    return Pairs(agent[first], agent[second], won, cluster, repeats, uncompared)


def fit_elo(pairs: Pairs, players: int, pseudo_draws: float = PSEUDO_DRAWS) -> Fit:
    """All the players must be linked by matches, directly or through others."""
    cell = pairs.first * players + pairs.second

    def by_pair(values: Floats | None) -> Floats:
        return np.bincount(cell, values, players**2).reshape(players, players).astype(float)

    as_first, wins = by_pair(None), by_pair(pairs.won)
    met, wins = as_first + as_first.T, wins + (as_first - wins).T
    linked = met > 0
    if pairs.uncompared is not None:
        linked[pairs.uncompared] = linked[pairs.uncompared[::-1]] = True
    each = pseudo_draws / 2 / np.count_nonzero(linked, axis=1)
    pseudo = np.add.outer(each, each) * linked
    strength = _strengths(wins + pseudo / 2)

    chance = expit(strength[:, None] - strength)
    noise = chance * (1 - chance)
    bread = _inverse(_laplacian((met + pseudo) * noise))
    leverage = noise * (np.add.outer(bread.diagonal(), bread.diagonal()) - 2 * bread)
    meat, clusters = _meat(pairs, chance.ravel()[cell], leverage.ravel()[cell], players)
    # The pseudo-draws are blended in as coin tosses, so that a run of real ties has a width too.
    tosses = pseudo * (pairs.repeats.mean() if len(pairs.repeats) else 1)
    real = met.sum() / (met + tosses).sum()
    meat = real * meat + _laplacian(tosses) / 4
    # Wins and losses have no long tails, so their variance is known twice as well as usual.
    freedom = 2 * (clusters - 1)
    return Fit(MEAN + SCALE * strength, SCALE**2 * bread @ meat @ bread, freedom)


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


def _meat(pairs: Pairs, chance: Floats, leverage: Floats, players: int) -> tuple[Floats, Floats]:
    """The cross products of the clusters' residuals, and how many clusters each player was in."""
    # A fit leans towards its own data, so its residuals understate the noise.
    residuals = (pairs.won - chance) / np.sqrt(
        1 - (leverage * pairs.repeats).clip(0, _MOST_LEVERAGE)
    )
    places = (
        np.concatenate([pairs.cluster, pairs.cluster], dtype=np.int32),
        np.concatenate([pairs.first, pairs.second], dtype=np.int32),
    )
    shape = (int(pairs.cluster.max(initial=0)) + 1, players)
    by_cluster = coo_array((np.concatenate([residuals, -residuals]), places), shape).tocsr()
    clusters = np.bincount(by_cluster.indices, minlength=players).astype(float)
    return (by_cluster.T @ by_cluster).toarray(), clusters


def _laplacian(weights: Floats) -> Floats:
    degrees: Floats = np.diag(weights.sum(axis=1))
    return degrees - weights


def _inverse(laplacian: Floats) -> Floats:
    """On strengths that sum to 0, which is all that comparisons can tell."""
    return np.linalg.inv(laplacian + 1) - 1 / len(laplacian) ** 2
