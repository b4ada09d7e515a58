"""The commands that read results: leaderboard, compare, figures, report, transcript and sql."""

import json
import math
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from comity.cli import options as shared
from comity.cli.process import print_csv, print_json, stdout_as_utf8
from comity.errors import InputError, require_extra
from comity.safe_text import printable

if TYPE_CHECKING:
    from comity.ratings import Results
    from comity.report.render import Section

LeaderboardFormat = Literal["table", "json", "csv", "markdown", "latex"]
SqlFormat = Literal["table", "json", "csv"]
RankBy = Annotated[
    str | None,
    Option(
        metavar="METRIC",
        help="Order by this metric, named as in JSON, or by market or exam. Default: payoff.",
    ),
]

MORE = (
    "More: comity leaderboard DIR --all adds prediction, transparency, participation by game and\n"
    "by size, gullibility, framing and failures. --by game ranks each game apart."
)
_GATE_EXITS = {"passed": 0, "failed": 1, "unclear": 3}


def leaderboard(
    folders: Annotated[list[Path], Argument(help="Run folders, ranked together.")],
    everything: Annotated[bool, Option("--all", help="Every metric, with its interval.")] = False,
    by: Annotated[Literal["game", "size"] | None, Option(help="A leaderboard for each.")] = None,
    game: Annotated[
        list[str] | None, Option(help="Only this game: a name, or py:module:Name. Repeat it.")
    ] = None,
    size: Annotated[list[int] | None, Option(help="Only this many seats. Repeat it.")] = None,
    among: Annotated[
        Literal["bots", "text"] | None, Option(help="Only matches with a bot, or with none.")
    ] = None,
    classic: Annotated[bool, Option("--classic", help="The published formulas.")] = False,
    pool_versions: shared.PoolVersions = False,
    format: Annotated[LeaderboardFormat, Option(help="How to print it.")] = "table",
    rank_by: RankBy = None,
) -> None:
    """Rank the players of one or more run folders: of a tournament, the exam or the market."""
    from comity.ratings import read_results
    from comity.report.render import DOCUMENTS, print_tables, provenance_lines

    games = _loaded(game)
    results = read_results(folders, pool_versions=pool_versions)
    chosen = results.only(games, size, among)
    if (game or size or among or by or classic) and not chosen.match_count:
        held = f"{', '.join(results.games)} at sizes {', '.join(map(str, results.sizes))}"
        raise InputError(
            f"No match fits these flags. There are matches of {held}: loosen the flags."
            if results.match_count
            else "These flags need a finished match of a tournament. Leave them out."
        )
    parts: dict[Any, Results] = {"": chosen}
    if by == "game":
        parts = {name: chosen.only(games=name) for name in chosen.games}
    elif by == "size":
        parts = {seats: chosen.only(sizes=seats) for seats in chosen.sizes}
    sections, rows = [], []
    for key, part in parts.items():
        label = f"Matches of {key}" if by == "size" else key
        section, own = _laid_out(part, label, format, classic, everything, rank_by)
        sections.append(section)
        rows += [{by: key, **row} if by else row for row in own]
    if format in DOCUMENTS:
        stdout_as_utf8()
        print(*DOCUMENTS[format](sections, results.provenance), sep="\n")
    elif format == "table":
        for section in sections:
            print_tables(*section)
        if everything:
            print_tables([], provenance_lines(results.provenance), "Provenance")
        elif results.match_count and not (by or classic):
            print(MORE)
    else:
        for _, notes, label in sections:
            _warn(f"{label}: {note}" if label else note for note in notes)
        if format == "json":
            print_json(rows)
        else:
            print_csv([*rows[:1], *(map(_csv_value, row.values()) for row in rows)])


def _laid_out(
    results: "Results",
    label: str,
    format: str,
    classic: bool,
    everything: bool,
    rank_by: str | None,
) -> tuple["Section", list[dict[str, Any]]]:
    """One leaderboard's tables and notes, and its rows if the format is for programs."""
    from comity.ratings import standings
    from comity.report import leaderboards as layout

    if classic:
        rows = standings.classic_leaderboard(results, rank_by)
        notes = (*standings.on_unfinished(results), *standings.on_outages(results), *results.notes)
        return ([layout.classic_table(results, rows)], notes, label), list(map(vars, rows))
    board = standings.leaderboard(results, rank_by)
    if format not in ("json", "csv"):
        return (list(layout.tables_of(board, everything)), board.notes, label), []
    notes = board.notes
    if board.boards("exam") and board.ranked_by != "exam":
        notes += ("These rows leave out the exam. --rank-by exam gives its own.",)
    return ([], notes, label), layout.program_rows(board, nested=format == "json")


def _loaded(games: list[str] | None) -> list[str]:
    """The games' names. One given as py:module:Name is loaded, so that its metrics are known."""
    from comity.games.registry import PREFIX, resolve_game

    return [resolve_game(name)[0] if name.startswith(PREFIX) else name for name in games or ()]


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def _csv_value(value: object) -> object:
    if isinstance(value, dict):
        return ",".join(f"{key}:{count}" for key, count in value.items())
    return ",".join(value) if isinstance(value, tuple) else value


def compare(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders.")],
    player: Annotated[list[str], Option(metavar="NAME", help="Give it twice: A, then B.")],
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="exam, payoff, market, or another metric of the arena or of a game. Default: the "
            "first of those three that both have.",
        ),
    ] = None,
    gate: Annotated[
        bool,
        Option(
            "--gate",
            help="Exit 0 if A is shown to be no worse than B by more than the margin, 1 if it is "
            "worse than that or mostly played fallbacks, and 3 if that is unclear.",
        ),
    ] = False,
    margin: Annotated[
        float | None,
        Option(
            help="A difference too small to matter. Default: 10 exam points, 20 in Elo, or else "
            "0.05."
        ),
    ] = None,
    format: shared.Format = "table",
    game: shared.OutsideGames = None,
) -> None:
    """Say whether player A is better than player B, paired where both played the same setups."""
    from comity.ratings.compare import compare_in_folders

    if len(player) != 2:
        raise InputError("Name two players: --player A --player B.")
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"--margin must be a number from 0, not {margin}.")
    _loaded(game)
    result, notes = compare_in_folders(folders, player, metric)
    _warn(notes)
    if margin is not None:
        result = replace(result, margin=margin)
    if format == "json":
        print_json(result.row(gate))
    else:
        print(*map(printable, result.lines(gate)), sep="\n")
    raise Exit(_GATE_EXITS[result.gate] if gate else 0)


def figures(
    folders: Annotated[list[Path], Argument(help="Run folders, ranked together.")],
    out: Annotated[
        Path | None, Option(help="The folder to write to. Default: figures, in the first one.")
    ] = None,
    format: Annotated[Literal["svg", "pdf"], Option(help="The kind of file.")] = "svg",
    rank_by: RankBy = None,
    pool_versions: shared.PoolVersions = False,
    game: shared.OutsideGames = None,
) -> None:
    """Draw the leaderboard as SVG or PDF files, and print their paths."""
    require_extra("figures")
    from comity.ratings import read_results
    from comity.report.plots import write_plots

    _loaded(game)
    results = read_results(folders, pool_versions=pool_versions)
    home = folders[0] if folders[0].is_dir() else folders[0].parent
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        paths = write_plots(results, out or home / "figures", format, rank_by)
    print(*(printable(str(path)) for path in paths), sep="\n")
    if format == "pdf" and any("missing from" in str(each.message) for each in caught):
        print("The PDF's font lacks letters of some names. SVG keeps them.", file=sys.stderr)


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders, shown together.")],
    out: Annotated[
        Path | None,
        Option(help="The file to write. Default: DIR/report.html, or for several ./report.html."),
    ] = None,
    replay: Annotated[
        list[str] | None, Option(metavar="ID", help="Embed this match or episode whole. Repeat it.")
    ] = None,
    player: Annotated[list[str] | None, Option(help="Only this player's replays.")] = None,
    game: Annotated[list[str] | None, Option(help="Only this game's or task's replays.")] = None,
    max_replays: Annotated[int | None, Option(help="How many to embed. Default: 300.")] = None,
    max_mb: Annotated[float | None, Option(help="The file size to stop at. Default: 10.")] = None,
    pool_versions: shared.PoolVersions = False,
    title: Annotated[str | None, Option(help="Its heading. Default: the folders' names.")] = None,
) -> None:
    """Write one HTML file with the leaderboard, profiles and replays, and print its path."""
    from comity.report import ReplayChoice, write_report

    choice = ReplayChoice(
        ids=tuple(replay or ()),
        players=tuple(player or ()),
        games=tuple(game or ()),
        max_replays=ReplayChoice.max_replays if max_replays is None else max_replays,
        max_mb=ReplayChoice.max_mb if max_mb is None else max_mb,
    )
    print(write_report(folders, out, choice, pool_versions=pool_versions, title=title))


def transcript(
    folder: Annotated[Path, Argument(help="A run folder.")],
    match: Annotated[str, Argument(metavar="ID", help="A match's or episode's id, or its start.")],
    reasoning: Annotated[bool, Option("--reasoning", help="Add the players' reasoning.")] = False,
    game: shared.OutsideGames = None,
) -> None:
    """Print one match or market episode as Markdown, for a paper."""
    from comity.report.transcript import transcript_of

    _loaded(game)
    text = transcript_of(folder, match, reasoning)
    stdout_as_utf8()
    print(text)


def sql(
    folder: Annotated[Path, Argument(help="A run folder.")],
    query: Annotated[str, Argument(help="DuckDB SQL. Try SHOW TABLES, or DESCRIBE seats.")],
    format: Annotated[SqlFormat, Option(help="How to print the rows.")] = "table",
    game: shared.OutsideGames = None,
) -> None:
    """Query a run folder's results with SQL."""
    from comity.sql_tables import all_tables
    from comity.store import queries
    from comity.store.folder import reading
    from comity.store.tables import note_on_missing_games

    _loaded(game)
    with reading(folder) as run:
        if note := note_on_missing_games(run):
            print(printable(note), file=sys.stderr)
        columns, rows = queries.query(run, query, all_tables())
    if format == "json":
        keys = [f"{name}_{at}" if name in columns[:at] else name for at, name in enumerate(columns)]
        plain = [dict(zip(keys, map(_plain, row), strict=True)) for row in rows]
        print(json.dumps(plain, indent=2, default=str))
    elif format == "csv":
        print_csv([columns, *rows])
    else:
        _print_table(columns, rows)


def _plain(value: object) -> object:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value


def _print_table(columns: list[str], rows: list[tuple[Any, ...]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("NULL" if value is None else printable(str(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 1_000).print(table)
