"""The finished market episodes of a run folder."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from comity.market import RULES, Grade, Market, Reward
from comity.match.replay import Disagreement
from comity.store.folder import RunFolder
from comity.store.packing import pack, unpack


@dataclass(frozen=True, slots=True)
class EpisodeStep:
    """`action` is None where the reply held none. `cut_off` counts this step's cut-off replies."""

    action: dict[str, Any] | None
    reward: Reward
    error: str | None = None
    reasoning: str = ""
    cut_off: int = 0


@dataclass(frozen=True, slots=True)
class EpisodeRecord:
    """Stored as JSON, so fields may be added but never changed."""

    agent: str
    task_id: str
    rules: str
    version: int
    seed: int
    steps: tuple[EpisodeStep, ...]
    grade: Grade


class EpisodeScore(NamedTuple):
    id: str
    agent: str
    task_id: str
    rules: str
    version: int
    seed: int
    score: float
    completed: bool


def add_episode(folder: RunFolder, episode_id: str, record: EpisodeRecord, seconds: float) -> None:
    """The caller commits."""
    folder.db.execute(
        "INSERT OR IGNORE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(episode_id, record.agent, record.task_id, record.rules, record.version, record.seed),
            *(record.grade.score, record.grade.completed, time.time(), seconds, pack(record)),
        ),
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


def replay_episode(record: EpisodeRecord) -> Iterator[Market]:
    """The one market, after its reset and after each step. Raises if the record disagrees."""
    rules = RULES.get(record.rules)
    if rules is None or rules.version != record.version:
        raise Disagreement(f"this release has no {record.rules} rules v{record.version}")
    market = Market(record.task_id, rules)
    market.reset(record.seed)
    yield market
    for number, step in enumerate(record.steps, 1):
        reward = market.step(step.action).reward
        if (reward.value, reward.breakdown) != (step.reward.value, step.reward.breakdown):
            raise Disagreement(f"step {number} pays {reward.value}, not {step.reward.value}")
        yield market
    if not market.done or market.grade() != record.grade:
        raise Disagreement("the grade differs from a replay")
