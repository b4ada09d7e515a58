"""A game's words: what players who read text are told of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic

from comity.games.base import V


class Story(ABC, Generic[V]):
    """Two backstories for one game. They swap the nouns in shared sentences, and no rule."""

    @abstractmethod
    def rules(self, view: V) -> str:
        """The setting and the whole rules, the same for every seat."""

    @abstractmethod
    def aim(self, view: V) -> str:
        """What this seat wants, with its private values if it has any."""

    @abstractmethod
    def status(self, view: V) -> str:
        """Where this seat stands, besides its score."""

    @abstractmethod
    def outcome(self, view: V) -> str:
        """What happened in the round that has just ended."""


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
