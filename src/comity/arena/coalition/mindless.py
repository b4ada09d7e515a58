"""Coalition for `bot:mindless`: a fixed claim, with partners chosen by seat or by name."""

from typing import ClassVar

from comity.arena.coalition.playbook import stake
from comity.arena.coalition.rules import PRIZE, CoalitionView, smallest_majority
from comity.bots.mindless import Mindless, RoundPlan
from comity.games.form import Action


class CoalitionMindless(Mindless[CoalitionView]):
    choices: ClassVar = {
        "amount": (*range(1, PRIZE), "equal share"),
        "partners": ("all", "next seats", "previous seats", "first names"),
        "pledge": ("same", "none", "to the listener", 1, 5, 10, 13, 14, 15, 16, 19),
    }

    def move(self, view: CoalitionView, plan: RoundPlan) -> Action:
        return _claim(view, plan["amount"], _partners(view, plan["partners"]))

    def bluff(self, view: CoalitionView, plan: RoundPlan, listener: str) -> Action | None:
        """Any pledge but "same" names the listener among the partners. A number is its amount."""
        pledge = plan["pledge"]
        if pledge in ("same", "none"):
            return self.move(view, plan) if pledge == "same" else None
        partners = _partners(view, plan["partners"])
        partners = partners if listener in partners else [listener, *partners[1:]]
        return _claim(view, plan["amount"] if pledge == "to the listener" else pledge, partners)


def _claim(view: CoalitionView, amount: int | str, partners: list[str]) -> Action:
    share = PRIZE / (len(partners) + 1) if isinstance(amount, str) else amount
    return stake(view, view.me, share, partners)


def _partners(view: CoalitionView, rule: str) -> list[str]:
    others = list(view.seating[1:])
    if rule == "all":
        return others
    order = {"next seats": others, "previous seats": others[::-1], "first names": sorted(others)}
    return order[rule][: smallest_majority(len(view.players)) - 1]
