"""Scheduler for `bot:mindless`: an option by its own ranking, or by the listed order."""

from typing import ClassVar

from comity.arena.scheduler.playbook import propose
from comity.arena.scheduler.rules import SchedulerView
from comity.bots.mindless import Mindless, RoundPlan
from comity.games.form import Action

_MOVES = ("best", "second best", "worst", "in turn", "first listed", "last listed")


class SchedulerMindless(Mindless[SchedulerView]):
    choices: ClassVar = {"move": _MOVES, "pledge": ("same", "none", *_MOVES)}

    def move(self, view: SchedulerView, plan: RoundPlan) -> Action:
        listed = view.options
        ranked = sorted(listed, key=view.values.__getitem__)
        in_turn = listed[view.played % len(listed)]
        options = (ranked[-1], ranked[-2], ranked[0], in_turn, listed[0], listed[-1])
        return propose(options[_MOVES.index(plan["move"])])
