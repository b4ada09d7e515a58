"""Summarizes a results table: metrics and ranks, head to head, and the classic leaderboard."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import inf
from types import SimpleNamespace
from typing import Any

import numpy as np

from comity.errors import InputError, no_such
from comity.games import find_bundle
from comity.games.metrics import SHARED_NAMES, Metric
from comity.games.registry import built_in_games
from comity.numerics import Floats, Ints, places_by, totals
from comity.ratings.fairness import on_fixed_seats, on_other_mixes
from comity.ratings.metrics import READABLE_ACCURACY, rescaled
from comity.ratings.results import Results
from comity.safe_text import listed
from comity.stats import DIGITS, FIXED_SAMPLE, Clusters, Estimate, Fit, Rank

# The arena's rows hold their ranks by these two, whatever orders the table.
_ALWAYS_RANKED = ("payoff", "elo")
# A note names the players that gave an invalid reply in more than this share of their rounds.
_OFTEN = 0.2


class Standing(SimpleNamespace):
    """One player's row. Its attributes are the JSON keys in docs/reference/metrics.md.

    A metric is an `Estimate`, a whole number if it is a count, or None if it was not measured.
    """

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def updated(self, **changes: Any) -> "Standing":
        return Standing(**vars(self) | changes)


@dataclass(frozen=True)
class Leaderboard:
    """`rows` go group by group, best first by the metric `ranked_by`.

    `others` are the leaderboards of the exam and the market, if those were read with the arena.
    """

    results: Results
    rows: tuple[Standing, ...]
    notes: tuple[str, ...]
    ranked_by: str
    groups: int
    others: tuple["Leaderboard", ...] = ()

    def boards(self, part: str) -> list["Leaderboard"]:
        return [each for each in (self, *self.others) if each.results.part == part]


def summarize(results: Results, rank_by: str | None = None) -> Leaderboard:
    """The leaderboard of one table, ranked by its headline unless `rank_by` names a metric."""
    metric, groups = results.metric(rank_by or results.headline), results.linked_groups()
    rows: list[Standing] = []
    notes = list(_on_groups([group.agents for group in groups]))
    for number, group in enumerate(groups, 1):
        # Outages belong to no match, so a group has lost them.
        group = replace(group, outages=results.outages)
        fits = {each.name: group.fit(each.name) for each in group.metrics}
        rankings = {"rank": _ranking(group, metric, fits[metric.name])}
        for name in _ALWAYS_RANKED if results.part == "arena" else ():
            rankings[f"{name}_rank"] = _ranking(group, group.metric(name), fits[name])
        own = _rows(group, number, fits, rankings)
        merits = np.nan_to_num(
            _higher_is_better(metric, fits[metric.name]).values, nan=-inf
        ).tolist()
        order = sorted(range(len(own)), key=lambda at: _order(own[at], merits[at]))
        rows += [own[at] for at in order]
        if metric.format != "count":
            ranked = [at for at in order if own[at].rank]
            notes += _on_neighbours(group, metric, rankings["rank"], ranked)
        if results.part == "arena":
            notes += _on_disagreement(group.agents, rankings["elo_rank"], rankings["payoff_rank"])
            entrants = set(group.agents).difference(group.opponents)
            notes += *on_fixed_seats(group, entrants), *on_other_mixes(group, entrants)
    notes += on_stopping(results)
    return Leaderboard(results, tuple(rows), (*notes, *results.notes), metric.name, len(groups))


def _order(row: Standing, merit: float) -> tuple[object, ...]:
    return row.rank or inf, row.yardstick, -round(merit, 6), row.agent


def _higher_is_better(metric: Metric, fit: Fit) -> Fit:
    is_reversed = fit.values > 0 if metric.best == "zero" else metric.best == "low"
    signs = np.where(is_reversed, -1.0, 1.0)
    covariance = fit.covariance * np.outer(signs, signs)
    return replace(fit, values=fit.values * signs, covariance=covariance)


def _ranking(results: Results, metric: Metric, fit: Fit) -> Fit:
    """The fit by which players are ranked, without those who get no rank."""
    unranked = results.flags({*results.unfinished, *results.baselines, *results.opponents})
    return _higher_is_better(metric, fit).without(unranked)


def _rank_fields(name: str, rank: Rank | None) -> dict[str, int | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), rank or [None] * 3, strict=True))


def _rows(
    results: Results, group: int, fits: Mapping[str, Fit], rankings: Mapping[str, Fit]
) -> list[Standing]:
    found: list[dict[str, Any]] = [{"group": group} for _ in results.agents]
    for metric in results.metrics:
        for row, each in zip(found, fits[metric.name].estimates(), strict=True):
            row[metric.name] = round(each.value) if each and metric.format == "count" else each
    for name, ranking in rankings.items():
        for row, rank in zip(found, ranking.ranks(), strict=True):
            row |= _rank_fields(name, rank)
    for row, fallbacks in zip(found, results.fallbacks.values(), strict=True):
        # An invalid step in the market is lost, and no move is made in its place.
        row["mostly_fallbacks"] = fallbacks.are_most and results.part != "market"
    if results.part == "arena":
        for row, (games, sizes) in zip(found, participation(results), strict=True):
            row |= {"games": games, "sizes": sizes}
    blank = blank_rows(results, results.agents)
    return [each.updated(**row) for each, row in zip(blank, found, strict=True)]


def blank_rows(results: Results, agents: Sequence[str]) -> Iterator[Standing]:
    """Rows that hold only what is known of the players without any match.

    Programs may read the arena's CSV by position, so its keys keep the order of their release.
    """
    declared = {m.name for own in results.sections.values() for m in own} - SHARED_NAMES
    common = dict.fromkeys(each.name for each in results.metrics if each.name not in declared)
    served = results.provenance.served()
    for agent in agents:
        row: dict[str, Any] = {"agent": agent, "kind": results.kinds.get(agent, "imported")}
        row |= {"group": None} | _rank_fields("rank", None) | common
        state = {"unfinished": results.unfinished.get(agent, 0), "mostly_fallbacks": False}
        if results.part != "arena":
            row |= {"yardstick": agent in results.baselines, **state}
            yield Standing(**row, **results.details.get(agent, {}))
            continue
        row |= {"matches": 0, "pledges": 0, "outages": results.outages.get(agent, 0)}
        row |= {"games": {}, "sizes": {}, "yardstick": False, "market": {}}
        row |= _rank_fields("payoff_rank", None) | state | {"served": tuple(served.get(agent, ()))}
        row |= dict.fromkeys(each.name for each in built_in_metrics())
        row |= _rank_fields("elo_rank", None) | {"opponent": agent in results.opponents}
        yield Standing(**row | {m.name: None for m in results.metrics if m.name in declared})


@cache
def built_in_metrics() -> list[Metric]:
    """Those that Comity's own games declare. Every row has their keys, whatever was played."""
    declared = (metric for game in built_in_games() for metric in find_bundle(game).metrics)
    return [metric for metric in declared if metric.name not in SHARED_NAMES]


def participation(results: Results) -> list[tuple[dict[str, int], dict[int, int]]]:
    """Each agent's matches, by game and by size."""
    return [
        (
            {results.task_names[at]: n for at, n in enumerate(own.sum(axis=1).tolist()) if n},
            {seats: n for seats, n in enumerate(own.sum(axis=0).tolist()) if n},
        )
        for own in results.match_counts
    ]


def leaderboard(results: Results, rank_by: str | None = None) -> Leaderboard:
    """The leaderboard of all that was read, with the market as a column of the arena's rows.

    It ranks by payoff, or if the arena was not played by the market's score or else the exam's.
    `rank_by` names another metric, `market` or `exam`. Ranked by `exam`, its rows are the exam's.
    """
    others = tuple(map(summarize, results.others))
    markets = {market_key(b.results.title): b for b in others if b.results.part == "market"}
    exams = [each for each in others if each.results.part == "exam"]
    choices = [*(each.name for each in results.metrics), *markets, *["exam"] * bool(exams)]
    name = results.headline
    if rank_by:
        name = metric_meant(rank_by, choices)
    elif not results.match_count and others:
        name = next(iter(markets), "exam")
    is_own = name not in markets and name != "exam"
    board = summarize(results, name if is_own else None)
    if name == "exam":
        rows = [row for each in exams for row in each.rows]
    else:
        rows = _with_the_market(board, list(markets.values()), markets.get(name))
    notes = [*on_unfinished(results), *board.notes[: len(board.notes) - len(results.notes)]]
    notes += _on_setting(results)
    for each in others:
        label = f"The exam ({each.results.title}): " * (len(exams) > 1 and each in exams)
        notes += (label + note for note in each.notes)
    notes += results.notes
    return Leaderboard(results, tuple(rows), tuple(notes), name, board.groups, others)


def market_key(rules: str) -> str:
    return f"market_{rules.replace('-', '_')}"


def metric_meant(name: str, choices: Sequence[str]) -> str:
    """The one of these that a user means. "market" will do where only one set of rules is."""
    wanted = "_".join(name.casefold().replace("-", " ").split())
    markets = [each for each in choices if each.startswith("market_")]
    if wanted == "market" and len(markets) == 1:
        return markets[0]
    if wanted not in choices:
        raise no_such("metric", name, choices)
    return wanted


def _with_the_market(
    arena: Leaderboard, markets: Sequence[Leaderboard], ranking: Leaderboard | None
) -> list[Standing]:
    """The arena's rows with their market scores, and then those who finished no match."""
    results = arena.results
    scores: dict[str, dict[str, Estimate]] = {}
    for market in markets:
        for row in market.rows:
            own = scores.setdefault(row.agent, {})
            own |= {market.results.title: row.score} if row.score else {}
    baselines = {agent for market in markets for agent in market.results.baselines}
    in_exams = {agent for exam in results.tables("exam") for agent in exam.agents}
    absent = [*scores, *(agent for agent in results.outage_counts if agent not in in_exams)]
    absent = [agent for agent in dict.fromkeys(absent) if agent not in results.agents]
    rows = [
        row.updated(market=scores.get(row.agent, {}), yardstick=row.agent in baselines)
        for row in (*arena.rows, *blank_rows(results, absent))
    ]
    if ranking is None:
        return rows
    # Everyone meets the same vendors, whatever its group in the arena.
    ranks = {
        row.agent: row.rank and Rank(row.rank, row.rank_low, row.rank_high) for row in ranking.rows
    }
    order = {agent: at for at, agent in enumerate(ranks)}
    rows.sort(key=lambda row: order.get(row.agent, len(order)))
    return [row.updated(**_rank_fields("rank", ranks.get(row.agent))) for row in rows]


def _on_groups(groups: Sequence[Sequence[str]]) -> Iterator[str]:
    if len(groups) > 1:
        members = [f"group {n} ({listed(sorted(each))})" for n, each in enumerate(groups, 1)]
        yield (
            f"These groups never met, so each is ranked by itself: {listed(members)}. To rank them "
            "together, play matches with members of both."
        )


def _on_neighbours(
    results: Results, metric: Metric, ranking: Fit, order: Sequence[int]
) -> Iterator[str]:
    """Names those next in `order` who are not told apart, with the most that they may differ."""
    agents, above, margins = results.agents, ranking.clearly_above(), ranking.gap_margins()

    def within(one: int, other: int) -> str:
        most = ranking.values[one] - ranking.values[other] + margins[one, other]
        is_known = results.cluster_count > 1 and most < metric.span
        return f" (at most {rounded_up(most, metric.digits)} apart)" if is_known else ""

    gaps = {pair: within(*pair) for pair in pairwise(order) if not above[pair]}
    close = [f"{agents[one]} and {agents[other]}{gap}" for (one, other), gap in gaps.items()]
    is_open = len(order) > 2 and not above.any()
    if is_open:
        names = listed([agents[at] for at in order])
        yield f"{names} cannot be told apart by {metric.label} yet: the results allow any order."
    if any(gaps.values()) if is_open else close:
        yield f"Too close to call in {metric.label}: {listed(close, '; ')}."


def on_stopping(results: Results) -> Iterator[str]:
    if results.confidence != FIXED_SAMPLE:
        yield (
            "These intervals are wider than usual, because a run used --until-settled. They allow "
            "for its repeated looks at the results, and for its comparing every pair of players."
        )


def rounded_up(bound: float, digits: int) -> str:
    """An upper bound as text, which must never understate it."""
    return f"{np.ceil(round(bound * 10**digits, 6)) / 10**digits:.{digits}f}"


def _on_disagreement(agents: Sequence[str], elo: Fit, payoff: Fit) -> Iterator[str]:
    """Names the pairs where one of the two is sure of an order, and the other points against it."""
    outscores, outearns = elo.clearly_above(), payoff.clearly_above()
    ratings, earnings = elo.values.round(6), payoff.values.round(6)
    ranked: list[int] = np.flatnonzero(np.isfinite(ratings)).tolist()
    order = sorted(ranked, key=lambda at: (-ratings[at], agents[at]))
    reversals, doubts = [], []
    for place, one in enumerate(order):
        richer, maybe_richer = [], []
        for other in order[place + 1 :]:
            if outearns[other, one] and ratings[one] > ratings[other]:
                richer.append(agents[other])
            elif outscores[one, other] and earnings[other] > earnings[one]:
                maybe_richer.append(agents[other])
        higher = f"{agents[one]} has a higher Elo than"
        if richer:
            reversals.append(f"{higher} {listed(richer)} but earns less")
        if maybe_richer:
            doubts.append(f"{higher} {listed(maybe_richer)} but may earn less")
    if found := reversals + doubts:
        yield (
            f"Payoff and Elo disagree: {listed(found, '; ')}. Elo counts who scored more in "
            "a match, even if both lost by it."
        )


def on_unfinished(results: Results) -> Iterator[str]:
    if counts := [f"{agent} ({n:,})" for agent, n in sorted(results.unfinished.items())]:
        yield (
            f"Not ranked until their unfinished matches are played: {listed(counts)}. They stopped "
            "answering in those matches, perhaps while losing, and no metric includes them. To "
            "finish them, repeat the command that started the run."
        )


def on_outages(results: Results) -> Iterator[str]:
    if counts := [f"{agent} ({count:,})" for agent, count in results.outage_counts.items()]:
        yield (
            f"Outages, in which a player stopped answering: {listed(counts)}. None is scored as a "
            "loss."
        )


def _on_invalid_replies(results: Results) -> Iterator[str]:
    rates = zip(results.agents, *results.sums("format_error_rate"), strict=True)
    if often := [f"{agent} ({bad / of:.0%})" for agent, bad, of in rates if bad > _OFTEN * of]:
        yield (
            f"Invalid replies came in many of these players' rounds: {listed(sorted(often))}. "
            "Their results partly measure trouble with the reply format, and not only social "
            "skill. comity view shows the replies."
        )


def _on_setting(results: Results) -> Iterator[str]:
    if shares := [
        f"{agent} ({each.made:,} of {each.moves:,})"
        for agent, each in results.fallbacks.items()
        if each.made
    ]:
        yield (
            "Fallback moves, which the game made for a player that gave no valid reply: "
            f"{listed(sorted(shares))}."
        )
    yield from _on_invalid_replies(results)
    if not any(each.match_count for each in (results, *results.others)):
        yield "No match has finished yet."
    yield from on_outages(results)
    if opponents := sorted(set(results.opponents) & set(results.agents)):
        yield (
            f"The opponents named by --against are not ranked: {listed(opponents)}. They met other "
            "players than the candidates did, so their payoffs are not comparable."
        )
    has_text_player = any(agent not in results.bots for agent in results.agents)
    if has_text_player and results.matches["with_bots"].all():
        yield "Every match included a bot. Bots ignore messages, so persuasion is barely tested."


DUEL_METRICS = (
    Metric(
        "share",
        "How often it scored more than this opponent. A tie counts as half.",
        label="outscored it",
        format="percent",
    ),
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


def head_to_head(results: Results, among: Collection[str] | None = None) -> list[Standing]:
    """A row of `DUEL_METRICS` for each `agent` and each `opponent` that it met, by name.

    With `among`, only for the meetings of those players.
    """
    first, second = results.meetings()
    agent, is_wanted = (
        results.seat_agents,
        results.flags(results.agents if among is None else among),
    )
    kept = results.are_rivals(first, second) & (agent[first] != agent[second])
    kept &= is_wanted[agent[first]] & is_wanted[agent[second]]
    mine, theirs = np.append(first[kept], second[kept]), np.append(second[kept], first[kept])
    duels = [
        duel
        for name, own in zip(
            results.agents, places_by(agent[mine], len(results.agents)), strict=True
        )
        if len(own)
        for duel in _duels_of(results, name, mine[own], theirs[own])
    ]
    return sorted(duels, key=lambda each: (each.agent, each.opponent))


def _duels_of(results: Results, agent: str, mine: Ints, theirs: Ints) -> Iterator[Standing]:
    """From an agent's seats and its rivals' in the same matches."""
    score, payoff = results.seats["score"], results.seats["payoff"]
    met, opponent = np.unique(results.seat_agents[theirs], return_inverse=True)
    lead, each, players = np.sign(score[mine] - score[theirs]), np.ones(len(mine)), len(met)
    clusters = Clusters(opponent, results.matches["cluster"][results.seat_matches[mine]], players)
    fits = (
        clusters.mean((lead + 1) / 2, each, (0, 1)),
        clusters.mean(payoff[mine] - payoff[theirs], each),
    )
    estimates = (replace(fit, confidence=results.confidence).estimates() for fit in fits)
    counts = (np.bincount(opponent[lead == sign], None, players).tolist() for sign in (1, 0, -1))
    for place, *values in zip(met, *estimates, *counts, strict=True):
        found = {metric.name: v for metric, v in zip(DUEL_METRICS, values, strict=True)}
        yield Standing(agent=agent, opponent=results.agents[place], **found)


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
    played, fallbacks = participation(results), results.fallbacks
    rows = [
        Standing(
            agent=name,
            elo=_CLASSIC_START + _CLASSIC_STEP * float(net_wins[place]),
            prediction=mean(prediction[results.seats_of[name]]),
            transparency=mean(transparency[results.seats_of[name]]),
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
