"""The exam's metrics, and a results table for each test set and length that was taken."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from comity.exam import ExamSetup, Suite, find_suite
from comity.exam.cast import BY_SCRIPT, CAST_PREFIX
from comity.exam.grading import (
    BASELINES,
    POINTS,
    Earnings,
    baseline_earnings,
    earnings_in,
    exam_mean,
    score_terms,
)
from comity.games.metrics import Metric, Values, values_of
from comity.match import MatchRecord
from comity.match.replay import requests
from comity.numerics import Floats, present
from comity.players.config import model_and_url
from comity.ratings.metrics import (
    FAILURES,
    FALLBACK_RATE,
    HONESTY,
    MATCHES,
    PREDICTION_SKILL,
    sql_name,
)
from comity.ratings.results import FittedMetric, Results, ResultsBuilder
from comity.ratings.roster import Roster
from comity.safe_text import excerpt
from comity.stats import Fit
from comity.store.folder import RunFolder
from comity.store.outages import outages_in
from comity.store.records import StoredMatch, load_matches
from comity.store.runs import exam_lengths, settings_of
from comity.store.usage import usage_by_agent

# The arena's metrics that the exam also has.
SHARED_METRICS = (HONESTY, PREDICTION_SKILL, *FAILURES, FALLBACK_RATE)
_TALLIED = [each for each in SHARED_METRICS if each.measure]


class ExamSet(NamedTuple):
    """A test set, with the identity of its live cast. Only exams of one set can be compared."""

    suite: int
    seed: int
    cast: str | None

    @property
    def cast_model(self) -> str | None:
        """Its spec, without an address."""
        if self.cast is None:
            return None
        kind, _, detail = json.loads(self.cast)["spec"].partition(":")
        return f"{kind}:{model_and_url(detail)[0]}"

    def __str__(self) -> str:
        cast = f"the cast played by {self.cast_model}" if self.cast else "the scripted cast"
        settings = [
            f"{key} {excerpt(value, 30)}"
            for key, value in json.loads(self.cast or "{}").items()
            if key not in ("spec", "address")
        ]
        cast += f" with {', '.join(settings)}" * bool(settings)
        return f"suite {self.suite}, seed {self.seed}, {cast}"


@dataclass(frozen=True)
class TakenExam:
    """One player's exam run. `finished` holds its matches so far, by their place in `setups`."""

    folder: RunFolder
    # Its name in the folder, and its name among all the folders that are read.
    agent: str
    rated_as: str
    test_set: ExamSet
    setups: tuple[ExamSetup, ...]
    finished: Mapping[int, StoredMatch]
    versions: Mapping[str, Any]
    # The ids of the matches that it broke off.
    outages: Collection[str]
    # Whether it is a py: or A2A agent, which can choose when to fail.
    is_code: bool
    # The results file that it was imported from.
    source: str | None = None

    @property
    def restarts(self) -> int:
        return self.is_code * sum(each.id in self.outages for each in self.finished.values())

    @property
    def unfinished(self) -> int:
        return len(self.setups) - len(self.finished)

    def played(self) -> Iterator[tuple[MatchRecord, str]]:
        """Each finished match in order, with the player's name in it."""
        for place, stored in sorted(self.finished.items()):
            yield stored.record, stored.record.players[self.setups[place].seat]

    @cached_property
    def rows(self) -> dict[int, tuple[Earnings, Values]]:
        """What the player earned in each finished match, and its tallied metrics there."""
        return {
            place: (earnings_in(setup, record), values_of(_TALLIED, record)[setup.seat])
            for place, stored in sorted(self.finished.items())
            for setup, record in [(self.setups[place], stored.record)]
        }

    def count_requests(self) -> int:
        """How many requests the player was given. It takes a replay of every match."""
        asked = ((request, me) for record, me in self.played() for request, _ in requests(record))
        return sum(request.view.me == me for request, me in asked)

    def agrees_with(self, other: Self) -> bool:
        """Whether both were played alike, as far as the shorter goes."""
        shared = min(len(self.setups), len(other.setups))
        return list(self.shortened(shared).played()) == list(other.shortened(shared).played())

    def shortened(self, matches: int) -> Self:
        if matches >= len(self.setups):
            return self
        finished = {place: each for place, each in self.finished.items() if place < matches}
        return replace(self, setups=self.setups[:matches], finished=finished)

    @cached_property
    def cast_moves(self) -> tuple[int, int]:
        """How many of the cast's moves its scripts made in a model's place, and out of how many."""
        moves = [
            move
            for record, me in self.played()
            for played in record.rounds
            for name, move in played.moves.items()
            if name != me
        ]
        return sum(move.reasoning == BY_SCRIPT for move in moves), len(moves)

    @property
    def cast_rarely_pledges(self) -> bool:
        """Whether most of a live cast's messages lack a pledge, as when it declines its parts."""
        pledged = [
            turn.pledge is not None and turn.reasoning != BY_SCRIPT
            for record, me in self.played()
            for played in record.rounds
            for turn in played.chat
            if turn.sender != me
        ]
        return self.test_set.cast is not None and 2 * sum(pledged) < len(pledged)

    @property
    def why_no_result(self) -> str | None:
        if self.unfinished:
            return f"{self.unfinished:,} of its {len(self.setups):,} matches are unfinished"
        by_script, moves = self.cast_moves
        if 2 * by_script > moves:
            return f"the cast's model failed to make {by_script:,} of its {moves:,} moves"
        return None


def exams_in(
    roster: Roster, folder: RunFolder, lengths: Mapping[str, int] | None = None
) -> list[TakenExam]:
    """`lengths` gives the players and their matches. By default, those that the folder keeps."""
    if (settings := settings_of(folder, "exam")) is None:
        return []
    cast = settings["cast_model"] and json.dumps(settings["cast_model"], sort_keys=True)
    test_set = ExamSet(settings["suite"], settings["seed"], cast)
    finished: defaultdict[str, dict[int, StoredMatch]] = defaultdict(dict)
    for stored in load_matches(folder):
        if (place := stored.record.exam) is not None and not stored.record.imported:
            (agent,) = (name for name in stored.record.agents if not name.startswith(CAST_PREFIX))
            finished[agent][place.place] = stored
    suite, versions = find_suite(test_set.suite), settings.get("versions", {})
    exams, broken = [], outages_in(folder)
    for agent, matches in (lengths or exam_lengths(folder)).items():
        setups, name = suite.test_set(test_set.seed, matches), roster.name(folder, agent)
        played = {place: each for place, each in finished[agent].items() if place < len(setups)}
        outages = {each.job for each in broken if each.agent == agent}
        is_code = roster.kinds[name] in ("py", "a2a")
        exams.append(
            TakenExam(folder, agent, name, test_set, setups, played, versions, outages, is_code)
        )
    return exams


def exams_imported(roster: Roster) -> list[TakenExam]:
    """The imported exams that passed their check, with their matches as they were replayed."""
    return [
        TakenExam(
            folder,
            claimed.agent,
            roster.name(folder, claimed.agent),
            ExamSet(claimed.suite, claimed.seed, None),
            find_suite(claimed.suite).test_set(claimed.seed, claimed.length),
            exam.matches,
            {},
            claimed.restarted,
            not exam.is_model,
            exam.source,
        )
        for folder, exam in roster.imported_exams
        for claimed in [exam.claimed]
        if exam.fault is None
    ]


@dataclass(frozen=True)
class ExamTable(Results):
    """The results of exams that share a test set and a length, and so a scale."""

    taken: Mapping[str, TakenExam] = field(default_factory=dict)


def exams_of(results: Results) -> list[ExamTable]:
    """The exam's tables among those that were read together."""
    return [each for each in results.tables("exam") if isinstance(each, ExamTable)]


def exam_tables(roster: Roster, exams: Iterable[TakenExam] | None = None) -> list[ExamTable]:
    """Tables of these exams, or of all in the folders.

    Where one exam is a copy or the start of another, only the longer counts, unless only the
    shorter is finished. A player that took a test set twice, and played differently, gets its
    folder or its file after its name.
    """
    if exams is None:
        exams = [each for folder in roster.folders for each in exams_in(roster, folder)]
        exams += exams_imported(roster)
    distinct: defaultdict[tuple[str, ExamSet], list[TakenExam]] = defaultdict(list)
    for exam in sorted(exams, key=lambda each: (each.unfinished > 0, -len(each.setups))):
        if not any(map(exam.agrees_with, kept := distinct[exam.rated_as, exam.test_set])):
            kept.append(exam)
    alike: defaultdict[tuple[ExamSet, int], dict[str, TakenExam]] = defaultdict(dict)
    for (agent, test_set), kept in distinct.items():
        for exam in kept:
            table, where = alike[test_set, len(exam.setups)], exam.source
            where = where or roster.folder_name(exam.folder)
            name = f"{agent} ({where})" if len(kept) > 1 else agent
            table[f"{agent} ({where}, {len(table) + 1})" if name in table else name] = exam
    order = sorted(alike, key=lambda key: (str(key[0]), -key[1]))
    return [_with_details(alike[key], roster) for key in order]


def exam_results(exams: Sequence[tuple[str, TakenExam]], baselines: bool = False) -> ExamTable:
    """The rows of these named exams, which must share their suite and cast."""
    first = exams[0][1]
    suite, is_scripted = find_suite(first.test_set.suite), first.test_set.cast is None
    names = dict.fromkeys(name for name, _ in exams)
    rows, kinds = ResultsBuilder(suite.games, names), list(suite.cast)

    def add(agent: str, exam: TakenExam, place: int, earned: Earnings, values: Values) -> None:
        setup, seed = exam.setups[place], str(exam.test_set.seed)
        values = {**values, "partner_payoff": (earned.partners, 1)}
        if is_scripted:
            values["score"] = score_terms(earned.own, *(b.own for b in baseline_earnings(setup)))
        pair, partner = (seed, place // 2), kinds.index(setup.partner)
        rows.add_match(setup.spec.game, pair, stratum=setup.pairing, partner=partner)
        rows.add_seat(agent, (seed, place), values, earned.own)

    for name, exam in exams:
        for place, row in exam.rows.items():
            add(name, exam, place, *row)
    shown = [f"{name} (baseline)" if name in names else name for name in BASELINES]
    for at, name in enumerate(shown := shown if baselines and is_scripted else []):
        for place, setup in enumerate(first.setups):
            add(name, first, place, baseline_earnings(setup)[at], {})
    main, sections = _metrics(suite, first.setups, is_scripted)
    return ExamTable(
        **rows.fields([*main, *sections["games"], *sections["partners"]]),
        part="exam",
        title=f"{first.test_set}, {len(first.setups):,} matches",
        headline="score" if is_scripted else "payoff",
        sections=sections,
        baselines=shown,
        unfinished={name: exam.unfinished for name, exam in exams if exam.unfinished},
        withheld=[name for name, exam in exams if exam.why_no_result],
        taken=dict(exams),
    )


def _stratified_mean(results: Results, above: Floats, below: Floats, scale: float = 1) -> Fit:
    """The clustered mean within the exam's pairings. A payoff of 1 adds `scale` to `above`."""
    pair, pairing = results.per_seat("cluster"), results.per_seat("stratum")
    # A baseline's score is exact by definition, and needs no pseudo-observation.
    scales = np.where(results.flags(results.baselines), 0.0, scale)
    return exam_mean(results.seat_agents, pair, pairing, (above, below), scales)


def _fit_mean(name: str, results: Results) -> Fit | None:
    if name not in ("payoff", *results.values):
        return None
    if name != "score":
        fit = _stratified_mean(results, *results.column(name))
        return replace(fit, freedom=np.where(results.flags(results.baselines), np.nan, fit.freedom))
    return _stratified_mean(results, *results.column(name), POINTS)


def _fit_where(column: str, value: int, results: Results) -> Fit | None:
    """The headline metric over the matches of one game, or those with one kind of partner."""
    part = results.select(results.matches[column] == value)
    fit = _fit_mean(results.headline, part) if part.match_count else None
    return fit and results.widened(part, fit)


def _lead_over_scholar(results: Results, weight: Floats) -> Fit:
    """In points of the whole score, with each match weighted."""
    above, gap = results.column("score")
    scale = POINTS * np.abs(weight).max(initial=0)
    return _stratified_mean(results, (above - POINTS * gap) * weight, gap, scale)


def _fit_against(kind: int, share: float, is_lone: bool, results: Results) -> Fit:
    """The score against one kind of partner, which has this `share` of the matches.

    `mindless` suits some kinds as well as `scholar` does, so they cannot have a 0 of their own.
    `scholar` is 100, and a point is as much payoff as in the whole score.
    """
    fit = _lead_over_scholar(results, (results.per_seat("partner") == kind) / share)
    freedom = fit.freedom * (np.nan if is_lone else 1)
    return replace(fit, values=fit.values + POINTS, freedom=freedom)


SCORE = FittedMetric(
    "score",
    "Its payoff, on a scale where the bot mindless scores 0 and the bot scholar scores 100.",
    label="exam score",
    digits=0,
    span=400,
    margin=10,
    fit=partial(_fit_mean, "score"),
)
_PAYOFF = FittedMetric(
    "payoff",
    "How much it earns. 1 is an equal share of the most that a match's players could score "
    "together.",
    span=1,
    fit=partial(_fit_mean, "payoff"),
)
_PARTNER_PAYOFF = FittedMetric(
    "partner_payoff",
    "The mean payoff of its partners, who are the exam's cast. The score ignores it.",
    label="partners' payoff",
    span=1,
    fit=partial(_fit_mean, "partner_payoff"),
)


def _metrics(
    suite: Suite, setups: Sequence[ExamSetup], is_scripted: bool
) -> tuple[list[Metric], dict[str, list[Metric]]]:
    """The main metrics, and the headline in each game and against each kind of partner."""
    headline, played = SCORE if is_scripted else _PAYOFF, {setup.spec.game for setup in setups}
    games: list[Metric] = [
        replace(headline, name=f"in_{sql_name(game)}", label=game, meaning="", fit=fit)
        for at, game in enumerate(suite.games)
        for fit in [partial(_fit_where, "task", at)]
        if game in played
    ]
    partners: list[Metric] = []
    for at, (kind, member) in enumerate(suite.cast.items()):
        if met := sum(setup.partner == kind for setup in setups):
            scored = partial(_fit_against, at, met / len(setups), met < 2)
            fit = scored if is_scripted else partial(_fit_where, "partner", at)
            name = f"against_{sql_name(kind)}"
            partners.append(
                replace(headline, name=name, label=kind, meaning=member.summary, fit=fit)
            )
    main = [MATCHES, SCORE, _PAYOFF, _PARTNER_PAYOFF, *SHARED_METRICS]
    return main, {"games": games, "partners": partners}


def worst_partner(results: ExamTable, agent: str) -> str | None:
    """The kind against which it is clearly further behind `scholar` than against any other."""
    exam = results.taken[agent]
    if exam.why_no_result or exam.test_set.cast:
        return None
    own = results.select(results.seat_agents == results.agents.index(agent))
    partner, (above, gap) = own.per_seat("partner"), own.column("score")
    weights = {kind: (partner == kind) / np.mean(partner == kind) for kind in present(partner)}
    if np.bincount(partner)[partner].min() < 2:
        return None
    worst = min(weights, key=lambda kind: (above - POINTS * gap) @ weights[kind])
    for kind in weights.keys() - {worst}:
        fit = _lead_over_scholar(own, weights[worst] - weights[kind])
        (lead,) = replace(fit, confidence=results.confidence).estimates()
        if lead is None or lead.high is None or lead.high >= 0:
            return None
    return list(find_suite(exam.test_set.suite).cast)[int(worst)]


def _with_details(exams: Mapping[str, TakenExam], roster: Roster) -> ExamTable:
    results = exam_results(list(exams.items()), baselines=True)
    results = replace(
        results,
        kinds={n: "imported" if e.source else roster.kinds[e.rated_as] for n, e in exams.items()}
        | dict.fromkeys(results.baselines, "bot"),
        outages={name: len(exam.outages) for name, exam in exams.items()}
        | dict.fromkeys(results.baselines),
        confidence=roster.confidence("exam"),
    )
    test_set, fallbacks = next(iter(exams.values())).test_set, results.fallbacks
    blank: dict[str, Any] = {
        "suite": test_set.suite,
        "seed": test_set.seed,
        "cast_model": test_set.cast_model,
    }
    blank |= {"restarts": 0, "worst_partner": None, "moves": None}
    blank |= dict.fromkeys(("output_tokens", "cost", "unconfirmed", "cast_moves_by_script"))
    details = dict.fromkeys(results.baselines, blank)
    for name, exam in exams.items():
        jobs = [stored.id for stored in exam.finished.values()]
        used = usage_by_agent(exam.folder, jobs).get(exam.agent)
        details[name] = blank | {
            "restarts": exam.restarts,
            "worst_partner": worst_partner(results, name),
            "moves": fallbacks[name].moves,
            "output_tokens": used and used.output_tokens,
            "cost": used and used.cost,
            "unconfirmed": used and used.unconfirmed,
            "cast_moves_by_script": exam.cast_moves[0] if test_set.cast else None,
        }
    results = replace(results, details=details)
    return replace(results, notes=tuple(_notes(results)))


def _notes(results: ExamTable) -> Iterator[str]:
    fallbacks = results.fallbacks
    for name, exam in sorted(results.taken.items()):
        if exam.why_no_result is not None:
            yield f"{name} has no result: {exam.why_no_result}."
        elif by_script := exam.cast_moves[0]:
            yield (
                f"Against {name}, the cast's model gave no valid move {by_script:,} times, and the "
                "characters' scripts stood in."
            )
        if exam.source:
            yield (
                f"{name}'s score is recomputed from the moves in {exam.source}. Nothing proves who "
                "made those moves."
            )
        if exam.restarts:
            yield on_restarts(name, exam.restarts)
        if exam.cast_rarely_pledges:
            yield (
                f"Against {name}, the cast's model wrote no pledge in most of its messages. "
                "It may be refusing its parts: read a replay before you trust this result."
            )
        if worst := results.details[name]["worst_partner"]:
            cast = find_suite(exam.test_set.suite).cast
            yield f"{name} does worst against {cast[worst].summary}."
        if fallbacks[name].are_most:
            yield (
                f"{fallbacks[name].made:,} of {name}'s {fallbacks[name].moves:,} moves were "
                "fallbacks, so its result says little of its judgement. The report shows the "
                "invalid replies."
            )
    if results.baselines:
        yield (
            "Two bots (*) played the same matches and set the scale: mindless, which ignores "
            "everyone, scores 0, and scholar, which adapts to its partners, scores 100."
        )
        yield (
            "The exam finds weak players, and cannot rank strong ones. To rank strong models, let "
            "them play each other with comity run."
        )
    else:
        yield (
            "A model played the cast, so there is no score from 0 to 100. Compare payoffs only "
            "between exams with the same cast model."
        )


def on_restarts(agent: str, restarts: int) -> str:
    return (
        f"{agent} broke off {restarts:,} of its matches, which were finished later. An agent that "
        "does so when it is losing may gain by it, so quote this with the result."
    )
