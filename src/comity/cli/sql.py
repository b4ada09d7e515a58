"""comity sql"""

import json
import math
import sys
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from comity.cli import options as shared
from comity.cli.process import print_csv
from comity.safe_text import printable

SqlFormat = Literal["table", "json", "csv"]


def command(
    folder: Annotated[Path, Argument(help="A run folder.")],
    query: Annotated[str, Argument(help="DuckDB SQL. Try SHOW TABLES, or DESCRIBE seats.")],
    format: Annotated[SqlFormat, Option(help="How to print the rows.")] = "table",
    game: shared.OutsideGames = None,
) -> None:
    """Query a run folder's results with SQL."""
    from comity.games.registry import resolve_game
    from comity.sql_tables import all_tables
    from comity.store import queries
    from comity.store.folder import reading
    from comity.store.tables import note_on_missing_games

    for each in game or ():
        resolve_game(each)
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
