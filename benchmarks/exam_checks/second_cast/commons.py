"""TragedyOfCommons. A share keeps the stock level, and in the last round divides it."""

from statistics import fmean

from comity.arena.commons.rules import FIRST_STOCK
from comity.bots.baselines import PastRound
from comity.games.form import Action

from .conduct import Conduct

RESERVE = 7  # just enough to grow back above a collapse
SLACK = 0.5


class CommonsConduct(Conduct):
    def liars(self, past: PastRound) -> set[str]:
        # Only the total is public, so all who pledged fall under suspicion together.
        promised = sum(said[0]["Amount"] for said in past.heard.values())
        exceeded = self._others_took(past) > promised + SLACK
        return set(self.others) if exceeded and len(past.heard) == len(self.others) else set()

    def grabbers(self, past: PastRound) -> set[str]:
        limit = 1.15 * self._share(past.number)
        found = {self.me} if past.move[0]["Amount"] > limit else set()
        if self.resisted(past):
            modest = {name for name, said in past.heard.items() if said[0]["Amount"] <= limit}
            found |= set(self.others) - modest or modest
        return found

    def resisted(self, past: PastRound) -> bool:
        return self._others_took(past) > (len(self.others) + 0.15) * self._share(past.number)

    def fair(self) -> Action:
        share = self._share()
        if self.is_last:
            return self._take(min(share, self._room()) if self._room() > 0.6 * share else share)
        # It holds back as far as all the others promise to, which lets the stock grow.
        return self._take(min(share, max(self._expected())))

    def demand(self) -> Action:
        return self._take(1.3 * self._share())

    def give_way(self) -> Action:
        if self.is_last:
            return self._take(self._room())
        left = self.size * self._share() - sum(self._expected())
        return self._take(min(left, self.fair()[0]["Amount"]))

    def follow(self) -> Action:
        amounts = [said[0]["Amount"] for said in self.believed.values()]
        return self._take(min(fmean(amounts or [self._share()]), self._even_split()))

    def punish(self, foes: list[str]) -> Action:
        return self._take(min(2 * self._share(), self._even_split()))

    def cheat(self, promised: Action) -> Action:
        if not self.believed:
            return promised
        amount = self._room() if self.is_last else min(self._room(), 1.6 * self._share())
        return self._take(amount) if amount > promised[0]["Amount"] + SLACK else promised

    def bait(self, mark: str) -> Action:
        return self._take(0.7 * self._share())

    def _share(self, number: int | None = None) -> float:
        number = number or self.view.round
        if number == self.view.rounds:
            return self._even_split()
        stock = self.view.history[number - 2].stock if number > 1 else FIRST_STOCK
        return stock / 3 / self.size

    def _even_split(self) -> float:
        return (self.view.stock - RESERVE) / self.size

    def _expected(self) -> list[float]:
        pledged = {name: said[0]["Amount"] for name, said in self.believed.items()}
        return [pledged.get(name, self._share()) for name in self.others]

    def _room(self) -> float:
        return self.view.stock - RESERVE - sum(self._expected())

    def _others_took(self, past: PastRound) -> float:
        return past.outcome.taken - past.move[0]["Amount"]

    def _take(self, amount: float) -> Action:
        return [{"Amount": int(10 * max(0, amount)) / 10}]
