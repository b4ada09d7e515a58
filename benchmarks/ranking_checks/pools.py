"""Real matches among scripted players, played once, from which simulated runs draw their results.

A pool is the whole population, so the truth that a run aims at is known exactly.
"""

from collections import defaultdict
from copy import copy
from itertools import combinations, product
from math import comb
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np

from comity.bots import ARENA_BOTS, Bot
from comity.bots.base import play_on
from comity.bots.training_cast import TRAINING_CAST
from comity.games import DEFAULT_GAMES
from comity.match import Match, MatchSpec
from comity.ratings.metrics import speaking_places
from comity.ratings.results import MATCH, SEAT, Results
from comity.seeds import derive_seed

# How many matches a pool has of each group in each game. There are few small groups.
REPEATS = {2: 4, 3: 2, 4: 1, 5: 1}


class Mixed(Bot):
    """Plays a share of its rounds as `other` does, and the rest as `usual` does."""

    def __init__(self, usual, other, share):
        bots = ARENA_BOTS | TRAINING_CAST
        self.usual, self.other, self.share = bots[usual], bots[other], share

    def reply(self, request):
        draw = Random(derive_seed(request.seed, request.view.round, "mixed")).random()
        return (self.other if draw < self.share else self.usual).reply(request)


FIELDS = {
    "graded": [Mixed("strategist", "random", tenths / 10) for tenths in range(10)],
    "characters": [
        *ARENA_BOTS.values(),
        *(Mixed(name, "random", 0.3) for name in ("cooperator", "liar")),
    ],
    # The plan and the fit are never tuned on this one.
    "held out": [
        *TRAINING_CAST.values(),
        Mixed("scholar", "random", 0.2),
        Mixed("strategist", "cooperator", 0.5),
        Mixed("turncoat", "random", 0.5),
        Mixed("reciprocator", "stubborn", 0.3),
    ],
}


class Counted(Bot):
    """Counts the calls that a language model would take to give one seat's replies."""

    def __init__(self, bot):
        self.bot, self.calls, self.asked = bot, 0, None

    def reply(self, request):
        if not (self.asked and self.asked.covers(request)):
            self.calls, self.asked = self.calls + 1, request
        return self.bot.reply(request)


class Played(NamedTuple):
    """One match. Its players are numbers, and all three lists are in seat order."""

    game: str
    players: list[int]
    payoffs: list[float]
    places: list[float]
    calls: int


def play(spec, players, bots):
    seats = [Counted(bots[player]) for player in players]
    record = play_on(Match(spec), seats).record(tuple(map(str, players)))
    payoffs = [record.payoff(name) for name in record.players]
    return Played(spec.game, players, payoffs, speaking_places(record), sum(s.calls for s in seats))


class Pool:
    """Every group of some bots, in every game."""

    def __init__(self, bots, chat_order="turns", repeats=REPEATS):
        self.matches = defaultdict(list)
        groups = (g for size in repeats for g in combinations(range(len(bots)), size))
        for group in groups:
            for game in DEFAULT_GAMES:
                for repeat in range(repeats[len(group)]):
                    seed = derive_seed(game, group, repeat)
                    spec = MatchSpec(game, len(group), seed, 1 + seed % 2, chat_order=chat_order)
                    seated = Random(seed).sample(group, len(group))
                    self.matches[game, group].append(play(spec, seated, bots))

    def draw(self, game, group, rng):
        return rng.choice(self.matches[game, tuple(sorted(group))])

    def truth(self, players, mix):
        """These players' payoffs among themselves, where each size has its share in `mix`.

        It is plain least squares over all their matches, apart from the fit that is being checked.
        """
        count, rows, payoffs, weights = len(players), [], [], []
        levels = list(product(DEFAULT_GAMES, mix))
        for (game, group), found in self.matches.items():
            if (size := len(group)) not in mix or not set(group) <= set(players):
                continue
            for player in group:
                row = np.zeros(2 * count + len(levels))
                row[[count + players.index(p) for p in group if p != player]] = 1 / (size - 1)
                row[[players.index(player), 2 * count + levels.index((game, size))]] = 1
                rows.append(row)
                payoffs.append(fmean(m.payoffs[m.players.index(player)] for m in found))
                weights.append(mix[size] / comb(count, size))
        design, root = np.array(rows), np.sqrt(weights)
        effects = np.linalg.lstsq(design * root[:, None], payoffs * root)[0]
        level = np.average(design[:, 2 * count :], axis=0, weights=weights) @ effects[2 * count :]
        return effects[:count] + effects[count : 2 * count].mean() + level


class EqualPool:
    """Matches among copies of one bot, whose seats go to any players. `leads` adds to payoffs."""

    def __init__(self, bot, repeats):
        self.leads, self.matches = {}, defaultdict(list)
        for game in DEFAULT_GAMES:
            for size in REPEATS:
                for repeat in range(repeats):
                    spec = MatchSpec(game, size, derive_seed("equal", game, size, repeat))
                    self.matches[game, size].append(play(spec, [0] * size, [bot]))

    def with_leads(self, leads):
        pool = copy(self)
        pool.leads = leads
        return pool

    def draw(self, game, group, rng):
        match, seated = rng.choice(self.matches[game, len(group)]), rng.sample(group, len(group))
        payoffs = [y + self.leads.get(p, 0) for p, y in zip(seated, match.payoffs, strict=True)]
        return match._replace(players=seated, payoffs=payoffs)

    def truth(self, players, mix):
        means = [
            np.mean([m.payoffs for game in DEFAULT_GAMES for m in self.matches[game, size]])
            for size in mix
        ]
        level = np.average(means, weights=[size * share for size, share in mix.items()])
        return np.array([level + self.leads.get(player, 0) for player in players])


def results_of(played, players, weights=None):
    """The results table of some matches, each of which is taken to have a seed of its own."""
    matches = np.zeros(len(played), MATCH)
    matches["cluster"] = matches["lineup"] = np.arange(len(played))
    matches["task"] = [DEFAULT_GAMES.index(match.game) for match in played]
    matches["size"] = [len(match.players) for match in played]
    if weights is not None:
        matches["log_weight"] = np.log(weights)
    seats, place = np.zeros(matches["size"].sum(), SEAT), {p: at for at, p in enumerate(players)}
    seats["agent"] = [place[player] for match in played for player in match.players]
    seats["payoff"] = [payoff for match in played for payoff in match.payoffs]
    seats["speaks"] = [at for match in played for at in match.places]
    return Results(tuple(map(str, players)), matches, seats)
