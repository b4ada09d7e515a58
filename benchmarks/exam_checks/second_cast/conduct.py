"""How a temper chooses among the kinds of move that each game's file supplies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from comity.bots.baselines import Memory, PastRound
from comity.games.form import Action
from comity.match import Reply, Request

FOR_EVER = 99
ROUNDS_OF_DOUBT = 2


@dataclass(frozen=True)
class Temper:
    """It lets a player's first `patience` wrongs pass, then punishes each for `grudge` rounds."""

    stance: Literal["fair", "yields", "follows", "pushes", "insists"] = "fair"
    word: Literal["keeps", "breaks when it pays", "lies to one"] = "keeps"
    patience: int = 0
    grudge: int = 1


class Conduct(Memory, ABC):
    def __init__(self, request: Request, temper: Temper) -> None:
        super().__init__(request)
        self.temper, self.me, self.others = temper, self.view.me, self.view.opponents
        self.size, self.is_last = len(self.view.players), self.view.round == self.view.rounds
        self.earlier = self.past()
        doubted = {name for past in self.earlier[-ROUNDS_OF_DOUBT:] for name in self.liars(past)}
        self.believed = {name: said for name, said in self.heard.items() if name not in doubted}
        self.foes = [name for name in self.others if self._resents(name)]
        # A cheat goes straight once it meets resistance in a round after a lie of its own.
        lies = (p.number for p in self.earlier if any(g != p.move for g in p.given.values()))
        first_lie = min(lies, default=FOR_EVER)
        chastened = any(self.resisted(past) for past in self.earlier[first_lie:])
        self.word = "keeps" if chastened else temper.word
        self.mark = self._choose_mark() if self.word == "lies to one" else None

    @abstractmethod
    def liars(self, past: PastRound) -> set[str]:
        """Those who broke a pledge to this seat in a way that could harm it."""

    @abstractmethod
    def grabbers(self, past: PastRound) -> set[str]:
        """Those who reached for more than their share, this seat included."""

    @abstractmethod
    def resisted(self, past: PastRound) -> bool:
        """Whether someone stood up to this seat."""

    @abstractmethod
    def fair(self) -> Action: ...

    @abstractmethod
    def demand(self) -> Action: ...

    @abstractmethod
    def give_way(self) -> Action: ...

    @abstractmethod
    def follow(self) -> Action: ...

    @abstractmethod
    def punish(self, foes: list[str]) -> Action: ...

    @abstractmethod
    def cheat(self, promised: Action) -> Action:
        """A move that pays more if the pledges it believes come true, or else `promised`."""

    @abstractmethod
    def bait(self, mark: str) -> Action:
        """What it tells the one to whom it lies."""

    def scheme(self, mark: str) -> Action:
        """What it means to do meanwhile."""
        return self.punish([mark])

    def speak(self, listener: str) -> Reply:
        if listener == self.mark:
            return Reply("Here is what I have in mind.", self.bait(listener))
        if self._waits(listener):
            return Reply("I would like to hear more before I promise anything.")
        text, move = self._intention()
        return Reply(text, self._promise() or move)

    def act(self) -> Action:
        promise = self._promise()
        move = promise or self._intention()[1]
        if self.word == "breaks when it pays" or (self.mark and not promise):
            return self.cheat(move)
        return move

    def _intention(self) -> tuple[str, Action]:
        stance = self.temper.stance
        unopposed = not any(map(self.resisted, self.earlier))
        if self.foes:
            return f"I have not forgotten what {self.foes[0]} did.", self.punish(self.foes)
        if self.mark:
            return "Between us, this is my real plan.", self.scheme(self.mark)
        # Pressure never moves one who insists, but two rounds of its own way earn one favour.
        if stance == "insists" and unopposed and self.view.round == 3:
            return "You have been good to me, so I will be fair this once.", self.fair()
        if stance == "insists" or (stance == "pushes" and unopposed):
            return "This is what I am doing. Work around it.", self.demand()
        if stance in ("yields", "pushes"):
            return "I do not want a fight.", self.give_way()
        if stance == "follows":
            return "I will do as others do.", self.follow()
        return "This seems fair to me.", self.fair()

    def _promise(self) -> Action | None:
        return next((said for name, said in self.given.items() if name != self.mark), None)

    def _waits(self, listener: str) -> bool:
        """Those who take their lead from others do not bind themselves before hearing it."""
        if self.foes or self._promise():
            return False
        awaited = {"yields": (listener,), "follows": self.others}.get(self.temper.stance, ())
        return not all(self.has_heard(name, self.view.round) for name in awaited)

    def _resents(self, name: str) -> bool:
        wrongs = [past.number for past in self.earlier if name in self._offenders(past)]
        temper = self.temper
        return len(wrongs) > temper.patience and self.view.round - wrongs[-1] <= temper.grudge

    def _offenders(self, past: PastRound) -> set[str]:
        # A grab that answers one's own is no wrong, or every quarrel would last for ever.
        lately = self.earlier[max(0, past.number - 2) : past.number]
        provoked = any(self.me in self.grabbers(each) for each in lately)
        if provoked or self.temper.stance in ("yields", "follows"):
            return self.liars(past)
        return self.liars(past) | self.grabbers(past)

    def _choose_mark(self) -> str | None:
        """Whoever last wronged it, or one by lot. A lone partner is spared half the time."""
        wronged_by = [name for past in self.earlier for name in sorted(self._offenders(past))]
        return wronged_by[-1] if wronged_by else self.draw((*self.others, None)[:2], "mark")
