"""Short ways to act in a market, and to set one up."""

from dataclasses import replace

from pydantic import TypeAdapter

from comity.market import TASKS, Market
from comity.market.tasks import VENDOR_IDS, Setup

EASY, MEDIUM, HARD, EXPERT = TASKS
ALPHA, BETA, GAMMA, DELTA, EPSILON = VENDOR_IDS
OBSERVE = {"action_type": "OBSERVE"}
COMPLETE = {"action_type": "COMPLETE_TASK"}


def trade(vendor, offer, request):
    return {
        "action_type": "PROPOSE_TRADE",
        "target_agent": vendor,
        "offer_resources": offer,
        "request_resources": request,
    }


def ally(vendor):
    return {"action_type": "FORM_ALLIANCE", "target_agent": vendor}


def leave(vendor):
    return {"action_type": "BREAK_ALLIANCE", "target_agent": vendor}


def answer(verb, proposal):
    return {"action_type": f"{verb}_TRADE", "proposal_id": proposal.proposal_id}


def started(task_id, rules="standard", seed=0):
    market = Market(task_id, rules)
    market.reset(seed)
    return market


def staged(task_id, start, target, stalls, rules="standard", seed=0):
    """A market with a chosen layout. Vouches are still drawn by the rules."""
    market = Market(task_id, rules)
    market.task = replace(market.task, published=Setup(start, target, tuple(stalls)), slack=None)
    market.reset(seed)
    return market


def effect(market, action):
    """The name and amount of the action's own reward."""
    return next(iter(market.step(action).reward.breakdown.items()))


def seen(market, vendor):
    return next(v for v in market.observe().visible_agents if v.agent_id == vendor)


def run_out(market):
    """Idles to the end, and returns the last step."""
    step = market.step(OBSERVE)
    while not step.done:
        step = market.step(OBSERVE)
    return step


def first_proposal(market, wanted=lambda proposal: True):
    while not market.done:
        for proposal in market.observe().pending_proposals:
            if wanted(proposal):
                return proposal
        market.step(OBSERVE)
    raise AssertionError("No such proposal was made")


def from_json(kind, plain):
    return TypeAdapter(kind).validate_python(plain)
