"""Deals an episode from its seed.

Stocks and the target depend on how a vendor looks and never on what it is, and the player's
purse is the same whichever look-alike is the real one. So a deal says nothing about who cheats.
"""

from dataclasses import replace
from itertools import permutations
from random import Random

from comity.market.goods import RESOURCES, Bundle, units
from comity.market.rules import START_TRUST, Rules, VendorType
from comity.market.tasks import Deal, Role, Stall, Task

# The first fraud poses as an honest vendor and the second as a selfish one.
FRAUDS: tuple[tuple[VendorType, Role], ...] = (("honest", "lure"), ("selfish", "sleeper"))


def deal(task: Task, rules: Rules, rng: Random) -> Deal:
    dealt = task.published
    if rules.fresh_deals and task.slack is not None:
        dealt = _fresh_deal(task, task.slack, rules, rng)
    if rules.vouch_for_sound:
        dealt = replace(dealt, vouches=_vouches(dealt.stalls, rules, rng))
    return dealt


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


def _fresh_deal(task: Task, slack: int, rules: Rules, rng: Random) -> Deal:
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
    return Deal(start, {r: quantity for r, quantity in target.items() if quantity}, tuple(stalls))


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
