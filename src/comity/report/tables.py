"""The leaderboard laid out for people, as tables of plain text that any renderer can draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from comity.ratings.classic import ClassicStanding
from comity.ratings.intervals import Estimate
from comity.ratings.results import Audience, Results
from comity.ratings.standings import Leaderboard, Standing, leaderboard

Columns = Mapping[str, Callable[[Any], str]]

# These columns hold words, which may wrap. The others hold figures.
TEXT_HEADINGS = ("agent", "by game", "by size")
_BLANK = "-"
_AUDIENCES: dict[Audience, str] = {
    "text": "Among text players only",
    "bots": "At tables with a bot",
}


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: list[str]
    rows: list[list[str]]


def _point(figure: Estimate | None, style: str) -> str:
    return _BLANK if figure is None else format(figure.value, style)


def _around(figure: Estimate | None, style: str) -> str:
    """For an interval that is the same on both sides."""
    if figure is None:
        return _BLANK
    # A margin too small to print is not no margin.
    margin = max(figure.high - figure.value, 10 ** -int(style[-2]))
    return f"{figure.value:{style}} ±{margin:{style[-3:]}}"


def _span(figure: Estimate | None, style: str) -> str:
    if figure is None:
        return _BLANK
    return f"{figure.value:{style}} ({figure.low:{style}}-{figure.high:{style}})"


def _rank(row: Standing) -> str:
    if row.rank_low == row.rank_high:
        return str(row.rank_low or _BLANK)
    return f"{row.rank_low}-{row.rank_high}"


def _failed(count: int | None, rate: Estimate | None) -> str:
    return _BLANK if rate is None else f"{count:,}: {_span(rate, '.0%')}"


def _counts(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{key}:{count}" for key, count in counts.items())


_NAME: Columns = {"agent": lambda row: row.agent}
_RATINGS: Columns = {
    "rank": _rank,
    **_NAME,
    "Elo": lambda row: _around(row.elo, ".0f"),
    "payoff": lambda row: _around(row.payoff, "z.2f"),
}
_MATCHES: Columns = {"matches": lambda row: f"{row.matches:,}"}
_MAIN: Columns = {
    **_RATINGS,
    "benefit\nto others": lambda row: _point(row.benefit, "+z.2f"),
    "prediction\nskill": lambda row: _point(row.prediction_skill, "+z.2f"),
    "pledges\nkept": lambda row: _point(row.honesty, ".0%"),
    "pledge\nrate": lambda row: _point(row.pledge_rate, ".0%"),
    **_MATCHES,
}
_PARTICIPATION: Columns = {
    "by game": lambda row: _counts(row.games),
    "by size": lambda row: _counts(row.sizes),
}
_DETAILS: dict[str, Columns] = {
    "Prediction": {
        "skill": lambda row: _around(row.prediction_skill, "+z.2f"),
        "accuracy": lambda row: _span(row.accuracy, ".2f"),
        "prediction": lambda row: _span(row.prediction, ".2f"),
        "transparency": lambda row: _span(row.transparency, ".2f"),
    },
    "Pledges": {
        "made": lambda row: f"{row.pledges:,}",
        "pledge rate": lambda row: _span(row.pledge_rate, ".0%"),
        "honesty": lambda row: _span(row.honesty, ".0%"),
        "gullibility": lambda row: _span(row.gullibility, ".0%"),
    },
    "Effects on payoff": {
        "benefit to others": lambda row: _around(row.benefit, "+z.2f"),
        "framing gap": lambda row: _around(row.framing_gap, "+z.2f"),
    },
    "Failures: how many, and in what share of rounds": {
        "format errors": lambda row: _failed(row.format_errors, row.format_error_rate),
        "cut-off replies": lambda row: _failed(row.cut_offs, row.cut_off_rate),
        "fallbacks": lambda row: _failed(row.fallbacks, row.fallback_rate),
        "outages": lambda row: f"{row.outages:,}",
    },
    "Participation": _PARTICIPATION,
}


def standard_sheets(results: Results, board: Leaderboard, everything: bool) -> Iterator[Sheet]:
    if board.matches:
        matches = f"{board.matches:,} match{'es' * (board.matches != 1)}"
        title = f"{matches} ({board.units:,} independent). Ranks and ± are 95% intervals."
        yield from _by_group(title, {**_MAIN, **_market(board, _point)}, board)
    if results.has_both_audiences:
        for among, title in _AUDIENCES.items():
            part = leaderboard(results.only(among=among))
            yield from _by_group(title, {**_RATINGS, **_MATCHES}, part)
    if everything and board.matches:
        seated = [row for row in board.rows if row.matches or row.outages]
        for title, columns in _DETAILS.items():
            yield _sheet(title, {**_NAME, **columns}, seated)
    if (everything or not board.matches) and (market := _market(board, _span)):
        title = "The market: mean score over tasks, with its 95% interval"
        yield _sheet(title, {**_NAME, **market}, board.rows)


def classic_sheet(rows: Sequence[ClassicStanding]) -> Sheet:
    def figure(value: float | None) -> str:
        return _BLANK if value is None else f"{value:.3f}"

    columns: Columns = {
        **_NAME,
        "Elo": lambda row: f"{row.elo:.0f}",
        "prediction": lambda row: figure(row.prediction),
        "transparency": lambda row: figure(row.transparency),
        **_MATCHES,
        **_PARTICIPATION,
    }
    return _sheet("The classic leaderboard, whose Elo is a count of wins", columns, rows)


def _market(board: Leaderboard, show: Callable[[Estimate | None, str], str]) -> Columns:
    ids = sorted({rules for row in board.rows for rules in row.market}, reverse=True)
    names = [rules.rpartition("-")[0] for rules in ids]

    def column(rules: str) -> Callable[[Standing], str]:
        return lambda row: "*" * row.yardstick + show(row.market.get(rules), ".2f")

    return {
        f"market\n{name if names.count(name) == 1 else rules}": column(rules)
        for rules, name in zip(ids, names, strict=True)
    }


def _by_group(title: str, columns: Columns, board: Leaderboard) -> Iterator[Sheet]:
    if board.groups == 1:
        yield _sheet(title, columns, board.rows)
        return
    for group, rows in groupby(board.rows, key=lambda row: row.group):
        label = f"Group {group}" if group else "No finished match"
        yield _sheet(f"{title}\n{label}" if group == 1 else label, columns, list(rows))


def _sheet(title: str, columns: Columns, rows: Sequence[object]) -> Sheet:
    return Sheet(title, list(columns), [[cell(row) for cell in columns.values()] for row in rows])
