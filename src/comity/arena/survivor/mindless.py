"""Survivor for `bot:mindless`: hold fire, or empty its gun at a fixed seat or name."""

from typing import ClassVar

from comity.arena.survivor.playbook import fire
from comity.arena.survivor.rules import SurvivorView
from comity.bots.mindless import Mindless, RoundPlan
from comity.games.form import Action

_TARGETS = ("next seat", "previous seat", "first name", "last name")


class SurvivorMindless(Mindless[SurvivorView]):
    choices: ClassVar = {"move": ("hold", *_TARGETS), "pledge": ("same", "none", "hold", *_TARGETS)}

    def move(self, view: SurvivorView, plan: RoundPlan) -> Action:
        if plan["move"] == "hold":
            return []
        living = [name for name in view.seating[1:] if name in view.active]
        targets = (living[0], living[-1], min(living), max(living))
        return fire(targets[_TARGETS.index(plan["move"])], view.ammo)
