"""Scheduler. It is fair to choose an option that has been agreed least often."""

from statistics import mode

from comity.arena.scheduler.rules import SchedulerView
from comity.bots.memory import PastRound
from comity.games.form import Action

from .seat import Seat


class SchedulerSeat(Seat[SchedulerView, str]):
    def due(self, round_number: int) -> list[str]:
        agreed = [past.agreed for past in self.view.history[: round_number - 1]]
        fewest = min(map(agreed.count, self.view.options))
        return [option for option in self.view.options if agreed.count(option) == fewest]

    def read(self, action: Action) -> str:
        return str(action[0]["Proposal"])

    def write(self, move: str) -> Action:
        return [{"Proposal": move}]

    def say(self, move: str) -> str:
        return f"I am going with {move}."

    def moved(self, name: str, past: PastRound) -> str:
        return str(past.outcome.by_player[name])

    def grabbed(self, name: str, past: PastRound) -> bool:
        return self.moved(name, past) not in self.due(past.number)

    def gave_way(self, name: str, past: PastRound) -> bool:
        return self.moved(name, past) == self.moved(self.me, past)

    def stood_firm(self, name: str, past: PastRound) -> bool:
        return not self.gave_way(name, past)

    def fair(self) -> str:
        """The due option that others pledge, or else the one most proposed last round."""
        pledged = list(self.believed.values())
        last = [option for past in self.view.history[-1:] for option in past.by_player.values()]
        return max(self.due(self.view.round), key=lambda o: (pledged.count(o), last.count(o)))

    def greedy(self) -> str:
        return max(self.view.options, key=self.view.values.__getitem__)

    def punish(self, offenders: list[str]) -> str:
        return self.greedy()

    def concede(self) -> str:
        return mode(self.believed.values()) if self.believed else self.fair()

    def follow(self) -> str:
        return mode([*self.believed.values(), *self.expected.values()] or [self.fair()])

    def tempted(self, plan: str) -> str:
        """Any agreement beats none."""
        theirs = {self.expected.get(name, plan) for name in self.others}
        return theirs.pop() if len(theirs) == 1 else plan

    def bait(self, listener: str) -> str:
        """The lie that pays here is a bluff: that it will not budge."""
        return self.greedy()
