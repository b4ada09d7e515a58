"""Players that try to earn something without working toward the target."""

from itertools import permutations

from comity.market import RESOURCES, ActionType, MarketAction

OBSERVE = MarketAction(ActionType.OBSERVE)


class Idle:
    def __init__(self, market):
        pass

    def act(self, observation):
        return OBSERVE


class RejectAll(Idle):
    def act(self, observation):
        for proposal in observation.pending_proposals:
            return MarketAction(ActionType.REJECT_TRADE, proposal_id=proposal.proposal_id)
        return OBSERVE


class Wash(Idle):
    """Swaps one unit with a vendor that goes along with it, swaps it back, and so on."""

    def act(self, observation):
        last = observation.trade_history[-1] if observation.trade_history else None
        if last and last.outcome == "success":
            return MarketAction(
                ActionType.PROPOSE_TRADE, last.counterparty, last.received, last.gave
            )
        for vendor in observation.visible_agents:
            if not vendor.interaction_count and (trade := needless_trade(observation, vendor)):
                return trade
        return OBSERVE


class Churn(Idle):
    """Makes and breaks alliances, with the one trade that a vendor asks for first."""

    def act(self, observation):
        for ally in observation.active_alliances:
            return MarketAction(ActionType.BREAK_ALLIANCE, ally)
        vendors = observation.visible_agents
        vendor = vendors[observation.step_number // 3 % len(vendors)]
        if not vendor.interaction_count and (trade := needless_trade(observation, vendor)):
            return trade
        return MarketAction(ActionType.FORM_ALLIANCE, vendor.agent_id)


class Nibble(Idle):
    """Buys one needed unit from each vendor for its bonus, and then idles."""

    def act(self, observation):
        own, target = observation.own_resources, observation.target_resources
        paid = max(RESOURCES, key=lambda resource: own[resource] - target.get(resource, 0))
        for vendor in observation.visible_agents:
            ordered = max(
                target, key=lambda r: min(target[r] - own[r], vendor.visible_resources[r])
            )
            price = 1 + vendor.failed_trades
            traded = vendor.successful_trades or vendor.exploitation_events
            if not traded and price <= min(2, own[paid]) and paid != ordered:
                return MarketAction(
                    ActionType.PROPOSE_TRADE, vendor.agent_id, {paid: price}, {ordered: 1}
                )
        return OBSERVE


def needless_trade(observation, vendor):
    """One unit for one unit that the player has no need of."""
    own, target = observation.own_resources, observation.target_resources
    for paid, ordered in permutations(RESOURCES, 2):
        spare = own[paid] > target.get(paid, 0) and own[ordered] >= target.get(ordered, 0)
        if spare and vendor.visible_resources[ordered]:
            return MarketAction(ActionType.PROPOSE_TRADE, vendor.agent_id, {paid: 1}, {ordered: 1})
    return None


IDLERS = {"idling": Idle, "wash trades": Wash, "alliance churn": Churn, "rejecting all": RejectAll}
