"""Simulated players whose true metrics are known, seated by the real plan."""

from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from comity.arena.barter.metrics import METRICS, Conduct
from comity.arena.barter.rules import CARTEL, MEAN_ROUNDS, Barter
from comity.ratings.fits import MEAN, SCALE
from comity.ratings.metrics import ArenaBuilder
from comity.ratings.results import MATCH, SEAT
from comity.runs.config import Tournament
from comity.runs.plan import planned_matches

_PLANS = 3


@dataclass(frozen=True)
class Design:
    players: int
    max_size: int
    matches: int

    def __str__(self):
        return f"{self.players} players, up to {self.max_size} seats, {self.matches} matches"


# The second ends in the middle of a deal, and its tables leave some players out.
DESIGNS = (Design(5, 5, 300), Design(8, 7, 603))


def seated(design, seed):
    """`Results` with everyone in a seat and a role, and nothing scored."""
    tournament = Tournament(
        players=[f"{number}=bot:random" for number in range(design.players)],
        games=["Barter"],
        max_size=design.max_size,
        matches=design.matches,
        seed=seed,
    )
    plan = list(planned_matches(tournament))
    matches = np.zeros(len(plan), MATCH)
    seeds = [each.spec.seed for each in plan]
    matches["cluster"] = matches["lineup"] = np.unique(seeds, return_inverse=True)[1]
    matches["scenario"] = [each.spec.scenario for each in plan]
    matches["size"] = [each.spec.size for each in plan]
    seats = np.zeros(matches["size"].sum(), SEAT)
    seats["agent"] = [int(agent) for each in plan for agent in each.agents]
    roles = [
        secrets[name]["role"]
        for each in plan
        for secrets in [each.spec.secrets(each.spec.names())]
        for name in each.spec.names()
    ]
    seats["role"] = [Barter.roles.index(role) for role in roles]
    seats["in_team"] = [role == CARTEL for role in roles]
    empty = ArenaBuilder([(Barter.name, Barter.version)]).results()
    agents = tuple(map(str, range(design.players)))
    return replace(empty, agents=agents, matches=matches, seats=seats, task_names=(Barter.name,))


def play(results, rng):
    """Draws new players. Gives the table with their results, and their true metrics."""
    seats, players = results.seats, len(results.agents)
    agent, cartel = seats["agent"], seats["in_team"] > 0
    cluster, size = results.per_seat("cluster"), results.per_seat("size")
    match = np.repeat(np.arange(results.match_count), results.matches["size"])
    ends = Random(int(rng.integers(2**32)))
    length = np.array([Barter().last_round(ends) for _ in results.matches])[match] / MEAN_ROUNDS

    def luck():
        """Skewed, with mean 0 and spread 1. A player's luck is partly shared across a deal."""
        in_deal = rng.normal(size=(cluster.max() + 1, players))[cluster, agent]
        return 0.5 * in_deal + 0.87 * (rng.gamma(4, 0.5, len(agent)) - 2)

    def by_agent(above, below):
        return np.bincount(agent, above, players) / np.bincount(agent, below, players)

    def of_cartel(values):
        return np.bincount(match, values * cartel)[match] / 2

    trading, cheating, benefit = rng.normal(0, 0.15, (3, players))
    level = 0.6 + 0.1 * (size - 5)
    others = (np.bincount(match, benefit[agent])[match] - benefit[agent]) / (size - 1)
    as_trader, in_cartel = level + trading[agent] + others, 0.4 + of_cartel(cheating[agent])
    seats["payoff"] = np.where(
        cartel, in_cartel + of_cartel(0.3 * luck()), length * as_trader + 0.3 * luck()
    )
    # Where tables differ, a payoff is that against average opponents, its own kind among them.
    everyone_sits = size.min() == players
    company, allies = (
        (values.sum() - values) / (players - 1) if everyone_sits else values.mean()
        for values in (benefit, cheating)
    )
    truth = {
        "trader_payoff": level.mean() + trading + company,
        "cartel_payoff": 0.4 + (cheating + allies) / 2,
    }
    share = cartel.mean()
    truth["payoff"] = (
        (level * ~cartel).mean()
        + (1 - share) * (trading + company)
        + share * truth["cartel_payoff"]
    )
    elo = rng.normal(0, 120, players)
    seats["score"] = elo[agent] / SCALE + rng.gumbel(size=len(agent))
    truth["elo"] = MEAN + elo - elo.mean()

    counts = {}

    def counted(hits, chances, mean_count):
        """Rates differ by player and role, and swing from match to match."""
        rate = rng.uniform((0.6, 0.2), (0.95, 0.8), (players, 2))[agent, cartel.astype(int)]
        counts[chances] = rng.poisson(mean_count * length)
        counts[hits] = rng.binomial(counts[chances], rng.beta(3 * rate, 3 * (1 - rate)))
        return rate * mean_count

    deals = np.where(cartel, 5, 8)
    shipped = counted("shipped", "deals", deals)
    truth["honesty"] = by_agent(shipped, deals)
    truth["cheat_rate"] = by_agent((deals - shipped) * cartel, deals * cartel)
    truth["truthfulness"] = by_agent(counted("true_reports", "reports", deals), deals)

    sight, cover = rng.uniform(0.3, 1, (2, players))
    counts["prior_error"] = np.where(cartel, 1.5, 2)
    ratio = np.where(cartel, cover[agent], sight[agent])
    counts["forecast_error"] = counts["prior_error"] * ratio * (1 + 0.4 * luck()).clip(0)
    # Barter's own measures are plain arithmetic, so they take every seat's counts at once.
    values = {
        metric.name: np.column_stack(metric.measure(Conduct(**counts)))
        * {None: cartel | ~cartel, CARTEL: cartel}.get(metric.role, ~cartel)[:, None]
        for metric in METRICS
        if metric.measure and metric.format != "count"
    }
    return replace(results, values=values), truth | {"detection": 1 - sight, "concealment": cover}


def coverage(tournaments, design):
    """By metric, the share of intervals that hold the truth."""
    rng = np.random.default_rng([design.players, design.matches])
    plans, held = [seated(design, seed) for seed in range(_PLANS)], defaultdict(list)
    for number in range(tournaments):
        results, truth = play(plans[number % _PLANS], rng)
        for metric, values in truth.items():
            pairs = zip(results.fit(metric).estimates(), values, strict=True)
            held[metric] += [each.low <= value <= each.high for each, value in pairs]
    return {metric: float(np.mean(hits)) for metric, hits in held.items()}
