"""comity export"""

import os
import sys
from math import isfinite
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.errors import InputError
from comity.files import replacing
from comity.safe_text import printable

ExportFormat = Literal["agentbeats", "jsonl", "parquet", "messages"]


def command(
    folder: Annotated[Path, Argument(help="A run folder.")],
    format: Annotated[ExportFormat, Option(help="The layout to write.")],
    out: Annotated[
        Path, Option(help="A file; or, for jsonl and parquet, a folder to hold every table.")
    ],
    table: Annotated[str | None, Option(help="The one table to write. Default: seats.")] = None,
    game: Annotated[
        list[str] | None,
        Option(help="py:module:Name of a game to load. For messages, a game or task to keep."),
    ] = None,
    player: Annotated[list[str] | None, Option(help="For messages: a player to keep.")] = None,
    min_payoff: Annotated[
        float | None, Option(help="For messages: the lowest payoff or market score to keep.")
    ] = None,
    include_invalid: Annotated[
        bool, Option("--include-invalid", help="For messages: keep seats with invalid replies.")
    ] = False,
    include_test: Annotated[
        bool, Option("--include-test", help="For messages: keep play on test seeds.")
    ] = False,
    structured: Annotated[
        bool, Option("--structured", help="For messages: write bots' replies as JSON, not tags.")
    ] = False,
) -> None:
    """Write a run folder as an AgentBeats file, JSON Lines, Parquet or chat data for training."""
    from comity.games.registry import resolve_game
    from comity.store.folder import DATABASE, reading

    if any(each.name.startswith(DATABASE) for each in (out, Path(os.path.realpath(out)))):
        raise InputError(f"{out} would overwrite a run's results. Pick another --out.")
    if format == "messages":
        from comity.rl.messages import MessageExport

        if table is not None:
            raise InputError("--format messages has no tables. Leave --table out.")
        if min_payoff is not None and not isfinite(min_payoff):
            raise InputError("--min-payoff must be a finite number.")
        games = [resolve_game(each)[0] if ":" in each else each for each in game or ()]
        filters = (player or (), games, min_payoff, include_invalid, include_test)
        export = MessageExport(*filters, structured)
        with reading(folder) as run, replacing(out) as draft, draft.open("w") as file:
            count = export.write(run, file)
        print(printable(str(out)))
        print(f"Conversations written: {count}.", *export.notes(), sep="\n", file=sys.stderr)
        return
    if player or min_payoff is not None or include_invalid or include_test or structured:
        raise InputError(
            "--player, --min-payoff, --include-invalid, --include-test and --structured are for "
            "--format messages only."
        )
    for each in game or ():
        resolve_game(each)
    with reading(folder) as run:
        if format == "agentbeats":
            from comity.store.agentbeats import write_results

            with replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
                write_results(run, file)
            print(printable(str(out)))
            return

        from comity.sql_tables import all_tables
        from comity.store.queries import write_jsonl, write_parquet
        from comity.store.tables import note_on_missing_games

        write = write_jsonl if format == "jsonl" else write_parquet
        if note := note_on_missing_games(run):
            print(printable(note), file=sys.stderr)
        tables = all_tables()
        targets = _targets(out, format, table)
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


def _targets(out: Path, format: ExportFormat, table: str | None) -> dict[str, Path]:
    from comity.sql_tables import all_tables, find_table

    if table is not None:
        find_table(table)
    if out.suffix.lower() in (".jsonl", ".ndjson", ".json", ".parquet", ".pq") and not out.is_dir():
        return {table or "seats": out}
    return {name: out / f"{name}.{format}" for name in ([table] if table else all_tables())}
