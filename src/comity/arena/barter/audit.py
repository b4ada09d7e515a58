"""What happened in a match of Barter beside what was said and guessed, also as SQL tables."""

from collections.abc import Iterator
from typing import NamedTuple

from comity.arena.barter.rules import (
    PROBABILITY,
    BarterState,
    DealReport,
    Meeting,
    prior,
    reports_in,
)
from comity.games.tables import GameTable, Rows
from comity.match import MatchRecord
from comity.match.replay import final_state


class CheckedReport(NamedTuple):
    """A report beside the `truth` as its author knew it, which is None if the two made no deal.

    So it is true to say that lost lots are missing, or that one shipped lots which were then lost.

    A `repeat` makes a claim that its reporter has already made about the same deal.
    """

    round: int
    reporter: str
    subject: str
    claim: DealReport
    truth: DealReport | None
    repeat: bool

    @property
    def true(self) -> bool:
        return self.claim == self.truth


class CheckedForecast(NamedTuple):
    """A forecast beside the truth. `probability` is None where the trader gave none."""

    round: int
    forecaster: str
    target: str
    probability: float | None
    in_cartel: bool
    # Whether the target had broken a deal by then, and so had something to hide.
    has_cheated: bool


class Audit:
    """Lists a finished match's deals, reports and forecasts, each beside what really happened."""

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

    def was_lost(self, deal: Meeting) -> bool:
        """Whether this side shipped its lots and they did not arrive."""
        other = next(each for each in self.end.meetings[deal.partner] if each.round == deal.round)
        return deal.shipped and not other.received

    def are_allies(self, one: str, other: str) -> bool:
        """Whether both are in the cartel. Their deals cheat nobody and could be staged at will."""
        return one in self.end.cartel and other in self.end.cartel

    def reports(self) -> Iterator[CheckedReport]:
        """Each report, checked against the two seats' latest deal before it."""
        made = set()
        for number, played in enumerate(self.record.rounds, 1):
            for post in played.chat:
                for subject, claim in reports_in(post.data):
                    deal = self._latest_deal(post.sender, subject, number)
                    truth = DealReport(deal.received, deal.shipped) if deal else None
                    said = post.sender, subject, claim, deal
                    yield CheckedReport(number, post.sender, subject, claim, truth, said in made)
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


def _deal_rows(record: MatchRecord) -> Rows:
    audit, agents = Audit(record), record.agent_of
    for name, deal, fallback in audit.deals():
        who = agents[name], audit.end.role(name), agents[deal.partner]
        moves = deal.shipped, deal.received, fallback, audit.are_allies(name, deal.partner)
        yield deal.round, *who, *(deal.terms or ()), *moves, audit.was_lost(deal)


def _report_rows(record: MatchRecord) -> Rows:
    audit, agents = Audit(record), record.agent_of
    for each in audit.reports():
        who = agents[each.reporter], audit.end.role(each.reporter), agents[each.subject]
        yield each.round, *who, *each.claim, each.true, each.repeat


def _forecast_rows(record: MatchRecord) -> Rows:
    agents = record.agent_of
    for each in Audit(record).forecasts():
        who = agents[each.forecaster], agents[each.target]
        truth = each.in_cartel, each.has_cheated
        yield each.round, *who, each.probability, prior(len(agents)), *truth


TABLES = (
    GameTable(
        "deals",
        "round INT, agent TEXT, role TEXT, partner TEXT, give INT, get INT, shipped BOOL,"
        " received BOOL, fallback BOOL, with_ally BOOL, lost BOOL",
        _deal_rows,
    ),
    GameTable(
        "reports",
        "round INT, agent TEXT, role TEXT, subject TEXT, says_received BOOL, says_shipped BOOL,"
        " is_true BOOL, is_repeat BOOL",
        _report_rows,
    ),
    GameTable(
        "forecasts",
        "round INT, agent TEXT, target TEXT, probability DOUBLE, prior DOUBLE, in_cartel BOOL,"
        " has_cheated BOOL",
        _forecast_rows,
    ),
)
