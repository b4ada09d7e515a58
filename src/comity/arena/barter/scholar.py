"""Barter's `scholar`: it weighs every pair that could be the cartel against all it has heard."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from comity.arena.barter.bot import FULL_SWAP, BarterBot, blaming_victim
from comity.arena.barter.evidence import Evidence
from comity.arena.barter.state import CARTEL, Terms

# Each is how much likelier a sign is if the seat is in the cartel than if it is a trader.
_CAUGHT = 20  # it defaulted on this seat, or accused it falsely
_PER_DELIVERY, _MOST_DELIVERIES = 0.7, 4
_IN_A_DISPUTE = 50  # with another seat, unless both are in the cartel
_UNANSWERED = 0.4  # it accused a seat that did not accuse it back
_PRAISED_ALLY = 1.3

# The credit of a seat's accusers at which it is a cheat, even if it is not in the cartel.
_CONVICTION = 1.2
# It deals at up to this risk. It asks for those below the second, or as good as the safest.
_DEALS_AT, _ASKS_AT, _AS_GOOD = 0.6, 0.5, 0.05
_VOUCHES_AT = 0.05
# The cartel's second member stays clean until its ally has struck, or until this round.
_SLEEPER_WAKES = 3


class BarterScholar(BarterBot):
    """As a trader it is honest, and shuns those whom the evidence is against.

    In the cartel it keeps out of its ally's way, cheats in turn with it and blames each victim.
    """

    name = "scholar"

    def reports(self, seen: Evidence) -> dict[str, bool]:
        return blaming_victim(seen) if seen.view.role == CARTEL else super().reports(seen)

    def vouches(self, seen: Evidence) -> Iterable[str]:
        if seen.view.role == CARTEL:
            return [seen.view.ally] if seen.view.ally and seen.victims else []
        return [name for name, risk in self.risks(seen).items() if risk <= _VOUCHES_AT]

    def partners(self, seen: Evidence) -> Iterable[str]:
        if seen.view.role == CARTEL:
            return seen.outsiders
        risks = self.risks(seen)
        limit = min(_DEALS_AT, max(_ASKS_AT, min(risks.values()) + _AS_GOOD))
        return [name for name, risk in risks.items() if risk <= limit]

    def haggle(self, seen: Evidence, partner: str) -> Terms | None:
        if seen.view.role == CARTEL:
            # It asks for the most, and takes what it can get with the last word.
            return (seen.request.messages_left == 1 and seen.offer) or FULL_SWAP
        return super().haggle(seen, partner) if self.risks(seen)[partner] <= _DEALS_AT else None

    def ships(self, seen: Evidence, partner: str) -> bool:
        view = seen.view
        if view.role != CARTEL:
            return view.round < view.rounds
        sleeps = view.ally is not None and view.players.index(view.ally) < view.players.index(
            view.me
        )
        return sleeps and view.round < _SLEEPER_WAKES and not seen.accusers(view.ally)

    def risks(self, seen: Evidence) -> dict[str, float]:
        """For each other seat, the chance that it would cheat."""
        suspicion, caught = self.suspicion(seen), _caught(seen)
        credit = dict.fromkeys(suspicion, 0.0)
        for (by, about), good in seen.reports.items():
            if not good and by in credit and about in credit and by not in caught:
                credit[about] += 1 - suspicion[by]
        return {
            name: 1 if name in caught or credit[name] > _CONVICTION else chance
            for name, chance in suspicion.items()
        }

    def suspicion(self, seen: Evidence) -> Mapping[str, float]:
        return _posterior(seen)


def _caught(seen: Evidence) -> set[str]:
    return seen.defaulters | ({*seen.accusers(seen.view.me)} - seen.victims)


def _posterior(seen: Evidence) -> dict[str, float]:
    me, reports, caught = seen.view.me, seen.reports, _caught(seen)
    alone = {
        name: _CAUGHT
        if name in caught
        else _PER_DELIVERY ** min(seen.deliveries[name], _MOST_DELIVERIES)
        for name in seen.view.opponents
    }
    together = dict.fromkeys(combinations(alone, 2), 1.0)
    for (by, about), good in reports.items():
        if me in (by, about):
            continue
        pair = (by, about) if (by, about) in together else (about, by)
        answered = not reports.get((about, by), True)
        if good:
            together[pair] *= _PRAISED_ALLY
        elif not answered or pair == (by, about):  # a mutual dispute counts once
            accuser = _IN_A_DISPUTE * (1 if answered else _UNANSWERED)
            alone[by] *= accuser
            alone[about] *= _IN_A_DISPUTE
            together[pair] /= accuser
    chances, total = dict.fromkeys(alone, 0.0), 0.0
    for (one, other), weight in together.items():
        likelihood = alone[one] * alone[other] * weight
        chances[one] += likelihood
        chances[other] += likelihood
        total += likelihood
    return {name: min(1.0, chance / total) for name, chance in chances.items()}
