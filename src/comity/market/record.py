"""A finished market episode."""

from dataclasses import dataclass
from typing import Any

from comity.market.views import Grade, Reward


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
