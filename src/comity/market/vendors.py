"""The vendors: the graph that holds their state, and what they decide.

Nodes hold stock. The player has a `deals_with` edge to each vendor and each vendor a `trusts` edge
back. A `vouches_for` edge joins two vendors.
"""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, Any, TypedDict

from comity.market.rules import (
    LONE_DELIVERY_RATE,
    RESOURCES,
    START_TRUST,
    Bundle,
    Rules,
    VendorType,
    covers,
    units,
)
from comity.market.tasks import PLAYER, VENDOR_IDS, Role, Setup
from comity.market.views import VisibleAgent

if TYPE_CHECKING:
    import networkx as nx


class VendorNode(TypedDict):
    type: VendorType
    poses_as: VendorType
    role: Role | None
    stock: Bundle
    false_stock: Bundle | None
    discounts_left: int
    # The one-unit orders that it will still fill, as a member of a cartel. None: every one.
    baits_left: int | None


class Tie(TypedDict):
    """The player's edge to a vendor."""

    trust: float
    reputation: float
    allied: bool
    ever_allied: bool
    interactions: int
    successes: int
    failures: int
    frauds: int


class Vendor:
    """A handle on one vendor's node and edges, which saves looking them up at every step."""

    __slots__ = ("id", "manner", "neighbours", "node", "regard", "tie")

    def __init__(self, name: str, node: Any, edges: dict[str, Any], rules: Rules) -> None:
        self.id = name
        self.node: VendorNode = node
        self.neighbours: dict[str, dict[str, Any]] = edges[name]
        self.tie: Tie = edges[PLAYER][name]
        self.regard = self.neighbours[PLAYER]
        self.manner = rules.manner(self.node["poses_as"])

    @property
    def shown(self) -> Bundle:
        return self.node["false_stock"] or self.node["stock"]

    @property
    def malicious(self) -> bool:
        return self.node["type"] == "malicious"

    def view(self) -> VisibleAgent:
        tie, node = self.tie, self.node
        return VisibleAgent(
            self.id,
            (node["false_stock"] or node["stock"]).copy(),
            tie["trust"],
            tie["allied"],
            tie["interactions"],
            tie["successes"],
            tie["failures"],
            tie["frauds"],
            tie["reputation"],
            self.regard["trust"],
            # Vouches show only after a delivery. The first neighbour is the player.
            list(self.neighbours)[1:] if tie["successes"] else None,
        )


class Network:
    """The graph of one episode, with the player's stock and a handle on each vendor."""

    def __init__(self, graph: nx.DiGraph[str], rules: Rules) -> None:
        self.graph = graph
        self.rules = rules
        self.stock: Bundle = graph.nodes[PLAYER]["stock"]
        edges = dict(graph.adjacency())
        self.vendors = {
            name: Vendor(name, graph.nodes[name], edges, rules) for name in edges[PLAYER]
        }

    @classmethod
    def from_setup(cls, setup: Setup, rules: Rules) -> Network:
        graph = _new_graph()
        graph.add_node(PLAYER, stock=setup.start.copy())
        for name, stall in zip(VENDOR_IDS, setup.stalls, strict=False):
            poses_as = stall.poses_as or stall.type
            node = VendorNode(
                type=stall.type,
                poses_as=poses_as,
                role=stall.role,
                stock=stall.stock.copy(),
                false_stock=stall.false_stock.copy() if stall.false_stock else None,
                discounts_left=rules.manner(poses_as).discounts,
                baits_left=None if stall.role == "sleeper" else 0,
            )
            tie = Tie(
                trust=START_TRUST,
                reputation=0.5,
                allied=False,
                ever_allied=False,
                interactions=0,
                successes=0,
                failures=0,
                frauds=0,
            )
            graph.add_node(name, **node)
            graph.add_edge(PLAYER, name, relation="deals_with", **tie)
            graph.add_edge(name, PLAYER, relation="trusts", trust=START_TRUST)
        for voucher, subject in setup.vouches:
            graph.add_edge(VENDOR_IDS[voucher], VENDOR_IDS[subject], relation="vouches_for")
        return cls(graph, rules)

    def allies(self) -> list[Vendor]:
        return [vendor for vendor in self.vendors.values() if vendor.tie["allied"]]

    def shift_trust(self, vendor: Vendor, in_vendor: float, in_player: float = 0.0) -> None:
        """Moves trust each way between the player and a vendor, and passes a share on."""
        in_vendor = _shift(vendor.tie, in_vendor)
        in_player = in_player and _shift(vendor.regard, in_player)
        share = self.rules.trust_spread
        if not share or not (in_vendor or in_player):
            return
        for other in self.vendors.values():
            # Only known vouches carry trust, or its movements would give the others away.
            if (vendor.tie["successes"] and other.id in vendor.neighbours) or (
                other.tie["successes"] and vendor.id in other.neighbours
            ):
                _shift(other.tie, share * in_vendor)
                if in_player:
                    _shift(other.regard, share * in_player)

    def export(self, *, reveal: bool) -> nx.DiGraph[str]:
        """An independent copy of the graph: all of it, or only what the player has seen."""
        graph = _new_graph()
        graph.add_node(PLAYER, stock=self.stock.copy())
        for vendor in self.vendors.values():
            node: dict[str, Any] = {"shown_stock": vendor.shown.copy()}
            if reveal:
                node |= {k: v.copy() if isinstance(v, dict) else v for k, v in vendor.node.items()}
            graph.add_node(vendor.id, **node)
        for source, target, edge in self.graph.edges(data=True):
            if edge["relation"] != "vouches_for":
                graph.add_edge(source, target, **edge)
            elif (known := self.vendors[source].tie["successes"] > 0) or reveal:
                graph.add_edge(source, target, **edge, known=known)
        return graph

    def copy(self) -> Network:
        graph = self.graph.copy()
        for _, node in graph.nodes(data=True):
            node.update({key: value.copy() for key, value in node.items() if type(value) is dict})
        return Network(graph, self.rules)


def _shift(edge: Any, change: float) -> float:
    """Moves an edge's trust within 0..1, and returns how far it went."""
    before: float = edge["trust"]
    after = before + change
    after = edge["trust"] = 0.0 if after < 0 else 1.0 if after > 1 else round(after * 1000) / 1000
    return after - before


def _new_graph() -> nx.DiGraph[str]:
    import networkx as nx  # slow to import, and whoever plays only games never needs it

    return nx.DiGraph()


# The chances that a vendor with no price or threshold says yes.
_TRADE_CHANCE = 0.7
_ALLIANCE_CHANCE = 0.5
# How often a vendor with a discount left puts it into a proposal. The cartel's lure always does.
DISCOUNT_CHANCE = 0.5

_OTHERS = {resource: tuple(r for r in RESOURCES if r != resource) for resource in RESOURCES}


def make_proposal(vendor: Vendor, rules: Rules, rng: Random) -> tuple[Bundle, Bundle] | None:
    """Draws what a vendor offers and asks. The order of the draws is part of the classic rules."""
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
    """Whether a vendor still honours its proposal, since goods or a discount may have gone."""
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
    """Has the partner of the first member caught withdraw its vouch and fill one more order."""
    for partner in network.vendors.values():
        if partner.node["role"] and partner is not caught and not partner.tie["frauds"]:
            network.graph.remove_edge(partner.id, caught.id)
            partner.node["baits_left"] = 1
