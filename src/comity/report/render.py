"""Writes tables for a terminal, and as Markdown, HTML and LaTeX. Names stay text in all of them.

To add a format, write a function like `markdown` and list it in `DOCUMENTS`. JSON and CSV are
written from the rows of `leaderboards.py`.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from rich import box
from rich import table as rich_table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from comity.report.provenance import provenance_lines, provenance_summary
from comity.report.tables import Table, TextColumn
from comity.safe_text import markdown_text, printable
from comity.store.provenance import Provenance

# Some tables with their notes, under a label that may be empty.
Section = tuple[Sequence[Table], Sequence[str], str]

_WIDTH = 100
# The room that a column of words is always given.
_LEAST_FOR_WORDS = 12
_GAP = 2


def print_tables(
    tables: Sequence[Table], notes: Sequence[str], label: str = "", file: TextIO | None = None
) -> None:
    parts = [(table, _fitted(table)) for table in tables]
    width = max([_WIDTH, *(_least_width(table, each) for table, own in parts for each in own)])
    console = Console(file=file, width=width, highlight=False, emoji=False, force_jupyter=False)

    def text(words: str, style: str = "") -> Text:
        # A console that cannot show a character must not end the command.
        words = words if console.encoding.startswith("utf") else words.replace("±", "+-")
        return Text(
            printable(words).encode(console.encoding, "replace").decode(console.encoding), style
        )

    if label:
        console.print(text(label, "bold underline"))

    def drawn(columns: Sequence[TextColumn]) -> rich_table.Table:
        grid = rich_table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for column in columns:
            if column.words:
                grid.add_column(text(column.heading), overflow="fold")
            else:
                grid.add_column(text(column.heading), justify="right", no_wrap=True)
        for line in _lines(columns):
            grid.add_row(*map(text, line))
        return grid

    for table, own in parts:
        console.print(text(table.full_title, "bold"))
        for columns in own:
            console.print(drawn(columns), "")
    for note in notes:
        for number, line in enumerate(text(note).wrap(console, width - 2)):
            line.rstrip()
            console.print("  " if number else "- ", line, sep="")
    if notes:
        console.print()


def _fitted(table: Table) -> list[list[TextColumn]]:
    """Its columns, in as many parts as the terminal's width needs, each with the names.

    Before a ranking is split, its margins get lines of their own.
    """
    columns = table.as_text()
    if table.ranked and _least_width(table, columns) > _WIDTH:
        breaks = re.compile(r" (?=±)|(?<=\ntoo few) ")
        columns = [c._replace(cells=[breaks.sub("\n", cell) for cell in c.cells]) for c in columns]
    first = len(columns) - len(table.columns)
    parts = [columns[: first + 1]]
    for column in columns[first + 1 :]:
        if _least_width(table, [*parts[-1], column]) > _WIDTH:
            parts.append([columns[first - 1]])
        parts[-1].append(column)
    return parts


def _least_width(table: Table, columns: Sequence[TextColumn]) -> int:
    """Words may wrap, but a name that carries a warning is not wrapped away from its row."""
    marked = (len(row.label(table.shows_kinds)) for row in table.rows if row.marks)
    for_words, total = max([_LEAST_FOR_WORDS, *marked]), -_GAP
    for heading, cells, words in columns:
        most = max(cell_len(line) for cell in (heading, *cells) for line in cell.split("\n"))
        total += _GAP + (min(most, for_words) if words else most)
    return total


def _lines(columns: Sequence[TextColumn]) -> Iterator[tuple[str, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


def markdown(sections: Iterable[Section], provenance: Provenance) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    for tables, notes, label in (*sections, ([], provenance_lines(provenance), "Provenance")):
        if label:
            yield f"## {markdown_text(label)}\n"
        for table in tables:
            columns = table.as_text()
            yield f"**{markdown_text(table.full_title)}**\n"
            yield line(markdown_text(column.heading) for column in columns)
            yield line("---" if column.words else "---:" for column in columns)
            yield from (line(map(markdown_text, each)) for each in _lines(columns))
            yield ""
        if notes:
            yield from (f"- {markdown_text(note)}" for note in notes)
            yield ""


def notebook_html(tables: Iterable[Table], notes: Sequence[str]) -> str:
    def drawn(table: Table) -> str:
        def line(tag: str, cells: Iterable[str]) -> str:
            sides = ("left" if column.words else "right" for column in columns)
            styled = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(styled)}</tr>"

        columns = table.as_text()
        head = line("th", (column.heading for column in columns))
        body = "".join(line("td", each) for each in _lines(columns))
        title = f"<p><b>{html.escape(table.full_title)}</b></p>"
        return f"{title}<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
    # A notebook would take what lies between two dollar signs for mathematics.
    plain = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{plain}">{"".join(map(drawn, tables))}<ul>{items}</ul></div>'


_PACKAGES = r"Needs \usepackage{booktabs}. With graphicx too, a wide table is shrunk to fit."

_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        # After the \\ that ends a row, these would be read as its options.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "\ufffd": "?",
    }
)
# Runs of signs that pdfLaTeX's default fonts may lack, and would stop at.
_RARE = re.compile("[^\x00-\x7fÀ-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿČčŠšŽžŁłŒœ]+")
# Longer words than this would push a table off the page, so their column wraps.
_MOST_UNWRAPPED = 18
# A table that is still too wide is shrunk where graphicx is loaded, and centred in any case.
_FITTED = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    r"\centerline{\usebox0}"
)


def latex(sections: Iterable[Section], provenance: Provenance) -> Iterator[str]:
    """A float for each table, with a section's notes under its first. It needs only booktabs."""
    for tables, notes, label in sections:
        for number, table in enumerate(tables):
            title = f"{label}: {table.full_title}" if label else table.full_title
            yield r"\begin{table}[htbp]"
            yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
            yield rf"\caption{{{latex_text(title)}}}"
            yield r"\smallskip\sbox0{%"
            yield from _tabular(table.as_text())
            yield f"}}{_FITTED}"
            if not number:
                yield r"\par\smallskip\raggedright\scriptsize"
                said = (*notes, " ".join(provenance_summary(provenance)))
                yield from (rf"{latex_text(note)}\par" for note in said)
            yield "\\end{table}\n"
    for line in (_PACKAGES, *provenance_lines(provenance)):
        yield f"% {' '.join(printable(line).split())}"


def latex_text(text: str) -> str:
    text = " ".join(printable(text).split()).translate(_ESCAPES)
    text = re.sub(r"([-'])(?=\1)", r"\1{}", text)  # or two of them would be joined into one sign
    return _RARE.sub(_by_engine, text)


def _by_engine(found: re.Match[str]) -> str:
    """XeLaTeX and LuaLaTeX get the letters, and pdfLaTeX their code points."""
    codes = r"\allowbreak".join(f"(U+{ord(sign):04X})" for sign in found[0])
    return rf"\ifdefined\Umathchar{{}}{found[0]}\else{codes}\fi{{}}"


def _tabular(columns: Sequence[TextColumn]) -> Iterator[str]:
    kinds = [_kind(column) for column in columns]
    yield rf"\begin{{tabular}}{{@{{}}{''.join(kinds).replace('wrapped', 'l')}@{{}}}}"
    yield r"\toprule"
    yield _row(_stacked(map(latex_text, c.heading.split("\n")), "b") for c in columns)
    yield r"\midrule"
    for row in _lines(columns):
        yield _row(_cell(cell, kind) for cell, kind in zip(row, kinds, strict=True))
    yield r"\bottomrule"
    yield r"\end{tabular}%"


def _kind(column: TextColumn) -> str:
    if not column.words:
        return "r"
    return "l" if all(len(cell) <= _MOST_UNWRAPPED for cell in column.cells) else "wrapped"


def _cell(text: str, kind: str) -> str:
    if kind == "l":
        return latex_text(text)
    if kind == "r":
        return _stacked(map(_latex_number, text.split("\n")), "t")
    breakable = re.sub(r"(/|\\_)(?=\w)", r"\1\\allowbreak{}", latex_text(text))
    return rf"\parbox[t]{{0.22\linewidth}}{{\raggedright\hangindent1em {breakable}\strut}}"


def _latex_number(text: str) -> str:
    """Sets a hyphen as a minus before a number, and as a dash anywhere else."""
    return re.sub(r"(?<![^ (])--(?=\d)", "$-$", latex_text(text).replace("-", "--"))


def _stacked(lines: Iterable[str], anchor: str) -> str:
    first, *more = lines
    if not more:
        return first
    body = r"\\".join((first, *more))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}{body}\end{{tabular}}"


def _row(cells: Iterable[str]) -> str:
    return rf"{' & '.join(cells)} \\"


# The formats that are written as a whole document, by the name that `--format` takes.
DOCUMENTS: dict[str, Callable[[Iterable[Section], Provenance], Iterator[str]]] = {
    "markdown": markdown,
    "latex": latex,
}
