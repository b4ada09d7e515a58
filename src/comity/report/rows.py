"""The leaderboard for programs: one flat row a player."""

from dataclasses import astuple, fields
from typing import Any

from comity.ratings.intervals import Estimate
from comity.ratings.results import Audience, Results
from comity.ratings.standings import Leaderboard, Standing, leaderboard

Row = dict[str, Any]

_ESTIMATES = {field.name for field in fields(Standing) if field.type == Estimate | None}
_AUDIENCES: dict[Audience, str] = {"text": "text_only", "bots": "with_bots"}


def flat_rows(results: Results, board: Leaderboard) -> list[Row]:
    """Every row has the same keys. A figure X comes with X_low and X_high."""
    parts = {prefix: _among(results, board, among) for among, prefix in _AUDIENCES.items()}
    rule_ids = sorted({rules for row in board.rows for rules in row.market}, reverse=True)
    rows = []
    for standing in board.rows:
        row: Row = {}
        for field in fields(Standing):
            value = getattr(standing, field.name)
            row |= _spread(field.name, value) if field.name in _ESTIMATES else {field.name: value}
        del row["market"]
        for rules in rule_ids:
            row |= _spread(f"market_{rules.replace('-', '_')}", standing.market.get(rules))
        for prefix, part in parts.items():
            there = part.get(standing.agent) or Standing(agent=standing.agent, kind=standing.kind)
            row |= {f"{prefix}_matches": there.matches, f"{prefix}_group": there.group}
            row |= _spread(f"{prefix}_elo", there.elo) | _spread(f"{prefix}_payoff", there.payoff)
        rows.append(row)
    return rows


def _among(results: Results, whole: Leaderboard, among: Audience) -> dict[str, Standing]:
    part = results.only(among=among)
    board = whole if part.match_count == whole.matches else leaderboard(part)
    return {row.agent: row for row in board.rows}


def _spread(name: str, figure: Estimate | None) -> Row:
    ends = astuple(figure) if figure else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
