"""Prints a leaderboard in each of its formats. Names stay text in all of them."""

import sys
from collections.abc import Iterable
from dataclasses import asdict

from comity.cli.process import print_csv, print_json, stdout_as_utf8
from comity.ratings import Results, leaderboard
from comity.ratings.classic import classic_leaderboard
from comity.ratings.verdicts import on_outages, on_unfinished
from comity.report.latex import PACKAGES, comments, latex
from comity.report.provenance_text import provenance_lines, summary
from comity.report.rows import flat_rows
from comity.report.tables import Sheet, classic_sheet, standard_sheets
from comity.report.text_tables import markdown, print_tables
from comity.safe_text import printable

MORE = (
    "More: comity leaderboard DIR --all adds prediction, transparency, participation by game and\n"
    "by size, gullibility, framing and failures. --by game ranks each game apart."
)


def print_leaderboard(
    results: Results,
    style: str,
    *,
    by: str | None,
    classic: bool,
    everything: bool,
    rank_by: str | None = None,
) -> None:
    parts: dict[object, Results] = {None: results}
    if by == "game":
        parts = {game: results.only(games=[game]) for game in results.games}
    elif by == "size":
        parts = {size: results.only(sizes=[size]) for size in results.sizes}
    if style in ("markdown", "latex"):
        stdout_as_utf8()
    for_programs, rows = style in ("json", "csv"), []
    for key, part in parts.items():
        label = "" if key is None else f"Tables of {key}" if by == "size" else str(key)
        if classic:
            standings = classic_leaderboard(part, rank_by)
            sheets: Iterable[Sheet] = [classic_sheet(standings)]
            flat = [asdict(row) for row in standings]
            notes = (*on_unfinished(part), *on_outages(part), *part.notes)
        else:
            board = leaderboard(part, rank_by)
            sheets, notes = standard_sheets(part, board, everything), board.notes
            flat = flat_rows(part, board) if for_programs else []
        if for_programs:
            rows += [{by: key, **row} if by else row for row in flat]
            _warn(f"{label}: {note}" if label else note for note in notes)
        elif style == "latex":
            print(*latex(sheets, [*notes, " ".join(summary(part.provenance))], label), sep="\n")
        elif style == "markdown":
            print(*markdown(sheets, notes, label), sep="\n")
        else:
            print_tables(sheets, notes, label)
    origin = provenance_lines(results.provenance)
    if style == "latex":
        print(*comments([PACKAGES, *origin]), sep="\n")
    elif style == "markdown":
        print(*markdown([], origin, "Provenance"), sep="\n")
    elif style == "table" and everything:
        print_tables([], origin, "Provenance")
    elif style == "json":
        print_json(rows)
    elif style == "csv":
        print_csv([*rows[:1], *(map(_flat, row.values()) for row in rows)])
    elif style == "table" and results.match_count and not (by or classic or everything):
        print(MORE)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def _flat(value: object) -> object:
    if isinstance(value, dict):
        return ",".join(f"{key}:{count}" for key, count in value.items())
    return ",".join(value) if isinstance(value, tuple) else value
