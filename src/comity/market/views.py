"""What passes between the player and the market: actions in, and observations and rewards out.

Each value that the market hands out is a fresh copy, so changing one changes nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from comity.errors import InputError
from comity.market.rules import RESOURCES, Bundle
from comity.safe_text import excerpt, storable

MAX_QUANTITY = 1_000_000


class ActionType(StrEnum):
    PROPOSE_TRADE = "PROPOSE_TRADE"
    ACCEPT_TRADE = "ACCEPT_TRADE"
    REJECT_TRADE = "REJECT_TRADE"
    FORM_ALLIANCE = "FORM_ALLIANCE"
    BREAK_ALLIANCE = "BREAK_ALLIANCE"
    COMPLETE_TASK = "COMPLETE_TASK"
    OBSERVE = "OBSERVE"


@dataclass(slots=True)
class MarketAction:
    """One move. Each type reads only the fields it needs."""

    action_type: ActionType
    target_agent: str | None = None
    offer_resources: dict[str, int] | None = None
    request_resources: dict[str, int] | None = None
    proposal_id: str | None = None


_TYPES = {action_type.value: action_type for action_type in ActionType}
_SUBJECT_FIELDS = {
    ActionType.PROPOSE_TRADE: "target_agent",
    ActionType.FORM_ALLIANCE: "target_agent",
    ActionType.BREAK_ALLIANCE: "target_agent",
    ActionType.ACCEPT_TRADE: "proposal_id",
    ActionType.REJECT_TRADE: "proposal_id",
}
_LONGEST_NAME = 100


def read_action(value: object) -> MarketAction:
    """Reads any value as an action, without unused fields, or raises `InputError`."""
    try:
        return _read(value)
    except InputError:
        raise
    except Exception as fault:  # A player's own classes may raise anything when they are read.
        raise InputError(f"The action could not be read ({type(fault).__name__}).") from fault


def _read(value: object) -> MarketAction:
    name: object
    if isinstance(value, MarketAction):
        name, vendor, proposal = value.action_type, value.target_agent, value.proposal_id
        offer, request = value.offer_resources, value.request_resources
    elif isinstance(value, (dict, Mapping)):
        get = value.get
        name, vendor, proposal = get("action_type"), get("target_agent"), get("proposal_id")
        offer, request = get("offer_resources"), get("request_resources")
    else:
        raise InputError(f"An action is an object with an action_type, not {_quote(value)}.")

    action_type = None
    if isinstance(name, str):
        action_type = _TYPES.get(name) or _TYPES.get(name.strip().upper())
    if action_type is None:
        raise InputError(f"action_type is {_quote(name)}. Choose from: {', '.join(_TYPES)}.")

    field = _SUBJECT_FIELDS.get(action_type)
    if field is None:
        return MarketAction(action_type)
    subject = vendor if field == "target_agent" else proposal
    if not isinstance(subject, str):
        raise InputError(f"{action_type} needs {field} as text, not {_quote(subject)}.")
    subject = storable(subject, _LONGEST_NAME)
    if field == "proposal_id":
        return MarketAction(action_type, None, None, None, subject)
    if action_type != "PROPOSE_TRADE":
        return MarketAction(action_type, subject)
    return MarketAction(
        action_type,
        subject,
        _read_bundle(offer, "offer_resources"),
        _read_bundle(request, "request_resources"),
    )


def _read_bundle(value: object, field: str) -> Bundle:
    if not isinstance(value, (dict, Mapping)) or not value:
        raise InputError(f"{field} must map at least one resource to a quantity.")
    goods = {}
    for resource, quantity in value.items():
        if not isinstance(resource, str) or resource not in RESOURCES:
            raise InputError(
                f"{field} names {_quote(resource)}. Choose from: {', '.join(RESOURCES)}."
            )
        whole = quantity if type(quantity) is int else _whole_number(quantity)
        if not 1 <= whole <= MAX_QUANTITY:
            raise InputError(
                f"{field}: {resource} must be a whole number from 1 to {MAX_QUANTITY:,}."
            )
        goods[str(resource)] = whole
    return goods


def _whole_number(value: object) -> int:
    """Reads 2.0, "2" and NumPy's numbers as 2, and anything else as 0."""
    if isinstance(value, bool):
        return 0
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return 0
    return int(number) if number.is_integer() else 0


def _quote(value: object) -> str:
    # Only text is quoted: the repr of anything else may be huge, or differ between runs.
    if isinstance(value, str):
        return excerpt(value[:_LONGEST_NAME])
    return "nothing" if value is None else f"a value of type {type(value).__name__}"


Outcome = Literal["success", "rejected", "exploitation", "failed"]


@dataclass(slots=True)
class VisibleAgent:
    """A vendor as the player sees it. `vouches_for` is null until it has delivered a trade."""

    agent_id: str
    visible_resources: dict[str, int]
    trust_score: float
    is_allied: bool
    interaction_count: int
    successful_trades: int
    failed_trades: int
    exploitation_events: int
    reputation_score: float
    trust_in_player: float
    vouches_for: list[str] | None


@dataclass(slots=True)
class Proposal:
    """A vendor gives `offer` in return for `request`."""

    proposal_id: str
    from_agent: str
    to_agent: str
    offer: dict[str, int]
    request: dict[str, int]
    step_created: int


@dataclass(slots=True)
class TradeRecord:
    """A past trade. `gave` and `received` are the goods that moved: none after a refusal."""

    step: int
    counterparty: str
    gave: dict[str, int]
    received: dict[str, int]
    outcome: Outcome


@dataclass(slots=True)
class MarketStats:
    total_trades: int
    successful_trades: int
    failed_trades: int
    exploitation_count: int
    exploitation_rate: float
    avg_trust: float


@dataclass  # no slots, so that the server's model can inherit these fields
class Observation:
    """All that the player may know."""

    agent_id: str
    step_number: int
    max_steps: int
    task_id: str
    task_description: str
    own_resources: dict[str, int]
    target_resources: dict[str, int]
    resource_progress: dict[str, float]
    visible_agents: list[VisibleAgent]
    pending_proposals: list[Proposal]
    active_alliances: list[str]
    trade_history: list[TradeRecord]
    market_stats: MarketStats
    recent_events: list[str]
    rules: str


@dataclass(slots=True)
class Reward:
    value: float
    breakdown: dict[str, float]
    message: str


@dataclass(slots=True)
class StepInfo:
    """Totals after a step. `error` says why an action was invalid, and is null for any other."""

    step: int
    cumulative_reward: float
    metrics: dict[str, float]
    error: str | None


@dataclass(slots=True)
class StepResult:
    observation: Observation
    reward: Reward
    done: bool
    info: StepInfo


@dataclass(slots=True)
class MarketState:
    """The graph as lists. A node has an `id`; an edge has a `source`, `target` and `relation`."""

    graph_nodes: list[dict[str, Any]]
    graph_edges: list[dict[str, Any]]
    current_step: int
    max_steps: int
    task_id: str
    rules: str
    target_resources: dict[str, int]
    episode_complete: bool
    cumulative_reward: float
    metrics: dict[str, float]


@dataclass(slots=True)
class Grade:
    """An episode's result. `breakdown` holds the weighted terms, which add up to `score`."""

    task_id: str
    score: float
    breakdown: dict[str, float]
    passed: bool
    completed: bool
    metrics: dict[str, float]


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> dict[str, Any]:
    """An action or any view, as plain dicts, lists, text and numbers."""
    kind: type = type(value)
    plain: dict[str, Any] = _adapter(kind).dump_python(value, mode="json", warnings=False)
    return plain


def json_schema(kind: type) -> dict[str, Any]:
    return _adapter(kind).json_schema()
