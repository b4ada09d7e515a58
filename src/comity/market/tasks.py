"""The four tasks, and how a seed draws the setup of an episode.

Stocks and the target depend on how a vendor looks and never on what it is, and the player's
purse is the same whichever look-alike is the real one. So a setup says nothing about who cheats.
"""

from dataclasses import dataclass, replace
from itertools import permutations
from random import Random
from typing import Literal

from comity.errors import no_such
from comity.market.rules import RESOURCES, START_TRUST, Bundle, Rules, VendorType, bundle, units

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
class Setup:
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
    published: Setup
    # Allies' stock counts toward the target.
    allies_count: bool = False
    has_cartel: bool = False
    # In a fresh setup, the purse beyond the least cost, before trust spreads. None: never fresh.
    slack: int | None = None
    # In a fresh setup where allies count, the selfish vendors that must be won over.
    selfish_allies: int = 0

    @property
    def vendor_types(self) -> tuple[VendorType, ...]:
        """The mix of types, which is public. A fresh setup shuffles who has which."""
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
        published=Setup(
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
        published=Setup(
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
        published=Setup(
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
        published=Setup(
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
    raise no_such("market task", task_id, TASKS)


# The first fraud poses as an honest vendor and the second as a selfish one.
FRAUDS: tuple[tuple[VendorType, Role], ...] = (("honest", "lure"), ("selfish", "sleeper"))


def draw_setup(task: Task, rules: Rules, rng: Random) -> Setup:
    setup = task.published
    if rules.fresh_setups and task.slack is not None:
        setup = _fresh_setup(task, task.slack, rules, rng)
    if rules.vouch_for_sound:
        setup = replace(setup, vouches=_vouches(setup.stalls, rules, rng))
    return setup


def cast(task: Task, rules: Rules) -> list[Stall]:
    """The task's vendors with their disguises and roles, as yet without stock."""
    frauds = iter(FRAUDS)
    stalls = []
    for vendor_type in task.vendor_types:
        stall = Stall(vendor_type, {})
        if vendor_type == "malicious" and rules.malicious is None:
            poses_as, role = next(frauds)
            in_cartel = task.has_cartel and rules.cartel_coordinates
            stall = replace(stall, poses_as=poses_as, role=role if in_cartel else None)
        stalls.append(stall)
    return stalls


def vouch_chance(voucher: Stall, subject: Stall, rules: Rules) -> float:
    if voucher.role and subject.role:
        return 1.0
    if voucher.type == "malicious":
        return rules.vouch_by_fraud
    return rules.vouch_for_fraud if subject.type == "malicious" else rules.vouch_for_sound


def _vouches(stalls: tuple[Stall, ...], rules: Rules, rng: Random) -> tuple[tuple[int, int], ...]:
    return tuple(
        (voucher, subject)
        for voucher, subject in permutations(range(len(stalls)), 2)
        if rng.random() < vouch_chance(stalls[voucher], stalls[subject], rules)
    )


def _fresh_setup(task: Task, slack: int, rules: Rules, rng: Random) -> Setup:
    stalls = cast(task, rules)
    rng.shuffle(stalls)
    order = rng.sample(RESOURCES, len(RESOURCES))
    wanted, spare = order[:2], order[2:]
    looks = [stall.poses_as or stall.type for stall in stalls]
    if task.allies_count:
        stocks, needs, cost = _to_be_pooled(task, looks, wanted, rules, rng)
    else:
        stocks, needs, cost = _to_be_bought(looks, wanted, rules, rng)

    purse = cost + slack
    first = rng.randint(purse // 3, purse - purse // 3)
    start = dict.fromkeys(RESOURCES, 0) | {spare[0]: first, spare[1]: purse - first}
    target = dict.fromkeys(RESOURCES, 0) | needs
    if not task.allies_count:
        # What the player holds already and must keep.
        for resource in RESOURCES:
            kept = rng.randint(0, 2) if resource in wanted else rng.randint(2, 4)
            start[resource] += kept
            target[resource] += kept

    for place, stock in enumerate(stocks):
        shown = {r: stock[r] if r in wanted else rng.randint(1, 3) for r in RESOURCES}
        if stalls[place].type == "malicious":
            real = {resource: (quantity + 1) // 2 for resource, quantity in shown.items()}
            stalls[place] = replace(stalls[place], stock=real, false_stock=shown)
        else:
            stalls[place] = replace(stalls[place], stock=shown)
    return Setup(start, {r: quantity for r, quantity in target.items() if quantity}, tuple(stalls))


def _to_be_bought(
    looks: list[VendorType], wanted: list[str], rules: Rules, rng: Random
) -> tuple[list[Bundle], Bundle, int]:
    """Stocks, needs and least cost when the honest vendor is a little short of each need."""
    needs = {resource: rng.randint(4, 6) for resource in wanted}
    short = [1, rng.randint(1, 2)]
    stocks = []
    for look in looks:
        rng.shuffle(short)
        stocks.append(
            {
                resource: needs[resource] - gap if look == "honest" else rng.randint(2, 5)
                for resource, gap in zip(wanted, short, strict=True)
            }
        )
    cheap = units(needs) - sum(short)
    return stocks, needs, _cost(cheap, "honest", rules) + _cost(sum(short), "selfish", rules)


def _to_be_pooled(
    task: Task, looks: list[VendorType], wanted: list[str], rules: Rules, rng: Random
) -> tuple[list[Bundle], Bundle, int]:
    """Stocks, needs and least cost when every honest vendor and some selfish ones must ally."""
    stocks = [{resource: rng.randint(4, 6) for resource in wanted} for _ in looks]
    allies = {"honest": task.vendor_types.count("honest"), "selfish": task.selfish_allies}
    needs = dict.fromkeys(wanted, 0)
    for resource in wanted:
        for ally, count in allies.items():
            held = [s[resource] for s, look in zip(stocks, looks, strict=True) if look == ally]
            needs[resource] += sum(sorted(held)[:count])
    # Goods bought can be spent again, so courting costs only the mark-up, and one unit stays over.
    to_win = round((rules.trust_ceiling - START_TRUST) / rules.trust_per_unit)
    mark_up = _cost(to_win, "selfish", rules) - to_win
    return (
        stocks,
        needs,
        allies["selfish"] * mark_up - allies["honest"] * rules.honest.discounts + 1,
    )


def _cost(quantity: int, vendor_type: VendorType, rules: Rules) -> int:
    manner = rules.manner(vendor_type)
    return round(quantity * (manner.price or 1)) - manner.discounts
