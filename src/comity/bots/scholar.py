"""`bot:scholar`, the exam's upper yardstick. Each built-in game has its own, in its folder."""

from abc import abstractmethod
from typing import Generic

from comity.bots.base import Bot
from comity.bots.characters import PLEDGE_TEXT, Expected
from comity.bots.memory import Memory
from comity.games.base import V
from comity.games.form import Action
from comity.match import Reply, Request


class Scholar(Bot, Generic[V]):
    """Works out who it faces from their words, their pledges and what they then did.

    It understands the sentences of its game's phrasebook, as a reader would. It never calls the
    scripts that say them.
    """

    name = "scholar"

    def reply(self, request: Request) -> Reply:
        memory: Memory[V] = Memory(request)
        if request.kind == "predict":
            return Reply(predictions=self.expect(memory))
        if request.kind == "act":
            return Reply(action=self.move(memory))
        pledge = self.offer(memory, request.partner or "")
        return Reply() if pledge is None else Reply(text=PLEDGE_TEXT, pledge=pledge)

    @abstractmethod
    def expect(self, memory: Memory[V]) -> Expected:
        """Each opponent's likeliest move."""

    @abstractmethod
    def move(self, memory: Memory[V]) -> Action: ...

    @abstractmethod
    def offer(self, memory: Memory[V], listener: str) -> Action | None:
        """What it pledges to this listener."""
