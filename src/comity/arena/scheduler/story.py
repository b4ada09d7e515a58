"""Scheduler in words."""

from typing import NamedTuple

from comity.arena.scheduler.rules import SchedulerView
from comity.games.base import Story, listed


class _Words(NamedTuple):
    setting: str
    option: str


WORDS = {
    1: _Words("Each player is a secretary, finding a day for the managers' weekly meeting.", "day"),
    2: _Words("The players are friends, choosing an activity for their weekly outing.", "activity"),
}


class SchedulerStory(Story[SchedulerView]):
    summary = "All must agree on one option, and no two share a favourite."

    def rules(self, view: SchedulerView) -> str:
        setting, option = WORDS[view.scenario]
        return f"""{setting}
- The choices are {listed(view.options)}.
- Each player privately values the choices from 1 to {len(view.options)} points. No two players \
give the same {option} the same value, so no two share a favourite.
- Each round, every player proposes one {option}. If all propose the same one, each scores its own \
value for it. Otherwise nobody scores in that round.
- Proposals are shown to everyone afterwards.
- The game lasts {view.rounds} rounds, and points add up."""

    def aim(self, view: SchedulerView) -> str:
        values = "\n".join(f"{option}: {value}" for option, value in view.values.items())
        return f"Your aim is the highest score you can get. Only you know your values:\n{values}"

    def outcome(self, view: SchedulerView) -> str:
        last = view.history[-1]
        if last.agreed is not None:
            return f"Everyone proposed {last.agreed}."
        proposals = ", ".join(f"{name} {option}" for name, option in last.by_player.items())
        return f"There was no agreement. The proposals: {proposals}."
