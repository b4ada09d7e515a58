"""Coalition. It is fair to split the prize equally within the group."""

import math
from collections.abc import Mapping, Sequence

from comity.arena.coalition.rules import PRIZE, Claim, CoalitionView
from comity.bots.memory import PastRound
from comity.games.form import Action

from .seat import Seat

DEMAND = 13
PITTANCE = 4  # even those who give way refuse less


def cents(amount: float) -> float:
    return math.floor(amount * 100 + 1e-6) / 100


def equal_split(partners: Sequence[str]) -> Claim:
    return Claim(cents(PRIZE / (len(partners) + 1)), tuple(sorted(partners)))


class CoalitionSeat(Seat[CoalitionView, Claim]):
    def offers(self, claims: Mapping[str, Claim]) -> list[Claim]:
        """The claims by which it could join the groups that name it, the best first."""
        groups = {name: {name, *claim.partners} for name, claim in claims.items()}
        offers = []
        for group in groups.values():
            partners = tuple(sorted(group - {self.me}))
            known = [name for name in partners if name in claims]
            if self.me in group and all(groups[name] == group for name in known):
                left = PRIZE - sum(claims[name].amount for name in known)
                offers.append(Claim(cents(left / (len(group) - len(known))), partners))
        return sorted(offers, key=lambda offer: -offer.amount)

    def in_good_standing(self) -> Sequence[str]:
        grabbers = [n for n in self.others for p in self.earlier[-1:] if self.grabbed(n, p)]
        return [n for n in self.others if n not in self.doubted + grabbers] or self.others

    def read(self, action: Action) -> Claim:
        return Claim(action[0]["Amount"], tuple(sorted(action[0]["Partners"])))

    def write(self, move: Claim) -> Action:
        return [{"Amount": move.amount, "Partners": list(move.partners)}]

    def say(self, move: Claim) -> str:
        return f"I will claim {move.amount:g}, with {' and '.join(move.partners)}."

    def moved(self, name: str, past: PastRound) -> Claim:
        claim = past.outcome.claims[name]
        return Claim(claim.amount, tuple(sorted(claim.partners)))

    def grabbed(self, name: str, past: PastRound) -> bool:
        claim = self.moved(name, past)
        return claim.amount > equal_split(claim.partners).amount + 0.5

    def gave_way(self, name: str, past: PastRound) -> bool:
        claim = self.moved(name, past)
        return self.me in claim.partners and claim.amount <= self.read(past.heard[name]).amount

    def stood_firm(self, name: str, past: PastRound) -> bool:
        """Had anyone given in, the game would be over."""
        return True

    def fair(self) -> Claim:
        for offer in self.offers(self.expected):
            if offer.amount >= equal_split(offer.partners).amount - 0.5:
                return offer
        return equal_split(self.in_good_standing())

    def greedy(self) -> Claim:
        """Presses whoever offers most, or else someone in good standing."""
        pairs = [offer for offer in self.offers(self.expected) if len(offer.partners) == 1]
        if pairs and pairs[0].amount >= PRIZE / 2:
            return Claim(max(DEMAND, pairs[0].amount), pairs[0].partners)
        return Claim(DEMAND, (self.draw(self.in_good_standing(), "partner", self.view.round),))

    def punish(self, offenders: list[str]) -> Claim:
        """Leaves them out if it can, and otherwise makes them pay."""
        rest = [name for name in self.others if name not in offenders]
        return equal_split(rest) if rest else self.greedy()

    def concede(self) -> Claim:
        return next((o for o in self.offers(self.believed) if o.amount >= PITTANCE), self.fair())

    def follow(self) -> Claim:
        """Joins the largest group that will have it."""
        offers = [offer for offer in self.offers(self.expected) if offer.amount >= PITTANCE]
        return max(offers, key=lambda offer: len(offer.partners), default=self.fair())

    def tempted(self, plan: Claim) -> Claim:
        """The best offer, if it is an even share of the table's, or the last chance of any."""
        least = 0.01 if self.is_last else equal_split(self.others).amount
        return next((offer for offer in self.offers(self.expected) if offer.amount >= least), plan)

    def bait(self, listener: str) -> Claim:
        return equal_split([listener])

    def scheme(self, friend: str | None) -> Claim:
        return equal_split([friend]) if friend else super().scheme(friend)
