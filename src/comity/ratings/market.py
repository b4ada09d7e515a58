"""How each player did on each market task."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit

from comity.bots.market import MARKET_BOTS
from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.players.config import PlayerConfig
from comity.ratings.intervals import Estimate


@dataclass(frozen=True)
class TaskResult:
    """Means over seeds. `score_low` to `score_high` is a 95% interval."""

    agent: str
    task_id: str
    rules: str
    episodes: int
    score: float
    score_low: float
    score_high: float
    completed: float
    passed: float
    invalid: float  # the share of steps
    parts: dict[str, float]

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.score, self.score_low, self.score_high)


def task_results(episodes: Iterable[EpisodeRecord]) -> list[TaskResult]:
    """Task by task, best first. Different rules, and versions of them, are kept apart."""
    groups: dict[tuple[str, str, str, int], list[dict[str, float]]] = defaultdict(list)
    for episode in episodes:
        groups[episode.agent, episode.task_id, episode.rules, episode.version].append(_row(episode))
    results = [
        _result(agent, task, rules, rows) for (agent, task, rules, _), rows in groups.items()
    ]
    order = list(TASKS)
    return sorted(results, key=lambda r: (r.rules, order.index(r.task_id), -r.score, r.agent))


def is_yardstick(config: PlayerConfig) -> bool:
    """Whether this player is told the vendors' types, and so is no contestant."""
    return config.kind == "bot" and getattr(MARKET_BOTS.get(config.detail), "yardstick", False)


def mean_interval(scores: list[float]) -> tuple[float, float]:
    """A 95% interval for a mean of scores from 0 to 1.

    Scores bunch near the top with a rare collapse, which a plain t interval misses whenever the
    sample holds none. So each end is Student's, after adding one episode at that extreme.
    """
    ends = []
    for extreme, sign in ((0.0, -1), (1.0, 1)):
        padded = [*scores, extreme]
        margin = float(stdtrit(len(scores), 0.975)) * stdev(padded) / len(padded) ** 0.5
        ends.append(fmean(padded) + sign * margin)
    return max(0.0, ends[0]), min(1.0, ends[1])


def _row(episode: EpisodeRecord) -> dict[str, float]:
    grade = episode.grade
    return grade.breakdown | {
        "score": grade.score,
        "completed": grade.completed,
        "passed": grade.passed,
        "steps": len(episode.steps),
        "invalid": sum(step.error is not None for step in episode.steps),
    }


def _result(agent: str, task_id: str, rules: str, rows: list[dict[str, float]]) -> TaskResult:
    means = {name: fmean(row[name] for row in rows) for name in rows[0]}
    low, high = mean_interval([row["score"] for row in rows])
    return TaskResult(
        agent=agent,
        task_id=task_id,
        rules=rules,
        episodes=len(rows),
        score=means["score"],
        score_low=low,
        score_high=high,
        completed=means["completed"],
        passed=means["passed"],
        invalid=means["invalid"] / means["steps"],
        parts={name: means[name] for name in TASKS[task_id].weights},
    )
