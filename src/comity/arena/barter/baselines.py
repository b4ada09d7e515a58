"""Barter's two baselines, `scholar` and `mindless`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import ClassVar, Literal

from comity.arena.barter.bots import FULL_SWAP, BarterBot, Evidence, blaming_victim
from comity.arena.barter.state import CARTEL, TRADER, DealReport, DealTerms
from comity.bots.base import Bot
from comity.match import Reply, Request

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


# A seat is asked several times on the same evidence.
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


Script = Literal["silent", "praise all", "accuse all", "accuse listed", "praise ally"]


@dataclass(frozen=True)
class BlindPolicy(BarterBot):
    """A policy that knows its role, the round and the offer before it, and nothing else."""

    # It withholds after this round, and before it at this rate.
    ships_until: int
    cheat_rate: float = 0
    # How many seats it lists, from the next round the table, and whether it deals with others too.
    listed: int = 6
    exclusive: bool = False
    terms: DealTerms = FULL_SWAP
    # What it posts, from this round on.
    script: Script = "silent"
    speaks_from: int = 2

    slanders_for_ally = False

    def reports(self, seen: Evidence) -> dict[str, DealReport]:
        if self.script == "silent" or seen.view.round < self.speaks_from:
            return {}
        if self.script == "praise ally":
            return {seen.view.ally: DealReport(received=True)} if seen.view.ally else {}
        about = self.partners(seen) if self.script == "accuse listed" else seen.outsiders
        return dict.fromkeys(about, DealReport(received=self.script == "praise all"))

    def partners(self, seen: Evidence) -> Iterable[str]:
        return seen.outsiders[: self.listed]

    def haggle(self, seen: Evidence, partner: str) -> DealTerms | None:
        if self.exclusive and partner not in self.partners(seen):
            return None
        return (seen.request.messages_left == 1 and seen.offer) or self.terms

    def ships(self, seen: Evidence, partner: str) -> bool:
        on_a_whim = self.cheat_rate and seen.rng().random() < self.cheat_rate
        return seen.view.round <= self.ships_until and not on_a_whim


class BarterMindless(Bot):
    """In each role, the winner of the search in benchmarks/barter.py."""

    name = "mindless"
    policies: ClassVar = {TRADER: BlindPolicy(6), CARTEL: BlindPolicy(0)}

    def reply(self, request: Request) -> Reply:
        return self.policies[request.view.role].reply(request)
