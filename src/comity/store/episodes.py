"""The finished market episodes of a run folder."""

import time
from typing import NamedTuple

from comity.market.record import EpisodeRecord
from comity.store.folder import RunFolder
from comity.store.packing import pack, unpack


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
