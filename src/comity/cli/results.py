"""The commands that read results: leaderboard, compare, figures, report and transcript."""

import math
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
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
RankBy = Annotated[
    str | None,
    Option(
        metavar="METRIC",
        help="Rank by this metric, such as elo or honesty, named as in --format json. market or "
        "exam ranks by that score. Default: payoff.",
    ),
]

_GATE_EXITS = {"passed": 0, "failed": 1, "unclear": 3}


def leaderboard(
    folders: shared.Folders,
    everything: Annotated[
        bool, Option("--all", help="Show every metric, each with its interval.")
    ] = False,
    by: Annotated[
        Literal["game", "size"] | None,
        Option(help="Print one leaderboard for each game, or for each number of players."),
    ] = None,
    game: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Count only the matches of this game, given by name or as py:module:Name. Repeat "
            "it for several.",
        ),
    ] = None,
    size: Annotated[
        list[int] | None,
        Option(metavar="N", help="Count only the matches of N players. Repeat it for several."),
    ] = None,
    among: Annotated[
        Literal["bots", "text"] | None,
        Option(help="Count only the matches with a bot (bots), or those with no bot (text)."),
    ] = None,
    classic: Annotated[
        bool, Option("--classic", help="Use the formulas of SocialCOMPACT's published leaderboard.")
    ] = False,
    pool_versions: shared.PoolVersions = False,
    format: Annotated[LeaderboardFormat, Option(help="How to print the leaderboard.")] = "table",
    rank_by: RankBy = None,
) -> None:
    """Print the ranking of the players in run folders.

    The folders may hold a tournament, an exam or market episodes.
    """
    from comity.ratings import read_results
    from comity.report.provenance import provenance_lines
    from comity.report.render import DOCUMENTS, print_tables

    games = shared.game_names(game)
    results = read_results(folders, pool_versions=pool_versions)
    chosen = results.only(games, size, among)
    if (game or size or among or by or classic) and not chosen.match_count:
        held = f"{', '.join(results.games)} at sizes {', '.join(map(str, results.sizes))}"
        raise InputError(
            f"No match passes these filters. The matches are of {held}."
            if results.match_count
            else "--game, --size, --among, --by and --classic are for a tournament, and there "
            "is no finished match of one here. Leave them out."
        )
    parts: dict[Any, Results] = {"": chosen}
    if by == "game":
        parts = {name: chosen.only(games=name) for name in chosen.games}
    elif by == "size":
        parts = {seats: chosen.only(sizes=seats) for seats in chosen.sizes}
    sections, rows = [], []
    for key, part in parts.items():
        label = f"Matches of {key} players" if by == "size" else key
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
            print(shared.MORE)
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
        notes += ("These rows leave out the exam. For its rows, add --rank-by exam.",)
    return ([], notes, label), layout.program_rows(board, nested=format == "json")


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)


def _csv_value(value: object) -> object:
    if isinstance(value, dict):
        return ",".join(f"{key}:{count}" for key, count in value.items())
    return ",".join(value) if isinstance(value, tuple) else value


def compare(
    folders: shared.Folders,
    player: Annotated[
        list[str], Option(metavar="NAME", help="A player's name. Give it twice: first A, then B.")
    ],
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What to compare: exam, payoff, market, or any other metric of the leaderboard. "
            "Default: the first of those three that both players have.",
        ),
    ] = None,
    gate: Annotated[
        bool,
        Option(
            "--gate",
            help="Set the exit code for CI. It is 0 if A is shown to be no worse than B by more "
            "than the margin. It is 1 if A is clearly worse than that, or if most of its moves "
            "were fallbacks after invalid replies. It is 3 if more matches are needed.",
        ),
    ] = False,
    margin: Annotated[
        float | None,
        Option(
            metavar="X",
            help="The largest difference that is too small to matter. Default: 10 exam points, 20 "
            "Elo points, or 0.05 in any other metric.",
        ),
    ] = None,
    format: shared.Format = "table",
    game: shared.OutsideGames = None,
) -> None:
    """Say whether player A is better than player B.

    It prints their difference with a 95% interval. Where both played the same setups, the
    comparison is paired, which needs fewer matches.
    """
    from comity.ratings.compare import compare_in_folders

    if len(player) != 2:
        raise InputError("Name two players: --player A --player B.")
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"--margin must be 0 or more, not {margin}.")
    shared.load_games(game)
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
    folders: shared.Folders,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to write. Default: figures/ in the first run folder."),
    ] = None,
    format: Annotated[Literal["svg", "pdf"], Option(help="The file format.")] = "svg",
    rank_by: RankBy = None,
    pool_versions: shared.PoolVersions = False,
    game: shared.OutsideGames = None,
) -> None:
    """Draw the leaderboard as SVG or PDF figures.

    It prints the path of each file.
    """
    require_extra("figures")
    from comity.ratings import read_results
    from comity.report.plots import write_plots

    shared.load_games(game)
    results = read_results(folders, pool_versions=pool_versions)
    home = folders[0] if folders[0].is_dir() else folders[0].parent
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        paths = write_plots(results, out or home / "figures", format, rank_by)
    print(*(printable(str(path)) for path in paths), sep="\n")
    if format == "pdf" and any("missing from" in str(each.message) for each in caught):
        print(
            "The PDF's font lacks letters of some names. --format svg shows them.", file=sys.stderr
        )


def report(
    folders: shared.Folders,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The file to write. Default: report.html in the run folder, or in the working "
            "folder if there are several.",
        ),
    ] = None,
    replay: Annotated[
        list[str] | None,
        Option(
            metavar="ID",
            help="Include the whole replay of this match or episode. Repeat it for several.",
        ),
    ] = None,
    player: Annotated[
        list[str] | None, Option(metavar="NAME", help="Include only replays with this player.")
    ] = None,
    game: Annotated[
        list[str] | None, Option(metavar="NAME", help="Include only replays of this game or task.")
    ] = None,
    max_replays: Annotated[
        int | None, Option(metavar="N", help="The most replays to include. Default: 300.")
    ] = None,
    max_mb: Annotated[
        float | None,
        Option(metavar="MB", help="Add no more replays once the file is this large. Default: 10."),
    ] = None,
    pool_versions: shared.PoolVersions = False,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The page's heading. Default: the folders' names.")
    ] = None,
) -> None:
    """Write an HTML report with the leaderboard and replays.

    The report is one file that needs no server. The command prints its path.
    """
    from comity.report.page import write_report
    from comity.report.replays import ReplayChoice

    choice = ReplayChoice(
        ids=tuple(replay or ()),
        players=tuple(player or ()),
        games=tuple(game or ()),
        max_replays=ReplayChoice.max_replays if max_replays is None else max_replays,
        max_mb=ReplayChoice.max_mb if max_mb is None else max_mb,
    )
    print(write_report(folders, out, choice, pool_versions=pool_versions, title=title))


def transcript(
    folder: shared.Folder,
    match: Annotated[
        str,
        Argument(metavar="ID", help="The start of a match's or episode's id, or a call's call_id."),
    ],
    reasoning: Annotated[
        bool, Option("--reasoning", help="Include the players' private reasoning.")
    ] = False,
    game: shared.OutsideGames = None,
) -> None:
    """Print one match, market episode or call as Markdown."""
    from comity.report.transcript import transcript_of

    shared.load_games(game)
    text = transcript_of(folder, match, reasoning)
    stdout_as_utf8()
    print(text)
