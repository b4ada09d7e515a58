"""Whether one player is better than another: the difference on the deals that both played."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Literal, get_args

import numpy as np

from comity.errors import InputError
from comity.exam import difference
from comity.exam.grading import matches_to_settle
from comity.ratings.contenders import Contender, Metric, Outcomes
from comity.ratings.duels import linked_groups
from comity.ratings.intervals import Averager, Fit, estimate, margins, units_to_settle
from comity.ratings.payoff import fit_payoffs
from comity.ratings.results import Results
from comity.ratings.sittings import Sitting, on_restarts
from comity.ratings.tally import Fallbacks
from comity.ratings.verdicts import listed

METRICS: tuple[Metric, ...] = get_args(Metric)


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
    # How many more for each would show an unclear gap four times in five.
    matches_to_settle: int | None
    paired: bool = True
    basis: str
    # Of the first player, and of the second.
    fallbacks: tuple[Fallbacks, Fallbacks]
    notes: tuple[str, ...] = ()

    # The difference that is too small to matter.
    margin: float = 0.05

    @property
    def verdict(self) -> Literal["better", "worse", "equivalent", "unclear"]:
        if self.low is None or self.high is None:
            return "unclear"
        if self.low > 0 or self.high < 0:
            return "better" if self.low > 0 else "worse"
        return "equivalent" if max(-self.low, self.high) <= self.margin else "unclear"

    @property
    def mostly_fallbacks(self) -> bool:
        return self.fallbacks[0].are_most

    @property
    def gate(self) -> Literal["passed", "failed", "unclear"]:
        """Whether the first player is shown to be no worse than the second by the margin."""
        if self.mostly_fallbacks or (self.high is not None and self.high < -self.margin):
            return "failed"
        return "passed" if self.low is not None and self.low >= -self.margin else "unclear"


class Comparer:
    """Compares any players of some results. A tournament is fitted once, for all its pairs."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def compare(self, first: Contender, second: Contender, metric: Metric | None) -> Comparison:
        """With no metric, the first that both players have."""
        shared = [each for each in METRICS if first.has(each) and second.has(each)]
        if not shared or (metric and metric not in shared):
            had = (
                f"{each.name} has {listed([m for m in METRICS if each.has(m)] or ['none'])}"
                for each in (first, second)
            )
            raise InputError(
                f"They share no {f'{metric} ' * bool(metric)}results: {', and '.join(had)}."
            )
        ways = {"exam": _in_the_exam, "payoff": self._in_payoff, "market": self._in_the_market}
        found = ways[metric or shared[0]](first, second)
        if found.paired and not found.difference and first.bot and first.bot == second.bot:
            return replace(found, low=0.0, high=0.0, notes=(*found.notes, "They are the same bot."))
        return found

    def _in_payoff(self, first: Contender, second: Contender) -> Comparison:
        _refuse_unfinished(first, second, self._results.unfinished, "matches")
        # Two who met were in a tournament, where the few deals that they share would be no sample.
        if second.rated_as not in first.opponents and (
            paired := _paired("payoff", first, second, first.payoffs, second.payoffs)
        ):
            return paired
        if pooled := self._results.pooled_games:
            raise InputError(
                f"{first.name} and {second.name} played different deals, in a tournament that "
                f"pools different versions of {listed(pooled)}. Compare them under one version."
            )
        names = (first.rated_as, second.rated_as)
        for group, fit in self._tournaments if len(set(names)) == 2 else ():
            if set(names) <= set(group.agents):
                return _in_a_tournament(first, second, group, fit)
        raise InputError(
            f"{first.name} and {second.name} share no deals, and no chain of matches links them. "
            "Give both the same deals with comity run --against."
        )

    def _in_the_market(self, first: Contender, second: Contender) -> Comparison:
        _refuse_unfinished(first, second, self._results.unfinished_episodes, "episodes")
        if paired := _paired("market", first, second, first.scores, second.scores):
            return paired
        raise InputError(
            f"{first.name} and {second.name} share no episode. Play both on the same tasks, rules "
            "and seeds."
        )

    @cached_property
    def _tournaments(self) -> list[tuple[Results, Fit]]:
        return [(group, fit_payoffs(group).own) for group in linked_groups(self._results)]


def _in_the_exam(first: Contender, second: Contender) -> Comparison:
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
    return Comparison(
        metric="exam",
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        in_points=in_points,
        margin=10 if in_points else 0.05,
        matches=len(deals),
        matches_to_settle=lead.matches_to_settle,
        basis=f"the same {len(deals):,} matches of the exam ({'; '.join(map(str, papers))})",
        fallbacks=(_fallbacks_in(ours), _fallbacks_in(theirs)),
        notes=tuple(notes),
    )


def _fallbacks_in(sittings: list[Sitting]) -> Fallbacks:
    tallies = [each for sitting in sittings for each in sitting.tallies]
    return Fallbacks(sum(each.fallbacks for each in tallies), sum(each.moves for each in tallies))


def _in_a_tournament(first: Contender, second: Contender, group: Results, fit: Fit) -> Comparison:
    one, other = map(group.agents.index, (first.rated_as, second.rated_as))
    freedom = fit.freedom[[one, other]].min()
    margin = margins(fit.gap_variances()[one, other], freedom)
    lead = estimate(fit.values[one] - fit.values[other], float(margin))
    matches = min(len(first.payoffs), len(second.payoffs))
    found = Comparison(
        metric="payoff",
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        matches=matches,
        matches_to_settle=matches_to_settle(lead.value, lead.low, lead.high, matches),
        paired=False,
        basis=f"a tournament of {group.match_count:,} matches, adjusted for who sat there",
        fallbacks=(first.payoffs.fallbacks, second.payoffs.fallbacks),
        notes=("They met different opponents. comity run --against settles it in fewer matches.",),
    )
    return found if freedom else _from_one_unit(found)


def _paired(
    metric: Metric, first: Contender, second: Contender, ours: Outcomes, theirs: Outcomes
) -> Comparison | None:
    """None if they share no deal."""
    leads, seeds = ours.leads_over(theirs)
    (lead,) = Averager(np.zeros_like(seeds), seeds, 1).gaps(leads, np.ones_like(leads))
    if lead is None:
        return None
    unit, left_out = unit_of(metric), len(ours) + len(theirs) - 2 * len(leads)
    units = int(seeds.max()) + 1
    needed = units_to_settle(lead, units)
    found = Comparison(
        metric=metric,
        first=first.name,
        second=second.name,
        difference=lead.value,
        low=lead.low,
        high=lead.high,
        matches=len(leads),
        matches_to_settle=needed and ceil((needed - units) * len(leads) / units),
        basis=f"the same {len(leads):,} {unit}",
        fallbacks=(ours.fallbacks, theirs.fallbacks),
        notes=(f"{left_out:,} {unit} that only one of them played are left out.",) * bool(left_out),
    )
    return found if units > 1 else _from_one_unit(found)


def _from_one_unit(found: Comparison) -> Comparison:
    """One unit shows no scatter, so it supports no interval, no advice and no gate."""
    return replace(found, low=None, high=None, matches_to_settle=None)


def _refuse_unfinished(
    first: Contender, second: Contender, unfinished: Collection[str], unit: str
) -> None:
    for each in (first, second):
        if each.rated_as in unfinished:
            raise InputError(
                f"{each.name} broke off some {unit}, which may be those that it was losing. Run "
                "its command again to finish them."
            )


def unit_of(metric: Metric) -> str:
    return "episodes" if metric == "market" else "matches"
