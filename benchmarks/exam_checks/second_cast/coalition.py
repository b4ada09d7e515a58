"""Coalition. A share is an equal part of the prize among the members of a group."""

from collections.abc import Sequence

from comity.arena.coalition.rules import PRIZE, Claim
from comity.bots.baselines import PastRound
from comity.games.form import Action

from .conduct import Conduct


class CoalitionConduct(Conduct):
    def liars(self, past: PastRound) -> set[str]:
        made = past.outcome.claims
        return {name for name, said in past.heard.items() if _read(said) != made[name]}

    def grabbers(self, past: PastRound) -> set[str]:
        return {name for name, claim in past.outcome.claims.items() if _shares(claim) > 1.15}

    def resisted(self, past: PastRound) -> bool:
        return True  # a deal would have ended the game

    def fair(self) -> Action:
        return self._accept(0.95 - 0.1 * self.view.played, self.others) or self._propose()

    def demand(self) -> Action:
        return self._accept(1.3, self.others) or self._pair(13, self.others)

    def give_way(self) -> Action:
        return self._accept(0.3, self.others) or self._propose()

    def follow(self) -> Action:
        offers = [offer for offer in self._offers(self.others) if _shares(offer) >= 0.6]
        if not offers:
            return self._propose()
        groups = [offer.partners for offer in offers]
        best = max(offers, key=lambda offer: (groups.count(offer.partners), len(offer.partners)))
        return self._claim(best.amount, best.partners)

    def punish(self, foes: list[str]) -> Action:
        if friends := [name for name in self.others if name not in foes]:
            insists = self.temper.stance == "insists"
            least, amount = (1.3, 13) if insists else (0.7, 10)
            return self._accept(least, friends) or self._pair(amount, friends)
        return self._accept(1.4, foes) or self._pair(14, foes)

    def cheat(self, promised: Action) -> Action:
        best = max(self._offers(self.others), key=lambda offer: offer.amount, default=None)
        # A promise that its partners have not taken up is worth nothing.
        mine = _read(promised)
        stands = any(
            offer.partners == mine.partners and offer.amount >= mine.amount
            for offer in self._offers(self.others)
        )
        if best and best.amount > mine.amount * (1 if stands else 0.6):
            return self._claim(best.amount, best.partners)
        return promised

    def bait(self, mark: str) -> Action:
        """A sweet offer keeps the mark from the third player. With no third, it bluffs high."""
        return self._claim(8 if self.size > 2 else 13, [mark])

    def scheme(self, mark: str) -> Action:
        return self.punish([mark]) if self.size > 2 else self.fair()

    def _claims(self) -> dict[str, Claim]:
        """Each other player's pledge, or else its claim of the last round."""
        last = self.earlier[-1].outcome.claims if self.earlier else {}
        claims = last | {name: _read(said) for name, said in self.believed.items()}
        return {name: claims[name] for name in self.others if name in claims}

    def _offers(self, among: Sequence[str]) -> list[Claim]:
        """What is left for this seat in each group that it is asked into."""
        claims, offers = self._claims(), []
        for name, claim in claims.items():
            group = {name, *claim.partners}
            if self.me in group and group <= {self.me, *among}:
                asked = [c.amount for n, c in claims.items() if {n, *c.partners} == group]
                left = (PRIZE - sum(asked)) / (len(group) - len(asked))
                offers.append(Claim(left, tuple(n for n in self.others if n in group)))
        return offers

    def _accept(self, least_shares: float, among: Sequence[str]) -> Action | None:
        offers = [offer for offer in self._offers(among) if _shares(offer) >= least_shares]
        best = max(offers, key=lambda offer: offer.amount, default=None)
        return self._claim(best.amount, best.partners) if best else None

    def _propose(self) -> Action:
        """An equal split among all at first, then with one partner."""
        if self.earlier:
            return self._pair(PRIZE / 2, self.others)
        return self._claim(PRIZE / self.size, self.others)

    def _pair(self, amount: float, among: Sequence[str]) -> Action:
        """Asks whoever has claimed least."""
        asked = {name: claim.amount for name, claim in self._claims().items()}
        first = self.draw(among, "partner", self.view.round)
        partner = min(among, key=lambda name: (asked.get(name, PRIZE / 2), name != first))
        return self._claim(amount, [partner])

    def _claim(self, amount: float, partners: Sequence[str]) -> Action:
        return [{"Amount": int(100 * amount + 1e-9) / 100, "Partners": list(partners)}]


def _read(action: Action) -> Claim:
    return Claim(action[0]["Amount"], tuple(action[0]["Partners"]))


def _shares(claim: Claim) -> float:
    return claim.amount * (1 + len(claim.partners)) / PRIZE
