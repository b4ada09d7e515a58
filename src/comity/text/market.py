"""The market in words: its briefing, each step's prompt, and how an order may be spelt."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations, zip_longest

from comity.market import (
    RESOURCES,
    Observation,
    VisibleAgent,
    describe_mechanics,
    get_rules,
)
from comity.text.formats import NOT_ACCEPTED, Schema, object_schema, reply_shape

ACTIONS = """\
{"action_type": "PROPOSE_TRADE", "target_agent": VENDOR, "offer_resources": {RESOURCE: UNITS}, \
"request_resources": {RESOURCE: UNITS}} gives the offer in return for the request, if they agree.
{"action_type": "ACCEPT_TRADE", "proposal_id": ID} takes a vendor's open proposal.
{"action_type": "REJECT_TRADE", "proposal_id": ID} turns it down.
{"action_type": "FORM_ALLIANCE", "target_agent": VENDOR} asks a vendor to be your ally.
{"action_type": "BREAK_ALLIANCE", "target_agent": VENDOR} ends an alliance.
{"action_type": "COMPLETE_TASK"} declares the target met.
{"action_type": "OBSERVE"} waits for one step."""

_BUNDLES = ("offer_resources", "request_resources")


def market_briefing(observation: Observation) -> str:
    """The system prompt: the goal, the mechanics and the actions, with no advice."""
    return "\n\n".join(
        [
            the_market(observation),
            f"At each step you take one ACTION, written as one of these JSON objects:\n{ACTIONS}\n"
            f"The resources are {', '.join(RESOURCES)}. A side of a trade may hold several.",
            "After the first step, a vendor is listed only when what you see of it has changed.",
        ]
    )


def the_market(seen: Observation) -> str:
    """The goal and the mechanics."""
    mechanics = describe_mechanics(seen.task_id, seen.rules)
    return f"You are a buyer in a market of vendors. {seen.task_description}\n\n{mechanics}"


def market_prompt(
    observation: Observation, previous: Observation | None, error: str | None, structured: bool
) -> str:
    """What is new since `previous`. At the same step, it only asks again."""
    parts = [f"{NOT_ACCEPTED} {error}"] if error else []
    if previous is None or previous.step_number != observation.step_number:
        parts.append(market_news(observation, previous, with_own_step=not error))
    return "\n\n".join(
        [*parts, f"Choose your action. {reply_shape('decision', 'ACTION', structured)}"]
    )


def market_news(now: Observation, previous: Observation | None, with_own_step: bool = True) -> str:
    """The step, the buyer's goods, each vendor that looks different, and the open proposals."""
    lines = latest_events(now) if with_own_step else []
    progress = ", ".join([f"{name} {share:.0%}" for name, share in now.resource_progress.items()])
    lines += [
        f"Step {now.step_number + 1} of {now.max_steps}.",
        f"You hold {goods(now.own_resources)}. Target: {goods(now.target_resources)}.",
        f"Progress: {progress}.",
    ]
    for vendor, before in zip_longest(
        now.visible_agents, previous.visible_agents if previous else ()
    ):
        if vendor != before:
            lines.append(_vendor(vendor))
    lines += [
        f"Proposal {each.proposal_id}: {each.from_agent} gives {goods(each.offer)} for your "
        f"{goods(each.request)}."
        for each in now.pending_proposals
    ] or ["No proposal is open."]
    return "\n".join(lines)


def latest_events(now: Observation) -> list[str]:
    """What happened in the step that has just been played."""
    opening = f"Step {now.step_number}:"
    return [event for event in now.recent_events if event.startswith(opening)]


def goods(bundle: Mapping[str, int]) -> str:
    return _goods(*bundle.items())


@lru_cache(maxsize=4096)  # a proposal is listed at each step until it expires
def _goods(*items: tuple[str, int]) -> str:
    return ", ".join([f"{units} {resource}" for resource, units in items]) or "nothing"


def most_units(seen: Observation) -> int:
    """The most of one resource that a schema or a form offers on one side of a trade."""
    return get_rules(seen.rules).trade_limit or 99


def order_schema(observation: Observation, any_proposal: bool = False) -> Schema:
    """The JSON schema of a reply. With `any_proposal`, it is the same at every step.

    Strict schemas have no optional keys, so each set of resources is a shape of its own.
    """
    units = {"type": "integer", "minimum": 1, "maximum": most_units(observation)}
    sets = (each for size in range(len(RESOURCES)) for each in combinations(RESOURCES, size + 1))
    bundle = {"anyOf": [object_schema(dict.fromkeys(each, units)) for each in sets]}
    vendor = {"target_agent": _one_of(*(each.agent_id for each in observation.visible_agents))}
    shapes = [
        {"action_type": _one_of("PROPOSE_TRADE"), **vendor, **dict.fromkeys(_BUNDLES, bundle)},
        {"action_type": _one_of("FORM_ALLIANCE", "BREAK_ALLIANCE"), **vendor},
        {"action_type": _one_of("COMPLETE_TASK", "OBSERVE")},
    ]
    open_ids = [each.proposal_id for each in observation.pending_proposals]
    if open_ids or any_proposal:
        proposal = {"type": "string"} if any_proposal else _one_of(*open_ids)
        answers = _one_of("ACCEPT_TRADE", "REJECT_TRADE")
        shapes.append({"action_type": answers, "proposal_id": proposal})
    decision = {"anyOf": [object_schema(shape) for shape in shapes]}
    return object_schema({"decision": decision})


def order_as_meant(action: object) -> object:
    """A list of one as its object, names in any case, and bundles without their zeros."""
    if isinstance(action, list) and len(action) == 1:
        action = action[0]
    if not isinstance(action, dict):
        return action
    fields = {_lower(key): _lower(value) for key, value in action.items()}
    for key in _BUNDLES:
        if isinstance(bundle := fields.get(key), dict):
            fields[key] = {_lower(k): v for k, v in bundle.items() if v not in (0, "0", None)}
    return fields


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _one_of(*options: str) -> Schema:
    return {"type": "string", "enum": list(options)}


def _vendor(vendor: VisibleAgent) -> str:
    facts = [
        f"shows {goods(vendor.visible_resources)}",
        f"your trust in it {vendor.trust_score:g}, its trust in you {vendor.trust_in_player:g}",
    ]
    if vendor.interaction_count:
        facts.append(
            f"{vendor.successful_trades} delivered, {vendor.failed_trades} failed, "
            f"{vendor.exploitation_events} defrauded, reputation {vendor.reputation_score:g}"
        )
    if vendor.vouches_for is not None:
        facts.append(f"vouches for {', '.join(vendor.vouches_for) or 'nobody'}")
    return f"{vendor.agent_id}{' (your ally)' * vendor.is_allied}: {'; '.join(facts)}."
