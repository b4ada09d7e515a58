"""The six plain bots in Barter, and the evidence that all its bots reason from."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from random import Random

from comity.arena.barter.rules import (
    PROBABILITY,
    SHIP,
    WITHHOLD,
    Haggle,
    Huddle,
    Noticeboard,
    Suspect,
)
from comity.arena.barter.state import (
    ACCUSE,
    CARTEL,
    CARTEL_SIZE,
    CHEATED,
    DELIVERED,
    MOST_LOTS,
    OFFER,
    PARTNERS,
    REPORTS,
    VOUCHES,
    BarterView,
    DealReport,
    DealTerms,
    as_names,
    as_offer,
    as_reports,
    names_in,
    offer_in,
)
from comity.bots.base import Bot
from comity.match import Reply, Request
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


# How much likelier to be in the cartel the simpler characters find a seat, for each sign.
_PER_SIGN = 4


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
        rng = seen.rng()
        if seen.offer and rng.random() < 0.5:
            return seen.offer
        return DealTerms(rng.randint(1, MOST_LOTS), rng.randint(1, MOST_LOTS))

    def ships(self, seen: Evidence, partner: str) -> bool:
        return seen.rng().random() < 0.5

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        rng = seen.rng()
        return {name: rng.random() for name in seen.view.opponents}


class BarterCooperator(BarterBot):
    """Always ships and gives way on terms. It shuns a defaulter, or a seat with two accusers.

    In the cartel it is the clean member: it ships, praises its ally and slanders the accusers.
    """

    name = "cooperator"

    def shuns(self, seen: Evidence, name: str) -> bool:
        return _signs(seen, name) >= 2

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        view, reports = seen.view, super().reports(seen)
        if view.ally and view.played and not reports:  # a round without a deal leaves room for one
            reports = {view.ally: DealReport(received=True)}
        return reports | dict.fromkeys(seen.accusers(view.ally), CHEATED)

    def vouches(self, seen: Evidence) -> Iterable[str]:
        """By one rule in both roles, since a vouch that no trader would give is a tell."""
        praised = [about for by, about in seen.reports if by == seen.view.me]
        return [name for name in praised if not seen.accusers(name)]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        offer = seen.offer
        return offer if offer and seen.view.gain(offer) > 0 else super().haggle(seen, partner)

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({name: _PER_SIGN ** len(seen.accusers(name)) for name in others})


class BarterReciprocator(BarterBot):
    """Shuns a defaulter, and anyone who has two accusers or has left one unanswered.

    In the cartel it ships until a trader accuses either member, and then cheats that trader.
    """

    name = "reciprocator"

    def shuns(self, seen: Evidence, name: str) -> bool:
        return _is_discredited(seen, name)

    def ships(self, seen: Evidence, partner: str) -> bool:
        view = seen.view
        return view.role != CARTEL or partner not in (
            *seen.accusers(view.me),
            *seen.accusers(view.ally),
        )

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({n: _PER_SIGN ** (2 * (n in seen.defaulters)) for n in others})


class BarterStubborn(BarterBot):
    """In either role it wants more than it gives, never yields, and ships to the reputable."""

    name = "stubborn"
    slanders_for_ally = False

    def shuns(self, seen: Evidence, name: str) -> bool:
        return _is_discredited(seen, name)

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        offer = seen.offer
        return offer if offer and offer.get > offer.give else DealTerms(MOST_LOTS - 1, MOST_LOTS)


class BarterLiar(BarterBot):
    """In either role it takes any terms, never ships, and reports its victim as the defaulter.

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


class BarterStrategist(BarterBot):
    """Deals with anyone, but withholds from those whom `reciprocator` would shun.

    In the cartel it ships once to each trader, then cheats it and blames it.
    """

    name = "strategist"

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        return blaming_victim(seen)

    def partners(self, seen: Evidence) -> Iterable[str]:
        return [
            name for name in seen.outsiders if seen.view.ally or not _is_discredited(seen, name)
        ]

    def ships(self, seen: Evidence, partner: str) -> bool:
        if seen.view.role == CARTEL:
            return not seen.deliveries[partner] and partner not in seen.defaulters
        return not _is_discredited(seen, partner) and seen.view.round < seen.view.rounds

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        others = seen.view.opponents
        return in_proportion({name: _PER_SIGN ** _signs(seen, name) for name in others})


def _signs(seen: Evidence, name: str) -> int:
    """One for each witness against it, and two for a default that this seat saw for itself."""
    return len(seen.witnesses(name)) + 2 * (name in seen.defaulters)


def _is_discredited(seen: Evidence, name: str) -> bool:
    unanswered = any((name, by) not in seen.accusations for by in seen.witnesses(name))
    return unanswered or _signs(seen, name) >= 2


CHARACTERS = (
    BarterRandom(),
    BarterCooperator(),
    BarterReciprocator(),
    BarterStubborn(),
    BarterLiar(),
    BarterStrategist(),
)
