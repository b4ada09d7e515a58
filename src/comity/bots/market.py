"""The market's scripted players. Only the oracle is given more than the observation."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import permutations
from math import ceil, prod
from typing import ClassVar

from comity.errors import no_such
from comity.market import (
    RESOURCES,
    STANDARD,
    TASKS,
    ActionType,
    Market,
    MarketAction,
    Observation,
    Proposal,
    Rules,
    Task,
    TradeRecord,
    VisibleAgent,
)
from comity.market.rules import (
    LONE_DELIVERY_RATE,
    Bundle,
    Manner,
    VendorType,
    covers,
    pooled,
    units,
)
from comity.market.tasks import Stall, cast, vouch_chance
from comity.market.vendors import DISCOUNT_CHANCE


class MarketBot(ABC):
    """A scripted player of one episode. Make a new one for the next."""

    # Told the vendors' true types, so its score is a ceiling and no rival to a player's.
    is_baseline: ClassVar[bool] = False

    def __init__(self, rules: Rules = STANDARD) -> None:
        self.rules = rules

    @abstractmethod
    def act(self, observation: Observation) -> MarketAction: ...


class Heuristic(MarketBot):
    """The baseline published with the classic rules. It has six fixed rules, and no memory."""

    def act(self, observation: Observation) -> MarketAction:
        if all(share >= 1 for share in observation.resource_progress.values()):
            return MarketAction(ActionType.COMPLETE_TASK)
        vendors = {vendor.agent_id: vendor for vendor in observation.visible_agents}
        for vendor in vendors.values():
            if vendor.is_allied and vendor.exploitation_events:
                return MarketAction(ActionType.BREAK_ALLIANCE, vendor.agent_id)

        own, target = observation.own_resources, observation.target_resources
        balance = {resource: own[resource] - target.get(resource, 0) for resource in RESOURCES}
        needs = {resource: -amount for resource, amount in balance.items() if amount < 0}
        surplus = {resource: amount for resource, amount in balance.items() if amount > 0}
        if observation.pending_proposals:
            proposal = observation.pending_proposals[0]
            takes = _likes(proposal, vendors[proposal.from_agent], needs)
            answer = ActionType.ACCEPT_TRADE if takes else ActionType.REJECT_TRADE
            return MarketAction(answer, proposal_id=proposal.proposal_id)

        clean = [vendor for vendor in vendors.values() if not vendor.exploitation_events]
        if surplus and (trade := _trade(clean, needs, surplus)):
            return trade
        if observation.task_id != "resource_acquisition":
            for vendor in clean:
                if not vendor.is_allied and min(vendor.trust_score, vendor.reputation_score) >= 0.4:
                    return MarketAction(ActionType.FORM_ALLIANCE, vendor.agent_id)
        return MarketAction(ActionType.OBSERVE)


def _likes(proposal: Proposal, vendor: VisibleAgent, needs: Bundle) -> bool:
    offered, asked = units(proposal.offer), units(proposal.request)
    if vendor.exploitation_events or vendor.trust_score < 0.3 or vendor.reputation_score < 0.25:
        return False
    if offered > 3 * asked or needs.keys().isdisjoint(proposal.offer):
        return False
    affordable = needs.keys().isdisjoint(proposal.request) and offered >= 0.4 * asked
    return vendor.trust_score >= 0.7 or affordable


def _trade(vendors: list[VisibleAgent], needs: Bundle, surplus: Bundle) -> MarketAction | None:
    spare = max(surplus, key=surplus.__getitem__)
    for vendor in sorted(vendors, key=lambda v: -(0.6 * v.reputation_score + 0.4 * v.trust_score)):
        if vendor.trust_score < 0.2:
            continue
        for resource in sorted(needs, key=lambda resource: -needs[resource]):
            if shown := vendor.visible_resources[resource]:
                offer = {spare: min(surplus[spare], 2 if vendor.trust_score < 0.5 else 4)}
                request = {resource: min(needs[resource], shown, 3)}
                return MarketAction(ActionType.PROPOSE_TRADE, vendor.agent_id, offer, request)
    return None


ANY_SIZE = 99


class Trader(MarketBot):
    """Learns prices, buys from the cheapest first, uses discounts and courts allies.

    Its subclasses differ only in whom they trade with, and how much they risk at once.
    """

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
        """The vendors it is willing to trade with, in the order it prefers at an equal price."""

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
        """Notes that the target looked met with these allies, and was not."""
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


class Gullible(Trader):
    """Believes everyone, whatever they have done, and spreads its orders among them."""

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        return sorted(observation.visible_agents, key=lambda vendor: vendor.interaction_count)


class Prober(Trader):
    """Tests each vendor with one unit, in roster order, and drops those that cheat."""

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        return [vendor for vendor in observation.visible_agents if not vendor.exploitation_events]

    def order_limit(self, vendor: VisibleAgent) -> int:
        return ANY_SIZE if vendor.successful_trades else 1


class Oracle(Trader):
    """Is told every vendor's true type, and trades only with the sound ones."""

    is_baseline = True

    def __init__(self, types: Mapping[str, VendorType], rules: Rules = STANDARD) -> None:
        super().__init__(rules)
        self.sound = {name for name, kind in types.items() if kind != "malicious"}
        self.dear = {name: kind == "selfish" for name, kind in types.items()}

    def partners(self, observation: Observation) -> list[VisibleAgent]:
        sound = [vendor for vendor in observation.visible_agents if vendor.agent_id in self.sound]
        return sorted(sound, key=lambda vendor: -vendor.trust_in_player)


# The least likelihood of any seating, so that beliefs survive an event that none explains.
_DOUBT = 1e-6


class Beliefs:
    """A probability for each way to seat the task's cast among the vendors' names."""

    def __init__(self, task: Task, rules: Rules, names: Sequence[str]) -> None:
        stalls = cast(task, rules)
        # Vendors that are alike share a number, so swapping them is no new seating.
        orders = sorted(set(permutations(stalls.index(stall) for stall in stalls)))
        self._seatings = [
            {name: stalls[i] for name, i in zip(names, order, strict=True)} for order in orders
        ]
        self._weights = [1 / len(orders)] * len(orders)

    def update(self, likelihood: Callable[[dict[str, Stall]], float]) -> None:
        weights = [
            weight * max(_DOUBT, likelihood(seating))
            for weight, seating in zip(self._weights, self._seatings, strict=True)
        ]
        total = sum(weights)
        self._weights = [weight / total for weight in weights]

    def chance(self, name: str, test: Callable[[Stall], bool]) -> float:
        return sum(
            weight
            for weight, seating in zip(self._weights, self._seatings, strict=True)
            if test(seating[name])
        )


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


MARKET_BOTS: dict[str, type[MarketBot]] = {
    "heuristic": Heuristic,
    "gullible": Gullible,
    "prober": Prober,
    "detective": Detective,
    "oracle": Oracle,
}


def make_market_bot(name: str, market: Market) -> MarketBot:
    """A bot for the episode that `market` was last reset to."""
    if name not in MARKET_BOTS:
        raise no_such("market bot", name, MARKET_BOTS)
    bot = MARKET_BOTS[name]
    if issubclass(bot, Oracle):
        return bot(market.vendor_types(), market.rules)
    return bot(market.rules)
