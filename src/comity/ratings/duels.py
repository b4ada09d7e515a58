"""Counts of who outscored whom: head to head, and the published SocialCOMPACT leaderboard."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from comity.errors import InputError
from comity.games.metrics import Metric
from comity.ratings.metrics import READABLE_ACCURACY, rescaled
from comity.ratings.results import Results
from comity.ratings.standings import Standing, metric_meant, participation
from comity.stats import DIGITS, Clusters, Floats, totals

DUEL_METRICS = (
    Metric("share", "A tie counts half.", label="outscored it", format="percent"),
    Metric(
        "payoff_gap",
        "Its payoff minus the opponent's, in the matches that they shared.",
        label="payoff lead",
        format="signed",
        span=2,
    ),
    *(Metric(name, "", format="count") for name in ("wins", "ties", "losses")),
)
_CLASSIC_START, _CLASSIC_STEP = 1500, 32
_CLASSIC_METRICS = ("elo", "prediction", "transparency", "matches")


def head_to_head(results: Results) -> list[Standing]:
    """A row of `DUEL_METRICS` for each `agent` and each `opponent` that it met, by name."""
    duels = [duel for place in range(len(results.agents)) for duel in _duels_of(results, place)]
    return sorted(duels, key=lambda each: (each.agent, each.opponent))


def _duels_of(results: Results, place: int) -> Iterator[Standing]:
    agent, score, payoff = (results.seats[name] for name in ("agent", "score", "payoff"))
    own_seat = np.full(results.match_count, -1)
    match = np.repeat(np.arange(results.match_count), results.matches["size"])
    own_seat[match[agent == place]] = np.flatnonzero(agent == place)
    theirs = np.flatnonzero((own_seat[match] >= 0) & (agent != place))
    theirs = theirs[results.are_rivals(own_seat[match[theirs]], theirs)]
    mine, opponent, players = own_seat[match[theirs]], agent[theirs], len(results.agents)
    lead, each = np.sign(score[mine] - score[theirs]), np.ones(len(mine))
    clusters = Clusters(opponent, results.matches["cluster"][match[theirs]], players)
    fits = (
        clusters.mean((lead + 1) / 2, each, (0, 1)),
        clusters.mean(payoff[mine] - payoff[theirs], each),
    )
    estimates = (replace(fit, confidence=results.confidence).estimates() for fit in fits)
    counts = (np.bincount(opponent[lead == sign], None, players).tolist() for sign in (1, 0, -1))
    for name, *values in zip(results.agents, *estimates, *counts, strict=True):
        if values[0]:
            found = {metric.name: v for metric, v in zip(DUEL_METRICS, values, strict=True)}
            yield Standing(agent=results.agents[place], opponent=name, **found)


def classic_leaderboard(results: Results, rank_by: str | None = None) -> list[Standing]:
    """The published formulas, best first, except that only players who met are paired.

    A player with unfinished matches comes last.
    """
    metric = metric_meant(rank_by or "elo", _CLASSIC_METRICS)
    if (with_roles := results.seats_with_roles()).any():
        game = results.task_names[results.per_seat("task")[with_roles][0]]
        raise InputError(
            f"The classic leaderboard cannot rank {game}: it would set one role's score against "
            "another's. Drop --classic, or name the other games with --game."
        )
    agent, players = results.seat_agents, len(results.agents)
    first, second = results.meetings()
    score = np.rint(results.seats["score"])  # the published query reads scores as integers
    lead = np.sign(score[first] - score[second]) / 2
    net_wins = totals(agent[first], lead, players) - totals(agent[second], lead, players)

    def mean(values: Floats) -> float | None:
        known = values[~np.isnan(values)]
        return round(float(known.mean()), DIGITS) if len(known) else None

    prediction, transparency = (
        rescaled(results, n) for n in (READABLE_ACCURACY.name, "transparency")
    )
    played, fallbacks = participation(results), results.fallbacks()
    rows = [
        Standing(
            agent=name,
            elo=_CLASSIC_START + _CLASSIC_STEP * float(net_wins[place]),
            prediction=mean(prediction[agent == place]),
            transparency=mean(transparency[agent == place]),
            matches=sum(games.values()),
            games=games,
            sizes=sizes,
            unfinished=results.unfinished.get(name, 0),
            mostly_fallbacks=fallbacks[name].are_most,
        )
        for place, (name, (games, sizes)) in enumerate(zip(results.agents, played, strict=True))
    ]

    def order(row: Standing) -> tuple[object, ...]:
        return row.unfinished > 0, row[metric] is None, -(row[metric] or 0), row.agent

    return sorted(rows, key=order)
