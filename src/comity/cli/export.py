"""comity export"""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.cli import options as shared
from comity.errors import InputError
from comity.files import replacing
from comity.safe_text import printable

ExportFormat = Literal["agentbeats", "jsonl", "parquet"]


def command(
    folder: Annotated[Path, Argument(help="A run folder.")],
    format: Annotated[ExportFormat, Option(help="The layout to write.")],
    out: Annotated[
        Path, Option(help="A file; or, for jsonl and parquet, a folder to hold every table.")
    ],
    table: Annotated[str | None, Option(help="The one table to write. Default: seats.")] = None,
    game: shared.OutsideGames = None,
) -> None:
    """Write a run folder's results as an AgentBeats file, JSON Lines or Parquet."""
    from comity.games.registry import resolve_game
    from comity.store.folder import DATABASE, reading

    if any(each.name.startswith(DATABASE) for each in (out, Path(os.path.realpath(out)))):
        raise InputError(f"{out} would overwrite a run's results. Pick another --out.")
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
