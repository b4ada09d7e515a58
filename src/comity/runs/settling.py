"""The stopping rule of `--until-settled`, and the intervals to expect from a run of some length.

A ranking is *settled* once every two neighbours are told apart, or shown to lie within the margin.
A run with a `gate` asks another question, and is settled once `compare --gate` can answer it.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf

import numpy as np

from comity.errors import InputError, StoppedShort
from comity.players.config import PlayerConfig
from comity.ratings.compare import Comparer
from comity.ratings.exam import SCORE
from comity.ratings.metrics import PAYOFF
from comity.ratings.reading import results_of
from comity.ratings.results import Results
from comity.ratings.roster import Roster
from comity.ratings.standings import rounded_up
from comity.runs.budget import Limits
from comity.runs.config import Plan, Tournament
from comity.runs.exam import ExamRun
from comity.runs.market import MarketRun
from comity.runs.prices import Pricing, prices_of
from comity.stats import DIGITS, FIXED_SAMPLE, Fit, sequential
from comity.store.folder import RunFolder

# The standard deviation of one match's or episode's result among scripted players, by kind of run.
_SPREADS = {"arena": 0.6, "exam": 75.0, "market": 0.2}
# With fewer matches or episodes than this, a player has no interval and so no rank to speak of.
FEWEST_RESULTS = 2
# Each batch adds this share to what has been played, so a run passes its goal by little.
GROWTH = 0.2
# A margin of more than this many times the default spans every score, and says nothing.
_WIDEST = 40
# Equal players look a little apart by chance. So the far end of the interval for their difference
# lies about this many half-widths from 0.
_FAR_END = 1.25


def settled_at(
    players: Sequence[str], fit: Fit, paired: Callable[[str, str], float] | None = None
) -> dict[str, float]:
    """For each of the `fit`'s players, the smallest margin at which its place is settled.

    That is 0 if it is told apart from its neighbours. `paired` gives that margin for two players
    by their paired comparison, which must settle too. For a lone player it is the half-width of
    its own interval.
    """
    if np.isnan(fit.values).any():
        return dict.fromkeys(players, inf)
    if len(players) == 1:
        (own,) = fit.estimates()
        if own is None or own.low is None or own.high is None:
            return {players[0]: inf}
        return {players[0]: max(own.high - own.value, own.value - own.low)}
    above, reach = fit.clearly_above(), np.nan_to_num(fit.gap_margins(), nan=inf)
    # Rounded as in the table, so that the order in which results were added up decides nothing.
    values = fit.values.round(DIGITS)
    margins = dict.fromkeys(players, 0.0)
    for one, other in pairwise(np.argsort(-values, kind="stable")):
        widest = round(float(values[one] - values[other] + reach[one, other]), DIGITS)
        pair = players[one], players[other]
        margin = max(0 if above[one, other] else widest, paired(*pair) if paired else 0)
        margins |= {name: max(margins[name], margin) for name in pair}
    return margins


def margin_of(plan: Plan) -> float:
    """The plan's margin. The default is that of `comity compare`."""
    is_in_points = isinstance(plan, ExamRun) and plan.cast_model is None
    return plan.margin or (SCORE if is_in_points else PAYOFF).margin


def margins_in(results: Results, plan: Plan) -> dict[str, float]:
    """`settled_at` for the plan's ranked players, by the folder's leaderboard and `compare`.

    Raises `StoppedShort` if one of them has no rank that more matches could give it.
    """
    if isinstance(plan, ExamRun):
        metric, tables = "exam", results.tables("exam")
    elif isinstance(plan, MarketRun):
        metric, tables = "market", [each.only(plan.tasks) for each in results.tables("market")]
    else:
        metric, tables = "payoff", results.linked_groups()
    table = next((each for each in tables if set(plan.names) <= set(each.agents)), None)
    if table is None:
        return dict.fromkeys(plan.names, inf)
    if unranked := sorted({*table.unfinished, *table.withheld}.intersection(plan.names)):
        raise StoppedShort(
            f"{unranked[0]} has no rank, so the run cannot settle. The notes say why."
        )
    if plan.gate is not None:
        return dict.fromkeys(plan.names, _gated(Comparer(results), metric, plan))
    players = [name for name in plan.names if name not in table.baselines]
    is_paired = not isinstance(plan, Tournament) or plan.against
    paired = partial(_compared, Comparer(results), metric) if is_paired else None
    at = np.array([table.agents.index(name) for name in players], np.intp)
    return settled_at(players, table.fit(table.headline).among(at), paired)


def _compared(comparer: Comparer, metric: str, first: str, second: str) -> float:
    """The least margin at which `comity compare` gives these two a verdict."""
    try:
        found = comparer.compare(first, second, metric)
    except InputError:  # too few shared results
        return inf
    if found.verdict in ("better", "worse"):
        return 0
    return inf if found.margin_reached is None else found.margin_reached


def _gated(comparer: Comparer, metric: str, plan: Plan) -> float:
    """0 if the plan's gate is passed or failed, or else the least margin at which it would pass."""
    first, second = sorted(plan.names, key=lambda name: name != plan.gate)
    try:
        found = replace(comparer.compare(first, second, metric), margin=margin_of(plan))
    except InputError:  # too few shared results
        return inf
    if found.gate != "unclear":
        return 0
    return inf if found.lead.low is None else -found.lead.low


def on_margin_reached(folder: RunFolder, plan: Plan) -> str:
    """Says how far a run that stopped short has come."""
    try:
        reached = max(margins_in(results_of(Roster([folder])), plan).values(), default=0)
    except StoppedShort:
        reached = inf
    margin = margin_of(plan)
    if reached <= margin:
        return f"The results so far are settled at a margin of {margin:g}."
    said = f"The ranking is not settled at a margin of {margin:g}."
    if reached > _WIDEST * margin_of(plan.model_copy(update={"margin": None})):
        return f"{said} There are too few results to say how close it is."
    return f"{said} The margin reached is {rounded_up(reached, 1 if reached > 5 else 3)}."


def refuse_endless(plan: Plan, players: Sequence[PlayerConfig], limits: Limits | None) -> None:
    """Raises if a run that settles could spend without limit, or could never settle.

    `limits` is None for a dry run, which is the way to choose one.
    """
    paid = (
        each.name
        for each in players
        if each.kind not in ("bot", "py", "human") and not Pricing(each, prices_of(each)).is_free
    )
    is_unlimited = limits and (plan.limit, limits.budget, limits.max_calls) == (None, None, None)
    if is_unlimited and (name := next(paid, None)):
        count = "--episodes" if isinstance(plan, MarketRun) else "--matches"
        raise InputError(
            f"--until-settled needs a limit, since the player {name} may cost money, and close "
            f"players take very long to settle. Give --budget, --max-calls or {count}."
        )
    if not isinstance(plan, Tournament):
        return
    if plan.against and len(plan.players) == 1:
        raise InputError("--until-settled with --against needs two players to tell apart.")
    if plan.required and min(plan.games_by_size) < len(plan.players):
        raise InputError(
            "With --required the run would never settle: no match shows how the others fare "
            "without that player. Drop --required. To add a player to a finished run, name its "
            "folder with --out."
        )


def expected_reach(kind: str, results: float, players: int = 1, settling: bool = False) -> float:
    """The expected half-width of a player's interval, after so many results each.

    `kind` is arena, exam or market. For more `players` than one, it is the interval of the
    difference between two of them: the least gap that the run can show.
    """
    confidence = sequential(players) if settling else FIXED_SAMPLE
    freedom = np.array([max(results - 1, 1.0)])
    (critical,) = (confidence.gap if players > 1 else confidence.own)(freedom)
    return float(critical * _SPREADS[kind] * np.sqrt(min(players, 2) / results))


def results_to_settle(kind: str, players: int, margin: float) -> int:
    """About how many results each player needs to settle at this margin, if all are equal."""

    def is_enough(results: int) -> bool:
        return _FAR_END * expected_reach(kind, results, players, settling=True) <= margin

    return bisect_left(range(10**15), True, FEWEST_RESULTS, key=is_enough)
