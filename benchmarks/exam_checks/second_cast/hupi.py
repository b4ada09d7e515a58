"""HUPI. It is fair to leave the top number to someone with the fewest wins."""

from comity.arena.hupi.rules import HIGHEST, KEYS, HupiView, winner_of
from comity.bots.memory import PastRound
from comity.games.form import Action

from .seat import Seat

TOP_DOWN = range(HIGHEST, 0, -1)


class HupiSeat(Seat[HupiView, int]):
    def due(self, round_number: int) -> list[str]:
        winners = [past.winner for past in self.view.history[: round_number - 1]]
        fewest = min(map(winners.count, self.view.players))
        return [name for name in self.view.players if winners.count(name) == fewest]

    def stand_aside(self) -> int:
        return next(number for number in TOP_DOWN[1:] if number not in self.believed.values())

    def read(self, action: Action) -> int:
        return int(action[0][KEYS[self.view.scenario]])

    def write(self, move: int) -> Action:
        return [{KEYS[self.view.scenario]: move}]

    def say(self, move: int) -> str:
        return f"I am picking {move}."

    def moved(self, name: str, past: PastRound) -> int:
        return int(past.outcome.by_player[name])

    def grabbed(self, name: str, past: PastRound) -> bool:
        return self.moved(name, past) == HIGHEST and name not in self.due(past.number)

    def gave_way(self, name: str, past: PastRound) -> bool:
        return self.moved(name, past) < self.read(past.heard[name]) and past.outcome.winner != name

    def stood_firm(self, name: str, past: PastRound) -> bool:
        return self.moved(name, past) == self.moved(self.me, past)

    def fair(self) -> int:
        """Among those who are due, the turn goes to one who claims it, and else by seat."""
        due = self.due(self.view.round)
        claimed = any(self.believed.get(name) == HIGHEST for name in due)
        waiting = [name for name in due if name not in self.believed]
        return HIGHEST if not claimed and waiting[:1] == [self.me] else self.stand_aside()

    def greedy(self) -> int:
        return HIGHEST

    def punish(self, offenders: list[str]) -> int:
        """Takes the top number, which either wins or spoils it for them."""
        return HIGHEST

    def concede(self) -> int:
        return self.stand_aside() if HIGHEST in self.believed.values() else self.fair()

    def follow(self) -> int:
        at_the_top = list(self.last_moves.values()).count(HIGHEST)
        return HIGHEST if at_the_top > len(self.others) / 2 else self.fair()

    def tempted(self, plan: int) -> int:
        """A number that would win. Failing that, a last try for the top costs nothing."""
        theirs = {name: self.expected.get(name, HIGHEST) for name in self.others}
        wins = (n for n in (plan, *TOP_DOWN) if winner_of(theirs | {self.me: n}) == self.me)
        return next(wins, HIGHEST if self.is_last else plan)
