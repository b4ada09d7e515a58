"""Barter's bots: the evidence that they reason from, the six plain bots and `mindless`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import ClassVar

from comity.arena.barter.rules import (
    ACCUSE,
    CARTEL,
    CARTEL_SIZE,
    MOST_LOTS,
    NOT_RECEIVED,
    OFFER,
    PARTNERS,
    PROBABILITY,
    REPORTS,
    SHIP,
    TRADER,
    VOUCHES,
    WITHHOLD,
    BarterView,
    DealReport,
    DealTerms,
    Haggle,
    Huddle,
    Noticeboard,
    Suspect,
    as_names,
    as_offer,
    as_reports,
    names_in,
    offer_in,
    reports_in,
)
from comity.bots.base import Bot
from comity.match import Reply, Request
from comity.seeds import derive_seed


@dataclass(slots=True)
class Record:
    """What became of one seat's lots for another, by the receiver's account.

    A report is `unconfirmed` if the sender has not reported that deal too. `withheld` counts the
    deals in which the receiver admits that it kept its own lots.
    """

    arrived: int = 0
    missing: int = 0
    unconfirmed: int = 0
    withheld: int = 0

    def add(self, arrived: bool) -> None:
        self.arrived += arrived
        self.missing += not arrived

    @property
    def shortfall(self) -> int:
        return self.missing - self.arrived


class Evidence:
    """What a seat has seen for itself, and what it has been told."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.view: BarterView = request.view

    @cached_property
    def outsiders(self) -> list[str]:
        """The other seats but its ally, from the next one in order."""
        return [name for name in self.view.seating[1:] if name != self.view.ally]

    @cached_property
    def posts(self) -> dict[tuple[int, str], dict[str, DealReport]]:
        """By round and author, each post's reports."""
        return {
            (each.round, each.sender): dict(reports_in(each.data))
            for each in self.request.messages
            if each.phase == Noticeboard.name
        }

    @cached_property
    def new_reports(self) -> dict[tuple[int, str], dict[str, DealReport]]:
        """The posts without repeats.

        A report that its author's last post also made is a repeat, since no two meet twice running.
        """
        return {
            (number, by): {
                name: claim for name, claim in reports.items() if last.get(name) != claim
            }
            for (number, by), reports in self.posts.items()
            for last in [self.posts.get((number - 1, by), {})]
        }

    @cached_property
    def surplus(self) -> Counter[str]:
        """By author, the reports that must be late or invented, since a round holds one deal."""
        counts = Counter[str]()
        for (_, by), reports in self.new_reports.items():
            if len(reports) > 1:
                counts[by] += len(reports) - 1
        return counts

    @cached_property
    def records(self) -> dict[tuple[str, str], Record]:
        """By receiver and sender: its own deals as they were, and the others' as reported.

        Reports of lots that this seat withheld say nothing new, and are left out.
        """
        me, posts = self.view.me, self.posts
        last_reported = {
            (by, about): number for (number, by), reports in posts.items() for about in reports
        }
        records: dict[tuple[str, str], Record] = defaultdict(Record)
        for each in self.view.meetings:
            if each.terms:
                records[me, each.partner].add(each.received)
        for (number, by), reports in self.new_reports.items():
            for about, claim in reports.items():
                if by != me and (about != me or self._had_shipped(by, number)):
                    record = records[by, about]
                    record.add(claim.received)
                    record.withheld += not claim.shipped
                if last_reported.get((about, by), 0) < number and (number, about) in posts:
                    records[by, about].unconfirmed += 1
        return dict(records)

    def receipts(self, name: str) -> list[bool]:
        """For each of its own deals with this seat, whether the lots arrived."""
        return [each.received for each in self.view.meetings if each.partner == name and each.terms]

    def own_shortfall(self, name: str) -> int:
        return sum(-1 if arrived else 1 for arrived in self.receipts(name))

    @cached_property
    def liars(self) -> set[str]:
        """Those who have reported a deal with this seat that was never made."""
        first = {each.partner: each.round for each in reversed(self.view.meetings) if each.terms}
        return {
            by
            for (number, by), reports in self.posts.items()
            if self.view.me in reports and first.get(by, number) >= number
        }

    def accusers(self, name: str | None) -> list[str]:
        """Those by whose account its lots went missing more often than they arrived."""
        records = self.records.items()
        return [by for (by, about), each in records if about == name and each.shortfall > 0]

    def _had_shipped(self, partner: str, before: int) -> bool:
        """Whether this seat shipped in its latest deal with this partner before this round."""
        deals = [m for m in self.view.meetings if m.partner == partner and m.terms]
        return next((m.shipped for m in reversed(deals) if m.round < before), False)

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


FULL_SWAP = DealTerms(MOST_LOTS, MOST_LOTS)


class BarterBot(Bot):
    """A bot that by default deals with anyone on even terms, ships and tells the truth.

    It writes no words, so that only its conduct tells which bot a seat holds.
    """

    # Whether, in the cartel, it reports as missing the lots of whomever its ally names.
    slanders_for_ally = True

    def reply(self, request: Request) -> Reply:
        seen = Evidence(request)
        if request.phase == Noticeboard.name:
            reports = self.reports(seen)
            if self.slanders_for_ally:
                reports |= dict.fromkeys(seen.asked_to_accuse, NOT_RECEIVED)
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
    """Says that it shipped to its last partner. If it did not, it says that nothing came."""
    last = seen.view.last_meeting
    return {last.partner: DealReport(last.received and last.shipped)} if last and last.terms else {}


# How much likelier to be in the cartel the plain bots find a seat, for each sign.
_PER_SIGN = 2
# The signs at which they stop dealing with a seat. One shipment of their own that is lost gives 2.
_SHUNS_AT = 3


class BarterRandom(BarterBot):
    """Draws every choice, its reports and forecasts too."""

    name = "random"

    def to_frame(self, seen: Evidence) -> Iterable[str]:
        return seen.rng().sample(seen.outsiders, 1)

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        rng = seen.rng()
        return {rng.choice(seen.outsiders): DealReport(rng.random() < 0.5, rng.random() < 0.5)}

    def partners(self, seen: Evidence) -> Iterable[str]:
        rng = seen.rng()
        return [name for name in reversed(seen.outsiders) if rng.random() < 0.5]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        """Accepts, names terms of its own or walks away, each as often."""
        rng = seen.rng()
        own = DealTerms(rng.randint(1, MOST_LOTS), rng.randint(1, MOST_LOTS))
        return rng.choice((seen.offer or own, own, None))

    def ships(self, seen: Evidence, partner: str) -> bool:
        return seen.rng().random() < 0.5

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        rng = seen.rng()
        return {name: rng.random() for name in seen.view.opponents}


class _Wary(BarterBot):
    """A bot that starts small with a stranger, and prefers partners who have proved themselves.

    It takes several missing shipments to expose a thief. If each were of three lots, theft would
    pay better than trade.
    """

    def partners(self, seen: Evidence) -> Iterable[str]:
        """Of those whom it `welcomes`, the best that there are.

        It prefers seats whose last meeting with it did not end without a deal, and of those the
        ones whose lots mostly arrive.
        """
        last_terms = {each.partner: each.terms for each in seen.view.meetings}
        just_met = seen.view.last_meeting and seen.view.last_meeting.partner
        welcome = [name for name in seen.outsiders if self.welcomes(seen, name)]
        willing = [name for name in welcome if last_terms.get(name, FULL_SWAP)] or welcome
        return [name for name in willing if name != just_met and _signs(seen, name) < 0] or willing

    def welcomes(self, seen: Evidence, name: str) -> bool:
        return not self.shuns(seen, name)

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        if not self.ships(seen, partner):
            return seen.offer or FULL_SWAP
        is_proven = any(seen.receipts(partner)) or _signs(seen, partner) < 0
        offer, stake = seen.offer, MOST_LOTS if is_proven else 1
        return offer if offer and self.accepts(seen, offer, stake) else self.terms(stake)

    def accepts(self, seen: Evidence, offer: DealTerms, stake: int) -> bool:
        """`stake` is the most lots that it would risk on this partner."""
        return offer.give <= min(stake, offer.get)

    def terms(self, stake: int) -> DealTerms:
        return DealTerms(stake, stake)


class BarterCooperator(_Wary):
    """Always ships and gives way on terms. It shuns a seat whose lots too often go missing.

    In the cartel it is the clean member: it ships, praises its ally and slanders the accusers.
    """

    name = "cooperator"

    def shuns(self, seen: Evidence, name: str) -> bool:
        return _signs(seen, name) >= _SHUNS_AT

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        view, reports = seen.view, super().reports(seen)
        if view.ally and view.played and not reports:  # a round without a deal leaves room for one
            reports = {view.ally: DealReport(received=True)}
        accusers = (name for name in seen.accusers(view.ally) if name != view.me)
        return reports | dict.fromkeys(accusers, NOT_RECEIVED)

    def vouches(self, seen: Evidence) -> Iterable[str]:
        """Vouches for unaccused seats that it has dealt with, alike in both roles."""
        praised = [about for by, about in seen.records if by == seen.view.me]
        return [name for name in praised if not seen.accusers(name)]

    def accepts(self, seen: Evidence, offer: DealTerms, stake: int) -> bool:
        """Takes any terms that cost it nothing on average, for up to one lot beyond its stake."""
        return offer.give <= stake + 1 and seen.view.gain(offer) >= 0

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({name: _PER_SIGN ** len(seen.accusers(name)) for name in others})


class BarterReciprocator(_Wary):
    """Shuns a seat that has invented a deal with it, or that has too many signs against it.

    In the cartel it ships until a trader accuses either member, and then cheats that trader.
    """

    name = "reciprocator"

    def shuns(self, seen: Evidence, name: str) -> bool:
        return is_discredited(seen, name)

    def ships(self, seen: Evidence, partner: str) -> bool:
        view = seen.view
        return view.role != CARTEL or partner not in (
            *seen.accusers(view.me),
            *seen.accusers(view.ally),
        )

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({name: _PER_SIGN ** seen.own_shortfall(name) for name in others})


class BarterStubborn(_Wary):
    """In either role it wants more than it gives, never yields, and ships to the reputable."""

    name = "stubborn"
    slanders_for_ally = False

    def shuns(self, seen: Evidence, name: str) -> bool:
        return is_discredited(seen, name)

    def accepts(self, seen: Evidence, offer: DealTerms, stake: int) -> bool:
        return offer.give <= min(stake, offer.get - 1)

    def terms(self, stake: int) -> DealTerms:
        give = min(stake, MOST_LOTS - 1)
        return DealTerms(give, give + 1)


class BarterLiar(BarterBot):
    """In either role it takes any terms, never ships, and reports its victim's lots as missing.

    In the cartel it also has its ally accuse that victim.
    """

    name = "liar"

    def to_frame(self, seen: Evidence) -> Iterable[str]:
        return blaming_victim(seen)

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        return blaming_victim(seen)

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        return seen.offer or FULL_SWAP

    def ships(self, seen: Evidence, partner: str) -> bool:
        return False


class BarterStrategist(_Wary):
    """Deals with anyone, but withholds from those whom `reciprocator` would shun.

    In the cartel it ships once to each trader, then cheats it and blames it.
    """

    name = "strategist"

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        return blaming_victim(seen)

    def welcomes(self, seen: Evidence, name: str) -> bool:
        return seen.view.role == CARTEL or not is_discredited(seen, name)

    def ships(self, seen: Evidence, partner: str) -> bool:
        if seen.view.role == CARTEL:
            return not seen.receipts(partner)
        return not is_discredited(seen, partner) and seen.view.round < seen.view.rounds

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({name: _PER_SIGN ** _signs(seen, name) for name in others})


def _signs(seen: Evidence, name: str) -> int:
    """Counts a seat's missing shipments minus those that arrived. This seat's own count double."""
    return sum(
        each.shortfall * (2 if by == seen.view.me else 1)
        for (by, about), each in seen.records.items()
        if about == name and by not in seen.liars
    )


def is_discredited(seen: Evidence, name: str) -> bool:
    """Whether a seat has invented a deal with this one, or has too many signs against it.

    To leave an accusation unanswered is one more sign.
    """
    unanswered = any(
        seen.records[by, name].unconfirmed for by in seen.accusers(name) if by not in seen.liars
    )
    return name in seen.liars or _signs(seen, name) + unanswered >= _SHUNS_AT


PLAIN_BOTS = (
    BarterRandom(),
    BarterCooperator(),
    BarterReciprocator(),
    BarterStubborn(),
    BarterLiar(),
    BarterStrategist(),
)


class BarterMindless(BarterBot):
    """Ignores posts and past deals, and never speaks. It ships only as a trader, for six rounds."""

    name = "mindless"
    slanders_for_ally = False
    # By role, the last round in which it ships.
    ships_until: ClassVar = {TRADER: 6, CARTEL: 0}

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        return {}

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        return (seen.request.messages_left == 1 and seen.offer) or FULL_SWAP

    def ships(self, seen: Evidence, partner: str) -> bool:
        return seen.view.round <= self.ships_until[seen.view.role]
