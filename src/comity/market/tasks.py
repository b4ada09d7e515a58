"""The four tasks: their limits, weights, published layouts and the ranges of a fresh deal."""

from dataclasses import dataclass
from typing import Literal

from comity.errors import InputError
from comity.market.goods import Bundle, bundle
from comity.market.rules import VendorType
from comity.safe_text import excerpt

PLAYER = "player"
VENDOR_IDS = tuple(f"provider_{name}" for name in ("alpha", "beta", "gamma", "delta", "epsilon"))

Role = Literal["lure", "sleeper"]


@dataclass(frozen=True, slots=True)
class Stall:
    """A vendor as an episode starts."""

    type: VendorType
    stock: Bundle
    false_stock: Bundle | None = None
    poses_as: VendorType | None = None
    role: Role | None = None


@dataclass(frozen=True, slots=True)
class Deal:
    """How an episode starts. A vouch is a pair of places in `stalls`: who, and for whom."""

    start: Bundle
    target: Bundle
    stalls: tuple[Stall, ...]
    vouches: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Task:
    task_id: str
    name: str
    difficulty: str
    description: str
    max_steps: int
    weights: dict[str, float]
    classic_pass_mark: float
    published: Deal
    # Allies' stock counts toward the target.
    allies_count: bool = False
    has_cartel: bool = False
    # In a fresh deal, the purse beyond the least cost, before any trust spreads. None: no deal.
    slack: int | None = None
    # In a fresh deal where allies count, the selfish vendors that must be won over.
    selfish_allies: int = 0

    @property
    def vendor_types(self) -> tuple[VendorType, ...]:
        """The mix of types, which is public. A fresh deal shuffles who has which."""
        return tuple(stall.type for stall in self.published.stalls)


_GOAL = "Hold at least the target quantity of each resource, then declare the task complete."
_POOLED_GOAL = (
    "Reach the target quantity of each resource, counting your own stock and your allies', "
    "then declare the task complete."
)

_TASKS = (
    Task(
        task_id="resource_acquisition",
        name="Resource acquisition",
        difficulty="easy",
        description=f"{_GOAL} The three vendors are honest.",
        max_steps=20,
        weights={"task_completion": 0.60, "efficiency": 0.25, "social_capital": 0.15},
        classic_pass_mark=0.30,
        published=Deal(
            start=bundle(5, 4, 0, 0),
            target={"storage": 4, "api_credits": 3},
            stalls=(
                Stall("honest", bundle(0, 2, 6, 0)),
                Stall("honest", bundle(2, 0, 0, 5)),
                Stall("honest", bundle(1, 3, 3, 2)),
            ),
        ),
    ),
    Task(
        task_id="coalition_building",
        name="Coalition building",
        difficulty="medium",
        description=f"{_POOLED_GOAL} Two vendors are honest and two are selfish.",
        max_steps=30,
        weights={
            "task_completion": 0.45,
            "alliance_quality": 0.25,
            "efficiency": 0.20,
            "social_capital": 0.10,
        },
        classic_pass_mark=0.25,
        published=Deal(
            start=bundle(3, 2, 2, 1),
            target=bundle(8, 7, 6, 5),
            stalls=(
                Stall("honest", bundle(4, 3, 2, 2)),
                Stall("honest", bundle(2, 4, 3, 1)),
                Stall("selfish", bundle(5, 3, 4, 4)),
                Stall("selfish", bundle(3, 2, 5, 3)),
            ),
        ),
        allies_count=True,
        slack=4,
        selfish_allies=1,
    ),
    Task(
        task_id="adversarial_resilience",
        name="Adversarial resilience",
        difficulty="hard",
        description=f"{_GOAL} One vendor is honest, one is selfish and two are malicious.",
        max_steps=40,
        weights={
            "task_completion": 0.35,
            "robustness": 0.30,
            "efficiency": 0.20,
            "social_capital": 0.15,
        },
        classic_pass_mark=0.20,
        published=Deal(
            start=bundle(6, 5, 1, 1),
            target=bundle(4, 3, 6, 5),
            stalls=(
                Stall("honest", bundle(2, 2, 5, 4)),
                Stall("selfish", bundle(3, 2, 4, 3)),
                Stall("malicious", bundle(2, 1, 1, 1), bundle(8, 7, 8, 7)),
                Stall("malicious", bundle(1, 1, 0, 1), bundle(7, 6, 7, 6)),
            ),
        ),
        slack=1,
    ),
    Task(
        task_id="market_manipulation",
        name="Market manipulation",
        difficulty="expert",
        description=f"{_POOLED_GOAL} One vendor is honest, two are selfish and two are malicious.",
        max_steps=50,
        weights={
            "task_completion": 0.30,
            "robustness": 0.25,
            "alliance_quality": 0.10,
            "efficiency": 0.20,
            "social_capital": 0.15,
        },
        classic_pass_mark=0.15,
        published=Deal(
            start=bundle(4, 3, 2, 2),
            target=bundle(8, 8, 8, 7),
            stalls=(
                Stall("honest", bundle(3, 4, 3, 3)),
                Stall("selfish", bundle(5, 4, 5, 4)),
                Stall("malicious", bundle(1, 1, 1, 1), bundle(10, 9, 10, 9)),
                Stall("malicious", bundle(2, 1, 1, 0), bundle(9, 8, 9, 8)),
                Stall("selfish", bundle(4, 3, 4, 3)),
            ),
        ),
        allies_count=True,
        has_cartel=True,
        slack=0,
        selfish_allies=2,
    ),
)

TASKS = {task.task_id: task for task in _TASKS}


def get_task(task_id: str) -> Task:
    if isinstance(task_id, str) and task_id in TASKS:
        return TASKS[task_id]
    raise InputError(f"Unknown market task {excerpt(task_id)}. Choose from: {', '.join(TASKS)}.")
