"""Simulated runs: Comity's plan, the release's and OpenSkill's, each drawing results from a pool.

Each is a generator that plays on for as long as it is asked, and gives a `Look` now and then.
"""

from dataclasses import replace
from itertools import count, islice
from math import ceil
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.ranking_checks.pools import results_of
from comity.games import DEFAULT_GAMES
from comity.ratings.fits import fit_payoffs
from comity.runs.board import Board
from comity.runs.config import Tournament
from comity.runs.plan import matches_by_size, planned_blocks
from comity.runs.settling import GROWTH, settled_at
from comity.stats import Fit, sequential

_FIRST_LOOK = 50


class Look(NamedTuple):
    """What a run has cost so far, and its players' ratings. `mix` is that of its sizes."""

    calls: int
    matches: int
    fit: Fit
    mix: dict[int, float]
    # OpenSkill's own ratings, beside the payoffs that Comity's fit finds in its matches.
    own_ratings: list[float] | None = None


def tournament_of(players, seed):
    return Tournament(players=[f"{player}=bot:random" for player in players], seed=seed)


def until_settled(pool, players, seed, margin, joins_later=0):
    """Comity's batches, weights, fit and stopping rule. It ends once the run is settled.

    The last `joins_later` players are added when the others are settled.
    """
    rng, played = Random(seed), []
    first = tournament_of(players[: len(players) - joins_later], seed)
    board = Board.of(first, first)
    for field in dict.fromkeys([len(first.players), len(players)]):
        board = replace(board, tournament=tournament_of(players[:field], seed))
        unsure = names = [str(player) for player in players[:field]]
        while unsure:
            board = board.toward_settled(unsure)
            blocks = board.batches[-1].blocks
            played += [pool.draw(each.game, [*map(int, each.agents)], rng) for each in blocks]
            by_group = board.weights()
            weights = [by_group[tuple(sorted(each.agents))] for each in board.blocks]
            fit = fit_payoffs(results_of(played, players[:field], weights)).own
            fit = replace(fit, confidence=sequential(field))
            unsure = [name for name, reached in settled_at(names, fit).items() if reached > margin]
            yield Look(sum(match.calls for match in played), len(played), fit, board.mix)


def _lengths():
    return (ceil(_FIRST_LOOK * (1 + GROWTH) ** look) for look in count())


def as_released(pool, players, seed):
    """The plan of release 4207d8c, which played each group twice on one seed.

    Its groups came in the order of today's fixed plan. Scripted players play both backstories
    alike, so the second match cost as much as the first and told nothing more.
    """
    rng, played, tournament = Random(seed), [], tournament_of(players, seed)
    blocks = planned_blocks(tournament)
    for length in _lengths():
        for block in islice(blocks, length - len(played)):
            played.append(pool.draw(block.game, [*map(int, block.agents)], rng))
        mix = matches_by_size(tournament.model_copy(update={"matches": length}))
        fit = fit_payoffs(results_of(played, players)).own
        yield Look(2 * sum(match.calls for match in played), 2 * length, fit, mix)


def by_openskill(pool, players, seed):
    """Matchmaking on Comity's mix of games and sizes, by OpenSkill's Plackett-Luce ratings.

    The least certain player meets those who are nearest to it, in one draw from all the ratings.
    Skills do not drift here, so neither do the ratings.
    """
    from openskill.models import PlackettLuce  # of the bench group, which tests do without

    rng, played, model = Random(seed), [], PlackettLuce(tau=0)
    ratings = {player: model.rating() for player in players}
    tournament = tournament_of(players, seed)
    mix = Board.of(tournament, tournament).mix
    for length in _lengths():
        while len(played) < length:
            (size,) = rng.choices(list(mix), list(mix.values()))
            game = DEFAULT_GAMES[len(played) % len(DEFAULT_GAMES)]
            host = max(players, key=lambda player: (ratings[player].sigma, rng.random()))
            drawn = {player: rng.gauss(each.mu, each.sigma) for player, each in ratings.items()}
            group = sorted(players, key=lambda player: abs(drawn[player] - drawn[host]))[:size]
            played.append(match := pool.draw(game, group, rng))
            rated = model.rate([[ratings[each]] for each in match.players], scores=match.payoffs)
            ratings |= {player: new for player, (new,) in zip(match.players, rated, strict=True)}
        fit = fit_payoffs(results_of(played, players)).own
        own = [ratings[player].mu for player in players]
        yield Look(sum(match.calls for match in played), length, fit, mix, own)


def in_order(values, truth):
    """The share of pairs that are in their true order. A tie counts half."""
    signs = np.sign(
        np.nan_to_num(np.subtract.outer(values, values)) * np.subtract.outer(truth, truth)
    )
    return (1 + signs.sum() / (len(truth) * (len(truth) - 1))) / 2


def calls_to_order(runs, truth_at, share, most=np.inf):
    """The mean calls at which these runs have, on average, this share of the pairs in order.

    Where they have ratings of their own, the better of those and payoff counts. The result is
    infinite if `most` calls are not enough. A run that has ended keeps its last look.
    """
    looks, calls, shares = [None] * len(runs), [], []
    while not shares or shares[-1] < share:
        looks = [next(run, look) for run, look in zip(runs, looks, strict=True)]
        spent = np.mean([look.calls for look in looks])
        if calls and (calls[-1] > most or spent == calls[-1]):
            return np.inf
        truth = truth_at(looks[0].mix)
        rankings = [[look.fit.values for look in looks]]
        rankings += [[look.own_ratings for look in looks]] if looks[0].own_ratings else []
        shares.append(max(np.mean([in_order(v, truth) for v in each]) for each in rankings))
        calls.append(spent)
    return float(np.exp(np.interp(share, shares[-2:], np.log(calls[-2:]))))
