"""Stores a finished job, whatever kind of record it ended in.

The process that played the job turns its record into a row, so that the folder's one writer has
only to insert it.
"""

import time
from typing import Any, NamedTuple

from comity.market.record import EpisodeRecord
from comity.match import MatchRecord
from comity.store.episodes import episode_row, has_episode
from comity.store.folder import RunFolder, insert
from comity.store.matches import StoredMatch, has_match, match_row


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
