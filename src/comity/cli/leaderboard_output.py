"""Prints a leaderboard in each of its formats. Names stay text in all of them."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from comity.ratings import Results, leaderboard
from comity.ratings.classic import classic_leaderboard
from comity.ratings.verdicts import on_outages
from comity.report.rows import Row, flat_rows
from comity.report.tables import TEXT_HEADINGS, Sheet, classic_sheet, standard_sheets
from comity.safe_text import csv_cell, printable

_WIDTH = 100
_MORE = (
    "More: comity leaderboard DIR --all adds prediction, transparency, participation by game and\n"
    "by size, gullibility, framing and failures. --by game ranks each game apart."
)


def print_leaderboard(
    results: Results, style: str, *, by: str | None, classic: bool, everything: bool
) -> None:
    parts: dict[object, Results] = {None: results}
    if by == "game":
        parts = {game: results.only(games=[game]) for game in results.games}
    elif by == "size":
        parts = {size: results.only(sizes=[size]) for size in results.sizes}
    if style in ("csv", "markdown") and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # these go to files, whatever the console can show
    for_people, rows = style in ("table", "markdown"), []
    draw = _draw_markdown if style == "markdown" else _draw_table
    for key, part in parts.items():
        label = "" if key is None else f"Tables of {key}" if by == "size" else str(key)
        if classic:
            standings = classic_leaderboard(part)
            sheets: Iterable[Sheet] = [classic_sheet(standings)]
            flat, notes = [asdict(row) for row in standings], (*on_outages(part), *part.notes)
        else:
            board = leaderboard(part)
            sheets, notes = standard_sheets(part, board, everything), board.notes
            flat = [] if for_people else flat_rows(part, board)
        if for_people:
            draw(label, sheets, notes)
        else:
            rows += [{by: key, **row} if by else row for row in flat]
            _warn(f"{label}: {note}" if label else note for note in notes)
    if style == "json":
        print(json.dumps(rows, indent=2, allow_nan=False))
    elif style == "csv":
        _write_csv(rows)
    elif style == "table" and results.match_count and not (by or classic or everything):
        print(_MORE)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def _draw_table(label: str, sheets: Iterable[Sheet], notes: Sequence[str]) -> None:
    console = Console(width=_WIDTH, highlight=False)

    def text(words: str, style: str = "") -> Text:
        # A console that cannot show a character must not end the command.
        words = words if console.encoding.startswith("utf") else words.replace("±", "+-")
        return Text(
            printable(words).encode(console.encoding, "replace").decode(console.encoding), style
        )

    if label:
        console.print(text(label, "bold underline"))
    for sheet in sheets:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading in sheet.headings:
            if heading in TEXT_HEADINGS:
                table.add_column(heading, overflow="fold")
            else:
                table.add_column(heading, justify="right", no_wrap=True)
        for row in sheet.rows:
            table.add_row(*map(text, row))
        console.print(text(sheet.title, "bold"), table, "")
    bullets = Table.grid("", "", padding=(0, 1))
    bullets.columns[1].overflow = "fold"
    for note in notes:
        bullets.add_row("-", text(note))
    if notes:
        console.print(bullets, "")


def _draw_markdown(label: str, sheets: Iterable[Sheet], notes: Sequence[str]) -> None:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if label:
        print(f"## {label}\n")
    for sheet in sheets:
        print(f"**{_escaped(sheet.title)}**\n")
        print(line(map(_escaped, sheet.headings)))
        print(line("---" if heading in TEXT_HEADINGS else "---:" for heading in sheet.headings))
        print(*(line(map(_escaped, row)) for row in sheet.rows), "", sep="\n")
    if notes:
        print(*(f"- {_escaped(note)}" for note in notes), "", sep="\n")


def _escaped(text: str) -> str:
    text = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]|>~#$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _write_csv(rows: Sequence[Row]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, dict):
            value = ",".join(f"{key}:{count}" for key, count in value.items())
        return csv_cell(value) if isinstance(value, str) else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(rows[:1])
    writer.writerows(map(cell, row.values()) for row in rows)
