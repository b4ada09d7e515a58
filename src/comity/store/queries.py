"""The flat tables in DuckDB, as JSON Lines and as Parquet."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from comity.errors import InputError
from comity.garbage import rare_collections
from comity.store.folder import RunFolder
from comity.store.provenance import provenance_of
from comity.store.tables import FlatTable

Tables = Mapping[str, FlatTable]

# These reach tables that they do not name: EXPORT DATABASE, query_table('se' || 'ats') and so on.
_READS_ANY_TABLE = re.compile(
    r"database|\bquery|serialized_sql|duckdb_tables|pg_class|storage_info", re.IGNORECASE
)


def write_jsonl(folder: RunFolder, table: str, path: Path, tables: Tables) -> None:
    columns = tables[table].columns
    flags = [name for name, kind in columns.items() if kind == "BOOL"]
    with rare_collections(), path.open("w", encoding="utf-8", newline="\n") as file:
        for values in tables[table].rows(folder):
            row = dict(zip(columns, values, strict=True))
            for name in flags:
                row[name] = None if row[name] is None else bool(row[name])
            file.write(json.dumps(row) + "\n")


def write_parquet(folder: RunFolder, table: str, path: Path, tables: Tables) -> None:
    provenance = provenance_of(folder).model_dump_json()
    file, about = ("'" + text.replace("'", "''") + "'" for text in (str(path), provenance))
    with _database(folder, [table], tables) as db:
        try:
            db.execute(
                f'COPY "{table}" TO {file} (FORMAT parquet, KV_METADATA {{provenance: {about}}})'
            )
        except duckdb.IOException as error:
            raise OSError(None, str(error)) from error


def query(folder: RunFolder, sql: str, tables: Tables) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Runs SQL on a copy of the tables, and returns the column names and the rows."""
    words, reads_any = set(re.findall(r"\w+", sql.lower())), _READS_ANY_TABLE.search(sql)
    with _database(folder, [name for name in tables if reads_any or name in words], tables) as db:
        try:
            result = db.execute(sql)
            if result is None:
                raise InputError("The query is empty. Try: SELECT * FROM seats")
            return [column[0] for column in result.description or []], result.fetchall()
        except duckdb.Error as error:
            raise InputError(f"{error}\nThe tables are {', '.join(tables)}.") from error


@contextmanager
def _database(
    folder: RunFolder, filled: list[str], tables: Tables
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database with every table. Only those in `filled` get rows, since unpacking takes time."""
    with TemporaryDirectory() as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": scratch,
        }
        with duckdb.connect(config=settings) as db:
            for name, table in tables.items():
                columns = ", ".join(f'"{column}" {kind}' for column, kind in table.columns.items())
                db.execute(f'CREATE TABLE "{name}" ({columns})')
            for name in filled:
                lines = Path(scratch, f"{name}.jsonl")
                write_jsonl(folder, name, lines, tables)
                db.execute(
                    f'INSERT INTO "{name}" FROM read_ndjson(?, columns = ?)',
                    [str(lines), tables[name].columns],
                )
            yield db
