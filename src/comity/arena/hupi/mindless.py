"""HUPI for `bot:mindless`: a fixed number, or its place in a queue that goes by name."""

from typing import ClassVar

from comity.arena.hupi.playbook import pick
from comity.arena.hupi.rules import HIGHEST, HupiView
from comity.bots.mindless import Mindless, RoundPlan
from comity.games.form import Action

_MOVES = (10, 9, 8, 7, 6, 5, 1, "queue")


class HupiMindless(Mindless[HupiView]):
    choices: ClassVar = {
        "move": _MOVES,
        "pledge": ("same", "none", 10, 9, 8, 1),
        "tells": ("all", "next seat", "previous seat"),
    }

    def bluff(self, view: HupiView, plan: RoundPlan, listener: str) -> Action | None:
        told = {"all": listener, "next seat": view.seating[1], "previous seat": view.seating[-1]}
        return super().bluff(view, plan, listener) if listener == told[plan["tells"]] else None

    def move(self, view: HupiView, plan: RoundPlan) -> Action:
        if plan["move"] != "queue":
            return pick(view, plan["move"])
        place = sorted(view.players).index(view.me) - view.played
        return pick(view, HIGHEST - place % len(view.players))
