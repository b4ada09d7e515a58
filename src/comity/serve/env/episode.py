"""What a session holds between one reset and the next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from comity.market import Reward
from comity.serve.env.models import AnyObservation
from comity.serve.env.settings import Setup
from comity.text.completion import Completion

Fields = Mapping[str, Any]


class ServedEpisode(ABC):
    """Its attributes are replaced, never changed in place, and hold nothing that is hidden."""

    observation: AnyObservation

    def __init__(self, setup: Setup) -> None:
        self.structured = setup.structured
        self.steps, self.total_reward = 0, 0.0
        self.reward = Reward(0.0, {}, "")
        self.metrics: dict[str, float] = {}
        self._seed, self._split = setup.draw()
        self._seed_is_secret = setup.seed is None

    @property
    def seed(self) -> int | None:
        """Every secret follows from it."""
        return None if self._seed_is_secret and not self.observation.done else self._seed

    @property
    def can_be_copied(self) -> bool:
        """Playing a copy to its end shows the secrets, so only one who knows the seed may."""
        return not self._seed_is_secret

    @abstractmethod
    async def step(self, action: Fields) -> None:
        """Takes any fields at all. What cannot be read is an invalid action."""

    @abstractmethod
    def copy(self) -> Self: ...

    def details(self) -> dict[str, Any]:
        """What this kind of episode adds to the session's state."""
        return {"metrics": self.metrics}


def completion_in(action: Fields) -> Completion | None:
    """The model's words, if the action is given as text."""
    text = action.get("text")
    return (
        Completion(text, truncated=bool(action.get("truncated"))) if isinstance(text, str) else None
    )
