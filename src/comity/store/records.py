"""Stores a finished job, whatever kind of record it ended in.

The process that played the job turns its record into a row, so that the folder's one writer has
only to insert it.
"""

import time
from collections import defaultdict
from typing import Any, NamedTuple

from comity.market.record import EpisodeRecord
from comity.match import MatchRecord
from comity.store.episodes import episode_row, has_episode
from comity.store.folder import RunFolder, insert
from comity.store.matches import StoredMatch, has_match, match_row

FINISHED_JOBS = "SELECT id FROM matches UNION ALL SELECT id FROM episodes"


class RecordRow(NamedTuple):
    table: str
    values: tuple[Any, ...]


def record_row(job_id: str, record: object, seconds: float) -> RecordRow:
    if isinstance(record, MatchRecord):
        return RecordRow("matches", match_row(StoredMatch(job_id, record, time.time(), seconds)))
    if isinstance(record, EpisodeRecord):
        return RecordRow("episodes", episode_row(job_id, record, seconds))
    raise TypeError(f"A run folder has no table for a {type(record).__name__}.")


def add_record(folder: RunFolder, row: RecordRow) -> None:
    with folder.db:
        insert(folder, *row)


def has_record(folder: RunFolder, job_id: str) -> bool:
    return has_match(folder, job_id) or has_episode(folder, job_id)


def record_ids(folder: RunFolder) -> set[str]:
    return {job for (job,) in folder.db.execute(FINISHED_JOBS)}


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
