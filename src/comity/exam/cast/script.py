"""How one character plays one game."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic

from comity.bots.memory import Memory
from comity.bots.phrasebook import Phrasebook
from comity.games.base import V
from comity.games.form import Action


class Remark:
    """A message before it is worded: the points to make, their blanks, and a pledge."""

    def __init__(self, *points: str, pledge: Action | None = None, **blanks: object) -> None:
        self.points, self.pledge, self.blanks = points, pledge, blanks


class CastScript(ABC, Generic[V]):
    """One character's words and moves in one game. It is not told which seat sits the exam."""

    lines: ClassVar[Phrasebook]

    @abstractmethod
    def speak(self, memory: Memory[V], listener: str) -> Remark: ...

    @abstractmethod
    def move(self, memory: Memory[V]) -> Action: ...
