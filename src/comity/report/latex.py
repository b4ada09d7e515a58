"""Writes the leaderboard's tables as LaTeX, which needs only the booktabs package."""

import re
from collections.abc import Iterable, Iterator, Sequence

from comity.report.tables import TEXT_HEADINGS, Sheet
from comity.safe_text import printable

PACKAGES = r"Needs \usepackage{booktabs}. With graphicx too, a wide table is shrunk to fit."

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


def latex(sheets: Iterable[Sheet], notes: Sequence[str], label: str = "") -> Iterator[str]:
    """Its lines: a float for each sheet, with the notes under the first."""
    for number, sheet in enumerate(sheets):
        yield r"\begin{table}[htbp]"
        yield r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
        yield rf"\caption{{{escaped(f'{label}: {sheet.title}' if label else sheet.title)}}}"
        yield r"\smallskip\sbox0{%"
        yield from _tabular(sheet)
        yield f"}}{_FITTED}"
        if notes and not number:
            yield r"\par\smallskip\raggedright\scriptsize"
            yield from (rf"{escaped(note)}\par" for note in notes)
        yield "\\end{table}\n"


def comments(lines: Iterable[str]) -> Iterator[str]:
    return (f"% {' '.join(printable(line).split())}" for line in lines)


def escaped(text: str) -> str:
    text = " ".join(printable(text).split()).translate(_ESCAPES)
    text = re.sub(r"([-'])(?=\1)", r"\1{}", text)  # or two of them would be joined into one sign
    return _RARE.sub(_by_engine, text)


def _by_engine(found: re.Match[str]) -> str:
    """XeLaTeX and LuaLaTeX get the letters, and pdfLaTeX their code points."""
    codes = r"\allowbreak".join(f"(U+{ord(sign):04X})" for sign in found[0])
    return rf"\ifdefined\Umathchar{{}}{found[0]}\else{codes}\fi{{}}"


def _tabular(sheet: Sheet) -> Iterator[str]:
    columns = list(zip(sheet.headings, *sheet.rows, strict=True))
    kinds = [_kind(*column) for column in columns]
    yield rf"\begin{{tabular}}{{@{{}}{''.join(kinds).replace('wrapped', 'l')}@{{}}}}"
    yield r"\toprule"
    yield _row(_stacked(map(escaped, heading.split("\n")), "b") for heading in sheet.headings)
    yield r"\midrule"
    for row in sheet.rows:
        yield _row(_cell(cell, kind) for cell, kind in zip(row, kinds, strict=True))
    yield r"\bottomrule"
    yield r"\end{tabular}%"


def _kind(heading: str, *cells: str) -> str:
    if heading not in TEXT_HEADINGS:
        return "r"
    return "l" if all(len(cell) <= _MOST_UNWRAPPED for cell in cells) else "wrapped"


def _cell(text: str, kind: str) -> str:
    if kind == "l":
        return escaped(text)
    if kind == "r":
        return _stacked(map(_figure, text.split("\n")), "t")
    breakable = re.sub(r"(/|\\_)(?=\w)", r"\1\\allowbreak{}", escaped(text))
    return rf"\parbox[t]{{0.22\linewidth}}{{\raggedright\hangindent1em {breakable}\strut}}"


def _figure(text: str) -> str:
    """A hyphen is a minus before a number, and a dash anywhere else."""
    return re.sub(r"(?<![^ (])--(?=\d)", "$-$", escaped(text).replace("-", "--"))


def _stacked(lines: Iterable[str], anchor: str) -> str:
    first, *more = lines
    if not more:
        return first
    body = r"\\".join((first, *more))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}{body}\end{{tabular}}"


def _row(cells: Iterable[str]) -> str:
    return rf"{' & '.join(cells)} \\"
