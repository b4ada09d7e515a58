"""Each game's words, in a file named like its rules."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any, Generic

from comity.games import GAMES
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


@cache
def story_of(game: str) -> Story[Any]:
    story: Story[Any] = import_module(f"{__name__}.{GAMES[game].module}").STORY
    return story


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
