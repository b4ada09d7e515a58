"""Notices a database that was parted from its `-wal` file, which holds the newest writes."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from comity.safe_text import printable
from comity.store.schema import APPLICATION_ID

# In the place of the usual id from the time that a writer opens a database until it closes it.
UNCLOSED_ID = APPLICATION_ID + 1


@contextmanager
def marked_as_unclosed(db: sqlite3.Connection, holds_data: bool) -> Iterator[None]:
    """Marks the database file itself while a writer has it open.

    A new database needs no checkpoint for that: without its `-wal` file, it is plainly empty.
    """
    db.execute(f"PRAGMA application_id = {UNCLOSED_ID}")
    if holds_data:
        db.execute("PRAGMA wal_checkpoint")
    try:
        yield
    finally:
        with suppress(sqlite3.OperationalError):  # a full disk, which has been reported already
            db.rollback()
            db.execute("PRAGMA wal_checkpoint")  # so that a log which cannot grow has room again
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def lacks_its_wal(db: sqlite3.Connection, file: Path) -> bool:
    """Opening a database makes an empty `-wal` file, so that counts as none."""
    (application_id,) = db.execute("PRAGMA application_id").fetchone()
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    # Turning the log on writes one page, and the tables follow in the log.
    is_unclosed = application_id == UNCLOSED_ID or (application_id, pages) == (0, 1)
    wal = wal_of(file)
    return is_unclosed and not (wal.is_file() and wal.stat().st_size)


def wal_of(file: Path) -> Path:
    """SQLite follows a link, and keeps its side files by the real one."""
    return Path(f"{file.resolve()}-wal")


def missing_wal(file: Path) -> str:
    return (
        f"{file} was not closed by its run, and {wal_of(file).name}, which holds the newest "
        "results and paid replies, is missing. Copy that file from the original folder too. "
        "(Nothing is lost if another SQLite program has opened the database and merged it in.)"
    )


@cache
def warn_of_missing_wal(file: Path) -> None:
    """Once, though a command may open a folder several times."""
    logging.getLogger(__name__).warning(printable(missing_wal(file)))
