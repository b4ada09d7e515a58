"""Plays an episode's record again, and checks it against the rules."""

from collections.abc import Iterator

from comity.errors import Disagreement
from comity.market.engine import Market
from comity.market.record import EpisodeRecord
from comity.market.rules import RULES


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
