"""The social graph, which is the market's state.

Nodes hold stock. The player has a `deals_with` edge to each vendor and each vendor a `trusts` edge
back. A `vouches_for` edge joins two vendors.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from comity.market.goods import Bundle
from comity.market.rules import START_TRUST, Rules, VendorType
from comity.market.tasks import PLAYER, VENDOR_IDS, Deal, Role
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
    def __init__(self, graph: nx.DiGraph[str], rules: Rules) -> None:
        self.graph = graph
        self.rules = rules
        self.stock: Bundle = graph.nodes[PLAYER]["stock"]
        edges = dict(graph.adjacency())
        self.vendors = {
            name: Vendor(name, graph.nodes[name], edges, rules) for name in edges[PLAYER]
        }

    @classmethod
    def from_deal(cls, deal: Deal, rules: Rules) -> Network:
        graph = _new_graph()
        graph.add_node(PLAYER, stock=deal.start.copy())
        for name, stall in zip(VENDOR_IDS, deal.stalls, strict=False):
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
        for voucher, subject in deal.vouches:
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
