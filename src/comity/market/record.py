"""The record of a finished market episode, and its replay against the rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from comity.errors import Disagreement
from comity.market.engine import Market
from comity.market.rules import RULES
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
