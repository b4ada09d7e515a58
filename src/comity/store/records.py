"""Stores and loads finished matches and market episodes, as compressed JSON.

The process that played a job turns its record into a row, so that the folder's one writer has
only to insert it. A record is checked against its type when it is read.
"""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from comity.errors import InputError
from comity.market.engine import EpisodeRecord
from comity.match import MatchRecord
from comity.match.record import Branch
from comity.safe_text import excerpt
from comity.store.folder import RunFolder, has_table, insert

T = TypeVar("T")

BRANCH_PREFIX = "branch-"


class DamagedRecord(InputError):
    pass


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def pack(record: object) -> bytes:
    return zlib.compress(_adapter(type(record)).dump_json(record), 3)


def unpack(kind: type[T], blob: bytes, label: str) -> T:
    try:
        record: T = _adapter(kind).validate_json(zlib.decompress(blob))
    except (zlib.error, ValidationError, TypeError) as error:
        raise DamagedRecord(
            f"The record of {label} is damaged. Restore the folder from a copy."
        ) from error
    return record


@dataclass(frozen=True, slots=True)
class StoredMatch:
    """A match as its folder holds it. `source` names the file that it was imported from."""

    id: str
    record: MatchRecord
    finished: float | None = None
    seconds: float | None = None
    source: str | None = None


def add_match(folder: RunFolder, match: StoredMatch) -> bool:
    """Adds a match, or returns False if the folder holds it. The caller commits."""
    return insert(folder, "matches", match_row(match))


def match_row(match: StoredMatch) -> tuple[object, ...]:
    record = match.record
    return (
        *(match.id, record.game, record.version, record.scenario, len(record.players)),
        *(record.seed, match.source, match.finished, match.seconds, pack(record)),
    )


def remove_match(folder: RunFolder, match_id: str) -> None:
    """Deletes a match. The caller commits."""
    folder.db.execute("DELETE FROM matches WHERE id = ?", (match_id,))


def has_match(folder: RunFolder, match_id: str) -> bool:
    return bool(folder.db.execute("SELECT 1 FROM matches WHERE id = ?", (match_id,)).fetchone())


def match_ids(folder: RunFolder) -> list[str]:
    """Every match's id, in an order that does not depend on when each finished."""
    return [row[0] for row in folder.db.execute("SELECT id FROM matches ORDER BY id")]


def load_match(folder: RunFolder, match_id: str) -> StoredMatch:
    blob, *rest = folder.db.execute(
        "SELECT record, finished, seconds, source FROM matches WHERE id = ?", (match_id,)
    ).fetchone()
    record = unpack(MatchRecord, blob, f"match {match_id} in {folder.path}")
    return StoredMatch(match_id, record, *rest)


def load_matches(folder: RunFolder) -> Iterator[StoredMatch]:
    return (load_match(folder, match_id) for match_id in match_ids(folder))


def games_in(folder: RunFolder) -> list[tuple[str, int]]:
    """The name and version of each game that its matches are of."""
    return folder.db.execute("SELECT DISTINCT game, version FROM matches ORDER BY 1, 2").fetchall()


def has_imports(folder: RunFolder, condition: str = "TRUE") -> bool:
    """Whether it holds an imported match that meets the SQL `condition`."""
    query = f"SELECT 1 FROM matches WHERE source IS NOT NULL AND {condition}"
    return folder.db.execute(query).fetchone() is not None


def imported_size(folder: RunFolder) -> tuple[int, float]:
    """How many imported matches it holds, and how many bytes their records take."""
    query = "SELECT count(*), total(length(record)) FROM matches WHERE source IS NOT NULL"
    count, size = folder.db.execute(query).fetchone()
    return count, size


class EpisodeScore(NamedTuple):
    id: str
    agent: str
    task_id: str
    rules: str
    version: int
    seed: int
    score: float
    completed: bool


def episode_row(episode_id: str, record: EpisodeRecord, seconds: float) -> tuple[object, ...]:
    return (
        *(episode_id, record.agent, record.task_id, record.rules, record.version, record.seed),
        *(record.grade.score, record.grade.completed, time.time(), seconds, pack(record)),
    )


def has_episode(folder: RunFolder, episode_id: str) -> bool:
    return bool(folder.db.execute("SELECT 1 FROM episodes WHERE id = ?", (episode_id,)).fetchone())


def episode_scores(folder: RunFolder) -> list[EpisodeScore]:
    """Every episode, without unpacking its steps."""
    rows = folder.db.execute(
        "SELECT id, agent, task, rules, version, seed, score, completed FROM episodes"
        " ORDER BY agent, task, seed, id"
    )
    return [EpisodeScore(*row)._replace(completed=bool(row[-1])) for row in rows]


def load_episode(folder: RunFolder, episode_id: str) -> EpisodeRecord:
    (blob,) = folder.db.execute(
        "SELECT record FROM episodes WHERE id = ?", (episode_id,)
    ).fetchone()
    return unpack(EpisodeRecord, blob, f"episode {episode_id} in {folder.path}")


FINISHED_JOBS = "SELECT id FROM matches UNION ALL SELECT id FROM episodes"


class RecordRow(NamedTuple):
    table: str
    values: tuple[Any, ...]


def record_row(job_id: str, record: object, seconds: float) -> RecordRow:
    if isinstance(record, MatchRecord):
        return RecordRow("matches", match_row(StoredMatch(job_id, record, time.time(), seconds)))
    if isinstance(record, EpisodeRecord):
        return RecordRow("episodes", episode_row(job_id, record, seconds))
    if isinstance(record, Branch):
        return RecordRow("branches", (job_id, record.fork.match, record.fork.round, pack(record)))
    raise TypeError(f"A run folder has no table for a {type(record).__name__}.")


def add_record(folder: RunFolder, row: RecordRow) -> None:
    with folder.db:
        insert(folder, *row)
        folder.db.execute("DELETE FROM unfinished WHERE job = ?", row.values[:1])


def packed_so_far(record: object) -> tuple[str, bytes]:
    """The record of a job that is being played, as `set_unfinished` takes it."""
    return "match" if isinstance(record, MatchRecord) else "episode", pack(record)


def set_unfinished(folder: RunFolder, job_id: str, kind: str, packed: bytes) -> None:
    """Stores how far a job has come. A resumed run does not read it, but replays the calls."""
    with folder.db:
        folder.db.execute("REPLACE INTO unfinished VALUES (?, ?, ?)", (job_id, kind, packed))


def load_unfinished(folder: RunFolder, job_id: str) -> MatchRecord | EpisodeRecord | None:
    query = "SELECT kind, record FROM unfinished WHERE job = ?"
    row = has_table(folder, "unfinished") and folder.db.execute(query, (job_id,)).fetchone()
    if not row:
        return None
    label = f"the unfinished {row[0]} {job_id} in {folder.path}"
    if row[0] == "match":
        return unpack(MatchRecord, row[1], label)
    return unpack(EpisodeRecord, row[1], label)


def unfinished_episodes(folder: RunFolder) -> Iterator[tuple[str, str]]:
    """The id and the player of each episode that has begun and not ended."""
    if has_table(folder, "unfinished"):
        query = "SELECT job, record FROM unfinished WHERE kind = 'episode'"
        for job, blob in folder.db.execute(query):
            yield job, unpack(EpisodeRecord, blob, f"episode {job} in {folder.path}").agent


def has_record(folder: RunFolder, job_id: str) -> bool:
    if job_id.startswith(BRANCH_PREFIX):
        return bool(folder.db.execute("SELECT 1 FROM branches WHERE id = ?", (job_id,)).fetchone())
    return has_match(folder, job_id) or has_episode(folder, job_id)


def record_ids(folder: RunFolder) -> set[str]:
    branches = " UNION ALL SELECT id FROM branches" * has_table(folder, "branches")
    return {job for (job,) in folder.db.execute(FINISHED_JOBS + branches)}


def only_id(found: Collection[str], start: object) -> str:
    """The one id that was `found` to begin with `start`. Raises `InputError` for more or none."""
    if len(found) != 1:
        count = f"{len(found)} matches or episodes have" if found else "Nothing here has"
        raise InputError(
            f"{count} an id that starts with {excerpt(start)}. comity sql lists the ids."
        )
    return next(iter(found))


def replies_of_unfinished(folder: RunFolder) -> dict[str, dict[str, int]]:
    """By job and agent, how many replies the job's last attempt has stored."""
    replies: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for job, agent, count in folder.db.execute(
        f"SELECT job, agent, count(*) FROM calls AS own WHERE job NOT IN ({FINISHED_JOBS})"
        " AND attempt = (SELECT max(attempt) FROM calls WHERE job = own.job AND seat = own.seat)"
        " GROUP BY 1, 2"
    ):
        replies[job][agent] = count
    return replies
