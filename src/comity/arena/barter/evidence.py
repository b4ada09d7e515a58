"""A request, sorted into what Barter's bots reason from."""

from functools import cached_property
from random import Random

from comity.arena.barter.attachments import ACCUSE, DELIVERED, REPORTS, names_in, offer_in
from comity.arena.barter.phases import Huddle
from comity.arena.barter.state import BarterView, DealTerms
from comity.match import Request
from comity.seeds import derive_seed


class Evidence:
    """What a seat has seen for itself, and what it has been told."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.view: BarterView = request.view

    @cached_property
    def outsiders(self) -> list[str]:
        """The other seats but its ally, from the next one round the table."""
        return [name for name in self.view.seating[1:] if name != self.view.ally]

    @cached_property
    def deliveries(self) -> dict[str, int]:
        """How often each other seat has shipped to this one."""
        counts = dict.fromkeys(self.view.opponents, 0)
        for each in self.view.meetings:
            counts[each.partner] += each.received
        return counts

    @cached_property
    def defaulters(self) -> set[str]:
        """Those who have withheld from this seat."""
        return {each.partner for each in self.view.meetings if each.terms and not each.received}

    @cached_property
    def reports(self) -> dict[tuple[str, str], bool]:
        """By reporter and subject: True if it has only ever been said to deliver."""
        said: dict[tuple[str, str], bool] = {}
        for message in self.request.messages:
            for report in message.data.get(REPORTS, ()):
                about = message.sender, report["Player"]
                said[about] = said.get(about, True) and report["They"] == DELIVERED
        return said

    @cached_property
    def accusations(self) -> list[tuple[str, str]]:
        """Who has reported a default by whom."""
        return [pair for pair, good in self.reports.items() if not good]

    def accusers(self, name: str | None) -> list[str]:
        return [by for by, about in self.accusations if about == name]

    @cached_property
    def caught(self) -> set[str]:
        """Those who have defaulted on this seat, or accused it falsely."""
        cheated = {each.partner for each in self.view.meetings if each.terms and not each.shipped}
        return self.defaulters | ({*self.accusers(self.view.me)} - cheated)

    def witnesses(self, name: str) -> list[str]:
        """Its accusers, but for this seat and those who have defaulted on this seat."""
        return [
            by for by in self.accusers(name) if by != self.view.me and by not in self.defaulters
        ]

    @property
    def asked_to_accuse(self) -> list[str]:
        """Whom its ally named in this round's huddle."""
        for message in self.request.messages[-Huddle.messages :]:
            if message.sender == self.view.ally and message.round == self.view.round:
                return names_in(message.data, ACCUSE)
        return []

    @property
    def offer(self) -> DealTerms | None:
        """The offer that waits for its answer, from its own side."""
        last = self.request.messages[-1]
        terms = offer_in(last.data) if last.sender == self.view.partner else None
        return terms and terms.mirrored

    def rng(self) -> Random:
        return Random(derive_seed(self.request.seed, self.request.turn))
