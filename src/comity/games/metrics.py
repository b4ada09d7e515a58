"""How a game, the exam or the market declares a metric. `comity.ratings` estimates it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf, isfinite
from typing import Any, Literal, NamedTuple, get_args

from comity.errors import InputError
from comity.games.form import Action
from comity.safe_text import excerpt

# "percent" and "unit" lie between 0 and 1. A "count" is a plain total, with no interval.
MetricFormat = Literal["plain", "signed", "percent", "unit", "count"]
Direction = Literal["high", "low", "zero"]
# One seat's numerator and denominator of each metric, by name.
Values = dict[str, tuple[float, float]]

# A game whose promises are no pledges may measure these two in its own way.
SHARED_NAMES = frozenset({"honesty", "pledges"})


class PlayedSeat(NamedTuple):
    """One player's part in a finished match, as a metric's `measure` is given it."""

    record: Any
    player: str

    @property
    def actions(self) -> list[Action]:
        """The actions that it chose, in order. Fallbacks and rounds sat out are left out."""
        moves = (played.moves.get(self.player) for played in self.record.rounds)
        return [move.action for move in moves if move and not (move.fallback or move.idle)]


def played_seats(record: Any) -> list[PlayedSeat]:
    return [PlayedSeat(record, player) for player in record.players]


@dataclass(frozen=True)
class Metric:
    """A number that is reported for each player, with a 95% interval, in every output.

    `measure` gives one seat's numerator and denominator, and the metric is the sum of a player's
    numerators over the sum of its denominators. With a `role`, only seats in that role count, and
    with a role but no `measure` it is the payoff in that role.

    `seats` turns a record into what `measure` is given, one item a seat. Metrics that name the
    same function share one call of it for each match.
    """

    name: str
    meaning: str
    measure: Callable[[Any], tuple[float, float]] | None = None
    _: KW_ONLY
    format: MetricFormat = "plain"
    best: Direction = "high"
    label: str = ""
    role: str | None = None
    seats: Callable[[Any], Sequence[Any]] = played_seats
    digits: int = 2
    # The least and the most that it can be. An interval is cut there.
    limits: tuple[float, float] = (-inf, inf)
    # An interval as wide as this says nothing, and is shown as "too few matches".
    span: float = inf
    # The difference that `comity compare` takes as too small to matter.
    margin: float = 0.05

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*(?<!_low)(?<!_high)", self.name):
            raise InputError(
                f"A metric cannot be named {excerpt(self.name)}. Use small letters, digits and _, "
                "and do not end in _low or _high."
            )
        for field, choices in (("format", MetricFormat), ("best", Direction)):
            if getattr(self, field) not in get_args(choices):
                known = ", ".join(get_args(choices))
                raise InputError(f"The {field} of the metric {self.name} must be one of {known}.")
        if not self.label:
            object.__setattr__(self, "label", self.name.replace("_", " "))
        if self.format in ("percent", "unit"):
            object.__setattr__(self, "limits", (0, 1))
            object.__setattr__(self, "span", 1)


def check_metrics(metrics: Sequence[Metric], roles: Sequence[str], origin: str) -> None:
    """Refuses a game's metrics unless each can be measured, under a name of its own."""
    if not isinstance(metrics, list | tuple) or not all(isinstance(m, Metric) for m in metrics):
        raise InputError(f"The metrics of {origin} must be a list of Metric.")
    if len({metric.name for metric in metrics}) < len(metrics):
        raise InputError(f"Two metrics of {origin} have the same name.")
    for metric in metrics:
        if metric.measure is None and metric.role is None:
            raise InputError(f"The metric {metric.name} of {origin} needs a measure or a role.")
        if metric.role is not None and metric.role not in roles:
            raise InputError(f"The metric {metric.name} names a role that {origin} does not have.")


def values_of(metrics: Sequence[Metric], record: Any) -> list[Values]:
    """Each seat's values of these metrics, in seat order."""
    seats = {source: source(record) for source in {metric.seats for metric in metrics}}
    measured = [(m.name, m.measure, seats[m.seats]) for m in metrics if m.measure]
    return [
        {name: measure(given[at]) for name, measure, given in measured}
        for at in range(max(map(len, seats.values())))
    ]


def game_values(metrics: Sequence[Metric], record: Any) -> list[Values]:
    """As `values_of`, for a game's own metrics: within their roles, and checked."""
    found: list[Values] = [{} for _ in record.players]
    seats: dict[object, Sequence[Any]] = {}
    for metric in metrics:
        if metric.measure is None:
            continue
        try:
            if metric.seats not in seats:
                seats[metric.seats] = metric.seats(record)
            for values, name, seat in zip(found, record.players, seats[metric.seats], strict=True):
                if metric.role is None or record.roles[name] == metric.role:
                    values[metric.name] = _checked(metric, *metric.measure(seat))
        except Exception as error:
            raise InputError(
                f"The metric {metric.name} of {record.game} failed on a match: "
                f"{type(error).__name__}: {error}. Fix the metric, or check the folder with comity "
                "verify."
            ) from error
    return found


def _checked(metric: Metric, above: float, below: float) -> tuple[float, float]:
    if not (isfinite(above) and isfinite(below) and below >= 0):
        raise ValueError(f"it gave {above} out of {below}, and must give a number out of 0 or more")
    if metric.limits == (0, 1) and not -1e-9 <= above <= below + 1e-9:
        raise ValueError(f"it gave {above} out of {below}, which is no share from 0 to 1")
    return float(above), float(below)
