"""The finished matches of a run folder."""

from collections.abc import Iterator
from dataclasses import dataclass

from comity.match import MatchRecord
from comity.store.folder import RunFolder, insert
from comity.store.packing import pack, unpack


@dataclass(frozen=True, slots=True)
class StoredMatch:
    """`source` is the name of the file that an imported match came from."""

    id: str
    record: MatchRecord
    finished: float | None = None
    seconds: float | None = None
    source: str | None = None


def add_match(folder: RunFolder, match: StoredMatch) -> bool:
    """False if the folder already holds it. The caller commits."""
    return insert(folder, "matches", match_row(match))


def match_row(match: StoredMatch) -> tuple[object, ...]:
    record = match.record
    return (
        *(match.id, record.game, record.version, record.scenario, len(record.players)),
        *(record.seed, match.source, match.finished, match.seconds, pack(record)),
    )


def remove_match(folder: RunFolder, match_id: str) -> None:
    """The caller commits."""
    folder.db.execute("DELETE FROM matches WHERE id = ?", (match_id,))


def has_match(folder: RunFolder, match_id: str) -> bool:
    return bool(folder.db.execute("SELECT 1 FROM matches WHERE id = ?", (match_id,)).fetchone())


def match_ids(folder: RunFolder) -> list[str]:
    """In an order that does not depend on when each match finished."""
    return [row[0] for row in folder.db.execute("SELECT id FROM matches ORDER BY id")]


def load_match(folder: RunFolder, match_id: str) -> StoredMatch:
    blob, *rest = folder.db.execute(
        "SELECT record, finished, seconds, source FROM matches WHERE id = ?", (match_id,)
    ).fetchone()
    record = unpack(MatchRecord, blob, f"match {match_id} in {folder.path}")
    return StoredMatch(match_id, record, *rest)


def load_matches(folder: RunFolder) -> Iterator[StoredMatch]:
    return (load_match(folder, match_id) for match_id in match_ids(folder))


def has_imports(folder: RunFolder, condition: str = "TRUE") -> bool:
    """Whether it holds an imported match that meets the SQL `condition`."""
    query = f"SELECT 1 FROM matches WHERE source IS NOT NULL AND {condition}"
    return folder.db.execute(query).fetchone() is not None
