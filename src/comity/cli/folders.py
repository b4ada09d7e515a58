"""The commands on what a run folder holds: sql, export, import and verify."""

import json
import os
import sys
from collections import Counter
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from comity.cli import options as shared
from comity.cli.process import print_csv
from comity.errors import InputError
from comity.files import replacing
from comity.safe_text import printable

if TYPE_CHECKING:
    from comity.store.folder import RunFolder

SqlFormat = Literal["table", "json", "csv"]
ExportFormat = Literal["agentbeats", "jsonl", "parquet", "messages"]

_ON_REPLIES = {
    "checked": "In {} of them, the stored replies lead to the stored messages and moves.",
    "outdated": "In {} of them, the stored replies were not checked against the messages and "
    "moves, since another release of Comity read them by other rules.",
    "unstored": "In {} of them, a Python class or a person played, so no replies are stored.",
    "imported": "{} were imported. A results file holds no replies to check.",
}


def sql(
    folder: shared.Folder,
    query: Annotated[
        str,
        Argument(metavar="QUERY", help='A DuckDB query. Try "SHOW TABLES" or "DESCRIBE seats".'),
    ],
    format: Annotated[SqlFormat, Option(help="How to print the rows.")] = "table",
    game: shared.OutsideGames = None,
) -> None:
    """Query a run folder's results with SQL."""
    from comity.sql_tables import all_tables
    from comity.store import queries
    from comity.store.folder import reading
    from comity.store.tables import note_on_missing_games

    shared.load_games(game)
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
        return float(value) if isfinite(value) else None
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


def export(
    folder: shared.Folder,
    format: Annotated[
        ExportFormat,
        Option(
            help="agentbeats is a results file that comity import reads. jsonl and parquet are "
            "the tables of comity sql. messages is each seat's conversation, for fine-tuning."
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="PATH",
            help="The file to write. For jsonl and parquet, a folder gets a file for each table.",
        ),
    ],
    table: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For jsonl and parquet: write only this table. Default: seats if --out is a file, "
            "or every table if it is a folder.",
        ),
    ] = None,
    game: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Load a game of your own, as py:module:Name. For messages: keep only this game "
            "or task.",
        ),
    ] = None,
    player: Annotated[
        list[str] | None, Option(metavar="NAME", help="For messages: keep only this player.")
    ] = None,
    min_payoff: Annotated[
        float | None,
        Option(metavar="X", help="For messages: the lowest payoff or market score to keep."),
    ] = None,
    include_invalid: Annotated[
        bool,
        Option("--include-invalid", help="For messages: keep conversations with invalid replies."),
    ] = False,
    include_test: Annotated[
        bool,
        Option(
            "--include-test",
            help="For messages: keep play on the seeds that evaluations use. Training on it "
            "inflates later scores.",
        ),
    ] = False,
    structured: Annotated[
        bool,
        Option("--structured", help="For messages: write bots' replies as JSON in place of tags."),
    ] = False,
) -> None:
    """Export a run folder's results, tables or conversations."""
    from comity.store.folder import DATABASE, reading

    if any(each.name.startswith(DATABASE) for each in (out, Path(os.path.realpath(out)))):
        raise InputError(f"{out} would overwrite a run's results. Pick another --out.")
    if format == "messages":
        from comity.rl.messages import MessageExport

        if table is not None:
            raise InputError("--format messages has no tables. Leave --table out.")
        if min_payoff is not None and not isfinite(min_payoff):
            raise InputError("--min-payoff must be a finite number.")
        filters = (player or (), shared.game_names(game), min_payoff, include_invalid, include_test)
        messages = MessageExport(*filters, structured)
        with reading(folder) as run, replacing(out) as draft, draft.open("w") as file:
            count = messages.write(run, file)
        print(printable(str(out)))
        print(f"Conversations written: {count}.", *messages.notes(), sep="\n", file=sys.stderr)
        return
    if player or min_payoff is not None or include_invalid or include_test or structured:
        raise InputError(
            "--player, --min-payoff, --include-invalid, --include-test and --structured are for "
            "--format messages only."
        )
    shared.load_games(game)
    with reading(folder) as run:
        if format == "agentbeats":
            from comity.store.agentbeats import write_results

            with replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
                write_results(run, file)
            print(printable(str(out)))
        else:
            _export_tables(run, format, out, table)


def _export_tables(run: "RunFolder", format: ExportFormat, out: Path, table: str | None) -> None:
    from comity.sql_tables import all_tables, find_table
    from comity.store.queries import write_jsonl, write_parquet
    from comity.store.tables import note_on_missing_games

    if table is not None:
        find_table(table)
    if note := note_on_missing_games(run):
        print(printable(note), file=sys.stderr)
    tables, write = all_tables(), write_jsonl if format == "jsonl" else write_parquet
    if out.suffix.lower() in (".jsonl", ".ndjson", ".json", ".parquet", ".pq") and not out.is_dir():
        targets = {table or "seats": out}
    else:
        targets = {name: out / f"{name}.{format}" for name in ([table] if table else tables)}
    for name, path in targets.items():
        with replacing(path) as draft:
            write(run, name, draft, tables)
        print(printable(str(path)))
    # A Parquet file holds its provenance itself, and JSON Lines have no place for it.
    if format == "jsonl" and "provenance" not in targets:
        beside = path.with_suffix(".provenance.jsonl")
        with replacing(beside) as draft:
            write_jsonl(run, "provenance", draft, tables)
        print(printable(f"Provenance: {beside}"), file=sys.stderr)


def import_(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="One or more AgentBeats results files.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The run folder to add them to.")],
) -> None:
    """Add AgentBeats results files to a run folder.

    If one file is faulty, none is added. A match that the folder already holds is skipped.
    """
    from comity.store.agentbeats import import_files, read_results_file
    from comity.store.folder import writing
    from comity.store.runs import stored_runs

    for run in stored_runs(out).values():
        # Writing would upgrade the folder, and then no release could finish its run.
        if run.planned is None:
            raise InputError(
                f"{out} holds a run of Comity {run.comity}, which could not open it after this. "
                "Import into another --out; comity leaderboard, report and compare read several "
                "folders."
            )
    found = [read_results_file(path) for path in files]
    with writing(out) as folder, folder.db:
        done = import_files(folder, found)
    notes = [note for each in found for note in each.notes]
    pairs = zip(files, found, strict=True)
    notes += [f"{path} holds no match." for path, each in pairs if not each.matches]
    for note in (*notes, *done.notes):
        print(printable(note), file=sys.stderr)
    held = f" It already held the other {done.held:,}." if done.held else ""
    print(printable(f"Imported {done.added:,} matches into {out}.{held}"))


def verify(folder: shared.Folder, game: shared.OutsideGames = None) -> None:
    """Check a run folder by replaying everything in it.

    Each match and episode must follow from the rules and from its stored replies. No model is
    called. If any disagrees, the command names it and exits with 1.
    """
    from comity.runs.audit import audit
    from comity.store.folder import reading

    shared.load_games(game)
    agree = disagree = unchecked = branches = 0
    missing: Counter[str] = Counter()
    replies: Counter[str] = Counter()
    with reading(folder) as run:
        for finding in audit(run):
            if finding.fault is not None:
                print(printable(f"{finding.label}: {finding.fault}"))
                disagree += 1
            elif finding.missing_game is not None:
                missing[finding.missing_game] += 1
            elif finding.replayed:
                agree += 1
                branches += finding.branches
                replies.update(finding.replies)
            else:
                unchecked += 1
    imported = f" {unchecked} were imported without their moves, and cannot be checked."
    print(f"{agree} agree with the rules, and {disagree} disagree.{imported if unchecked else ''}")
    if branches:
        print(f"The matches that agree were checked with their branches, {branches:,} in all.")
    for state, sentence in _ON_REPLIES.items():
        if replies[state]:
            print(sentence.format(replies[state]))
    if missing and disagree:
        print(printable(f"Not installed, and so not checked: {', '.join(missing)}."))
    elif missing:
        games = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        raise InputError(
            f"Some matches cannot be replayed, as their game is not installed: {games}. Install "
            "its package, or name it with --game py:module:Name."
        )
    raise Exit(1 if disagree else 0)
