"""The leaderboard for programs: one flat row a player."""

from dataclasses import astuple, fields
from typing import Any

from comity.exam import ExamScore
from comity.ratings.intervals import Estimate
from comity.ratings.results import Audience, Results
from comity.ratings.standings import ESTIMATES, Leaderboard, Standing, leaderboard, market_key

Row = dict[str, Any]

_AUDIENCES: dict[Audience, str] = {"text": "text_only", "bots": "with_bots"}
_FIELDS = [field.name for field in fields(Standing) if field.name != "market"]
# Programs may read a CSV by position, so later fields go after every released column.
_RELEASED = _FIELDS.index("yardstick") + 1


def flat_rows(results: Results, board: Leaderboard) -> list[Row]:
    """Every row has the same keys. A figure X comes with X_low and X_high."""
    parts = {prefix: _among(results, board, among) for among, prefix in _AUDIENCES.items()}
    rows = []
    for standing in board.rows:
        row = _columns(standing, _FIELDS[:_RELEASED])
        for rules in board.market_rules:
            row |= with_ends(market_key(rules), standing.market.get(rules))
        for prefix, part in parts.items():
            there = part.get(standing.agent) or Standing(agent=standing.agent, kind=standing.kind)
            row |= {f"{prefix}_matches": there.matches, f"{prefix}_group": there.group}
            row |= with_ends(f"{prefix}_elo", there.elo) | with_ends(
                f"{prefix}_payoff", there.payoff
            )
        rows.append(row | _columns(standing, _FIELDS[_RELEASED:]))
    return rows


def _columns(standing: Standing, names: list[str]) -> Row:
    row: Row = {}
    for name in names:
        value = getattr(standing, name)
        row |= with_ends(name, value) if name in ESTIMATES else {name: value}
    return row


def _among(results: Results, whole: Leaderboard, among: Audience) -> dict[str, Standing]:
    part = results.only(among=among)
    board = whole if part.match_count == whole.matches else leaderboard(part)
    return {row.agent: row for row in board.rows}


def with_ends(name: str, figure: Estimate | ExamScore | None) -> Row:
    """The figure under its `name`, and the ends of its interval under name_low and name_high."""
    ends = astuple(figure) if figure else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
