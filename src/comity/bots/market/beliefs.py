"""Bayesian beliefs about who is who, from the published rules and what has been seen."""

from collections.abc import Callable, Sequence
from itertools import permutations

from comity.market import Rules, Task
from comity.market.tasks import Stall, cast

# No evidence rules a seating out entirely, so beliefs survive a surprise.
_DOUBT = 1e-6


class Beliefs:
    """A probability for each way to seat the task's cast among the vendors' names."""

    def __init__(self, task: Task, rules: Rules, names: Sequence[str]) -> None:
        stalls = cast(task, rules)
        # Vendors that are alike share a number, so swapping them is no new seating.
        orders = sorted(set(permutations(stalls.index(stall) for stall in stalls)))
        self._seatings = [
            {name: stalls[i] for name, i in zip(names, order, strict=True)} for order in orders
        ]
        self._weights = [1 / len(orders)] * len(orders)

    def update(self, likelihood: Callable[[dict[str, Stall]], float]) -> None:
        weights = [
            weight * max(_DOUBT, likelihood(seating))
            for weight, seating in zip(self._weights, self._seatings, strict=True)
        ]
        total = sum(weights)
        self._weights = [weight / total for weight in weights]

    def chance(self, name: str, test: Callable[[Stall], bool]) -> float:
        return sum(
            weight
            for weight, seating in zip(self._weights, self._seatings, strict=True)
            if test(seating[name])
        )
