"""Whether one player is better than another: their difference, paired where the matches allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np

from comity.errors import InputError
from comity.exam.cast import CAST_PREFIX
from comity.exam.grading import POINTS, exam_mean
from comity.games.metrics import Metric
from comity.numerics import present, totals
from comity.ratings.exam import SHARED_METRICS, TakenExam, exam_results, exams_of, on_restarts
from comity.ratings.fairness import on_fixed_seats, shared_matches
from comity.ratings.reading import on_models_of, results_of
from comity.ratings.results import Fallbacks, Part, Results
from comity.ratings.roster import Roster, opened_together
from comity.ratings.standings import metric_meant, on_stopping, rounded_up
from comity.safe_text import excerpt, listed
from comity.stats import Clusters, Estimate, Fit
from comity.store.folder import DATABASE
from comity.store.runs import player_configs

# What `--metric` calls each part's headline, in the order in which a default is sought.
HEADLINES: dict[str, Part] = {"exam": "exam", "payoff": "arena", "market": "market"}
_TRY_AGAINST = (
    "A tournament gives two players different matches. To compare just these two in fewer matches, "
    "give both the same ones with comity run --against."
)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The first player minus the second. `matches` counts each one's matches or episodes."""

    # As `--metric` names it, and as it is declared.
    name: str
    metric: Metric
    first: str
    second: str
    lead: Estimate
    # The difference that is too small to matter.
    margin: float
    matches: int
    # How many more for each would show an unclear gap four times in five.
    matches_to_settle: int | None
    paired: bool
    basis: str
    # Of the first player, and of the second.
    fallbacks: tuple[Fallbacks, Fallbacks]
    notes: tuple[str, ...] = ()
    # False where the plan leaves a doubt that more of its matches would not remove.
    can_settle: bool = True

    @property
    def _gain(self) -> tuple[float, float] | None:
        """The interval of how much better the first is, whichever way the metric runs."""
        low, high = self.lead.low, self.lead.high
        if low is None or high is None:
            return None
        return (low, high) if self.metric.best == "high" else (-high, -low)

    @property
    def margin_reached(self) -> float | None:
        """The most by which the two may differ."""
        return self._gain and max(map(abs, self._gain))

    @property
    def verdict(self) -> Literal["better", "worse", "equivalent", "unclear"]:
        if self._gain is None:
            return "unclear"
        low, high = self._gain
        if low > 0 or high < 0:
            return "better" if low > 0 else "worse"
        return "equivalent" if max(-low, high) <= self.margin else "unclear"

    @property
    def gate(self) -> Literal["passed", "failed", "unclear"]:
        """Whether the first player is shown to be no worse than the second by the margin."""
        if self.fallbacks[0].are_most or (self._gain and self._gain[1] < -self.margin):
            return "failed"
        return "passed" if self._gain and self._gain[0] >= -self.margin else "unclear"

    @property
    def unit(self) -> str:
        is_in_points = self.name == "exam" and self.metric.name == "score"
        return "points" if is_in_points else self.metric.name

    def row(self, gated: bool = False) -> dict[str, Any]:
        """As `--format json` gives it."""
        return {
            "metric": self.name,
            "a": self.first,
            "b": self.second,
            "difference": self.lead.value,
            "low": self.lead.low,
            "high": self.lead.high,
            "verdict": self.verdict,
            "unit": self.unit,
            "matches": self.matches,
            "paired": self.paired,
            "matches_to_settle": self.matches_to_settle,
            "fallbacks": self.fallbacks[0].made,
            "moves": self.fallbacks[0].moves,
            "margin": self.margin,
            "margin_reached": self.margin_reached,
            "gate": self.gate if gated else None,
            "passed": self.gate == "passed" if gated else None,
            "notes": list(self.notes),
        }

    def lines(self, gated: bool = False) -> Iterator[str]:
        """In words: the verdict, the difference, and then what it rests on."""
        first, second, lead, margin = self.first, self.second, self.lead, self.margin
        if self.verdict == "unclear":
            yield f"It is unclear whether {first} or {second} is better."
        elif self.verdict == "equivalent":
            yield f"{first} and {second} are equivalent: they differ by {margin:g} at most."
        else:
            yield f"{first} is {self.verdict} than {second}."
        digits = min(self.metric.digits + 1, 3)
        what = "points" if self.unit == "points" else f"in {self.unit.replace('_', ' ')}"
        interval = "too few matches for an interval"
        if lead.low is not None and lead.high is not None:
            interval = f"95% interval {lead.low:+z.{digits}f} to {lead.high:+z.{digits}f}"
        yield f"{first} minus {second}: {lead.value:+z.{digits}f} {what} ({interval})."
        yield f"That is over {self.basis}."
        if self.verdict == "unclear" and self.margin_reached is not None:
            most = rounded_up(self.margin_reached, digits)
            yield f"They differ by {most} at most. Within {margin:g} they would be equivalent."
        yield from self.notes
        failed = "steps were invalid" if self.name == "market" else "moves were fallbacks"
        ours, theirs = self.fallbacks
        if ours.made or theirs.made:
            yield (
                f"{ours.made:,} of {first}'s {ours.moves:,} {failed}, and {theirs.made:,} of "
                f"{second}'s {theirs.moves:,}."
            )
        if not gated:
            return
        if self.gate == "passed":
            yield f"The gate is passed: {first} is no worse by more than {margin:g}."
        elif self.gate == "unclear":
            more = " Play more." * self.can_settle
            yield f"The gate is undecided: {first} may be worse by more than {margin:g}.{more}"
            if self.can_settle and self.name in HEADLINES:
                yield f"A run with --until-settled --gate {first} decides it, if its limits allow."
        elif self.fallbacks[0].are_most:
            yield f"The gate is failed: most of {first}'s replies could not be played."
        else:
            yield f"The gate is failed: {first} is clearly worse by more than {margin:g}."


def compare(results: Results, first: str, second: str, metric: str | None = None) -> Comparison:
    """`metric` is `exam`, `market` or one of the arena's. By default, a headline that both have."""
    return Comparer(results).compare(first, second, metric)


class Comparer:
    """Compares any players of some results. A tournament is fitted once, for all its pairs."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._fit = cache(lambda group, name, as_one: self._group(group, as_one).fit(name))

    def headlines_of(self, agent: str) -> list[str]:
        """The headline metrics in which it has results."""
        tables = self._results.tables
        return [
            name
            for name, part in HEADLINES.items()
            if any(
                agent in t.agents and (part != "exam" or agent not in t.baselines)
                for t in tables(part)
            )
        ]

    def compare(self, first: str, second: str, metric: str | None = None) -> Comparison:
        pair, had = (first, second), [self.headlines_of(agent) for agent in (first, second)]
        shared = [name for name in had[0] if name in had[1]]
        if metric is not None:
            own = [
                m.name for m in self._results.metrics if m.format != "count" and m.best != "zero"
            ]
            metric = metric_meant(metric, list(dict.fromkeys([*HEADLINES, *own])))
        if metric in HEADLINES:
            sources = [metric]
        elif metric is not None:
            sources = ["payoff", *["exam"] * any(m.name == metric for m in SHARED_METRICS)]
        else:
            sources = shared
        if (source := next((each for each in sources if each in shared), None)) is None:
            has = (f"{a} has {listed(h or ['none'])}" for a, h in zip(pair, had, strict=True))
            if metric is not None and metric not in HEADLINES:
                raise InputError(f"To compare {metric}, both must play a tournament: comity run.")
            raise InputError(
                f"They share no {f'{metric} ' * bool(metric)}results: {', and '.join(has)}."
            )
        name = metric or source
        if source == "exam":
            found = self._in_the_exam(pair, name)
        elif source == "market":
            found = self._in_the_market(pair)
        else:
            found = self._in_the_arena(pair, name)
        table = self._results.tables(HEADLINES[source])[0]
        found = replace(found, notes=(*found.notes, *on_stopping(table)))
        bots = self._results.bots
        if (
            found.paired
            and not found.lead.value
            and bots.get(first) == bots.get(second)
            and bots.get(first)
        ):
            notes = (*found.notes, "They are the same bot.")
            return replace(found, lead=Estimate(0.0, 0.0, 0.0), notes=notes)
        return found

    def _in_the_arena(self, pair: tuple[str, str], name: str) -> Comparison:
        results, (first, second) = self._results, pair
        _refuse_unfinished(pair, results)
        # Two who met were in a tournament, where the few setups that they share would be no sample.
        if name == "payoff" and not _have_met(results, pair) and (found := _paired(results, pair)):
            return found
        if pooled := results.pooled_games:
            raise InputError(
                f"{first} and {second} played different matches, in a tournament that pools "
                f"different versions of {listed(pooled)}. Compare them under one version."
            )
        for number, group in enumerate(self._groups):
            if first in group.agents and second in group.agents:
                shared = shared_matches(group, pair)
                if shared.all():
                    return self._in_a_tournament(number, pair, name)
                return _on_shared_ground(group.select(shared), pair, name)
        raise InputError(
            f"{first} and {second} share no setups, and no chain of matches links them. Give both "
            "the same opponents with comity run --against."
        )

    def _in_a_tournament(self, number: int, pair: tuple[str, str], name: str) -> Comparison:
        group = self._groups[number]
        is_mixed = (pair[0] in group.opponents) != (pair[1] in group.opponents)
        lead = self._fit(number, name, is_mixed).difference(*map(group.agents.index, pair))
        matches = min(len({*group.seats["setup"][group.seats_of[a]].tolist()}) for a in pair)
        found = _comparison(group, pair, name, lead, matches, paired=False)
        if name != "payoff":
            return replace(found, basis=f"{group.match_count:,} matches")
        basis = f"a tournament of {group.match_count:,} matches, adjusted for who played"
        if unseen := _on_unseen(group, pair, is_mixed):
            found = replace(found, matches_to_settle=None, can_settle=False)
            return replace(found, basis=basis, notes=unseen)
        are_entrants = group.opponents and not set(pair) & set(group.opponents)
        is_plain = are_entrants or len(group.agents) == 2
        return replace(found, basis=basis, notes=() if is_plain else (_TRY_AGAINST,))

    @cached_property
    def _groups(self) -> list[Results]:
        return self._results.linked_groups()

    def _group(self, number: int, as_one_side: bool) -> Results:
        """With `as_one_side`, candidates and fixed opponents are rated against the same players."""
        group = self._groups[number]
        return replace(group, opponents=()) if as_one_side else group

    def _in_the_market(self, pair: tuple[str, str]) -> Comparison:
        tables = [t for t in self._results.tables("market") if set(pair) <= set(t.agents)]
        for table in tables:
            _refuse_unfinished(pair, table)
            if found := _paired(table, pair):
                rules = f", under the rules {table.title} only" * (len(tables) > 1)
                return replace(found, basis=found.basis + rules)
        raise InputError(
            f"{pair[0]} and {pair[1]} share no episode. Play both on the same tasks, rules and "
            "seeds."
        )

    def _in_the_exam(self, pair: tuple[str, str], name: str) -> Comparison:
        tables = exams_of(self._results)
        one, other = (
            {t.taken[a].test_set: t.taken[a] for t in tables if a in t.taken} for a in pair
        )
        shared = [test_set for test_set in one if test_set in other]
        if len({(each.suite, each.cast) for each in shared}) != 1:
            took = (
                f"{agent} took {'; '.join(map(str, own))}"
                for agent, own in zip(pair, (one, other), strict=True)
            )
            raise InputError(
                f"These results cannot be paired: {'. '.join(took)}. Name only folders in which "
                "both took the same seeds of one suite, with the same cast model, address and "
                "settings."
            )
        notes = [
            f"Left out, as only {agent} took it: {test_set}."
            for agent, own in zip(pair, (one, other), strict=True)
            for test_set in own
            if test_set not in shared
        ]
        exams: list[tuple[str, TakenExam]] = []
        for test_set in shared:
            both = one[test_set], other[test_set]
            length = min(len(each.setups) for each in both)
            if any(len(each.setups) > length for each in both):
                notes.append(
                    f"Both took only the first {length:,} matches of seed {test_set.seed}."
                )
            if both[0].versions != both[1].versions and not any(each.source for each in both):
                notes.append("They took it under different versions of the prompts or the bots.")
            exams += [(a, exam.shortened(length)) for a, exam in zip(pair, both, strict=True)]
        for agent, exam in exams:
            if reason := exam.why_no_result:
                raise InputError(f"{agent} has no result in the exam: {reason}.")
            if exam.restarts:
                notes.append(on_restarts(agent, exam.restarts))
        results = replace(exam_results(exams), confidence=tables[0].confidence)
        found = _paired(results, pair)
        assert found is not None
        if name != "exam":
            lead = results.fit(name).difference(*map(results.agents.index, pair))
            other_metric = _comparison(results, pair, name, lead, found.matches, paired=True)
            found = replace(other_metric, name=name, basis=found.basis)
        basis = f"{found.basis} of the exam ({'; '.join(map(str, shared))})"
        return replace(found, basis=basis, notes=tuple(notes))


def _have_met(results: Results, pair: tuple[str, str]) -> bool:
    one, other = (results.seat_matches[results.seats_of[agent]].tolist() for agent in pair)
    return not set(one).isdisjoint(other)


def _on_shared_ground(shared: Results, pair: tuple[str, str], name: str) -> Comparison:
    """For two players of which one was kept out of some games or sizes, which `shared` lacks."""
    if not set(pair) <= set(shared.agents):
        raise InputError(
            f"{pair[0]} and {pair[1]} played different games or sizes of match, so they cannot be "
            "compared. Play both with the same settings."
        )
    found = Comparer(shared)._in_the_arena(pair, name)
    sizes = listed([str(size) for size in shared.sizes])
    note = f"Only what both played counts: {listed(shared.games)}, with {sizes} seats."
    return replace(found, notes=(note, *found.notes))


def _on_unseen(results: Results, pair: tuple[str, str], is_mixed: bool) -> tuple[str, ...]:
    """Why more matches of the same plan would not tell the two apart, if that is so."""
    if is_mixed and len(results.agents) > 2:
        return (
            "A candidate and a fixed opponent meet different players, so more matches of this kind "
            "do not narrow the interval. To compare them, enter both with --player.",
        )
    return tuple(on_fixed_seats(results, pair))


def _jobs(results: Results) -> str:
    return "episodes" if results.part == "market" else "matches"


def _paired(results: Results, pair: tuple[str, str]) -> Comparison | None:
    """The mean lead in the headline over the setups that both played. None if there are none."""
    above, below = results.column(results.headline)
    sides = []
    for agent in pair:
        rows = results.seats_of[agent]
        setups, first, setup = np.unique(results.seats["setup"][rows], True, True)
        sides.append((setups, rows[first], totals(setup, above[rows]) / np.bincount(setup)))
    (setups, rows, means), (other_setups, _, other_means) = sides
    _, ours, theirs = np.intersect1d(setups, other_setups, True, return_indices=True)
    rows, leads = rows[ours], means[ours] - other_means[theirs]
    match = results.matches[results.seat_matches[rows]]
    if results.part == "market":  # as in the score, every task must weigh the same
        is_whole = np.bincount(match["cluster"])[match["cluster"]] == len(present(match["task"]))
        rows, leads, match = rows[is_whole], leads[is_whole], match[is_whole]
    if not len(rows):
        return None
    if results.part == "exam":
        scale = np.array([POINTS if results.headline == "score" else 1.0])
        fit = exam_mean(0 * rows, match["cluster"], match["stratum"], (leads, below[rows]), scale)
    else:
        fit = Clusters(0 * rows, match["cluster"], 1).mean(leads, below[rows])
    fit = replace(fit, confidence=results.confidence.of_differences())
    left_out, jobs = len(setups) + len(other_setups) - 2 * len(rows), _jobs(results)
    why = "that only one of them played"
    if len(rows) < len(ours):
        why = "on seeds where they did not both play every task"
    return replace(
        _comparison(results, pair, results.headline, fit, len(rows), paired=True),
        basis=f"the same {len(rows):,} {jobs}",
        notes=(f"{left_out:,} {jobs} {why} are left out.",) * bool(left_out),
    )


def _comparison(
    results: Results, pair: tuple[str, str], name: str, fit: Fit, matches: int, *, paired: bool
) -> Comparison:
    # One cluster shows no variance, so it supports no interval and passes no gate.
    fit = replace(fit, freedom=np.where(fit.freedom > 0, fit.freedom, np.nan))
    (lead,), metric, growth = fit.estimates(), results.metric(name), fit.growth_to_settle()
    if lead is None and results.part == "exam":
        raise InputError("On so few matches the baselines are level. Take a longer exam.")
    if lead is None:
        raise InputError(f"{metric.name} is not measured for both of {pair[0]} and {pair[1]}.")
    fallbacks, step = results.fallbacks, 2 if results.part == "exam" else 1
    return Comparison(
        name=name if results.part == "arena" else results.part,
        metric=metric,
        first=pair[0],
        second=pair[1],
        lead=lead,
        margin=metric.margin,
        matches=matches,
        # The exam's matches come in pairs.
        matches_to_settle=None if growth is None else step * ceil((growth - 1) * matches / step),
        paired=paired,
        basis="",
        fallbacks=(fallbacks[pair[0]], fallbacks[pair[1]]),
    )


def _refuse_unfinished(pair: tuple[str, str], results: Results) -> None:
    for agent in pair:
        if agent in results.unfinished:
            raise InputError(
                f"{agent} broke off some {_jobs(results)}, which may be those that it was losing. "
                "Run its command again to finish them."
            )


def compare_in_folders(
    paths: Sequence[Path], names: Sequence[str], metric: str | None = None
) -> tuple[Comparison, list[str]]:
    """Compares two players as a user names them, and gives notes on the models that answered.

    One name given twice, with two `paths`, is its player in the first and in the second.
    """
    is_one = names[0] == names[1]
    with opened_together(paths, names[0] if is_one else "") as roster:
        results = results_of(roster)
        if not is_one:
            first, second = (_player_meant(name, roster, results) for name in names)
        elif len(roster.folders) == len(paths) == 2:
            first, second = (_player_meant(names[0], roster, results, path) for path in paths)
        else:
            first = second = names[0]
    if first == second:
        raise InputError(
            f"{first} is named twice. Name two players, or give two folders to compare it between."
        )
    notes = on_models_of(results.provenance, (first, second))
    return compare(results, first, second, metric), notes


def _player_meant(name: str, roster: Roster, results: Results, within: Path | None = None) -> str:
    """A player's name in the results. `name` may be as it was stored, and in another case."""
    folders = [
        each
        for each in roster.folders
        if within is None
        or within.resolve() in (each.path.resolve(), each.path.resolve() / DATABASE)
    ]
    known = {
        (agent, roster.name(folder, agent))
        for folder in folders
        for agent in player_configs(folder)
        if not agent.startswith(CAST_PREFIX)
    }
    # Imported players have no config.
    if within is None:
        known |= {(agent, agent) for agent in results.agents}
    elif (there := roster.name(folders[0], name)) in results.agents:
        known.add((name, there))
    # A player that took one test set twice, and played differently, has a name for each time.
    exams = exams_of(results)
    twice = {
        (e.rated_as, shown) for t in exams for shown, e in t.taken.items() if shown != e.rated_as
    }
    known |= {(e.agent, e.rated_as) for t in exams for e in t.taken.values() if e.folder in folders}
    known = {each for each in known if each[1] not in dict(twice)} | twice
    alike = [names for names in known if name.strip().casefold() in map(str.casefold, names)]
    meant = sorted({rated for _, rated in [names for names in alike if name in names] or alike})
    if len(meant) != 1:
        choices = ", ".join(meant or sorted({rated for _, rated in known}))
        what = "Several players are" if meant else "No player here is"
        fix = f" Choose from {choices}." * bool(choices)
        barred = (exam for _, exam in roster.imported_exams if exam.fault and not meant)
        fix += "".join(f" {exam.note}" for exam in barred if exam.claimed.agent == name)
        raise InputError(f"{what} named {excerpt(name)}.{fix}")
    return meant[0]
