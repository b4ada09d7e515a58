"""TragedyOfCommons for `bot:mindless`: a fixed percentage of what the stock can spare."""

from typing import ClassVar

from comity.arena.commons.playbook import RESERVE, take
from comity.arena.commons.rules import CommonsView
from comity.bots.mindless import Mindless, RoundPlan
from comity.games.form import Action


class CommonsMindless(Mindless[CommonsView]):
    choices: ClassVar = {"move": range(0, 101, 5), "pledge": ("same", "none", 0, 25, 50, 75, 100)}

    def move(self, view: CommonsView, plan: RoundPlan) -> Action:
        return take((view.stock - RESERVE) * plan["move"] / 100)
