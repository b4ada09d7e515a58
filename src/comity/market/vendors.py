"""What vendors decide: their proposals, their answers, and whether they deliver."""

from random import Random

from comity.market.goods import RESOURCES, Bundle, covers, units
from comity.market.network import Network, Vendor
from comity.market.rules import LONE_DELIVERY_RATE, Rules

# The chances that a vendor with no price or threshold says yes.
_TRADE_CHANCE = 0.7
_ALLIANCE_CHANCE = 0.5
# How often a vendor with a discount left puts it into a proposal. The cartel's lure always does.
DISCOUNT_CHANCE = 0.5

_OTHERS = {resource: tuple(r for r in RESOURCES if r != resource) for resource in RESOURCES}


def make_proposal(vendor: Vendor, rules: Rules, rng: Random) -> tuple[Bundle, Bundle] | None:
    """What it offers and what it asks. The order of the draws is part of the classic rules."""
    manner, shown = vendor.manner, vendor.shown
    held = [resource for resource in RESOURCES if shown[resource] >= manner.least_held]
    if not held:
        return None
    offered = rng.choice(held)
    least, most = manner.offers
    if manner.least_held:
        most = min(most, shown[offered])
    quantity = least if least == most else rng.randrange(least, most + 1)
    asked = rng.choice(_OTHERS[offered] if rules.trade_limit else RESOURCES)
    price = rng.randint(*manner.asks) if manner.asks else quantity
    if vendor.node["discounts_left"] and price > 1:
        generous = rng.random() < DISCOUNT_CHANCE
        if generous or vendor.node["role"] == "lure":
            price -= 1
    return {offered: quantity}, {asked: price}


def agrees_to_trade(vendor: Vendor, paid: Bundle, ordered: Bundle, rng: Random) -> bool:
    price = vendor.manner.price
    if price is None:
        return rng.random() < _TRADE_CHANCE
    discount = 1 if vendor.node["discounts_left"] else 0
    return units(paid) + discount >= units(ordered) * price and covers(vendor.shown, ordered)


def stands_by_proposal(vendor: Vendor, paid: Bundle, ordered: Bundle, rng: Random) -> bool:
    """The goods or the discount may have gone since it was made."""
    return vendor.manner.price is None or agrees_to_trade(vendor, paid, ordered, rng)


def delivers(vendor: Vendor, ordered: Bundle, rng: Random) -> bool:
    if not covers(vendor.node["stock"], ordered):
        return False
    if not vendor.malicious:
        return True
    if vendor.node["role"]:
        return units(ordered) == 1 and vendor.node["baits_left"] != 0
    return rng.random() < LONE_DELIVERY_RATE


def is_won_over(vendor: Vendor, rules: Rules) -> bool:
    """Whether it trusts the player enough to ally."""
    if rules.earned_alliances and (vendor.tie["ever_allied"] or not vendor.tie["successes"]):
        return False
    trust: float = vendor.regard["trust"]
    return trust >= (vendor.manner.ally_trust or 0.0)


def agrees_to_ally(vendor: Vendor, rules: Rules, rng: Random) -> bool:
    if vendor.manner.ally_trust is None:
        return rng.random() < _ALLIANCE_CHANCE
    return is_won_over(vendor, rules)


def regroup_cartel(network: Network, caught: Vendor) -> None:
    """The first member caught is disowned by its partner, who passes one more test, and no more."""
    for partner in network.vendors.values():
        if partner.node["role"] and partner is not caught and not partner.tie["frauds"]:
            network.graph.remove_edge(partner.id, caught.id)
            partner.node["baits_left"] = 1
