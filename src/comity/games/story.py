"""A game's words: what players who read text are told of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic

from comity.games.base import V
from comity.games.phases import Message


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

    def steps(self, view: V) -> Sequence[str]:
        """How a round goes, a step each. A game that declares its own phases should say so here."""
        return ()

    def before(self, view: V, phase: str) -> str:
        """What this seat must know as it is asked, such as what an earlier phase has settled."""
        return ""

    def explain(self, view: V, key: str) -> str:
        """What the attachment with this key is for."""
        return ""

    def attached(self, view: V, message: Message, key: str) -> str:
        """One attachment of a message that this seat receives. By default, it is shown as JSON."""
        return ""


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
