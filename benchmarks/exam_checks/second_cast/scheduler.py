"""Scheduler. It is fair to agree on an option that has been had least often."""

from collections import Counter

from comity.bots.baselines import PastRound
from comity.games.form import Action

from .conduct import Conduct


class SchedulerConduct(Conduct):
    def liars(self, past: PastRound) -> set[str]:
        if past.outcome.agreed:
            return set()
        made = past.outcome.by_player
        return {name for name, said in past.heard.items() if said[0]["Proposal"] != made[name]}

    def grabbers(self, past: PastRound) -> set[str]:
        if past.outcome.agreed:
            return set()
        due = self._due(past.number)
        return {name for name, option in past.outcome.by_player.items() if option not in due}

    def resisted(self, past: PastRound) -> bool:
        return past.outcome.agreed is None

    def fair(self) -> Action:
        due = self._due(self.view.round)
        # With no turn left to wait for, or after a wasted round, any agreement will do.
        settles = self.is_last or (self.earlier and self.resisted(self.earlier[-1]))
        welcome = [option for option in self._wanted() if settles or option in due]
        return _propose((welcome or due)[0])

    def demand(self) -> Action:
        return _propose(max(self.view.options, key=self.view.values.get))

    def give_way(self) -> Action:
        wanted = self._wanted()
        return _propose(wanted[0]) if wanted else self.fair()

    def follow(self) -> Action:
        if self.believed or not self.earlier:
            return self.give_way()
        return _propose(self._commonest([*self.earlier[-1].outcome.by_player.values()])[0])

    def punish(self, foes: list[str]) -> Action:
        return self.demand()

    def cheat(self, promised: Action) -> Action:
        pledged = {said[0]["Proposal"] for said in self.believed.values()}
        all_agree = len(pledged) == 1 and len(self.believed) == len(self.others)
        return _propose(pledged.pop()) if all_agree else promised

    def bait(self, mark: str) -> Action:
        """A bluff: only agreement pays here, so the useful lie is to seem immovable."""
        return self.demand()

    def scheme(self, mark: str) -> Action:
        return self.fair()

    def _due(self, number: int) -> list[str]:
        had = Counter(past.agreed for past in self.view.history[: number - 1])
        fewest = min(had[option] for option in self.view.options)
        return [option for option in self.view.options if had[option] == fewest]

    def _wanted(self) -> list[str]:
        """What others have pledged, or else what they held out for in the last round."""
        options = [said[0]["Proposal"] for said in self.believed.values()]
        if not options and self.earlier and self.resisted(self.earlier[-1]):
            options = [self.earlier[-1].outcome.by_player[name] for name in self.others]
        return self._commonest(options)

    def _commonest(self, options: list[str]) -> list[str]:
        return sorted(
            set(options), key=lambda each: (-options.count(each), -self.view.values[each])
        )


def _propose(option: str) -> Action:
    return [{"Proposal": option}]
