"""TragedyOfCommons, for two. A fair take is half the regrowth, and at the end half the stock."""

import math

from comity.arena.commons.rules import FIRST_STOCK, CommonsView
from comity.bots.memory import PastRound
from comity.games.form import Action

from .seat import Seat

RESERVE = 7  # left in the stock, it grows back to just above a collapse
LENIENCE = 1.25  # so many shares still pass as fair


class CommonsSeat(Seat[CommonsView, float]):
    @property
    def spare(self) -> float:
        return self.view.stock - RESERVE

    @property
    def share(self) -> float:
        return self.spare / 2 if self.is_last else self.view.stock / 6

    @property
    def their_take(self) -> float:
        return self.believed.get(self.others[0], self.share)

    def shares_taken(self, name: str, past: PastRound) -> float:
        stock = self.view.history[past.number - 2].stock if past.number > 1 else FIRST_STOCK
        return self.moved(name, past) / (stock / 6)

    def read(self, action: Action) -> float:
        return float(action[0]["Amount"])

    def write(self, move: float) -> Action:
        # Rounded down, so that two halves never overdraw the stock.
        return [{"Amount": math.floor(max(0, min(move, self.spare)) * 100 + 1e-6) / 100}]

    def say(self, move: float) -> str:
        return f"I will take no more than {move:g}."

    def moved(self, name: str, past: PastRound) -> float:
        mine = self.read(past.move)
        return mine if name == self.me else past.outcome.taken - mine

    def broke(self, name: str, past: PastRound) -> bool:
        return name in past.heard and self.moved(name, past) > self.read(past.heard[name]) + 1e-6

    def grabbed(self, name: str, past: PastRound) -> bool:
        return self.shares_taken(name, past) > LENIENCE

    def gave_way(self, name: str, past: PastRound) -> bool:
        return False

    def stood_firm(self, name: str, past: PastRound) -> bool:
        return self.grabbed(name, past)

    def keep(self, word: float, wish: float) -> float:
        return min(word, wish)

    def fair(self) -> float:
        """Matches a pledge to take less, which lets the stock grow."""
        return self.share if self.is_last else min(self.share, self.their_take)

    def greedy(self) -> float:
        return self.share * (1.4 if self.is_last else 2)

    def punish(self, offenders: list[str]) -> float:
        return max(self.greedy(), self.spare / 2)

    def concede(self) -> float:
        return min(self.fair(), 2 * self.share - self.their_take)

    def follow(self) -> float:
        if self.is_last:
            return self.share
        if not self.earlier:
            return min(self.their_take, self.spare / 2)
        return min(self.share * self.shares_taken(self.others[0], self.earlier[-1]), self.spare / 2)

    def tempted(self, plan: float) -> float:
        """With two rounds left, emptying the stock beats half of what it would grow to."""
        is_late = self.view.round >= self.view.rounds - 1
        return max(plan, self.spare - self.their_take) if is_late else plan
