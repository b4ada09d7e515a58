"""Draws a leaderboard's plots as SVG or PDF files, with the same figures as its tables."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from comity.errors import InputError
from comity.files import replacing
from comity.ratings.duels import head_to_head
from comity.ratings.intervals import Estimate
from comity.ratings.results import Results
from comity.ratings.standings import Leaderboard, Standing, leaderboard, market_key
from comity.report.formatting import (
    FIGURES,
    NOT_MEASURED,
    TOO_FEW,
    FigureFormat,
    figure_named,
    rank_range,
)
from comity.report.provenance_text import provenance_lines
from comity.report.tables import marked_name
from comity.safe_text import printable

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a name may hold a $
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "comity",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
_WIDTH, _ROW = 6.5, 0.3
_INK = "#1f5fa8"
_NAME_CHARS = 36


def write_plots(results: Results, out: Path, suffix: str, rank_by: str | None = None) -> list[Path]:
    board = leaderboard(results, rank_by)
    if figure_named(board.ranked_by) is None:
        raise InputError(f"{rank_by} is a count, with no interval to draw. Pick another figure.")
    lines = [*board.notes, *provenance_lines(results.provenance)]
    about = {"Description" if suffix == "svg" else "Subject": printable("\n".join(lines))}
    written = []
    with matplotlib.rc_context(_STYLE):
        for name, canvas in _plots(results, board):
            written.append(out / f"{name}.{suffix}")
            with replacing(written[-1]) as draft:
                canvas.savefig(draft, format=suffix, metadata=about)
    if not written:
        raise InputError("No match or episode has finished, so there is nothing to draw.")
    return written


def _plots(results: Results, board: Leaderboard) -> Iterator[tuple[str, Figure]]:
    seated = sorted((row for row in board.ranked if row.group), key=lambda row: row.group or 0)
    by_game = {game: leaderboard(results.only(games=game)) for game in results.games}
    duels = {(duel.agent, duel.opponent): duel.share for duel in head_to_head(results)}
    # Groups never met, so they share no plot.
    for group, members in groupby(seated, key=lambda row: row.group):
        rows, tail = list(members), f"-group-{group}" if board.groups > 1 else ""
        yield f"ranking{tail}", _ranking(rows, board)
        yield f"games{tail}", _games(rows, by_game)
        yield f"head-to-head{tail}", _head_to_head(rows, duels)
        if any(row.benefit for row in rows):
            yield f"payoff-and-benefit{tail}", _payoff_and_benefit(rows)
    for rules in board.market_rules:
        yield f"market-{rules}", _market(board, rules)


def _ranking(rows: Sequence[Standing], board: Leaderboard) -> Figure:
    def label(row: Standing) -> str:
        place = board.places.get(row.agent)
        return f"{_name(row)}   {rank_range(place.low, place.high) if place else NOT_MEASURED}"

    names = [board.ranked_by, "elo" if board.ranked_by == "payoff" else "payoff"]
    canvas = _canvas(len(rows), "Players, the ranks they may have, and 95% intervals")
    for axes, name in zip(canvas.subplots(1, 2, sharey=True), names, strict=True):
        _intervals(axes, name, rows)
    canvas.axes[0].set_yticks(range(len(rows)), [label(row) for row in rows])
    return canvas


def _market(board: Leaderboard, rules: str) -> Figure:
    rows = [row for row in board.rows if rules in row.market]
    rows.sort(key=lambda row: (row.yardstick, -row.market[rules].value))
    canvas = _canvas(len(rows), f"The market under {rules}, with 95% intervals")
    axes = canvas.subplots()
    _intervals(axes, market_key(rules), rows)
    axes.set_yticks(range(len(rows)), [_name(row) + " (yardstick)" * row.yardstick for row in rows])
    return canvas


def _intervals(axes: Axes, name: str, rows: Sequence[Standing]) -> None:
    style = figure_named(name)
    assert style is not None
    for at, row in enumerate(rows):
        figure = row.figure(name)
        text = NOT_MEASURED
        if isinstance(figure, Estimate):
            text = style.with_interval(figure)
            axes.plot(_span(style, figure), [at, at], color=_INK, linewidth=1.5)
            axes.plot(figure.value, at, "o", color=_INK, markersize=4)
        axes.text(1.02, at, text, va="center", transform=axes.get_yaxis_transform())
    axes.set(xlabel=style.label, ylim=(len(rows) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.3)


def _games(rows: Sequence[Standing], by_game: Mapping[str, Leaderboard]) -> Figure:
    games = [game for game in by_game if any(game in row.games for row in rows)]
    payoffs = {(row.agent, game): row.payoff for game in games for row in by_game[game].rows}
    cells = [[payoffs.get((row.agent, game)) for game in games] for row in rows]
    canvas = _canvas(1.3 * len(rows), "Payoff in each game, with its 95% interval")
    _grid(canvas.subplots(), rows, games, cells, FIGURES["payoff"], cmap="Blues")
    return canvas


def _head_to_head(rows: Sequence[Standing], duels: Mapping[tuple[str, str], Estimate]) -> Figure:
    cells = [[duels.get((row.agent, other.agent)) for other in rows] for row in rows]
    title = "How often the row outscored the column, with ties as half, and its 95% interval"
    canvas = _canvas(1.3 * len(rows), title, max(_WIDTH, 2 + 0.75 * len(rows)))
    axes, numbers = canvas.subplots(), [str(at) for at in range(1, len(rows) + 1)]
    _grid(axes, rows, numbers, cells, FIGURES["share"], cmap="RdBu", vmin=0, vmax=1)
    axes.set_yticks(range(len(rows)), [f"{_name(row)}   {at}" for at, row in enumerate(rows, 1)])
    return canvas


def _grid(
    axes: Axes,
    rows: Sequence[Standing],
    headings: Sequence[str],
    cells: Sequence[Sequence[Estimate | None]],
    style: FigureFormat,
    **colours: Any,
) -> None:
    values = np.array([[cell.value if cell else np.nan for cell in line] for line in cells])
    axes.pcolormesh(range(len(headings)), range(len(rows)), values, alpha=0.5, lw=0, **colours)
    for y, line in enumerate(cells):
        for x, cell in enumerate(line):
            text = f"{style.point(cell)}\n{style.interval(cell)}" if cell else NOT_MEASURED
            axes.text(x, y, text, ha="center", va="center", fontsize=6.5)
    axes.set(xlim=(-0.5, len(headings) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(headings)), map(printable, headings), fontsize=7)
    axes.set_yticks(range(len(rows)), map(_name, rows))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)


def _payoff_and_benefit(rows: Sequence[Standing]) -> Figure:
    canvas = _canvas(max(9, 0.7 * len(rows)), "Payoff and benefit to others, with 95% intervals")
    axes, across, up = canvas.subplots(), FIGURES["payoff"], FIGURES["benefit"]
    names = []
    for at, row in enumerate(rows):
        if (x := row.payoff) and (y := row.benefit):
            colour, marker = f"C{at % 10}", "osD^vP*"[at % 7]
            axes.plot(_span(across, x), [y.value] * 2, color=colour, linewidth=1)
            axes.plot([x.value] * 2, _span(up, y), color=colour, linewidth=1)
            unsure = across.says_nothing(x) or up.says_nothing(y)
            face = "none" if unsure else colour
            axes.plot(x.value, y.value, marker, color=colour, markerfacecolor=face, markersize=5)
            names.append(f"{_name(row)}\n({TOO_FEW})" if unsure else _name(row))
    axes.set(xlabel=across.label, ylabel=up.label)
    axes.grid(alpha=0.3)
    canvas.legend(axes.lines[2::3], names, loc="outside right center", frameon=False)
    return canvas


def _span(style: FigureFormat, figure: Estimate) -> list[float]:
    """An interval that says nothing is not drawn, or it would flatten all the others."""
    return [figure.value] * 2 if style.says_nothing(figure) else [figure.low, figure.high]


def _canvas(rows: float, title: str, width: float = _WIDTH) -> Figure:
    canvas = Figure(figsize=(width, 0.9 + _ROW * rows))
    canvas.suptitle(title, fontsize=9)
    return canvas


def _name(row: Standing) -> str:
    return textwrap.fill(printable(marked_name(row)), _NAME_CHARS)
