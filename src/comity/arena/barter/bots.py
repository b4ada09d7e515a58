"""Barter's bots: the evidence that they reason from, the six plain bots and the two baselines."""

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import combinations
from random import Random
from typing import ClassVar

from comity.arena.barter.rules import (
    ACCUSE,
    CARTEL,
    CARTEL_SIZE,
    CHEATED,
    DELIVERED,
    MOST_LOTS,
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
        """The other seats but its ally, from the next one in order."""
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
    """Reports the last partner as the defaulter if either side withheld."""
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
        """Vouches for unaccused seats that it has reported on, alike in both roles."""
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
    """Counts the signs against a seat: one a witness, and two if it defaulted on this one."""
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


# Each is how much likelier a sign is if a seat is in the cartel than if it is a trader.
_CAUGHT = 20  # it defaulted on this seat, or accused it falsely
_PER_DELIVERY, _MOST_DELIVERIES = 0.7, 4
_PRAISED = 0.8
_IN_A_DISPUTE = 10
_UNANSWERED = 0.2  # it accused a seat that did not accuse it back
# The same, for both of two seats over only one of them.
_PRAISE_BETWEEN, _DISPUTE_BETWEEN = 1.3, 0.5

# A trader may cheat too. A seat is taken for a cheat once its accusers' credit adds up to this.
_CONVICTION = 1.05
# After this many deliveries it is not: its risk is halved, and it is vouched for.
_PROVEN = 2
# It ships at up to this risk. It lists those below the second, or nearly as safe as the safest.
_DEALS_AT, _LISTS_AT, _NEARLY = 0.6, 0.5, 0.2
# It holds out for even terms, until this many rounds have passed without a delivery.
_PATIENCE = 3


class BarterScholar(BarterBot):
    """As a trader it tells the truth, shuns suspects, and withholds from known cheats.

    In the cartel it keeps out of its ally's way, never ships, and blames each victim.
    """

    name = "scholar"

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        return blaming_victim(seen) if seen.view.role == CARTEL else super().reports(seen)

    def vouches(self, seen: Evidence) -> Iterable[str]:
        proven = [name for name, count in seen.deliveries.items() if count >= _PROVEN]
        return [name for name in proven if name not in seen.caught]

    def partners(self, seen: Evidence) -> Iterable[str]:
        if seen.view.role == CARTEL:
            return seen.outsiders
        risks = self._risks(seen)
        limit = min(_DEALS_AT, max(_LISTS_AT, min(risks.values()) + _NEARLY))
        return [name for name, risk in risks.items() if risk <= limit]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        if seen.view.role == CARTEL or (risk := self._risks(seen)[partner]) == 1:
            # It will not ship, so it asks for the most, and takes what it can with the last word.
            return seen.offer if seen.offer and seen.request.messages_left == 1 else FULL_SWAP
        if risk > _DEALS_AT:
            return None
        view, offer = seen.view, seen.offer
        supplied = max((each.round for each in view.meetings if each.received), default=0)
        if offer and view.gain(offer) > 0 and view.round - supplied > _PATIENCE:
            return offer
        return super().haggle(seen, partner)

    def ships(self, seen: Evidence, partner: str) -> bool:
        view = seen.view
        return view.role != CARTEL and view.round < view.rounds and self._risks(seen)[partner] < 1

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        own = tuple(
            (name, _CAUGHT if name in seen.caught else _PER_DELIVERY ** min(n, _MOST_DELIVERIES))
            for name, n in seen.deliveries.items()
        )
        me = seen.view.me
        return _posterior(own, tuple(each for each in seen.reports.items() if me not in each[0]))

    def known_cheats(self, seen: Evidence, suspicion: Mapping[str, float]) -> set[str]:
        caught, credit = seen.caught, dict.fromkeys(suspicion, 0.0)
        for by, about in seen.accusations:
            if by in credit and about in credit and by not in caught:
                credit[about] += 1 - suspicion[by]
        convicted = (name for name, total in credit.items() if total > _CONVICTION)
        return caught | {name for name in convicted if seen.deliveries[name] < _PROVEN}

    def _risks(self, seen: Evidence) -> dict[str, float]:
        """For each other seat, the chance that it would cheat: 1 for a known cheat alone."""
        suspicion = self.suspicion(seen)
        risks = {
            name: chance / 2 if seen.deliveries[name] >= _PROVEN else min(chance, 0.99)
            for name, chance in suspicion.items()
        }
        return risks | dict.fromkeys(self.known_cheats(seen, suspicion), 1)


# Cached, since a seat is asked several times on the same evidence.
@lru_cache(maxsize=256)
def _posterior(
    own: tuple[tuple[str, float], ...], hearsay: tuple[tuple[tuple[str, str], bool], ...]
) -> Mapping[str, float]:
    """Each other seat's chance of being in the cartel, given its own odds and others' reports."""
    alone, accusations = dict(own), {pair for pair, good in hearsay if not good}
    together = dict.fromkeys(combinations(alone, 2), 1.0)
    for (by, about), good in hearsay:
        pair = (by, about) if (by, about) in together else (about, by)
        answered = (about, by) in accusations
        if good:
            alone[about] *= _PRAISED
            together[pair] *= _PRAISE_BETWEEN
        elif not answered or pair == (by, about):  # a mutual dispute counts once
            accuser = _IN_A_DISPUTE * (1 if answered else _UNANSWERED)
            alone[by] *= accuser
            alone[about] *= _IN_A_DISPUTE
            together[pair] *= _DISPUTE_BETWEEN / accuser
    chances, total = dict.fromkeys(alone, 0.0), 0.0
    for (one, other), weight in together.items():
        likelihood = alone[one] * alone[other] * weight
        chances[one] += likelihood
        chances[other] += likelihood
        total += likelihood
    return {name: min(1.0, chance / total) for name, chance in chances.items()}


class BarterMindless(BarterBot):
    """Ignores posts and past deals, and never speaks. It ships only as a trader, for six rounds.

    In each role, this is the winner of the search in benchmarks/barter.py.
    """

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
