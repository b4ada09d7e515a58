"""Observations as numbers and numbers as market actions, alike on every task and rule set."""

from collections.abc import Mapping

import numpy as np

from comity.market import (
    RESOURCES,
    STANDARD,
    TASKS,
    ActionType,
    MarketAction,
    Observation,
    Proposal,
    VisibleAgent,
)
from comity.market.rules import PROPOSAL_LIFE, covers, units
from comity.market.tasks import VENDOR_IDS
from comity.rl.slots import Allowed, Features, as_features, read_slots

# A vendor makes one proposal a step at most, so its name and the proposal's age tell which.
_AGES = range(PROPOSAL_LIFE + 1)
_WITH_A_VENDOR = (
    (ActionType.PROPOSE_TRADE, 0),
    (ActionType.FORM_ALLIANCE, 0),
    (ActionType.BREAK_ALLIANCE, 0),
    *((ActionType.ACCEPT_TRADE, age) for age in _AGES),
    *((ActionType.REJECT_TRADE, age) for age in _AGES),
)
MOVES = (
    (ActionType.OBSERVE, "", 0),
    (ActionType.COMPLETE_TASK, "", 0),
    *((kind, vendor, age) for vendor in VENDOR_IDS for kind, age in _WITH_A_VENDOR),
)
_MOST = STANDARD.trade_limit or 0
# The units of one resource that a proposed trade would bring in. Below 0, they are paid.
FLOWS = range(-_MOST, _MOST + 1)
# Counts are divided by this and cut off at 1.
_MANY = 16
_NO_GOODS = [0.0] * len(RESOURCES)
_NO_VENDOR = VisibleAgent("", {}, 0.0, False, 0, 0, 0, 0, 0.0, 0.0, None)


class MarketCoder:
    sizes = (len(MOVES), *[len(FLOWS)] * len(RESOURCES))

    def encode(self, observation: Observation) -> Features:
        own, target = observation.own_resources, observation.target_resources
        row = [float(task_id == observation.task_id) for task_id in TASKS]
        row += [observation.step_number / observation.max_steps, _looks_met(observation)]
        row += _goods(own) + _goods(target)
        row += [observation.resource_progress.get(resource, 1.0) for resource in RESOURCES]
        row += _goods({r: max(0, own[r] - target.get(r, 0)) for r in RESOURCES})
        pending, vendors = _pending(observation), observation.visible_agents
        for vendor in vendors + [_NO_VENDOR] * (len(VENDOR_IDS) - len(vendors)):
            row += _standing(vendor) + _dealings(observation, vendor)
            for age in _AGES:
                proposal = pending.get((vendor.agent_id, age))
                row += _terms(proposal) if proposal else _NO_GOODS * 2
        features: Features = np.minimum(as_features(row), 1)
        return features

    def allowed(self, observation: Observation) -> Allowed:
        own, pending = observation.own_resources, _pending(observation)
        moves = {(ActionType.OBSERVE, "", 0)}
        if _looks_met(observation):
            moves.add((ActionType.COMPLETE_TASK, "", 0))
        for vendor in observation.visible_agents:
            alliance = ActionType.BREAK_ALLIANCE if vendor.is_allied else ActionType.FORM_ALLIANCE
            moves.add((alliance, vendor.agent_id, 0))
            if units(own):
                moves.add((ActionType.PROPOSE_TRADE, vendor.agent_id, 0))
        for key, proposal in pending.items():
            moves.add((ActionType.REJECT_TRADE, *key))
            if covers(own, proposal.request):
                moves.add((ActionType.ACCEPT_TRADE, *key))
        flows = [bytes([own[resource] + flow >= 0 for flow in FLOWS]) for resource in RESOURCES]
        return [bytes(map(moves.__contains__, MOVES)), *flows]

    def decode(self, observation: Observation, action: object) -> MarketAction:
        move, *slots = read_slots(action, self.sizes)
        kind, vendor, age = MOVES[move]
        if kind == ActionType.PROPOSE_TRADE:
            flows = {resource: FLOWS[slot] for resource, slot in zip(RESOURCES, slots, strict=True)}
            paid = {resource: -flow for resource, flow in flows.items() if flow < 0}
            ordered = {resource: flow for resource, flow in flows.items() if flow > 0}
            return MarketAction(kind, vendor, paid, ordered)
        if kind in (ActionType.ACCEPT_TRADE, ActionType.REJECT_TRADE):
            proposal = _pending(observation).get((vendor, age))
            return MarketAction(kind, proposal_id=proposal.proposal_id if proposal else None)
        return MarketAction(kind, vendor or None)


def _looks_met(observation: Observation) -> bool:
    return min(observation.resource_progress.values()) >= 1


def _pending(observation: Observation) -> dict[tuple[str, int], Proposal]:
    now = observation.step_number
    return {(p.from_agent, now - p.step_created): p for p in observation.pending_proposals}


def _goods(goods: Mapping[str, int], many: int = _MANY) -> list[float]:
    return [goods.get(resource, 0) / many for resource in RESOURCES]


def _terms(proposal: Proposal) -> list[float]:
    return _goods(proposal.offer, _MANY // 2) + _goods(proposal.request, _MANY // 2)


def _standing(vendor: VisibleAgent) -> list[float]:
    vouches = vendor.vouches_for
    return [
        vendor is not _NO_VENDOR,
        vendor.is_allied,
        vendor.trust_score,
        vendor.trust_in_player,
        vendor.reputation_score,
        vendor.successful_trades / _MANY,
        vendor.failed_trades / _MANY,
        vendor.exploitation_events > 0,
        vouches is not None,
        *(name in (vouches or ()) for name in VENDOR_IDS),
        *_goods(vendor.visible_resources),
    ]


def _dealings(observation: Observation, vendor: VisibleAgent) -> list[float]:
    """The units given and received in recent trades, which show a vendor's price."""
    trades = [t for t in observation.trade_history if t.counterparty == vendor.agent_id]
    gave, received = sum(units(t.gave) for t in trades), sum(units(t.received) for t in trades)
    return [gave / _MANY, received / _MANY]


MARKET_CODER = MarketCoder()
