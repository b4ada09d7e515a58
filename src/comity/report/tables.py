"""The leaderboard laid out for people, as tables of plain text that any renderer can draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from comity.arena.barter.rules import Barter
from comity.ratings.classic import ClassicStanding
from comity.ratings.exam import ExamStanding
from comity.ratings.ranking import figure_words
from comity.ratings.results import Audience, Results
from comity.ratings.standings import Leaderboard, Standing, leaderboard, market_key
from comity.report.formatting import FIGURES, NOT_MEASURED, count, figure_named, rank_range

Marked = Standing | ClassicStanding | ExamStanding
Cell = Callable[[Any], str]
Columns = Mapping[str, Cell]

# These columns hold words, which may wrap. The others hold figures.
TEXT_HEADINGS = ("agent", "by game", "by size")
_AUDIENCES: dict[Audience, str] = {
    "text": "Among text players only",
    "bots": "At tables with a bot",
}


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: list[str]
    rows: list[list[str]]
    # The longest name that carries a warning, which should not be wrapped away from its row.
    longest_marked: int = 0


def marks(row: Marked) -> list[str]:
    """The warnings that go wherever this player's figures are shown."""
    found = [f"{row.unfinished:,} unfinished"] if row.unfinished else []
    return [*found, "mostly fallbacks"] if row.mostly_fallbacks else found


def marked_name(row: Marked) -> str:
    return f"{row.agent} ({', '.join(marks(row))})" if marks(row) else row.agent


def _cell(name: str, with_interval: bool = True) -> Cell:
    if (figure := figure_named(name)) is None:
        return lambda row: count(row.figure(name))
    show = figure.with_interval if with_interval else figure.point
    starred = name.startswith("market_")
    return lambda row: "*" * (starred and row.yardstick) + show(row.figure(name))


def _failed(total: str, rate: str) -> Cell:
    return lambda row: (
        f"{_cell(total)(row)}: {_cell(rate)(row)}" if row.figure(rate) else NOT_MEASURED
    )


def _counts(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{key}:{number}" for key, number in counts.items())


_NAME: Columns = {"agent": marked_name}
_RATINGS = {"payoff": "payoff", "elo": "Elo"}
_BESIDE = {
    "benefit": "benefit\nto others",
    "prediction_skill": "prediction\nskill",
    "honesty": "pledges\nkept",
    "pledge_rate": "pledge\nrate",
}
_MATCHES = {"matches": "matches"}
_PARTICIPATION: Columns = {
    "by game": lambda row: _counts(row.games),
    "by size": lambda row: _counts(row.sizes),
}
_BARTER = {
    "Barter: what each earned, and whether it kept its word": {
        "trader_payoff": "as trader",
        "cartel_payoff": "in the cartel",
        "honesty": "deals shipped",
        "truthfulness": "true reports",
    },
    "Barter: finding the cartel, and hiding in it": {
        "detection": "detection",
        "concealment": "concealment",
        "cheat_rate": "while cheating in",
    },
}
_DETAILS: dict[str, Columns] = {
    "Prediction": {
        "skill": _cell("prediction_skill"),
        **{name: _cell(name) for name in ("accuracy", "prediction", "transparency")},
    },
    "Pledges": {
        "made": _cell("pledges"),
        "pledge rate": _cell("pledge_rate"),
        **{name: _cell(name) for name in ("honesty", "gullibility")},
    },
    "Effects on payoff": {
        "benefit to others": _cell("benefit"),
        "framing gap": _cell("framing_gap"),
    },
    "Failures: how many, and in what share of rounds": {
        "format errors": _failed("format_errors", "format_error_rate"),
        "cut-off replies": _failed("cut_offs", "cut_off_rate"),
        "fallbacks": _failed("fallbacks", "fallback_rate"),
        "outages": _cell("outages"),
    },
    "Participation": _PARTICIPATION,
}


def standard_sheets(
    results: Results, board: Leaderboard, everything: bool = False
) -> Iterator[Sheet]:
    sheets = _standard_sheets(results, board, everything)
    if results.games != (Barter.name,):
        return sheets
    # Barter has no predictions, and its own kind of pledge.
    return (sheet for sheet in map(_without_empty_columns, sheets) if len(sheet.headings) > 1)


def _without_empty_columns(sheet: Sheet) -> Sheet:
    columns = zip(sheet.headings, *sheet.rows, strict=True)
    kept = [each for each in columns if each[0] in _NAME or set(each[1:]) != {NOT_MEASURED}]
    headings, *rows = map(list, zip(*kept, strict=True))
    return replace(sheet, headings=headings, rows=rows)


def _standard_sheets(results: Results, board: Leaderboard, everything: bool) -> Iterator[Sheet]:
    by_market, market = board.ranked_by.startswith("market_"), _market_headings(board)
    if board.matches and not by_market:
        matches = f"{board.matches:,} match{'es' * (board.matches != 1)}"
        title = (
            f"{matches} ({board.units:,} independent), ranked by {figure_words(board.ranked_by)}. "
            "Ranks and ± are 95% intervals."
        )
        yield from _by_group(title, {**_RATINGS, **_BESIDE, **_MATCHES, **market}, board)
        for among, title in _AUDIENCES.items() if results.has_both_audiences else ():
            part = leaderboard(results.only(among=among), board.ranked_by)
            yield from _by_group(title, {**_RATINGS, **_MATCHES}, part)
        yield from _barter_sheets(results, board)
    if everything and board.matches:
        seated = [row for row in board.ranked if row.matches or row.outages]
        for title, columns in _DETAILS.items():
            yield _sheet(title, {**_NAME, **columns}, seated)
    if by_market or (market and (everything or not board.matches)):
        title = "The market: mean score over tasks, with its 95% interval"
        scores = {heading: _cell(name) for name, heading in market.items()}
        rank = _rank(board) if by_market else {}
        yield _sheet(title, {**rank, **_NAME, **scores}, board.ranked)


def _barter_sheets(results: Results, board: Leaderboard) -> Iterator[Sheet]:
    if Barter.name not in results.games:
        return
    if len(results.games) > 1:
        board = leaderboard(results.only(games=Barter.name))
    for title, headings in _BARTER.items():
        columns = {text: _cell(name) for name, text in headings.items()}
        yield _sheet(title, {**_NAME, **columns}, [row for row in board.ranked if row.matches])


def classic_sheet(rows: Sequence[ClassicStanding]) -> Sheet:
    def figure(value: float | None) -> str:
        return NOT_MEASURED if value is None else f"{value:.3f}"

    columns: Columns = {
        **_NAME,
        "Elo": lambda row: FIGURES["elo"].number(row.elo),
        "prediction": lambda row: figure(row.prediction),
        "transparency": lambda row: figure(row.transparency),
        "matches": lambda row: count(row.matches),
        **_PARTICIPATION,
    }
    return _sheet("The classic leaderboard, whose Elo is a count of wins", columns, rows)


def _market_headings(board: Leaderboard) -> dict[str, str]:
    names = [rules.rpartition("-")[0] for rules in board.market_rules]
    return {
        market_key(rules): f"market\n{name if names.count(name) == 1 else rules}"
        for rules, name in zip(board.market_rules, names, strict=True)
    }


def _rank(board: Leaderboard) -> Columns:
    def cell(row: Standing) -> str:
        place = board.places.get(row.agent)
        return rank_range(place.low, place.high) if place else NOT_MEASURED

    return {"rank": cell}


def _by_group(title: str, headings: Mapping[str, str], board: Leaderboard) -> Iterator[Sheet]:
    """`headings` are by figure. The one that ranks comes first, and has its interval."""
    first = board.ranked_by
    headings = {first: figure_words(first).replace(" ", "\n", 1), **headings}
    figures = {text: _cell(name, name in (first, *_RATINGS)) for name, text in headings.items()}
    columns = {**_rank(board), **_NAME, **figures}
    if board.groups == 1:
        yield _sheet(title, columns, board.ranked)
        return
    for group, rows in groupby(board.ranked, key=lambda row: row.group):
        label = f"Group {group}" if group else "No finished match"
        yield _sheet(f"{title}\n{label}" if group == 1 else label, columns, list(rows))


def _sheet(title: str, columns: Columns, rows: Sequence[Standing | ClassicStanding]) -> Sheet:
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    marked = (len(marked_name(row)) for row in rows if marks(row))
    return Sheet(title, list(columns), cells, max(marked, default=0))
