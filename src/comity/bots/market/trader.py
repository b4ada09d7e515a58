"""The trading skill that the gullible, prober, detective and oracle bots share.

They differ only in judgement: whom they deal with, and how much they risk at once.
"""

from abc import abstractmethod
from collections import Counter
from math import ceil

from comity.bots.market.base import MarketBot
from comity.market import (
    RESOURCES,
    STANDARD,
    TASKS,
    ActionType,
    MarketAction,
    Observation,
    Proposal,
    Rules,
    TradeRecord,
    VisibleAgent,
)
from comity.market.rules import Bundle, Manner, covers, pooled, units

ANY_SIZE = 99


class Trader(MarketBot):
    """Learns prices, buys from the cheapest first, uses discounts and courts allies."""

    def __init__(self, rules: Rules = STANDARD) -> None:
        super().__init__(rules)
        # Whether each vendor charges a selfish price, where that has been seen.
        self.dear: dict[str, bool] = {}
        self.discounts_used: Counter[str] = Counter()
        self.last_action = MarketAction(ActionType.OBSERVE)
        # The units it last ordered, which the record of a fraud leaves out.
        self.last_order = 0
        self._refuted_allies: list[str] | None = None

    @abstractmethod
    def partners(self, observation: Observation) -> list[VisibleAgent]:
        """The vendors it is willing to deal with, in the order it prefers at an equal price."""

    def order_limit(self, vendor: VisibleAgent) -> int:
        """The most units it will order from this vendor at once."""
        return ANY_SIZE

    def act(self, observation: Observation) -> MarketAction:
        for proposal in observation.pending_proposals:
            if proposal.step_created == observation.step_number:
                self.note_proposal(proposal)
        history = observation.trade_history
        if history and history[-1].step == observation.step_number:
            self.note_trade(history[-1])
        if self.last_action.action_type == ActionType.COMPLETE_TASK:
            self.note_false_ally(observation.active_alliances)
        self.last_action = self._choose(observation)
        return self.last_action

    def note_proposal(self, proposal: Proposal) -> None:
        self.dear[proposal.from_agent] = units(proposal.request) > units(proposal.offer)

    def note_trade(self, trade: TradeRecord) -> None:
        if trade.outcome == "rejected":
            self.dear[trade.counterparty] = True
        elif trade.outcome == "success":
            self.dear.setdefault(trade.counterparty, False)
            self.discounts_used[trade.counterparty] += units(trade.gave) < units(trade.received)

    def note_false_ally(self, allies: list[str]) -> None:
        """The target looked met with these allies, and was not."""
        self._refuted_allies = allies

    def _choose(self, observation: Observation) -> MarketAction:
        looks_met = min(observation.resource_progress.values()) >= 1
        if looks_met and observation.active_alliances != self._refuted_allies:
            return MarketAction(ActionType.COMPLETE_TASK)
        for vendor in sorted(self.partners(observation), key=self._is_dear):
            if action := self._approach(observation, vendor):
                return action
        return MarketAction(ActionType.OBSERVE)

    def _approach(self, observation: Observation, vendor: VisibleAgent) -> MarketAction | None:
        """The next move with this vendor, or None if it has nothing more to give."""
        task, own = TASKS[observation.task_id], observation.own_resources
        allies = [v for v in observation.visible_agents if v.is_allied and task.allies_count]
        if vendor in allies:
            return None
        held = pooled(own, [ally.visible_resources for ally in allies])
        lack = {r: observation.target_resources.get(r, 0) - held[r] for r in RESOURCES}
        most_needed = sorted(RESOURCES, key=lambda resource: -lack[resource])
        shown = vendor.visible_resources

        if task.allies_count and (to_go := self.units_to_win(vendor, units(own))) is not None:
            # What is paid to a future ally still counts, so anything can be bought or spent.
            size = max(to_go, 2 * self.discounts(vendor))
            for first in range(len(RESOURCES)):
                menu = {resource: shown[resource] for resource in most_needed[first:]}
                purse = {resource: own[resource] for resource in reversed(most_needed)}
                if trade := self._trade(observation, vendor, _take(menu, size), purse):
                    return trade
            return None if to_go else MarketAction(ActionType.FORM_ALLIANCE, vendor.agent_id)

        wanted = {resource: min(lack[resource], shown[resource]) for resource in most_needed}
        surplus = {resource: min(own[resource], -lack[resource]) for resource in RESOURCES}
        return self._trade(observation, vendor, _take(wanted, ANY_SIZE), surplus)

    def _trade(
        self, observation: Observation, vendor: VisibleAgent, wanted: Bundle, purse: Bundle
    ) -> MarketAction | None:
        """The largest order for `wanted` that the purse and the limits allow."""
        limit, discounts = self.rules.trade_limit or ANY_SIZE, self.discounts(vendor)
        most = min(units(wanted), limit, self.order_limit(vendor))
        tight = "selfish" in TASKS[observation.task_id].vendor_types
        if tight and discounts > 1 and units(wanted) >= 4:
            # A discount needs an order of two, so leave enough for the next one.
            most = min(most, units(wanted) - 2)
        for size in range(most, 0, -1):
            order = _take(wanted, size)
            cost = max(1, ceil(size * (self._manner(vendor).price or 1)) - min(1, discounts))
            payment = _take({r: purse[r] for r in purse if r not in order}, cost)
            if cost <= limit and units(payment) == cost:
                self.last_order = size
                return _accept_or_propose(observation, vendor, payment, order, purse)
        return None

    def units_to_win(self, vendor: VisibleAgent, purse: int) -> int | None:
        """The units it must still deliver before it will ally; None if that is out of reach."""
        manner = self._manner(vendor)
        gap = (manner.ally_trust or 0) - vendor.trust_in_player
        if not self.rules.trust_per_unit:
            return 0 if gap <= 0 and not vendor.exploitation_events else None
        to_go = max(int(not vendor.successful_trades), ceil(gap / self.rules.trust_per_unit - 1e-9))
        mark_up = to_go * ((manner.price or 1) - 1)
        return to_go if not to_go or purse > mark_up else None

    def _is_dear(self, vendor: VisibleAgent) -> bool:
        return self.dear.get(vendor.agent_id, False)

    def _manner(self, vendor: VisibleAgent) -> Manner:
        return self.rules.selfish if self._is_dear(vendor) else self.rules.honest

    def discounts(self, vendor: VisibleAgent) -> int:
        return max(0, self._manner(vendor).discounts - self.discounts_used[vendor.agent_id])


def _take(source: Bundle, count: int) -> Bundle:
    """Up to `count` units, from the first resources of `source` on."""
    taken = {}
    for resource, quantity in source.items():
        if (quantity := min(quantity, count)) > 0:
            taken[resource] = quantity
            count -= quantity
    return taken


def _accept_or_propose(
    observation: Observation, vendor: VisibleAgent, payment: Bundle, order: Bundle, purse: Bundle
) -> MarketAction:
    for proposal in observation.pending_proposals:
        if (
            proposal.from_agent == vendor.agent_id
            and proposal.offer == order
            and units(proposal.request) == units(payment)
            and covers(purse, proposal.request)
        ):
            return MarketAction(ActionType.ACCEPT_TRADE, proposal_id=proposal.proposal_id)
    return MarketAction(ActionType.PROPOSE_TRADE, vendor.agent_id, payment, order)
