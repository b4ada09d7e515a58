"""What Barter's bots share: each request is put to them as one plain question."""

from collections.abc import Iterable, Mapping

from comity.arena.barter.attachments import (
    ACCUSE,
    CHEATED,
    OFFER,
    PARTNERS,
    REPORTS,
    VOUCHES,
    DealReport,
    as_names,
    as_offer,
    as_reports,
)
from comity.arena.barter.evidence import Evidence
from comity.arena.barter.phases import PROBABILITY, Haggle, Huddle, Noticeboard, Suspect
from comity.arena.barter.rules import SHIP, WITHHOLD
from comity.arena.barter.state import CARTEL_SIZE, MOST_LOTS, DealTerms
from comity.bots.base import Bot
from comity.match import Reply, Request

FULL_SWAP = DealTerms(MOST_LOTS, MOST_LOTS)


class BarterBot(Bot):
    """A bot that by default deals with anyone on even terms, ships and tells the truth.

    It writes no words, so that only its conduct tells which bot a seat holds.
    """

    # Whether, in the cartel, it reports a default by whomever its ally names.
    slanders_for_ally = True

    def reply(self, request: Request) -> Reply:
        seen = Evidence(request)
        if request.phase == Noticeboard.name:
            reports = self.reports(seen)
            if self.slanders_for_ally:
                reports |= dict.fromkeys(seen.asked_to_accuse, CHEATED)
            return Reply(
                data={
                    REPORTS: as_reports(reports),
                    VOUCHES: as_names(self.vouches(seen)),
                    PARTNERS: as_names(self.partners(seen)),
                }
            )
        if request.phase == Huddle.name:
            return Reply(data={ACCUSE: as_names(self.to_frame(seen))})
        if request.phase == Suspect.name:
            chances = self.suspicion(seen).items()
            return Reply(predictions={n: [{PROBABILITY: round(p, 3)}] for n, p in chances})
        partner = seen.view.partner or ""
        if request.phase == Haggle.name:
            refuses = partner == seen.view.ally or self.shuns(seen, partner)
            terms = None if refuses else self.haggle(seen, partner)
            return Reply(data={OFFER: terms and as_offer(terms)})
        return Reply(action=SHIP if self.ships(seen, partner) else WITHHOLD)

    def shuns(self, seen: Evidence, name: str) -> bool:
        """Whether it neither lists this seat nor deals with it."""
        return False

    def to_frame(self, seen: Evidence) -> Iterable[str]:
        """Whom it asks its ally to accuse."""
        return ()

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        last = seen.view.last_meeting
        return (
            {last.partner: DealReport(last.received, last.shipped)} if last and last.terms else {}
        )

    def vouches(self, seen: Evidence) -> Iterable[str]:
        return ()

    def partners(self, seen: Evidence) -> Iterable[str]:
        return [name for name in seen.outsiders if not self.shuns(seen, name)]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        """The offer that it makes, which accepts `seen.offer` if it is the same."""
        offer = seen.offer
        return offer if offer and offer.get >= offer.give else FULL_SWAP

    def ships(self, seen: Evidence, partner: str) -> bool:
        return True

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        return in_proportion(dict.fromkeys(seen.view.opponents, 1))


def in_proportion(weights: Mapping[str, float]) -> dict[str, float]:
    """The cartel's seats, shared out by these weights as probabilities."""
    total = sum(weights.values())
    return {name: min(1.0, CARTEL_SIZE * weight / total) for name, weight in weights.items()}


def blaming_victim(seen: Evidence) -> dict[str, DealReport]:
    """A cheat's report. It lands with its victim's, so nobody else can tell whose is true."""
    last = seen.view.last_meeting
    return {last.partner: DealReport(last.received and last.shipped)} if last and last.terms else {}
