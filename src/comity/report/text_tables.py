"""Draws the leaderboard's tables for a terminal, and as Markdown. Names stay text in both."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from comity.report.tables import TEXT_HEADINGS, Sheet
from comity.safe_text import printable

_WIDTH = 100
# The room that a column of words is always given.
_LEAST_FOR_WORDS = 12
_GAP = 2


def print_tables(
    sheets: Iterable[Sheet], notes: Sequence[str], label: str = "", file: TextIO | None = None
) -> None:
    sheets = [_narrowed(sheet) if _least_width(sheet) > _WIDTH else sheet for sheet in sheets]
    width = max([_WIDTH, *map(_least_width, sheets)])
    console = Console(file=file, width=width, highlight=False, force_jupyter=False)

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


def _narrowed(sheet: Sheet) -> Sheet:
    """With each margin on lines of its own."""
    breaks = re.compile(r" (?=±)|(?<=\ntoo few) ")
    return replace(sheet, rows=[[breaks.sub("\n", cell) for cell in row] for row in sheet.rows])


def _least_width(sheet: Sheet) -> int:
    """Words may wrap, but a figure is never cut."""
    for_words = max(_LEAST_FOR_WORDS, sheet.longest_marked)

    def widest(heading: str, *cells: str) -> int:
        most = max(cell_len(line) for cell in (heading, *cells) for line in cell.split("\n"))
        return min(most, for_words) if heading in TEXT_HEADINGS else most

    columns = zip(sheet.headings, *sheet.rows, strict=True)
    return sum(widest(*column) + _GAP for column in columns) - _GAP


def markdown(sheets: Iterable[Sheet], notes: Sequence[str], label: str = "") -> Iterator[str]:
    """Its lines."""

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if label:
        yield f"## {_escaped(label)}\n"
    for sheet in sheets:
        yield f"**{_escaped(sheet.title)}**\n"
        yield line(map(_escaped, sheet.headings))
        yield line("---" if heading in TEXT_HEADINGS else "---:" for heading in sheet.headings)
        yield from (line(map(_escaped, row)) for row in sheet.rows)
        yield ""
    if notes:
        yield from (f"- {_escaped(note)}" for note in notes)
        yield ""


def _escaped(text: str) -> str:
    text = " ".join(printable(text).split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*_\[\]|>~#$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
