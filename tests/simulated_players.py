"""Players whose true Elo and payoff are known, for the benchmarks of the ratings and the plan."""

from dataclasses import dataclass

import numpy as np

from comity.games import DEFAULT_GAMES
from comity.games.base import MAX_PLAYERS
from comity.ratings import Results
from comity.ratings.fits import MEAN, SCALE
from comity.ratings.results import MATCH, SEAT
from comity.runs.config import Tournament
from comity.runs.plan import planned_matches

ELO_SPREAD = 120


def planned(players, matches, sizes, seed):
    """The real plan, as (seed, game, scenario, players by number) for each match."""
    tournament = Tournament(
        players=[f"{number}=bot:random" for number in range(players)],
        min_size=min(sizes),
        max_size=max(sizes),
        matches=matches,
        seed=seed,
    )
    return [
        (table.spec.seed, table.spec.game, table.spec.scenario, [int(a) for a in table.agents])
        for table in planned_matches(tournament)
    ]


def unplayed(plan, players):
    """`Results` with everyone seated and nothing scored."""
    seeds, games, scenarios, groups = zip(*plan, strict=True)
    matches = np.zeros(len(plan), MATCH)
    matches["cluster"] = matches["lineup"] = np.unique(seeds, return_inverse=True)[1]
    matches["task"] = [list(DEFAULT_GAMES).index(game) for game in games]
    matches["scenario"], matches["size"] = scenarios, [len(group) for group in groups]
    seats = np.zeros(matches["size"].sum(), SEAT)
    seats["agent"] = np.concatenate(groups)
    return Results(tuple(map(str, range(players))), matches, seats)


@dataclass
class Field:
    """One draw of the players' true figures, and of how well each game and size pays."""

    elo: np.ndarray
    earning: np.ndarray
    benefit: np.ndarray
    noise: np.ndarray
    level: np.ndarray

    @classmethod
    def draw(cls, players, rng):
        return cls(
            elo=rng.normal(0, ELO_SPREAD, players),
            earning=rng.normal(0, 0.15, players),
            benefit=rng.normal(0, 0.15, players),
            noise=rng.uniform(0.2, 0.6, players),
            level=rng.uniform(0.3, 1, (len(DEFAULT_GAMES), MAX_PLAYERS + 1)),
        )

    def play(self, results, rng, sameness):
        """Fills in `results`. With chance `sameness`, a seed's matches all end alike."""
        agent, cluster, size = (
            results.seats["agent"],
            results.per_seat("cluster"),
            results.per_seat("size"),
        )
        match = np.repeat(np.arange(results.match_count), results.matches["size"])
        alike = rng.random(cluster.max() + 1) < sameness
        draw = 2 * cluster + np.where(alike[cluster], 0, results.per_seat("scenario") - 1)
        seat = np.unique(draw * len(self.elo) + agent, return_inverse=True)[1]
        # Gumbel noise makes every pair at a table follow Bradley-Terry exactly.
        results.seats["score"] = self.elo[agent] / SCALE + rng.gumbel(size=len(seat))[seat]
        others = np.bincount(match, self.benefit[agent])[match] - self.benefit[agent]
        # Luck is skewed and differs by player, and a whole table shares some of it.
        luck = self.noise[agent] * (rng.gamma(4, 0.5, len(seat))[seat] - 2)
        luck += rng.normal(0, 0.2, draw.max() + 1)[draw]
        expected = self._levels(results) + self.earning[agent] + others / (size - 1)
        results.seats["payoff"] = expected + luck

    def truth(self, group):
        """The Elo and payoff that the ratings of this linked group aim at."""
        members = [int(name) for name in group.agents]
        elo = MEAN + self.elo[members] - self.elo[members].mean()
        ground = self._levels(group).mean() + self.benefit[members].mean()
        return elo, ground + self.earning[members]

    def _levels(self, results):
        return self.level[results.per_seat("task"), results.per_seat("size")]
