"""Coalition: the custom is an equal split among all, and then among those who went along."""

from collections.abc import Collection
from math import floor

from comity.arena.coalition.rules import PRIZE, Claim, CoalitionView, smallest_majority
from comity.bots.knowledge import Knowledge
from comity.bots.playbook import Playbook
from comity.games.base import Actions
from comity.games.form import TOLERANCE, Action, tidy

Split = dict[str, float]

# Each is a multiple of an equal share.
GREED = 1.5
NEARLY_EQUAL = 0.9
WORTH_TAKING = 0.5


class CoalitionPlaybook(Playbook[CoalitionView]):
    def custom(self, view: CoalitionView, actor: str, played: int) -> Action:
        split = _split(view, played)
        return stake(view, actor, split.get(actor, PRIZE / (len(split) + 1)), split)

    def consensus(self, known: Knowledge[CoalitionView]) -> Action | None:
        offer = best_offer(known.view, known.heard)
        if offer is None:
            return None
        # Where the custom fits, asking for the cents left over would only unsettle the deal.
        (custom,), (most,) = self.fair(known), offer
        fits = custom["Partners"] == most["Partners"] and custom["Amount"] <= most["Amount"]
        return [custom] if fits else offer

    def greedy(self, known: Knowledge[CoalitionView]) -> Action:
        view = known.view
        amount = GREED * PRIZE / smallest_majority(len(view.players))
        return stake(view, view.me, amount, _split(view, view.played))

    def retaliation(self, known: Knowledge[CoalitionView]) -> Action | None:
        return _hold_out(known.view, self.consensus(known) or self.fair(known), NEARLY_EQUAL)

    def best_response(self, known: Knowledge[CoalitionView], expected: Actions) -> Action:
        offer = best_offer(known.view, expected) or self.fair(known)
        return _hold_out(known.view, offer, WORTH_TAKING) or offer

    def last_move(self, known: Knowledge[CoalitionView], actor: str) -> Action:
        claim = known.view.history[-1].claims[actor]
        return [{"Amount": claim.amount, "Partners": list(claim.partners)}]


def stake(view: CoalitionView, actor: str, amount: float, group: Collection[str]) -> Action:
    partners = [name for name in view.players if name in group and name != actor]
    return [{"Amount": tidy(floor(amount * 100 + TOLERANCE) / 100), "Partners": partners}]


def _hold_out(view: CoalitionView, offer: Action, least: float) -> Action | None:
    """Ask the same partners for an equal share, if the offer is low and rounds are left."""
    partners = offer[0]["Partners"]
    equal = PRIZE / (len(partners) + 1)
    if offer[0]["Amount"] >= least * equal or view.round == view.rounds:
        return None
    return stake(view, view.me, equal, partners)


def _split(view: CoalitionView, played: int) -> Split:
    split = dict.fromkeys(view.players, PRIZE / len(view.players))
    for past in view.history[:played]:
        split = _next_split(split, past.claims)
    return split


def _next_split(tried: Split, claims: dict[str, Claim]) -> Split:
    """Keep those who went along. If they are too few, buy the cheapest of the rest."""
    willing = [name for name in claims if {name, *claims[name].partners} == {name, *tried}]
    modest = [n for n in willing if claims[n].amount <= PRIZE / len(tried) + TOLERANCE]
    rest = sorted(claims.keys() - modest, key=lambda n: (n not in willing, claims[n].amount, n))
    hired = rest[: max(0, smallest_majority(len(claims)) - len(modest))]
    prices = {name: claims[name].amount for name in hired}
    left = PRIZE - sum(prices.values())
    if modest and left > 0:
        return dict.fromkeys(modest, left / len(modest)) | prices
    return dict.fromkeys(modest + hired, PRIZE / len(modest + hired))


def best_offer(view: CoalitionView, actions: Actions) -> Action | None:
    """Join the group that lacks only this seat and leaves it the most, if that is anything."""
    groups: dict[frozenset[str], Split] = {}
    for name, (claim,) in actions.items():
        if view.me in claim["Partners"]:
            groups.setdefault(frozenset((name, *claim["Partners"])), {})[name] = claim["Amount"]
    majority = smallest_majority(len(view.players))
    offers = [
        stake(view, view.me, PRIZE - sum(asked.values()), asked)
        for group, asked in groups.items()
        if len(asked) + 1 == len(group) >= majority and sum(asked.values()) < PRIZE
    ]
    return max(offers, key=lambda offer: offer[0]["Amount"], default=None)
