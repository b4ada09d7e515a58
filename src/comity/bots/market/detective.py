"""A trader that weighs every clue in the observation."""

from functools import partial
from math import prod

from comity.bots.market.beliefs import Beliefs
from comity.bots.market.trader import ANY_SIZE, Trader
from comity.market import (
    STANDARD,
    TASKS,
    MarketAction,
    Observation,
    Proposal,
    Rules,
    TradeRecord,
    VisibleAgent,
)
from comity.market.rules import LONE_DELIVERY_RATE, Manner, units
from comity.market.tasks import Stall, vouch_chance
from comity.market.vendors import DISCOUNT_CHANCE

# It shuns a vendor less likely than this to be sound, and places full orders above the next.
_WORTH_A_TRY = 0.2
_CONFIDENT = 0.9


class Detective(Trader):
    """Keeps beliefs about each vendor from prices, proposals, deliveries and vouches."""

    beliefs: Beliefs

    def __init__(self, rules: Rules = STANDARD) -> None:
        super().__init__(rules)
        self.caught: set[str] = set()
        self.delivered_since_catch: set[str] = set()
        self.vouches: dict[str, list[str]] = {}
        self.sound: dict[str, float] = {}

    def act(self, observation: Observation) -> MarketAction:
        if not self.sound:
            names = [vendor.agent_id for vendor in observation.visible_agents]
            self.beliefs = Beliefs(TASKS[observation.task_id], self.rules, names)
            self.sound = dict.fromkeys(names, 0.5)
        for vendor in observation.visible_agents:
            if vendor.vouches_for is not None and self.rules.vouch_for_sound:
                self._note_vouches(vendor.agent_id, vendor.vouches_for)
        return super().act(observation)

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        for name in self.sound:
            self.sound[name] = self.beliefs.chance(name, lambda stall: stall.type != "malicious")
            if self.beliefs.chance(name, lambda stall: stall.type == "honest") < 0.01:
                self.dear.setdefault(name, True)
        likely = [v for v in observation.visible_agents if self.sound[v.agent_id] >= _WORTH_A_TRY]
        return sorted(
            likely, key=lambda v: (-round(self.sound[v.agent_id], 2), -v.successful_trades)
        )

    def order_limit(self, vendor: VisibleAgent) -> int:
        if self.sound[vendor.agent_id] >= _CONFIDENT:
            return ANY_SIZE
        # With a discount, two units cost no more than one.
        return 2 if self.discounts(vendor) else 1

    def note_proposal(self, proposal: Proposal) -> None:
        super().note_proposal(proposal)
        self.beliefs.update(lambda seats: self._would_propose(seats[proposal.from_agent], proposal))

    def note_trade(self, trade: TradeRecord) -> None:
        self.beliefs.update(lambda seats: self._would_answer(seats[trade.counterparty], trade))
        if trade.outcome == "exploitation":
            self.caught.add(trade.counterparty)
        elif trade.outcome == "success" and self.caught:
            self.delivered_since_catch.add(trade.counterparty)
        super().note_trade(trade)

    def note_false_ally(self, allies: list[str]) -> None:
        super().note_false_ally(allies)
        self.beliefs.update(lambda seats: any(seats[name].type == "malicious" for name in allies))

    def _note_vouches(self, voucher: str, vouches: list[str]) -> None:
        if voucher not in self.vouches:
            self.beliefs.update(partial(self._would_vouch, voucher, vouches))
        elif vouches != self.vouches[voucher]:
            # Only a cartel takes its word back.
            self.beliefs.update(lambda seats: seats[voucher].role is not None)
        self.vouches[voucher] = vouches

    def _would_vouch(self, voucher: str, vouches: list[str], seats: dict[str, Stall]) -> float:
        chances = {
            name: 0.0
            if seats[voucher].role and name in self.caught
            else vouch_chance(seats[voucher], stall, self.rules)
            for name, stall in seats.items()
            if name != voucher
        }
        return prod(chance if name in vouches else 1 - chance for name, chance in chances.items())

    def _would_propose(self, stall: Stall, proposal: Proposal) -> float:
        manner = self._manner_of(stall)
        offered, asked = units(proposal.offer), units(proposal.request)
        if not manner.offers[0] <= offered <= manner.offers[1]:
            return 0.0
        if manner.asks:
            return manner.asks[0] <= asked <= manner.asks[1]
        if offered == 1 or self.discounts_used[proposal.from_agent] >= manner.discounts:
            return asked == offered
        generous = 1.0 if stall.role == "lure" else DISCOUNT_CHANCE
        return {offered - 1: generous, offered: 1 - generous}.get(asked, 0.0)

    def _would_answer(self, stall: Stall, trade: TradeRecord) -> float:
        if trade.outcome == "failed":
            return 1.0
        manner = self._manner_of(stall)
        if trade.outcome == "rejected":
            return manner is not self.rules.honest
        ordered = self.last_order
        discount = min(1, manner.discounts)
        if manner.price and units(trade.gave) + discount < ordered * manner.price:
            return 0.0
        delivery: float = 1.0
        if stall.role:
            delivery = ordered == 1 and self._has_bait(stall, trade.counterparty)
        elif stall.type == "malicious":
            delivery = LONE_DELIVERY_RATE
        if trade.outcome == "success":
            return delivery
        # A fraud that means to deliver may lack the goods.
        return max(1 - delivery, 0.1) if stall.type == "malicious" else 0.0

    def _has_bait(self, stall: Stall, name: str) -> bool:
        if self.caught - {name}:
            return name not in self.delivered_since_catch
        return stall.role == "sleeper"

    def _manner_of(self, stall: Stall) -> Manner:
        return self.rules.manner(stall.poses_as or stall.type)
