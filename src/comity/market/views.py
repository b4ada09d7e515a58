"""What the market hands out. Each value is built afresh, so changing one changes nothing else."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

Outcome = Literal["success", "rejected", "exploitation", "failed"]
T = TypeVar("T")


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
    """`gave` and `received` are the goods that moved, so both are empty after a refusal."""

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


@dataclass(slots=True)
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
    """`error` says why an action was invalid, and is null for any other."""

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
    """`breakdown` holds the weighted terms, which add up to `score`."""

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


def from_json(kind: type[T], plain: object) -> T:
    """The inverse of `to_json`, for a client that receives views over the wire."""
    key: type = kind
    value: T = _adapter(key).validate_python(plain)
    return value


def json_schema(kind: type) -> dict[str, Any]:
    return _adapter(kind).json_schema()
