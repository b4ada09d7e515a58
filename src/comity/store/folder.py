"""Opens a run folder: for many readers at once, and for one writer."""

import errno
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from comity.errors import InputError
from comity.store.schema import APPLICATION_ID, FORMAT_VERSION, migrate

DATABASE = "run.sqlite"
_LOCK = "run.lock"
_CHECKPOINT_SECONDS = 1.0
# A writer waits this long for the lock, which `is_being_written` may hold for an instant.
_LOCK_SECONDS = 1.0
# Format 2 has the second id if its run was killed.
_OUR_IDS = (APPLICATION_ID, APPLICATION_ID + 1)

Rows = Iterator[tuple[Any, ...]]


class EmptyFolder(InputError):
    """A folder whose run ended before it had made the tables."""


@dataclass(frozen=True)
class RunFolder:
    """An open folder. The other modules of this package each read and write their own tables.

    It equals another opening of the same path.
    """

    path: Path
    db: sqlite3.Connection = field(compare=False)


@contextmanager
def reading(path: Path) -> Iterator[RunFolder]:
    """Opens one unchanging snapshot of a folder, even while a run is writing to it."""
    with glancing(path) as folder, closing(_snapshot(folder)) as db:
        db.execute("BEGIN")
        _format_of(db, path)  # the snapshot begins at its first read
        yield RunFolder(folder.path, db)


@contextmanager
def glancing(path: Path) -> Iterator[RunFolder]:
    """Opens a folder for short queries, each of which sees what a run has written by then."""
    file = path if path.name == DATABASE else path / DATABASE
    with _explained(path):
        if not file.is_file():
            raise InputError(
                f"{path} is not a run folder: it holds no {DATABASE}. Name the --out folder of "
                "comity run, exam, market or import."
            )
        with closing(_read_only(file)) as db:
            if _format_of(db, path) == 0:
                raise EmptyFolder(f"{path} holds no results yet. Run the command that makes it.")
            yield RunFolder(file.parent, db)


@contextmanager
def writing(path: Path) -> Iterator[RunFolder]:
    """Opens or makes a folder to write. Wrap each write in `with folder.db:` to commit it."""
    with _explained(path), ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {path}: {error.strerror}. Pick another --out.") from error
        stack.enter_context(closing(_lock(path)))
        db = stack.enter_context(closing(sqlite3.connect(path / DATABASE)))
        found = _format_of(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        # The writer's own checkpoint holds up every call in flight, so it only bounds the log.
        db.execute("PRAGMA wal_autocheckpoint = 8000")
        migrate(db, found)
        db.execute("PRAGMA wal_checkpoint")
        stack.callback(_last_checkpoint, db)
        stack.enter_context(_checkpoints(path / DATABASE))
        yield RunFolder(path, db)


def is_being_written(path: Path) -> bool:
    """Whether a run holds the writer's lock, which tells a slow run from a killed one."""
    uri = f"{(path / DATABASE).resolve().with_name(_LOCK).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def insert(folder: RunFolder, table: str, values: Sequence[object]) -> bool:
    """Inserts a row, or returns False if its key is taken. The caller commits."""
    marks = ", ".join("?" * len(values))
    return (
        folder.db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", values).rowcount == 1
    )


def has_table(folder: RunFolder, name: str) -> bool:
    """Whether the table exists. A reader does not migrate, so an older format may lack it."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
    return folder.db.execute(query, (name,)).fetchone() is not None


def selected(folder: RunFolder, table: str, columns: Iterable[str]) -> str:
    """The columns for a SELECT, with NULL for each that the folder's format lacks."""
    held = {row[1] for row in folder.db.execute(f"PRAGMA table_info({table})")}
    return ", ".join(name if name in held else "NULL" for name in columns)


@contextmanager
def _checkpoints(file: Path) -> Iterator[None]:
    """Moves the write-ahead log into the database every second, so that the file alone is whole.

    It takes a thread, since a checkpoint waits for the disk.
    """
    ended = threading.Event()

    def checkpoint() -> None:
        while not ended.wait(_CHECKPOINT_SECONDS):
            # The writer meets a full disk too, and reports it.
            with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as db:
                db.execute("PRAGMA wal_checkpoint")

    uri = f"{file.resolve().as_uri()}?mode=rw"
    thread = threading.Thread(target=checkpoint, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _last_checkpoint(db: sqlite3.Connection) -> None:
    """Leaves the file whole by itself. Closing does that only if no viewer has it open."""
    with suppress(sqlite3.Error):
        db.execute("PRAGMA busy_timeout = 1000")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _read_only(file: Path) -> sqlite3.Connection:
    uri, log = file.resolve().as_uri(), Path(f"{file.resolve()}-wal")
    db = sqlite3.connect(f"{uri}?mode=ro", uri=True)
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        db.close()
        # WAL needs side files, which a read-only folder cannot take. Nor can anyone be writing.
        locked_out = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY"))
        if not locked_out or log.exists():
            raise
        return sqlite3.connect(f"{uri}?immutable=1", uri=True)
    return db


def _snapshot(folder: RunFolder) -> sqlite3.Connection:
    """A database with a log is copied, since a reader that stays holds up checkpoints."""
    with suppress(FileNotFoundError):
        if Path(f"{(folder.path / DATABASE).resolve()}-wal").stat().st_size:
            with closing(folder.db):
                folder.db.backup(copy := sqlite3.connect(""))
            return copy
    return folder.db


def _lock(path: Path) -> sqlite3.Connection:
    """Takes the writer's lock. SQLite's works on every platform, and dies with its process."""
    lock = sqlite3.connect(path / _LOCK, timeout=_LOCK_SECONDS)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or _lacks_locks(path):
            raise
        raise InputError(
            f"Another run is writing to {path}. Wait for it to end, or pick another --out."
        ) from error
    return lock


def _format_of(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    is_empty = db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] in _OUR_IDS
    if not (is_empty or is_ours):
        raise InputError(f"{path / DATABASE} was not written by Comity. Pick another folder.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this Comity reads up to {FORMAT_VERSION}. "
            "Upgrade Comity to open it."
        )
    return version


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", "")
        if _lacks_locks(path.parent if path.name == DATABASE else path):
            raise InputError(
                f"{path} is on a disk without file locks, which SQLite needs. Use a folder on a "
                "local disk, and copy the whole folder there or back."
            ) from error
        if cause.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "Free some disk space and run the same command; what was stored is safe."
        elif cause.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
            advice = "Check the folder's permissions."
        else:
            advice = "The file is damaged. Restore it from a copy, or pick another folder."
        raise InputError(f"Cannot use {path / DATABASE}: {error}. {advice}") from error


def _lacks_locks(path: Path) -> bool:
    """Whether the disk has no file locks, which SQLite reports as busy or as failing."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with TemporaryFile(dir=path) as probe:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
    return False
