"""One seat's episode in words: what a match and a market episode share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from comity.market import Reward
from comity.rl.text.settings import Setup
from comity.text.completion import Completion

Fields = Mapping[str, Any]

NO_REWARD = Reward(0.0, {}, "")


@dataclass(frozen=True, slots=True)
class TextStep:
    """What the policy is told next. Only the first step has a `briefing`, and the last a `grade`.

    `kind` is what the prompt asks for: chat, predict, act or trade. `error` says why the last
    reply was not accepted.
    """

    briefing: str | None
    prompt: str
    kind: str | None
    reply_schema: dict[str, Any] | None
    error: str | None
    reward: float
    grade: dict[str, Any] | None

    @property
    def done(self) -> bool:
        return self.grade is not None


class TextEpisode(ABC):
    """An episode without I/O. Its attributes are only replaced, so a shallow copy is independent.

    At the start and after each `answer`, its driver plays any opponents and calls `finish_step`.
    """

    shown: TextStep

    def __init__(self, setup: Setup) -> None:
        self.seed, self.split = setup.draw()
        self.task_id, self.structured = setup.task_id, setup.structured
        self.is_strict = setup.reward == "strict"
        self.steps, self.total_reward, self.reward = 0, 0.0, NO_REWARD
        self.metrics: dict[str, float] = {}

    @abstractmethod
    def answer(self, action: Fields) -> None:
        """Takes any fields at all. What cannot be read is an invalid action."""

    @abstractmethod
    def finish_step(self) -> None:
        """Sets `reward` and `shown`."""

    @abstractmethod
    def copy(self) -> Self: ...


def strict_parts(
    earned: Mapping[str, float], unreadable: float, defaults: float = 0
) -> dict[str, float]:
    """The strict reward, given the shares of replies that were unreadable and of default moves.

    Each gain loses the larger share, since a default move or an ally may have earned it. So a
    policy of unreadable replies gets -1 at most, however the episode went.
    """
    kept = 1 - max(unreadable, defaults)
    parts = {name: min(amount, amount * kept) for name, amount in earned.items()}
    return parts | {"unreadable": 0 - unreadable}


def completion_in(action: Fields) -> Completion | None:
    """The model's words, if the action is given as text."""
    text = action.get("text")
    return (
        Completion(text, truncated=bool(action.get("truncated"))) if isinstance(text, str) else None
    )
