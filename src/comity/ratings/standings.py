"""The leaderboard: every figure for every player."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from comity.errors import InputError
from comity.ratings import verdicts
from comity.ratings.barter import barter_figures
from comity.ratings.conduct import conduct
from comity.ratings.duels import linked_groups, pairs_of
from comity.ratings.elo import fit_elo
from comity.ratings.intervals import Estimate, Fit
from comity.ratings.market_column import market_scores, rules_of
from comity.ratings.payoff import fit_payoffs
from comity.ratings.ranking import HEADLINE, Place, Ranking
from comity.ratings.results import Results
from comity.safe_text import excerpt


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One player's figures, as docs/metrics.md defines them. None means not measured."""

    agent: str
    kind: str
    # Groups never met, so nothing may be compared across them. Ranks start again in each.
    group: int | None = None
    # By the figure that orders the table. A player with unfinished matches has no rank of any kind.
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
    pledges: int | None = 0
    gullibility: Estimate | None = None
    framing_gap: Estimate | None = None
    format_errors: int | None = None
    cut_offs: int | None = None
    fallbacks: int | None = None
    outages: int | None = 0
    format_error_rate: Estimate | None = None
    cut_off_rate: Estimate | None = None
    fallback_rate: Estimate | None = None
    games: dict[str, int] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)
    market: dict[str, Estimate] = field(default_factory=dict)
    yardstick: bool = False
    elo_rank: int | None = None
    elo_rank_low: int | None = None
    elo_rank_high: int | None = None
    payoff_rank: int | None = None
    payoff_rank_low: int | None = None
    payoff_rank_high: int | None = None
    # Matches that it broke off, and that have not been finished since.
    unfinished: int = 0
    mostly_fallbacks: bool = False
    # The models that answered for it, as their replies named them.
    served: tuple[str, ...] = ()
    trader_payoff: Estimate | None = None
    cartel_payoff: Estimate | None = None
    truthfulness: Estimate | None = None
    detection: Estimate | None = None
    concealment: Estimate | None = None
    cheat_rate: Estimate | None = None

    def figure(self, name: str) -> Estimate | int | None:
        """By its name in JSON, such as `payoff` or `market_standard_v1`."""
        if name.startswith("market_"):
            return {market_key(rules): score for rules, score in self.market.items()}.get(name)
        found: Estimate | int | None = getattr(self, name)
        return found


ESTIMATES = tuple(each.name for each in fields(Standing) if each.type == Estimate | None)
_COUNTS = ("matches", "pledges", "format_errors", "cut_offs", "fallbacks", "outages")


@dataclass(frozen=True)
class Leaderboard:
    """`rows` go group by group, best first.

    `ranked` holds the same rows in the order of the figure `ranked_by`, with their `places`.
    `units` counts the independent pieces of evidence.
    """

    rows: tuple[Standing, ...]
    notes: tuple[str, ...]
    matches: int
    units: int
    groups: int
    ranked_by: str
    ranked: tuple[Standing, ...]
    places: Mapping[str, Place]

    @property
    def market_rules(self) -> list[str]:
        return sorted({rules for row in self.rows for rules in row.market}, reverse=True)


def leaderboard(results: Results, rank_by: str | None = None) -> Leaderboard:
    """Ranks by payoff, unless `rank_by` names another figure."""
    groups = linked_groups(results)
    market, market_notes = market_scores(results)
    figure = figure_meant(rank_by, results) if rank_by else HEADLINE

    served = results.provenance.served()

    def completed(row: Standing) -> Standing:
        return replace(
            row,
            outages=results.outages_of(row.agent),
            unfinished=results.unfinished.get(row.agent, 0),
            market=market.get(row.agent, {}),
            yardstick=row.agent in results.yardsticks,
            served=tuple(served.get(row.agent, ())),
        )

    rows: list[Standing] = []
    places: dict[str, Place] = {}
    notes = [*verdicts.on_unfinished(results), *verdicts.on_groups([g.agents for g in groups])]
    for number, group in enumerate(groups, 1):
        rated, fits = _rate(group, number)
        rated = [completed(row) for row in rated]
        by_elo, by_payoff = (_ranking(name, rated, fits) for name in ("elo", "payoff"))
        rated = _with_places(rated, elo_rank=by_elo, payoff_rank=by_payoff)
        ranking = _ranking(figure, rated, fits)
        rows += _in_order(_with_places(rated, rank=ranking), ranking)
        places |= ranking.places()
        if figure in ESTIMATES:
            notes += verdicts.on_neighbours(ranking, figure, group)
        notes += verdicts.on_disagreement(by_elo, by_payoff)
    unrated = [completed(row) for row in _unrated(results, market)]
    rows += unrated
    if figure.startswith("market_"):  # everyone meets the same vendors, whatever its group
        scores = {row.agent: row.figure(figure) for row in rows if not row.yardstick}
        ranking = Ranking.of_figures(figure, scores)
        rows = [replace(row, rank=None, rank_low=None, rank_high=None) for row in rows]
        rows, places = _in_order(_with_places(rows, rank=ranking), ranking), ranking.places()
    notes += [*verdicts.on_setting(results), *market_notes, *results.notes]
    return Leaderboard(
        rows=tuple(rows),
        notes=tuple(notes),
        matches=results.match_count,
        units=results.unit_count,
        groups=len(groups),
        ranked_by=figure,
        ranked=tuple(rows),
        places=places,
    )


def market_key(rules: str) -> str:
    return f"market_{rules.replace('-', '_')}"


def figure_meant(name: str, results: Results) -> str:
    """The figure that a user means by `name`. "market" will do where only one set of rules is."""
    markets = sorted({market_key(rules_of(each)) for each in results.episodes})
    known = [*ESTIMATES, *_COUNTS, *markets]
    wanted = "_".join(name.casefold().replace("-", " ").split())
    if wanted == "market" and len(markets) == 1:
        return markets[0]
    if wanted not in known:
        raise InputError(
            f"There is no figure {excerpt(name)} here. Choose from {', '.join(known)}."
        )
    return wanted


def _rate(group: Results, number: int) -> tuple[list[Standing], dict[str, Fit]]:
    """Rows in the order of `group.agents`, and the models behind those figures that have one."""
    payoffs = fit_payoffs(group)
    fits = {"elo": fit_elo(pairs_of(group), len(group.agents)), "payoff": payoffs.own}
    fits |= {"benefit": payoffs.benefit} if payoffs.benefit else {}
    columns: dict[str, Sequence[Any]] = {**conduct(group), **barter_figures(group)}
    columns |= {name: fit.estimates() for name, fit in fits.items()}
    rows = [
        Standing(
            agent=agent,
            kind=group.kinds.get(agent, "imported"),
            group=number,
            **{name: column[place] for name, column in columns.items()},
        )
        for place, agent in enumerate(group.agents)
    ]
    return rows, fits


def _ranking(figure: str, rows: Sequence[Standing], fits: Mapping[str, Fit]) -> Ranking:
    # The matches that a player broke off may be those that it was losing.
    finished = [row for row in rows if not row.unfinished]
    if figure in fits:
        agents = [row.agent for row in rows]
        return Ranking.of_fit(agents, fits[figure], [row.agent for row in finished])
    return Ranking.of_figures(figure, {row.agent: row.figure(figure) for row in finished})


def _with_places(rows: Sequence[Standing], **rankings: Ranking) -> list[Standing]:
    changes: dict[str, dict[str, Any]] = {row.agent: {} for row in rows}
    for name, ranking in rankings.items():
        for agent, at in ranking.places().items():
            changes[agent] |= {name: at.rank, f"{name}_low": at.low, f"{name}_high": at.high}
    return [replace(row, **changes[row.agent]) for row in rows]


def _in_order(rows: Sequence[Standing], ranking: Ranking) -> list[Standing]:
    """Those with no rank come last, by name."""
    order = {agent: at for at, agent in enumerate(ranking.agents)}
    return sorted(rows, key=lambda row: (order.get(row.agent, len(order)), row.agent))


def _unrated(results: Results, market: dict[str, dict[str, Estimate]]) -> list[Standing]:
    """Those with episodes or outages but no finished match, by their score under the same rules."""
    rules = sorted({name for scores in market.values() for name in scores}, reverse=True)

    def order(agent: str) -> tuple[object, ...]:
        own = market.get(agent, {})
        scores = [-own[name].value if name in own else 1 for name in rules]
        return agent in results.yardsticks, scores, agent

    agents = sorted({*market, *results.outages} - set(results.agents), key=order)
    return [Standing(agent=agent, kind=results.kinds.get(agent, "imported")) for agent in agents]
