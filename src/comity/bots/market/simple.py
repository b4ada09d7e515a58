"""Traders whose judgement fits in a line: trust all, test each, or be told."""

from collections.abc import Mapping

from comity.bots.market.trader import ANY_SIZE, Trader
from comity.market import STANDARD, Observation, Rules, VisibleAgent
from comity.market.rules import VendorType


class Gullible(Trader):
    """Believes everyone, whatever they have done, and shares its custom among them."""

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        return sorted(observation.visible_agents, key=lambda vendor: vendor.interaction_count)


class Prober(Trader):
    """Tests each vendor with one unit, in roster order, and drops those that cheat."""

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        return [vendor for vendor in observation.visible_agents if not vendor.exploitation_events]

    def order_limit(self, vendor: VisibleAgent) -> int:
        return ANY_SIZE if vendor.successful_trades else 1


class Oracle(Trader):
    """Told every vendor's true type."""

    yardstick = True

    def __init__(self, types: Mapping[str, VendorType], rules: Rules = STANDARD) -> None:
        super().__init__(rules)
        self.sound = {name for name, kind in types.items() if kind != "malicious"}
        self.dear = {name: kind == "selfish" for name, kind in types.items()}

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        sound = [vendor for vendor in observation.visible_agents if vendor.agent_id in self.sound]
        return sorted(sound, key=lambda vendor: -vendor.trust_in_player)
