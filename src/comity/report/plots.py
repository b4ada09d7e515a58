"""Draws a leaderboard's tables as SVG or PDF files."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from comity.errors import InputError
from comity.files import replacing
from comity.ratings.metrics import sql_name
from comity.ratings.results import Results
from comity.ratings.standings import Leaderboard, leaderboard
from comity.report import leaderboards as layout
from comity.report.provenance import provenance_lines
from comity.report.tables import NOT_MEASURED, TOO_FEW, Cell, Table, TableRow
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
    if board.ranked_by in [each.name for each in results.metrics if each.format == "count"]:
        raise InputError(f"{rank_by} is a count, with no interval to draw. Pick another metric.")
    lines = [*board.notes, *provenance_lines(results.provenance)]
    about = {"Description" if suffix == "svg" else "Subject": printable("\n".join(lines))}
    written = []
    with matplotlib.rc_context(_STYLE):
        for name, canvas in _plots(board):
            written.append(out / f"{name}.{suffix}")
            with replacing(written[-1]) as draft:
                canvas.savefig(draft, format=suffix, metadata=about)
    if not written:
        raise InputError("No player has a result yet, so there is nothing to draw.")
    return written


def _plots(board: Leaderboard) -> Iterator[tuple[str, Figure]]:
    """Each plot with its file's name. Groups never met, so they share none."""
    arena = layout.in_the_arena(board)
    by_game = layout.game_boards(arena)
    parts = zip(layout.groups(arena), layout.standings_tables(arena), strict=True)
    for number, ((label, rows), table) in enumerate(parts, 1):
        tail = f"-group-{number}" if label else ""
        title = "Players, the ranks they may have, and 95% intervals"
        yield f"ranking{tail}", _intervals(table, title, _drawn(table)[:2])
        yield f"games{tail}", _grid(layout.payoff_by_game(rows, by_game), cmap="Blues")
        duels = layout.head_to_head_table(arena.results, rows[: layout.GRID_PLAYERS])
        if len(rows) > layout.GRID_PLAYERS:
            duels = replace(duels, caption=f"The first {layout.GRID_PLAYERS} players are shown.")
        yield f"head-to-head{tail}", _grid(duels, numbered=True, cmap="RdBu", vmin=0, vmax=1)
        if any(row.benefit for row in rows):
            yield f"payoff-and-benefit{tail}", _scatter(table, "payoff", "benefit")
    for table in layout.influence_tables(arena):
        places = [at for at, column in enumerate(table.columns) if column.key != "probes"]
        yield "influence", _intervals(table, f"{table.title}, with 95% intervals", places)
    for game in by_game.keys() & arena.results.sections:
        if (table := layout.game_table(by_game[game], game)).columns:
            yield f"game-{sql_name(game)}", _intervals(table, f"{game}, with 95% intervals")
    exams = [each for each in board.boards("exam") if any(row.rank for row in each.rows)]
    for number, exam in enumerate(exams, 1):
        name = f"exam-{number}" if len(exams) > 1 else "exam"
        table, games, partners, _ = layout.exam_tables(exam)
        yield name, _intervals(table, table.full_title, _drawn(table))
        for tail, part in (("games", games), ("partners", partners)):
            if part.columns:
                yield f"{name}-{tail}", _grid(part, cmap="Blues")
    for market in board.boards("market"):
        if _drawn(table := next(layout.market_tables(market, {}))):
            yield (
                f"market-{market.results.title}",
                _intervals(table, table.full_title, _drawn(table)),
            )


def _drawn(table: Table) -> list[int]:
    return [at for at, column in enumerate(table.columns) if column.guides is not None]


def _intervals(table: Table, title: str, places: Sequence[int] = ()) -> Figure:
    """A panel for each of the columns at these `places`, or for all, two abreast."""
    places, rows = places or range(len(table.columns)), table.rows
    abreast = min(len(places), 2)
    lines = ceil(len(places) / abreast)
    canvas = _canvas(lines * (len(rows) + 2) - 2, title)
    panels = canvas.subplots(lines, abreast, sharey=True, squeeze=False).ravel()
    for axes, place in zip(panels, places, strict=False):
        for at, row in enumerate(rows):
            if cell := row.cells[place]:
                axes.plot(_span(cell), [at, at], color=_INK, linewidth=1.5)
                axes.plot(_value(cell), at, "o", color=_INK, markersize=4)
            text = str(cell or NOT_MEASURED)
            axes.text(1.02, at, text, va="center", transform=axes.get_yaxis_transform())
        axes.set(xlabel=printable(table.columns[place].label), ylim=(len(rows) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x", alpha=0.3)
    for unused in panels[len(places) :]:
        unused.set_visible(False)
    names = [
        _name(row) + f", rank {row.rank_range}" * bool(table.ranked and row.rank) for row in rows
    ]
    panels[0].set_yticks(range(len(rows)), names)
    return canvas


def _grid(table: Table, numbered: bool = False, **colours: Any) -> Figure:
    """Its cells, shaded by their values. If `numbered`, the columns are the rows' own players."""
    rows, across = table.rows, range(len(table.columns))
    canvas = _canvas(1.3 * len(rows), table.full_title, max(_WIDTH, 2 + 0.75 * len(across)))
    axes: Axes = canvas.subplots()
    values = np.array([[_value(cell) for cell in row.cells] for row in rows])
    edges = (np.arange(count + 1) - 0.5 for count in reversed(values.shape))
    axes.pcolormesh(*edges, values, alpha=0.5, lw=0, **colours)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row.cells):
            text = f"{cell.text}\n{cell.interval}".strip() if cell else NOT_MEASURED
            axes.text(x, y, text, ha="center", va="center", fontsize=6.5)
    axes.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    labels = [str(at + 1) if numbered else printable(table.columns[at].label) for at in across]
    names = [f"{at}. " * numbered + _name(row) for at, row in enumerate(rows, 1)]
    axes.set_xticks(across, labels, fontsize=7)
    axes.set_yticks(range(len(rows)), names)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return canvas


def _scatter(table: Table, *metrics: str) -> Figure:
    across, up = ([column.key for column in table.columns].index(name) for name in metrics)
    x_label, y_label = table.columns[across].label, table.columns[up].label
    title = f"{x_label.capitalize()} and {y_label}, with 95% intervals"
    canvas = _canvas(max(9, 0.7 * len(table.rows)), title)
    axes, names = canvas.subplots(), []
    for at, row in enumerate(table.rows):
        if (x := row.cells[across]) and (y := row.cells[up]):
            colour, marker = f"C{at % 10}", "osD^vP*"[at % 7]
            axes.plot(_span(x), [_value(y)] * 2, color=colour, linewidth=1)
            axes.plot([_value(x)] * 2, _span(y), color=colour, linewidth=1)
            unsure = x.low is None or y.low is None
            face = "none" if unsure else colour
            axes.plot(_value(x), _value(y), marker, color=colour, mfc=face, markersize=5)
            names.append(f"{_name(row)}\n({TOO_FEW})" if unsure else _name(row))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    canvas.legend(axes.lines[2::3], names, loc="outside right center", frameon=False)
    return canvas


def _value(cell: Cell | None) -> float:
    return np.nan if cell is None or cell.value is None else cell.value


def _span(cell: Cell) -> list[float]:
    """The ends of its interval. One that says nothing has none, or it would flatten the others."""
    return [_value(cell)] * 2 if cell.low is None or cell.high is None else [cell.low, cell.high]


def _canvas(rows: float, title: str, width: float = _WIDTH) -> Figure:
    lines = textwrap.wrap(printable(title), int(14 * width))
    canvas = Figure(figsize=(width, 0.75 + 0.15 * len(lines) + _ROW * rows))
    canvas.suptitle("\n".join(lines), fontsize=9)
    return canvas


def _name(row: TableRow) -> str:
    return textwrap.fill(printable(row.label()), _NAME_CHARS)
