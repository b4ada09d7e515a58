"""Simulated players whose true figures are known, seated by the real plan."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np

from comity.arena.barter.rules import CARTEL, MEAN_ROUNDS, Barter
from comity.ratings import Results
from comity.ratings.barter import barter_figures
from comity.ratings.duels import pairs_of
from comity.ratings.elo import MEAN, SCALE, fit_elo
from comity.ratings.payoff import fit_payoffs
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
    matches["unit"] = matches["table"] = np.unique(seeds, return_inverse=True)[1]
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
    return Results(tuple(map(str, range(design.players))), matches, seats, game_names=("Barter",))


def play(results, rng):
    """Fills in the seats for newly drawn players, and gives their true figures."""
    seats, players = results.seats, len(results.agents)
    agent, cartel = seats["agent"], seats["in_team"] > 0
    unit, size = results.per_seat("unit"), results.per_seat("size")
    match = np.repeat(np.arange(results.match_count), results.matches["size"])
    ends = Random(int(rng.integers(2**32)))
    length = np.array([Barter().last_round(ends) for _ in results.matches])[match] / MEAN_ROUNDS

    def luck():
        """Skewed, with mean 0 and spread 1. A player's luck is partly shared across a deal."""
        in_deal = rng.normal(size=(unit.max() + 1, players))[unit, agent]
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

    def counted(hits, chances, mean_count):
        """Rates differ by player and role, and swing from match to match."""
        rate = rng.uniform((0.6, 0.2), (0.95, 0.8), (players, 2))[agent, cartel.astype(int)]
        seats[chances] = rng.poisson(mean_count * length)
        seats[hits] = rng.binomial(seats[chances], rng.beta(3 * rate, 3 * (1 - rate)))
        return rate * mean_count

    deals = np.where(cartel, 5, 8)
    shipped = counted("kept", "pledges", deals)
    truth["honesty"] = by_agent(shipped, deals)
    truth["cheat_rate"] = by_agent((deals - shipped) * cartel, deals * cartel)
    truth["truthfulness"] = by_agent(counted("true_reports", "reports", deals), deals)

    sight, cover = rng.uniform(0.3, 1, (2, players))
    seats["prior_error"] = np.where(cartel, 1.5, 2)
    ratio = np.where(cartel, cover[agent], sight[agent])
    seats["forecast_error"] = seats["prior_error"] * ratio * (1 + 0.4 * luck()).clip(0)
    return truth | {"detection": 1 - sight, "concealment": cover}


def coverage(tournaments, design):
    """By figure, the share of intervals that hold the truth."""
    rng = np.random.default_rng([design.players, design.matches])
    plans, held = [seated(design, seed) for seed in range(_PLANS)], defaultdict(list)
    for number in range(tournaments):
        results = plans[number % _PLANS]
        truth = play(results, rng)
        found = barter_figures(results) | {
            "honesty": results.averager().shares(results.seats["kept"], results.seats["pledges"]),
            "payoff": fit_payoffs(results).own.estimates(),
            "elo": fit_elo(pairs_of(results), design.players).estimates(),
        }
        for figure, estimates in found.items():
            pairs = zip(estimates, truth[figure], strict=True)
            held[figure] += [each.low <= value <= each.high for each, value in pairs]
    return {figure: float(np.mean(hits)) for figure, hits in held.items()}
