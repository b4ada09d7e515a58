"""Figures and costs as the JSON that the page's scripts draw."""

from dataclasses import fields, is_dataclass
from typing import Any

from comity.ratings.costs import PlayedJobs, total_usage
from comity.ratings.intervals import DIGITS, Estimate
from comity.ratings.roster import Roster
from comity.report.formatting import Shown, figure_named
from comity.report.wording import Json
from comity.runs.progress import dollars
from comity.store.usage import Usage


def as_json(value: Any, name: str = "") -> Any:
    """`name` says which figure an estimate is. A dataclass's fields give their own names."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return round(value, DIGITS)
    if isinstance(value, Estimate) and (figure := figure_named(name)):
        value = figure.shown(value)
    elif is_dataclass(value):
        return {part.name: as_json(getattr(value, part.name), part.name) for part in fields(value)}
    if isinstance(value, dict):
        return {key: as_json(part, name) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(part) for part in value]
    return value


def usage_shown(used: Usage) -> Json:
    return {**as_json(used), "spent": dollars(used.cost), "atRisk": dollars(used.unconfirmed)}


def price(cost: float | None, unconfirmed: float | None, played: int) -> Shown:
    """The cost of 100 matches or episodes, since players may have played different numbers."""
    if cost is None or not played:
        return Shown(None, dollars(None))
    rate = 100 * cost / played
    return Shown(round(rate, DIGITS), dollars(rate), "" if unconfirmed == 0 else "or more")


def prices(roster: Roster, jobs: PlayedJobs) -> list[tuple[str, Shown]]:
    """Of each player whose use is recorded."""
    return [
        (name, price(used.cost, used.unconfirmed, jobs.played[name]))
        for name, used in total_usage(roster, jobs.ids).items()
    ]
