"""The baseline published with the classic rules."""

from comity.bots.market.base import MarketBot
from comity.market import RESOURCES, ActionType, MarketAction, Observation, Proposal, VisibleAgent
from comity.market.rules import Bundle, units


class Heuristic(MarketBot):
    """Follows the first of six fixed rules that applies, and remembers nothing."""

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
