"""A result as table rows. The process that played it packs it, and the one writer only copies."""

import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from comity.store.folder import RunFolder
from comity.store.schema import migrate

Rows = list[tuple[str, tuple[Any, ...]]]

_RESULT_TABLES = ("matches", "episodes")
_local = threading.local()


def rows_written_by(write: Callable[[RunFolder], None]) -> Rows:
    if not hasattr(_local, "scratch"):
        _local.scratch = RunFolder(Path(), sqlite3.connect(":memory:"))
        migrate(_local.scratch.db, 0)
    db = _local.scratch.db
    try:
        write(_local.scratch)
        return [
            (name, row) for name in _RESULT_TABLES for row in db.execute(f"SELECT * FROM {name}")
        ]
    finally:
        db.rollback()


def add_rows(folder: RunFolder, rows: Rows) -> None:
    with folder.db:
        for table, row in rows:
            marks = ", ".join("?" * len(row))
            folder.db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
