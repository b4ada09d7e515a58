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
    return all(stock[resource] >= quantity for resource, quantity in goods.items())


def add(stock: Bundle, goods: Bundle, sign: int = 1) -> None:
    for resource, quantity in goods.items():
        stock[resource] += sign * quantity


def pooled(own: Bundle, others: Iterable[Bundle]) -> Bundle:
    total = own.copy()
    for stock in others:
        add(total, stock)
    return total


def shares(held: Bundle, target: Bundle) -> dict[str, float]:
    """How much of each target quantity is held, from 0 to 1."""
    return {resource: min(1.0, held[resource] / wanted) for resource, wanted in target.items()}


def progress(held: Bundle, target: Bundle) -> float:
    return sum(shares(held, target).values()) / len(target)


def in_words(goods: Bundle) -> str:
    return " and ".join([f"{quantity} {resource}" for resource, quantity in goods.items()])
