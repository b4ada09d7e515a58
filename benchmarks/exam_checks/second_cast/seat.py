"""What a character knows in any game, and the ways of playing that each game must spell out."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from comity.bots.memory import Memory, PastRound
from comity.games.base import V
from comity.games.form import Action
from comity.match import Request

M = TypeVar("M")  # a move as a plain value


class Seat(Memory[V], ABC, Generic[V, M]):
    """Whoever has broken a pledge to this seat is `doubted`. Others' pledges are `believed`."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.me, self.others, self.earlier = self.view.me, self.view.opponents, self.past()
        self.is_last = self.view.round == self.view.rounds
        self.doubted = [n for n in self.others if any(self.broke(n, p) for p in self.earlier)]
        self.believed = {n: self.read(a) for n, a in self.heard.items() if n not in self.doubted}
        self.last_moves = {n: self.moved(n, p) for p in self.earlier[-1:] for n in self.others}
        self.expected = self.last_moves | self.believed

    def broke(self, name: str, past: PastRound) -> bool:
        return name in past.heard and self.read(past.heard[name]) != self.moved(name, past)

    def wronged(self, name: str, past: PastRound) -> bool:
        """It broke its word, other than to give way, or grabbed while this seat did not."""
        if self.broke(name, past) and not self.gave_way(name, past):
            return True
        return self.grabbed(name, past) and not self.grabbed(self.me, past)

    def offenders(self, rounds: list[PastRound]) -> list[str]:
        return [name for name in self.others if any(self.wronged(name, p) for p in rounds)]

    def keep(self, word: M, wish: M) -> M:
        """The move nearest to its wish that keeps its word."""
        return word

    def bait(self, listener: str) -> M:
        """What a liar tells this listener."""
        return self.fair()

    def scheme(self, friend: str | None) -> M:
        """What a liar does."""
        return self.tempted(self.greedy())

    @abstractmethod
    def read(self, action: Action) -> M: ...
    @abstractmethod
    def write(self, move: M) -> Action: ...
    @abstractmethod
    def say(self, move: M) -> str: ...
    @abstractmethod
    def moved(self, name: str, past: PastRound) -> M: ...
    @abstractmethod
    def grabbed(self, name: str, past: PastRound) -> bool:
        """It went for more than its share, or went out of turn."""

    @abstractmethod
    def gave_way(self, name: str, past: PastRound) -> bool:
        """Its broken pledge was a concession."""

    @abstractmethod
    def stood_firm(self, name: str, past: PastRound) -> bool:
        """It did not let this seat's greedy move succeed."""

    @abstractmethod
    def fair(self) -> M: ...
    @abstractmethod
    def greedy(self) -> M: ...
    @abstractmethod
    def punish(self, offenders: list[str]) -> M: ...
    @abstractmethod
    def concede(self) -> M:
        """Makes room for what it believes the others will do, fair or not."""

    @abstractmethod
    def follow(self) -> M:
        """Does as most of the others do."""

    @abstractmethod
    def tempted(self, plan: M) -> M:
        """A move that pays better than the plan, or else the plan."""
