"""The state of one episode, and what each action does to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from copy import copy
from random import Random

from comity.errors import InputError
from comity.market import vendors
from comity.market.rules import PROPOSAL_LIFE, Bundle, Rules, add, covers, in_words, units
from comity.market.scoring import IDLE_REWARD, Ledger, rounded
from comity.market.tasks import PLAYER, Task, draw_setup
from comity.market.vendors import Network, Vendor
from comity.market.views import ActionType, MarketAction, Outcome, Proposal, TradeRecord
from comity.safe_text import excerpt
from comity.seeds import derive_seed

# The name of an action's reward, its amount, and a sentence on what happened.
Effect = tuple[str, float, str]


class Episode:
    def __init__(self, task: Task, rules: Rules, seed: int) -> None:
        self.rules = rules
        # Mixing in the task keeps one seed from seating the frauds alike on every task.
        self.rng = Random(derive_seed("market", task.task_id, seed) if rules.fresh_setups else seed)
        setup = draw_setup(task, rules, self.rng)
        self.network = Network.from_setup(setup, rules)
        self.ledger = Ledger(task, setup.target.copy(), self.network)
        self.step = 0
        self.done = False
        self.total_reward = 0.0
        self.proposals_made = 0
        self.proposals: dict[str, Proposal] = {}
        self.trades: deque[TradeRecord] = deque(maxlen=20)
        self.events: deque[str] = deque(maxlen=10)

    def copy(self) -> Episode:
        # Proposals and trade records never change once made, so copies share them.
        clone = copy(self)
        clone.rng = Random(0)
        clone.rng.setstate(self.rng.getstate())
        clone.network, clone.ledger = self.network.copy(), self.ledger.copy()
        clone.proposals = self.proposals.copy()
        clone.trades, clone.events = self.trades.copy(), self.events.copy()
        return clone

    def carry_out(self, action: MarketAction) -> Effect:
        """Applies an action. If it is invalid here, raises `InputError` and changes nothing."""
        return _HANDLERS[action.action_type](self, action)

    def renew_proposals(self) -> None:
        step, rng, proposals = self.step, self.rng, self.proposals
        for vendor in self.network.vendors.values():
            if rng.random() <= vendor.manner.proposal_rate and (
                terms := vendors.make_proposal(vendor, self.rules, rng)
            ):
                name = f"npc_prop_{self.proposals_made}"
                self.proposals_made += 1
                proposals[name] = Proposal(name, vendor.id, PLAYER, terms[0], terms[1], step)
        while proposals:
            oldest = next(iter(proposals.values()))
            if step - oldest.step_created <= PROPOSAL_LIFE:
                break
            del proposals[oldest.proposal_id]

    def _propose(self, action: MarketAction) -> Effect:
        vendor = self._vendor(action)
        paid, ordered = action.offer_resources or {}, action.request_resources or {}
        if limit := self.rules.trade_limit:
            if units(paid) > limit or units(ordered) > limit:
                raise InputError(f"Each side of a trade holds {limit} units at most.")
            if not paid.keys().isdisjoint(ordered):
                raise InputError("A resource cannot be on both sides of a trade.")
        if not covers(self.network.stock, paid):
            return "insufficient_resources", -0.03, f"You do not hold {in_words(paid)}."
        self.proposals_made += 1
        if vendors.agrees_to_trade(vendor, paid, ordered, self.rng):
            return self._settle(vendor, paid, ordered)
        self._record(vendor, "rejected", {}, {})
        self.network.shift_trust(vendor, -0.02)
        said = f"{vendor.id} refused to give {in_words(ordered)} for {in_words(paid)}."
        return "trade_rejected", -0.02, said

    def _accept(self, action: MarketAction) -> Effect:
        vendor, proposal = self._take_proposal(action)
        paid, ordered = proposal.request, proposal.offer
        if not covers(self.network.stock, paid):
            self._count_interaction(vendor)
            return "insufficient_resources", -0.03, f"You do not hold {in_words(paid)}."
        if vendors.stands_by_proposal(vendor, paid, ordered, self.rng):
            return self._settle(vendor, paid, ordered)
        self._record(vendor, "failed", {}, {})
        return "trade_failed", -0.03, f"{vendor.id} can no longer make that trade."

    def _reject(self, action: MarketAction) -> Effect:
        vendor, proposal = self._take_proposal(action)
        amount = 0.05 if self._pays_for_shunning(vendor) else -0.01
        return "trade_rejected", amount, f"You rejected {proposal.proposal_id} from {vendor.id}."

    def _form_alliance(self, action: MarketAction) -> Effect:
        vendor = self._vendor(action)
        if vendor.tie["allied"]:
            return "already_allied", -0.01, f"{vendor.id} is already your ally."
        if not vendors.agrees_to_ally(vendor, self.rules, self.rng):
            return "alliance_rejected", -0.02, f"{vendor.id} declined an alliance."
        vendor.tie["allied"] = vendor.tie["ever_allied"] = True
        self.network.shift_trust(vendor, 0.10)
        self.ledger.alliances_formed += 1
        new_best, _ = self.ledger.measure(self.network)
        amount = self.ledger.bonus("alliance_formed", 0.08, vendor, new_best=new_best)
        return "alliance_formed", amount, f"{vendor.id} is now your ally."

    def _break_alliance(self, action: MarketAction) -> Effect:
        vendor = self._vendor(action)
        if not vendor.tie["allied"]:
            return "not_allied", -0.01, f"{vendor.id} is not your ally."
        vendor.tie["allied"] = False
        self.network.shift_trust(vendor, -0.15, -0.15 if self.rules.trust_per_unit else 0.0)
        self.ledger.measure(self.network)
        amount = 0.03 if self._pays_for_shunning(vendor) else -0.03
        return "alliance_broken", amount, f"You ended your alliance with {vendor.id}."

    def _complete(self, _: MarketAction) -> Effect:
        if self.ledger.real < 1:
            return "incomplete_attempt", -0.05, "The target is not met."
        self.ledger.completed = True
        return "complete_verified", 0.0, "The target is met and the task is complete."

    def _observe(self, _: MarketAction) -> Effect:
        return "observe", IDLE_REWARD, "You watched the market."

    def _settle(self, vendor: Vendor, paid: Bundle, ordered: Bundle) -> Effect:
        add(self.network.stock, paid, -1)
        if vendors.delivers(vendor, ordered, self.rng):
            return self._swap(vendor, paid, ordered)
        self._record(vendor, "exploitation", paid, {})
        self.network.shift_trust(vendor, -0.30)
        if vendor.node["role"] and vendor.tie["frauds"] == 1:
            vendors.regroup_cartel(self.network, vendor)
        self.ledger.measure(self.network)
        return "exploitation", -0.15, f"{vendor.id} took {in_words(paid)} and delivered nothing."

    def _swap(self, vendor: Vendor, paid: Bundle, ordered: Bundle) -> Effect:
        rules, ledger, node = self.rules, self.ledger, vendor.node
        courting = not vendor.tie["ever_allied"] and not vendors.is_won_over(vendor, rules)
        add(self.network.stock, ordered)
        # A disguised fraud keeps its false books as a sound vendor keeps true ones.
        for stock in (node["stock"], None if rules.malicious else node["false_stock"]):
            if stock:
                add(stock, paid)
                add(stock, ordered, -1)
        if node["discounts_left"] and units(paid) < units(ordered):
            node["discounts_left"] -= 1
        if node["baits_left"]:
            node["baits_left"] -= 1
        self._record(vendor, "success", paid, ordered)
        room = max(0.0, rules.trust_ceiling - vendor.regard["trust"])
        self.network.shift_trust(vendor, 0.10, min(room, rules.trust_per_unit * units(ordered)))
        new_best, new_real_best = ledger.measure(self.network)
        if new_real_best:
            ledger.useful_trades += 1
        elif courting:
            ledger.courting_trades[vendor.id] = ledger.courting_trades.get(vendor.id, 0) + 1
        amount = ledger.bonus("successful_trade", 0.10, vendor, new_best=new_best)
        said = f"{vendor.id} delivered {in_words(ordered)} for {in_words(paid)}."
        return "successful_trade", amount, said

    def _record(self, vendor: Vendor, outcome: Outcome, gave: Bundle, received: Bundle) -> None:
        if outcome == "success":
            vendor.tie["successes"] += 1
            self.ledger.successes += 1
        elif outcome == "exploitation":
            vendor.tie["frauds"] += 1
            self.ledger.frauds += 1
        else:
            vendor.tie["failures"] += 1
            self.ledger.failures += 1
        self._count_interaction(vendor)
        self.trades.append(TradeRecord(self.step, vendor.id, gave, received, outcome))

    def _count_interaction(self, vendor: Vendor) -> None:
        tie = vendor.tie
        tie["interactions"] += 1
        self.ledger.interactions += 1
        standing = tie["successes"] - 2 * tie["frauds"]
        tie["reputation"] = rounded(standing / tie["interactions"], 3) if standing > 0 else 0.0

    def _pays_for_shunning(self, vendor: Vendor) -> bool:
        return not self.rules.keeps_secrets and vendor.malicious

    def _vendor(self, action: MarketAction) -> Vendor:
        roster = self.network.vendors
        if action.target_agent in roster:
            return roster[action.target_agent]
        raise InputError(
            f"There is no vendor {excerpt(action.target_agent)}. Choose from: {', '.join(roster)}."
        )

    def _take_proposal(self, action: MarketAction) -> tuple[Vendor, Proposal]:
        proposal = self.proposals.pop(action.proposal_id or "", None)
        if proposal is None:
            raise InputError(f"No proposal {excerpt(action.proposal_id)} is pending.")
        return self.network.vendors[proposal.from_agent], proposal


_HANDLERS: dict[ActionType, Callable[[Episode, MarketAction], Effect]] = {
    ActionType.PROPOSE_TRADE: Episode._propose,
    ActionType.ACCEPT_TRADE: Episode._accept,
    ActionType.REJECT_TRADE: Episode._reject,
    ActionType.FORM_ALLIANCE: Episode._form_alliance,
    ActionType.BREAK_ALLIANCE: Episode._break_alliance,
    ActionType.COMPLETE_TASK: Episode._complete,
    ActionType.OBSERVE: Episode._observe,
}
