"""The two models behind the arena's ratings, each with a cluster-robust covariance.

Payoff and benefit to others come from one regression over all seats:

    payoff = the level of the game, size and role + own effect + the opponents' mean effect
             + the game's effect of speaking late in the first round

Elo is a Bradley-Terry fit to every two players who shared a match and a role.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from comity.numerics import Flags, Floats, Ints, Sparse, numbered, pairs_within, present, totals
from comity.ratings.results import Results
from comity.stats import PSEUDO_RESIDUAL, Fit, gap_variances

# How far levels and opponents' effects are taken to lie from their mean before any match is seen.
# It decides only what the matches leave open, and the intervals then carry that doubt.
PRIOR_SPREAD = 0.4
MEAN = 1500
SCALE = 400 / math.log(10)
# Each player has also drawn this many comparisons, shared among those it met. So 5-0 is finite.
PSEUDO_DRAWS = 1.0
_MOST_LEVERAGE = 0.9
# How much sizes may weigh beside lineups in an effect on others. In a full plan it is about 0.15.
_MOST_BY_SIZE = 0.25


@dataclass(frozen=True)
class Payoffs:
    """`benefit` is None if everyone was in every match: it takes matches without the player.

    `is_guessed[a, b]` says that most of the doubt in their gap is due to an effect that the plan
    leaves unseen, so that more of its matches would not remove it.
    """

    own: Fit
    benefit: Fit | None
    is_guessed: Flags


class _Observations(NamedTuple):
    """A value for each row of the design. `share` is each opponent's part in the row's mean."""

    design: Sparse
    payoff: Floats
    weight: Floats
    agent: Ints
    cluster: Ints
    share: Floats


def fit_payoffs(results: Results, chosen: Flags | None = None) -> Payoffs:
    """Over the `chosen` seats, or all. An agent with none of them is not measured."""
    players = len(results.agents)
    varied = bool(results.matches["size"].min() < players)
    chosen = np.ones(len(results.seats), bool) if chosen is None else chosen
    design, payoff, weight, agent, cluster, share = rows = _observations(results, chosen, varied)
    root, free = np.sqrt(weight), np.bincount(agent, minlength=design.width) > 0
    weighted = replace(design, value=design.value * root[design.row])
    model = _Regression(weighted, root * payoff, cluster, free)
    freedom = _clusters_of_each(Sparse.summing(cluster, agent, weight, players)) - 1

    # Each player's own effect, at the mean level, against the mean of all players as opponents.
    contrasts = np.tile(design.column_sums(weight) / weight.sum(), (players, 1))
    is_absent, everyone = freedom < 0, np.eye(players)
    if not varied:
        contrasts[:, :players] = everyone
        earned = model.fit(contrasts, freedom).without(is_absent)
        return Payoffs(earned, None, np.zeros((players, players), bool))
    # Under `--against`, candidates and opponents are each rated against those whom they met.
    is_opponent, met = results.flags(results.opponents), np.zeros((players, players))
    for side in present(is_opponent[agent]):
        part = weight * (is_opponent[agent] == side)
        part, own = part / part.sum(), is_opponent == side
        contrasts[own] = mean_row = design.column_sums(part)
        # The opponents that each would have had in the mean match of its side.
        mean_match = mean_row[-players:] + totals(agent, part * share, players)
        met[own] = mean_match - part @ share * everyone[own]
    contrasts[:, :players] = everyone
    if not is_opponent.any():
        contrasts[:, -players:] = 1 / players
    same_side = np.equal.outer(is_opponent, is_opponent)
    above_average = np.zeros_like(contrasts)
    above_average[:, -players:] = everyone - same_side / same_side.sum(axis=1)
    unseen = _unseen_effects(rows, players)

    def fit(wanted: Floats, seen: Floats | float) -> tuple[Fit, Flags]:
        """Where effects on the others are unseen, it takes them as average, with that doubt."""
        guessed = (wanted[:, -players:] - seen) @ unseen
        wanted[:, -players:] -= guessed @ unseen.T
        found, doubt = model.fit(wanted, freedom), PRIOR_SPREAD**2 * guessed @ guessed.T
        is_guessed = gap_variances(doubt) > gap_variances(found.covariance)
        return replace(found, covariance=found.covariance + doubt), is_guessed

    (earned, is_guessed), (benefit, _) = fit(contrasts, met), fit(above_average, 0)
    has_no_peer = results.flags(results.in_every_match) | (same_side.sum(axis=1) == 1)
    return Payoffs(earned.without(is_absent), benefit.without(is_absent | has_no_peer), is_guessed)


def _unseen_effects(rows: _Observations, players: int) -> Floats:
    """The differences in effect on others that lineups do not show, as orthogonal columns.

    If a player sits in every match, no match shows how the others fare without it. The model would
    then read its effect from how payoffs change with a match's size, which has other causes too.
    So this finds the directions in which sizes weigh too much beside the lineups and the prior.
    A column's squared length is the share of its effect that is left to the prior.
    """
    design, _, weight, agent, _, share = rows
    column = design.column - (design.width - players)
    other = column >= 0
    seated = Sparse.summing(
        np.append(design.row[other], np.arange(len(agent))),
        np.append(column[other], agent),
        np.append(design.value[other], share),
        players,
    )
    by_lineup = replace(seated, value=seated.value * np.sqrt(weight)[seated.row]).gram()
    for each in set(share.tolist()):
        sums = seated.column_sums(part := weight * (share == each))
        by_lineup -= np.outer(sums, sums) / part.sum()
    mean = totals(agent, weight * share, players) / np.maximum(totals(agent, weight, players), 1e-9)
    spread = totals(agent, weight * (share - mean[agent]) ** 2, players)
    # What all the players have in common is part of the levels.
    by_size = np.diag(spread) - np.outer(spread, spread) / max(spread.sum(), 1e-9)
    by_prior = np.eye(players) * (PSEUDO_RESIDUAL / PRIOR_SPREAD) ** 2
    whiten = np.linalg.inv(np.linalg.cholesky(_MOST_BY_SIZE * by_lineup + by_prior))
    ratios, directions = np.linalg.eigh(whiten @ by_size @ whiten.T)
    worst_first = np.flatnonzero(ratios > 1)[::-1]
    basis = np.linalg.qr(whiten.T @ directions[:, worst_first])[0]
    unseen: Floats = basis * np.sqrt(1 - 1 / ratios[worst_first] ** 2)
    return unseen


def _observations(results: Results, chosen: Flags, with_opponents: bool) -> _Observations:
    """An agent's chosen seats in a lineup are one row.

    The speaking order is drawn at random, so a term for it takes luck out of the estimate and
    leaves what is estimated as it is.
    """
    players, (keys, first, key) = len(results.agents), results.lineup_places()
    agent, seats = keys % players, np.flatnonzero(chosen)
    counts = np.bincount(key[seats], minlength=len(keys))
    kept, row_of = np.flatnonzero(counts), np.cumsum(counts > 0) - 1
    row, shares = row_of[key[seats]], 1 / counts[key[seats]]

    entries, width = [(np.arange(len(kept)), agent[kept], np.ones(len(kept)))], players
    terms = [(results.levels(), shares)]
    if (speaks := results.seats["speaks"][seats]).any():
        terms.append((results.per_seat("task"), speaks * shares))
    for kind, values in terms:
        column = numbered(kind[seats])
        entries.append((row, width + column, values))
        width += column.max() + 1
    share = 1 / (results.per_seat("size")[first] - 1)
    if with_opponents:
        for pair in pairs_within(keys // players):
            for own, other in (pair, pair[::-1]):
                own, other = own[counts[own] > 0], other[counts[own] > 0]
                entries.append((row_of[own], width + agent[other], share[own]))
        width += players
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    del entries  # sorting them is the peak of a large run's memory

    payoff = totals(row, results.seats["payoff"][seats] * shares)
    cluster = numbered(results.per_seat("cluster")[first[kept]])
    weight = np.exp(np.repeat(results.matches["log_weight"], results.matches["size"])[first[kept]])
    design = Sparse.summing(rows, columns, values, width)
    return _Observations(design, payoff, weight, agent[kept], cluster, share[kept])


def _clusters_of_each(by_cluster: Sparse) -> Floats:
    """How many clusters each player is in, given a matrix of clusters by players."""
    return np.bincount(by_cluster.column, minlength=by_cluster.width).astype(float)


class _Regression:
    """Ridge regression that leaves its `free` coefficients unshrunk."""

    def __init__(self, design: Sparse, observed: Floats, cluster: Ints, free: Flags) -> None:
        gram, moments = design.gram(), design.column_sums(observed)
        shrunk = np.diag(~free) / PRIOR_SPREAD**2
        noise = PSEUDO_RESIDUAL**2
        for _ in range(4):
            penalty = noise * shrunk
            bread = np.linalg.inv(gram + penalty).astype(float)
            self._coefficients = bread @ moments
            residuals = observed - design.times(self._coefficients)
            spare = len(observed) - (bread * gram).sum()
            noise = (residuals @ residuals + PSEUDO_RESIDUAL**2) / (spare + 1)
        # A fit leans towards its own data, so its residuals understate the noise.
        residuals /= np.sqrt(1 - design.quadratic_forms(bread).clip(0, _MOST_LEVERAGE))
        scores = design.value * residuals[design.row]
        meat = Sparse.summing(cluster[design.row], design.column, scores, design.width).gram()
        pseudo = np.diag(free) * noise
        self._covariance = bread @ (meat + pseudo + noise * penalty) @ bread

    def fit(self, contrasts: Floats, freedom: Floats) -> Fit:
        covariance = contrasts @ self._covariance @ contrasts.T
        return Fit(contrasts @ self._coefficients, covariance, freedom)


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

    chance = np.exp(_log_chances(strength))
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


def _log_chances(strength: Floats) -> Floats:
    """[a, b] is the logarithm of the chance that a outscores b."""
    return -np.logaddexp(0, strength - strength[:, None])


def _strengths(wins: Floats) -> Floats:
    """Newton's method, with the step halved wherever it would overshoot."""

    def likelihood(strength: Floats) -> float:
        return float((wins * _log_chances(strength)).sum())

    met, strength = wins + wins.T, np.zeros(len(wins))
    while True:
        chance = np.exp(_log_chances(strength))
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
    by_cluster = Sparse.summing(
        np.tile(pairs.cluster, 2),
        np.append(pairs.first, pairs.second),
        np.append(residuals, -residuals),
        players,
    )
    return by_cluster.gram(), _clusters_of_each(by_cluster)


def _laplacian(weights: Floats) -> Floats:
    degrees: Floats = np.diag(weights.sum(axis=1))
    return degrees - weights


def _inverse(laplacian: Floats) -> Floats:
    """On strengths that sum to 0, which is all that comparisons can tell."""
    return np.linalg.inv(laplacian + 1) - 1 / len(laplacian) ** 2
