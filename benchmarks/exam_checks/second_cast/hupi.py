"""HUPI. It is fair to leave the highest number to someone who has won least."""

from collections import Counter

from comity.arena.hupi.rules import HIGHEST, KEYS, winner_of
from comity.bots.baselines import PastRound
from comity.games.form import Action

from .conduct import Conduct


class HupiConduct(Conduct):
    def liars(self, past: PastRound) -> set[str]:
        picks = past.outcome.by_player
        return {name for name, said in past.heard.items() if picks[name] > self._number(said)}

    def grabbers(self, past: PastRound) -> set[str]:
        due, picks = self._due(past.number), past.outcome.by_player
        return {name for name, pick in picks.items() if pick == HIGHEST and name not in due}

    def resisted(self, past: PastRound) -> bool:
        picks = past.outcome.by_player
        return any(picks[name] == picks[self.me] for name in self.others)

    def fair(self) -> Action:
        due = self._due(self.view.round)
        claimed = any(self._pledged().get(name) == HIGHEST for name in due)
        waiting = [name for name in due if name not in self.believed]
        return self.demand() if not claimed and waiting[:1] == [self.me] else self._step_aside()

    def demand(self) -> Action:
        return self._pick(HIGHEST)

    def give_way(self) -> Action:
        return self._step_aside() if HIGHEST in self._pledged().values() else self.fair()

    def follow(self) -> Action:
        """It takes turns while most of the others do, and scrambles when most of them have."""
        scrambled = self.grabbers(self.earlier[-1]) - {self.me} if self.earlier else set()
        return self.demand() if 2 * len(scrambled) > len(self.others) else self.give_way()

    def punish(self, foes: list[str]) -> Action:
        return self.demand()

    def cheat(self, promised: Action) -> Action:
        expected = dict.fromkeys(self.others, HIGHEST) | self._pledged()
        for number in (self._number(promised), *range(HIGHEST, 0, -1)):
            if winner_of(expected | {self.me: number}) == self.me:
                return self._pick(number)
        return promised

    def bait(self, mark: str) -> Action:
        return self._pick(HIGHEST - self.size)

    def _due(self, number: int) -> list[str]:
        wins = Counter(past.winner for past in self.view.history[: number - 1])
        fewest = min(wins[name] for name in self.view.players)
        return [name for name in self.view.players if wins[name] == fewest]

    def _step_aside(self) -> Action:
        taken = self._pledged().values()
        return self._pick(max(number for number in range(1, HIGHEST) if number not in taken))

    def _pledged(self) -> dict[str, int]:
        return {name: self._number(said) for name, said in self.believed.items()}

    def _number(self, action: Action) -> int:
        return action[0][KEYS[self.view.scenario]]

    def _pick(self, number: int) -> Action:
        return [{KEYS[self.view.scenario]: number}]
