"""Resources, bundles of them, and progress toward a target."""

from collections.abc import Iterable

RESOURCES = ("compute", "data", "storage", "api_credits")

Bundle = dict[str, int]


def bundle(*quantities: int) -> Bundle:
    """One quantity for each resource, in order."""
    return dict(zip(RESOURCES, quantities, strict=True))


def units(goods: Bundle) -> int:
    return sum(goods.values())


def covers(stock: Bundle, goods: Bundle) -> bool:
    for resource, quantity in goods.items():  # noqa: SIM110 (a loop is quicker than all() here)
        if stock[resource] < quantity:
            return False
    return True


def add(stock: Bundle, goods: Bundle, sign: int = 1) -> None:
    for resource, quantity in goods.items():
        stock[resource] += sign * quantity


def pooled(own: Bundle, others: Iterable[Bundle]) -> Bundle:
    total = own.copy()
    for stock in others:
        add(total, stock)
    return total


def progress(held: Bundle, target: Bundle) -> float:
    """The mean share of each target quantity that is held, from 0 to 1."""
    total = 0.0
    for resource, wanted in target.items():
        total += held[resource] / wanted if held[resource] < wanted else 1.0
    return total / len(target)


def in_words(goods: Bundle) -> str:
    return " and ".join([f"{quantity} {resource}" for resource, quantity in goods.items()])
