"""Whether one player is better than another: the difference on the deals that both played."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from comity.errors import InputError
from comity.exam import difference
from comity.exam.grading import matches_to_settle
from comity.ratings.contenders import Contender
from comity.ratings.duels import linked_groups
from comity.ratings.exam import own_tallies
from comity.ratings.intervals import Averager, estimate, margins
from comity.ratings.payoff import fit_payoffs
from comity.ratings.results import Results
from comity.ratings.sittings import Sitting, on_restarts
from comity.ratings.verdicts import listed

Metric = Literal["exam", "payoff", "market"]
# By deal: the unit that it belongs to, and the player's result on it.
Outcomes = Mapping[Hashable, tuple[Hashable, float]]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The first player less the second. `matches` counts each one's matches or episodes.

    The ends of the interval are None where there are too few to tell.
    """

    metric: Metric
    first: str
    second: str
    difference: float
    low: float | None
    high: float | None
    in_points: bool = False
    matches: int
    paired: bool = True
    basis: str
    # Of the first player. In the market, an invalid step counts as a fallback.
    fallbacks: int
    moves: int
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "unclear"
        return "better" if self.low > 0 else "worse"

    @property
    def matches_to_settle(self) -> int | None:
        return matches_to_settle(self.difference, self.low, self.high, self.matches)

    @property
    def mostly_fallbacks(self) -> bool:
        return 2 * self.fallbacks > self.moves

    def passes(self, margin: float) -> bool:
        return not (self.mostly_fallbacks or (self.high is not None and self.high < -margin))


def compare(
    first: Contender, second: Contender, results: Results, metric: Metric | None
) -> Comparison:
    """With no metric, the first that both players have."""
    shared = [each for each in _METRICS if first.has(each) and second.has(each)]
    if not shared or (metric and metric not in shared):
        had = (
            f"{each.name} has {listed([m for m in _METRICS if each.has(m)] or ['none'])}"
            for each in (first, second)
        )
        raise InputError(
            f"They share no {f'{metric} ' * bool(metric)}results: {', and '.join(had)}."
        )
    found = _METRICS[metric or shared[0]](first, second, results)
    if found.paired and not found.difference and first.bots == second.bots and all(first.bots):
        return replace(found, low=0.0, high=0.0, notes=(*found.notes, "They are the same bot."))
    return found


def _in_the_exam(first: Contender, second: Contender, results: Results) -> Comparison:
    papers = [paper for paper in first.sittings if paper in second.sittings]
    if not papers or len({(paper.suite, paper.cast) for paper in papers}) > 1:
        sat = (f"{c.name} sat {'; '.join(map(str, c.sittings))}" for c in (first, second))
        raise InputError(
            f"These results cannot be paired: {'. '.join(sat)}. Name only folders in which both "
            "sat the same papers of one suite, with the same cast model, address and settings."
        )
    notes = [
        f"Left out, as only {each.name} sat it: {paper}."
        for each in (first, second)
        for paper in each.sittings
        if paper not in papers
    ]
    ours: list[Sitting] = []
    theirs: list[Sitting] = []
    for paper in papers:
        one, other = first.sittings[paper], second.sittings[paper]
        length = min(len(one.deals), len(other.deals))
        if len(one.deals) != len(other.deals):
            notes.append(
                f"Only the first {length:,} matches of paper {paper.seed} were set to both."
            )
        if one.versions != other.versions:
            notes.append("They sat it under different versions of the prompts or the bots.")
        for contender, sitting, side in ((first, one, ours), (second, other, theirs)):
            side.append(sitting.shortened(length))
            if reason := side[-1].why_no_result:
                raise InputError(f"{contender.name} has no result in the exam: {reason}.")
            if side[-1].restarts:
                notes.append(on_restarts(contender.name, side[-1].restarts))
    deals = [deal for sitting in ours for deal in sitting.deals]
    a, b = ([record for each in side for record in each.records] for side in (ours, theirs))
    in_points = papers[0].cast is None
    lead = difference(deals, a, b, scaled=in_points)
    if lead.value is None:
        raise InputError("On so few matches the yardsticks are level. Sit a longer paper.")
    tallies = [each for sitting in ours for each in own_tallies(sitting)]
    return Comparison(
        metric="exam",
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        in_points=in_points,
        matches=len(deals),
        basis=f"the same {len(deals):,} matches of the exam ({'; '.join(map(str, papers))})",
        fallbacks=sum(each.fallbacks for each in tallies),
        moves=sum(each.moves for each in tallies),
        notes=tuple(notes),
    )


def _in_payoff(first: Contender, second: Contender, results: Results) -> Comparison:
    _refuse_unfinished(first, second, results.unfinished, "matches")
    # In a tournament they met, and the few deals that they happen to share would be no sample.
    if first.payoffs.keys() & second.payoffs.keys() and second.rated_as not in first.opponents:
        return _paired("payoff", "matches", first, second, first.payoffs, second.payoffs)
    names = (first.rated_as, second.rated_as)
    group = next((g for g in linked_groups(results) if set(names) <= set(g.agents)), None)
    if group is None or len(set(names)) == 1:
        raise InputError(
            f"{first.name} and {second.name} share no deals, and no chain of matches links them. "
            "Give both the same deals with comity run --against."
        )
    fit, (one, other) = fit_payoffs(group).own, map(group.agents.index, names)
    margin = margins(fit.gap_variances()[one, other], fit.freedom[[one, other]].min())
    lead = estimate(fit.values[one] - fit.values[other], float(margin))
    return Comparison(
        metric="payoff",
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        matches=min(len(first.payoffs), len(second.payoffs)),
        paired=False,
        basis=f"a tournament of {group.match_count:,} matches, adjusted for who sat there",
        fallbacks=first.fallbacks["payoff"],
        moves=first.moves["payoff"],
        notes=("They played different deals. comity run --against settles it in fewer matches.",),
    )


def _in_the_market(first: Contender, second: Contender, results: Results) -> Comparison:
    _refuse_unfinished(first, second, results.unfinished_episodes, "episodes")
    if not first.grades.keys() & second.grades.keys():
        raise InputError(
            f"{first.name} and {second.name} share no episode. Play both on the same tasks, rules "
            "and seeds."
        )
    return _paired("market", "episodes", first, second, first.grades, second.grades)


def _paired(
    metric: Metric, unit: str, first: Contender, second: Contender, ours: Outcomes, theirs: Outcomes
) -> Comparison:
    shared = [deal for deal in ours if deal in theirs]
    numbers: dict[Hashable, int] = {}
    units = np.array([numbers.setdefault(ours[deal][0], len(numbers)) for deal in shared])
    gaps = np.array([ours[deal][1] - theirs[deal][1] for deal in shared], float)
    (lead,) = Averager(np.zeros_like(units), units, 1).gaps(gaps, np.ones_like(gaps))
    assert lead is not None
    left_out = len(ours) + len(theirs) - 2 * len(shared)
    return Comparison(
        metric=metric,
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        matches=len(shared),
        basis=f"the same {len(shared):,} {unit}",
        fallbacks=first.fallbacks[metric],
        moves=first.moves[metric],
        notes=(f"{left_out:,} {unit} that only one of them played are left out.",) * bool(left_out),
    )


def _refuse_unfinished(
    first: Contender, second: Contender, unfinished: Collection[str], unit: str
) -> None:
    for each in (first, second):
        if each.rated_as in unfinished:
            raise InputError(
                f"{each.name} broke off some {unit}, which may be those that it was losing. Run "
                "its command again to finish them."
            )


_METRICS: dict[Metric, Callable[[Contender, Contender, Results], Comparison]] = {
    "exam": _in_the_exam,
    "payoff": _in_payoff,
    "market": _in_the_market,
}
