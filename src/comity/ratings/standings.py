"""The leaderboard: every figure for every player."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from comity.ratings import verdicts
from comity.ratings.conduct import conduct
from comity.ratings.duels import linked_groups, pairs_of
from comity.ratings.elo import fit_elo
from comity.ratings.intervals import Estimate
from comity.ratings.market_column import market_scores
from comity.ratings.payoff import fit_payoffs
from comity.ratings.results import Results


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One player's figures, as docs/metrics.md defines them. None means not measured."""

    agent: str
    kind: str
    # Groups never met, so nothing may be compared across them. Ranks start again in each.
    group: int | None = None
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    matches: int = 0
    elo: Estimate | None = None
    payoff: Estimate | None = None
    benefit: Estimate | None = None
    prediction_skill: Estimate | None = None
    accuracy: Estimate | None = None
    prediction: Estimate | None = None
    transparency: Estimate | None = None
    honesty: Estimate | None = None
    pledge_rate: Estimate | None = None
    pledges: int = 0
    gullibility: Estimate | None = None
    framing_gap: Estimate | None = None
    format_errors: int | None = None
    cut_offs: int | None = None
    fallbacks: int | None = None
    outages: int = 0
    format_error_rate: Estimate | None = None
    cut_off_rate: Estimate | None = None
    fallback_rate: Estimate | None = None
    games: dict[str, int] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)
    market: dict[str, Estimate] = field(default_factory=dict)
    yardstick: bool = False


@dataclass(frozen=True)
class Leaderboard:
    """`rows` go group by group, best first. `units` counts the independent pieces of evidence."""

    rows: tuple[Standing, ...]
    notes: tuple[str, ...]
    matches: int
    units: int
    groups: int


def leaderboard(results: Results) -> Leaderboard:
    groups = linked_groups(results)
    rows: list[Standing] = []
    notes = list(verdicts.on_groups([group.agents for group in groups]))
    for number, group in enumerate(groups, 1):
        ranked, findings = _rate(group, number)
        rows += ranked
        notes += findings
    market, market_notes = market_scores(results)
    rows += _unranked(results, market)
    rows = [
        replace(
            row,
            outages=results.outages.get(row.agent, 0),
            market=market.get(row.agent, {}),
            yardstick=row.agent in results.yardsticks,
        )
        for row in rows
    ]
    notes += [*verdicts.on_setting(results), *market_notes, *results.notes]
    return Leaderboard(
        tuple(rows), tuple(notes), results.match_count, results.unit_count, len(groups)
    )


def _rate(group: Results, number: int) -> tuple[list[Standing], list[str]]:
    players = len(group.agents)
    elo, payoffs = fit_elo(pairs_of(group), players), fit_payoffs(group)
    ratings, above = elo.estimates(), elo.clearly_above()
    columns: dict[str, Sequence[Any]] = {
        **conduct(group),
        "elo": ratings,
        "payoff": payoffs.own.estimates(),
        "benefit": payoffs.benefit.estimates() if payoffs.benefit else [None] * players,
    }
    order = sorted(range(players), key=lambda place: (-ratings[place].value, group.agents[place]))
    rows = [
        Standing(
            agent=group.agents[place],
            kind=group.kinds.get(group.agents[place], "imported"),
            group=number,
            rank=1 + sum(other.value > ratings[place].value for other in ratings),
            rank_low=1 + int(above[:, place].sum()),
            rank_high=players - int(above[place].sum()),
            **{name: column[place] for name, column in columns.items()},
        )
        for place in order
    ]
    notes = [
        *verdicts.on_neighbours(group, order, elo),
        *verdicts.on_disagreement(group.agents, order, elo, payoffs.own),
    ]
    return rows, notes


def _unranked(results: Results, market: dict[str, dict[str, Estimate]]) -> list[Standing]:
    """Those with episodes or outages but no finished match, by their score under the same rules."""
    rules = sorted({name for scores in market.values() for name in scores}, reverse=True)

    def order(agent: str) -> tuple[object, ...]:
        own = market.get(agent, {})
        scores = [-own[name].value if name in own else 1 for name in rules]
        return agent in results.yardsticks, scores, agent

    agents = sorted({*market, *results.outages} - set(results.agents), key=order)
    return [Standing(agent=agent, kind=results.kinds.get(agent, "imported")) for agent in agents]
