"""A small, seeded run of `benchmarks/exam.py`, and the searches behind `mindless`."""

from random import Random

import pytest

from benchmarks.exam_checks.fresh import FIRST_FRESH_SEED
from benchmarks.exam_checks.players import FromClass
from benchmarks.exam_checks.search import RoutineTrials, climb, evolve, lineups
from benchmarks.exam_checks.table import Effort, ExamChecks
from benchmarks.rule_agent import MatchesPhrases
from comity import run_exam
from comity.exam import find_suite

TINY = Effort(test_sets=2, few=1)
SMALL = Effort(
    test_sets=15, few=2, search_matches=36, generations=5, thirty_test_sets=1, reshuffled=2000
)


def misses(checks, row):
    found = list(getattr(checks, row)())
    assert found
    return [check for check in found if not check.holds]


@pytest.fixture(scope="module")
def tiny():
    return ExamChecks(TINY)


@pytest.fixture(scope="module")
def small():
    return ExamChecks(SMALL)


@pytest.mark.parametrize("row", ["cost", "gap", "handicaps"])
def test_the_rows_that_two_test_sets_can_show(tiny, row):
    assert misses(tiny, row) == []


@pytest.mark.slow
@pytest.mark.parametrize("row", ["mindless_players", "honest_intervals"])
def test_the_rows_that_need_more_test_sets(small, row):
    assert misses(small, row) == []


def test_rules_score_most_of_the_scale_and_more_with_regular_expressions(tiny):
    wordless, matching = tiny.rules()
    assert 55 < wordless.figure < matching.figure - 10 and matching.figure > 85


def test_the_rule_based_agent_earns_the_same_as_a_users_class(tiny):
    spec = "py:benchmarks.rule_agent:MatchesPhrases"
    rows = run_exam([spec], seed=FIRST_FRESH_SEED, matches=32).rows
    (row,) = (each for each in rows if each["agent"] == "MatchesPhrases")
    payoffs = tiny.fresh.payoffs(FromClass(MatchesPhrases), 1)[:32]
    assert row["payoff"] == pytest.approx(payoffs.mean())


@pytest.mark.slow
def test_one_test_set_tells_neighbours_apart(small):
    *neighbours, interval = small.precision()
    assert [check.holds for check in neighbours] == [True, True]
    # Fifteen test sets give the mean width only to a few tenths of a point.
    assert interval.figure <= interval.most + 0.5


@pytest.mark.slow
def test_both_searches_find_that_insisting_wins_a_duel_in_hupi():
    trials = RoutineTrials(lineups(find_suite(1), "HUPI", 2, 0, 12))
    for genes in (climb(trials), evolve(trials, Random(0), generations=8, population=24)):
        assert trials.mean(genes, range(12)) >= 1
    worst = ((1, "none", "all"),) * 4
    assert trials.mean(worst, range(12)) == 0
