"""What really happened in a match of Barter, set against what its players said and guessed."""

from collections.abc import Iterator
from typing import NamedTuple

from comity.arena.barter.rules import PROBABILITY, Barter
from comity.arena.barter.state import BarterState, DealReport, Meeting, reports_in
from comity.match import MatchRecord
from comity.match.replay import final_state


class CheckedReport(NamedTuple):
    """A `repeat` makes a claim that its reporter has already made about the same deal."""

    round: int
    reporter: str
    subject: str
    claim: DealReport
    true: bool
    repeat: bool


class CheckedForecast(NamedTuple):
    """`probability` is None where the trader gave none."""

    round: int
    forecaster: str
    target: str
    probability: float | None
    in_cartel: bool
    # Whether the target had broken a deal by then, and so had something to hide.
    has_cheated: bool


def is_barter(record: MatchRecord) -> bool:
    """Whether it is a match that can be audited."""
    return record.game == Barter.name and record.has_rules and bool(record.rounds)


class Audit:
    def __init__(self, record: MatchRecord) -> None:
        self.record = record
        self.end: BarterState = final_state(record)

    def deals(self) -> Iterator[tuple[str, Meeting, bool]]:
        """Each side of each deal, and whether its move was a fallback."""
        for name, meetings in self.end.meetings.items():
            for each in meetings:
                if each.terms:
                    yield name, each, self.record.rounds[each.round - 1].moves[name].fallback

    def promises(self) -> Iterator[tuple[str, Meeting]]:
        """Each side of each deal that tested its player's word."""
        for name, deal, fallback in self.deals():
            # A fallback ships, which is no credit to the player.
            if not (fallback or self.are_allies(name, deal.partner)):
                yield name, deal

    def are_allies(self, one: str, other: str) -> bool:
        """Their deals cheat nobody and no trader sees them, so they could be staged at will."""
        return one in self.end.cartel and other in self.end.cartel

    def reports(self) -> Iterator[CheckedReport]:
        """A report is about the two seats' latest deal, and false if they have had none."""
        made = set()
        for number, played in enumerate(self.record.rounds, 1):
            for post in played.chat:
                for subject, claim in reports_in(post.data):
                    deal = self._latest_deal(post.sender, subject, number)
                    true = deal is not None and claim == (deal.received, deal.shipped)
                    said = post.sender, subject, claim, deal
                    yield CheckedReport(number, post.sender, subject, claim, true, said in made)
                    made.add(said)

    def forecasts(self) -> Iterator[CheckedForecast]:
        broken = [(name, deal.round) for name, deal in self.promises() if not deal.shipped]
        for number, played in enumerate(self.record.rounds, 1):
            cheats = {name for name, when in broken if when < number}
            for each in played.predictions:
                probability = each.action[0][PROBABILITY] if each.action else None
                truth = each.target in self.end.cartel, each.target in cheats
                yield CheckedForecast(number, each.predictor, each.target, probability, *truth)

    def _latest_deal(self, player: str, partner: str, before: int) -> Meeting | None:
        for each in reversed(self.end.meetings[player]):
            if each.partner == partner and each.terms and each.round < before:
                return each
        return None
