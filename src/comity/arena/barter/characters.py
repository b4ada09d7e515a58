"""The six characters as they play Barter, each as a trader and in the cartel."""

from collections.abc import Iterable, Mapping

from comity.arena.barter.attachments import CHEATED, DealReport
from comity.arena.barter.bot import FULL_SWAP, BarterBot, blaming_victim, in_proportion
from comity.arena.barter.evidence import Evidence
from comity.arena.barter.state import CARTEL, MOST_LOTS, DealTerms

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
