"""The figures that the exam must show, one method a row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite
from random import Random
from time import process_time

import numpy as np
from scipy.stats import norm, spearmanr

from benchmarks import rule_agent
from benchmarks.exam_checks import players, shortcuts
from benchmarks.exam_checks.fresh import FIRST_FRESH_SEED, FreshTestSets
from benchmarks.exam_checks.search import RoutineTrials, evolve, lineups
from benchmarks.exam_checks.second_cast import SECOND_CAST
from benchmarks.exam_checks.tournaments import Counted, payoff_fit
from comity import run_exam
from comity.bots import PLAIN_BOTS, find_bot
from comity.bots.base import play_on
from comity.exam import play_setup
from comity.exam.grading import BASELINES
from comity.match import Match
from tests.exam import handicaps
from tests.exam.scores import grade

MODEL = {"spec": "openai:model", "input_price": 0.40, "output_price": 1.60}
NOISE = (0, 0.2, 0.4)
SECOND_SEARCH_SEED = 1_200_000
# A true gap of this many standard errors is found four times in five.
POWER = norm.ppf(0.975) + norm.ppf(0.8)


def lead_of(scale, first, second):
    """The first payoffs minus the second, in points."""
    return scale.score(first - second + scale.mindless)


@dataclass(frozen=True)
class Check:
    """A measured value and its limits. With no limit it is only reported."""

    what: str
    figure: float
    least: float = -inf
    most: float = inf

    @property
    def has_limit(self):
        return isfinite(self.least) or isfinite(self.most)

    @property
    def holds(self):
        return self.least <= self.figure <= self.most


@dataclass(frozen=True)
class Effort:
    """`test_sets` are played for the intervals' rates, and the first `few` for a mean."""

    test_sets: int = 125
    few: int = 15
    reshuffled: int = 4000
    search_matches: int = 324
    generations: int = 25
    thirty_test_sets: int = 8
    tournament: int = 4000


class ExamChecks:
    def __init__(self, effort):
        self.effort, self.fresh = effort, FreshTestSets(effort.test_sets)
        self.suite, self.scholar = self.fresh.suite, find_bot("scholar")

    @cached_property
    def noisy(self):
        """The payoffs of `scholar` at each share of random answers."""
        noisy = (self.fresh.payoffs(handicaps.Noisy(self.scholar, share)) for share in NOISE[1:])
        return [self.fresh.baselines[0], *noisy]

    @cached_property
    def reshuffled(self):
        return list(self.fresh.reshuffled(self.effort.reshuffled))

    def _mean_score(self, bot):
        return self.fresh.plain_score(self.fresh.payoffs(bot, self.effort.few))

    def cost(self):
        """The default test set is cheap, and covers the arena"""
        (row,) = run_exam([MODEL], dry_run=True).rows
        # Each round takes a message to each opponent and a move; each match, one prediction.
        most = sum(setup.spec.rules.rounds * setup.spec.size + 1 for setup in self.suite.test_set())
        yield Check("requests to the player, if no match ends early", most, most=2000)
        yield Check("dry run, in dollars", row["cost"], most=2)
        yield Check("games", len(self.suite.games), least=4)

    def gap(self):
        """`scholar` over `mindless`, in payoff"""
        gaps = np.subtract(*self.fresh.baselines)
        games = np.array([setup.spec.game for setup in self.fresh.setups])
        yield Check("overall", gaps.mean(), least=0.2)
        for game in self.suite.games:
            yield Check(game, gaps[games == game].mean(), least=0.1)

    def mindless_players(self):
        """Ignoring the others earns no score"""
        for name in ("random", "stubborn"):
            yield Check(name, self._mean_score(find_bot(name)), most=10)
        winners, effort = {}, self.effort
        for table in sorted({(pairing.game, pairing.size) for pairing in self.suite.pairings}):
            matches = lineups(self.suite, *table, SECOND_SEARCH_SEED, effort.search_matches)
            trials = RoutineTrials(matches)
            genes = evolve(trials, Random(0), effort.generations)
            winners[table] = trials.kind(trials.routine(genes))
        yield Check("a second search's winner", self._mean_score(players.ByTable(winners)), most=10)

    def tricks(self):
        """Tricks that heed no message or pledge earn little"""
        yield Check(
            "mindless, with one more bluff", self._mean_score(shortcuts.OneBluff()), most=10
        )
        shifting = self._mean_score(shortcuts.ShiftsAfterALoss())
        yield Check("that, and a change of plan after each loss", shifting, most=25)

    def rules(self):
        """What short rule-based agents score"""
        for what, agent in (
            ("rules on pledges and moves alone", rule_agent.IgnoresWords),
            ("those with three regular expressions", rule_agent.MatchesPhrases),
        ):
            yield Check(what, self._mean_score(players.FromClass(agent)))

    def handicaps(self):
        """Listening, doubting, trusting and remembering all count"""
        for what, handicap, limit in (
            ("the others' messages hidden", handicaps.deaf, 70),
            ("always believing pledges", handicaps.credulous, 85),
            ("never believing them", handicaps.cynical, 85),
            ("forgetting earlier rounds", handicaps.forgetful, 85),
        ):
            score = self._mean_score(handicaps.Handicapped(self.scholar, handicap))
            yield Check(f"scholar, {what}", score, most=limit)

    def precision(self):
        """One test set tells `scholar` with 0%, 20% and 40% random answers apart"""
        test_sets = list(self.fresh.each_test_set())
        for (less, better), (more, worse) in pairwise(zip(NOISE, self.noisy, strict=True)):
            apart = np.mean(
                [lead_of(scale, better[at], worse[at]).low > 0 for at, scale in test_sets]
            )
            yield Check(f"{less:.0%} from {more:.0%}, in % of test sets", 100 * apart, least=90)
        scores = [scale.score(self.noisy[1][at]) for at, scale in test_sets]
        margin = np.mean([score.high - score.value for score in scores])
        yield Check("the interval at 20%, in points each way (aim: 8)", margin, most=12)

    def honest_intervals(self):
        """Intervals mean what they say"""
        one = self.noisy[1]
        equal = self.fresh.payoffs(handicaps.Noisy(self.scholar, NOISE[1], dice=1))
        leads = [lead_of(scale, one[at], equal[at]) for at, scale in self.reshuffled]
        wrong = np.mean([not lead.low <= 0 <= lead.high for lead in leads])
        yield Check("two equal players called different, in %", 100 * wrong, 3, 7)
        for name, payoffs in (
            ("scholar at 20%", one),
            ("scholar at 40%", self.noisy[2]),
            ("strategist", self.fresh.payoffs(find_bot("strategist"))),
        ):
            truth = self.fresh.plain_score(payoffs)
            scores = [scale.score(payoffs[at]) for at, scale in self.reshuffled]
            held = np.mean([score.low <= truth <= score.high for score in scores])
            yield Check(f"{name}: its plain mean of {truth:.1f} held, in %", 100 * held, 93, 97)
            bias = np.mean([score.value for score in scores]) - truth
            yield Check(f"{name}: bias, in points", bias, -1, 1)

    def second_cast(self):
        """How far the score ranks 30 players as their payoff against another cast does"""
        setups = self.fresh.setups[: self.effort.thirty_test_sets * self.fresh.length]
        thirty = players.thirty_players().values()
        scores = [self.fresh.payoffs(bot, self.effort.thirty_test_sets).mean() for bot in thirty]
        payoffs = [_payoff_against(list(SECOND_CAST.values()), bot, setups) for bot in thirty]
        yield Check("Spearman, with a cast written apart", spearmanr(scores, payoffs)[0])

    def calls(self):
        """Calls to separate those neighbours four times in five, over a default tournament's"""
        neighbours = [Counted(handicaps.Noisy(self.scholar, share)) for share in NOISE]
        fit = payoff_fit([*neighbours, *map(find_bot, PLAIN_BOTS)], self.effort.tournament, seed=0)
        examined = Counted(handicaps.Noisy(self.scholar, NOISE[1]))
        self.fresh.payoffs(examined, 1)
        test_sets = list(self.fresh.each_test_set())
        for one, other in pairwise(range(len(NOISE))):
            gap, variance = fit.values[one] - fit.values[other], fit.gap_variances()[one, other]
            slow = neighbours[other].requests * POWER**2 * variance / gap**2
            first, second = self.noisy[one], self.noisy[other]
            leads = [lead_of(scale, first[at], second[at]).value for at, scale in test_sets]
            quick = examined.requests * POWER**2 * np.var(leads, ddof=1) / np.mean(leads) ** 2
            what = f"{NOISE[one]:.0%} from {NOISE[other]:.0%}: {quick:,.0f} over {slow:,.0f}"
            yield Check(what, quick / slow, most=0.1)

    def speed(self):
        """A bot's test set is quick"""
        start = process_time()
        setups = self.suite.test_set(FIRST_FRESH_SEED - 1)
        grade(setups, [play_setup(setup, self.scholar) for setup in setups])
        yield Check("seconds on one core, with the baselines", process_time() - start, most=60)

    def among_plain_bots(self):
        """In a default tournament with the six plain bots, `scholar` leads in payoff"""
        bots = [find_bot(name) for name in (*BASELINES, *PLAIN_BOTS)]
        scholar, mindless, *plain = payoff_fit(bots, self.effort.tournament // 2, seed=0).values
        yield Check("over the best of the six", scholar - max(plain), least=0)
        yield Check("over mindless", scholar - mindless, least=0.1)


ROWS = (
    "cost",
    "gap",
    "mindless_players",
    "tricks",
    "rules",
    "handicaps",
    "precision",
    "honest_intervals",
    "second_cast",
    "calls",
    "speed",
    "among_plain_bots",
)


def _payoff_against(cast, bot, setups):
    """At the exam's tables and in its seats, with opponents drawn from another cast."""
    payoffs = []
    for number, setup in enumerate(setups):
        seats = Random(number).choices(cast, k=setup.spec.size)
        seats[setup.seat] = bot
        match = play_on(Match(setup.spec), seats)
        payoffs.append(match.record(match.players).payoff(match.players[setup.seat]))
    return np.mean(payoffs)
