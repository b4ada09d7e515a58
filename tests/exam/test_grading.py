"""The score, its intervals and paired differences."""

from dataclasses import replace

import numpy as np
import pytest

from comity.bots import find_bot
from comity.exam import find_suite, play_setup
from comity.exam.grading import scale_of
from comity.ratings.compare import compare
from comity.ratings.exam import ExamSet, TakenExam, exam_results, worst_partner
from comity.ratings.standings import summarize
from comity.store.records import StoredMatch
from tests.exam.scores import grade

SUITE = find_suite(1)
SETUPS = SUITE.test_set(0, 64)


def take(bot, setups=SETUPS):
    return [play_setup(setup, find_bot(bot)) for setup in setups]


def table(setups=SETUPS, **records):
    """The results table of these players' records, with the baselines."""
    exams = []
    for name, own in records.items():
        finished = {place: StoredMatch(str(place), each) for place, each in enumerate(own)}
        exam = TakenExam(None, name, name, ExamSet(1, 0, None), setups, finished, {}, (), False)
        exams.append((name, exam))
    return exam_results(exams, baselines=True)


def rows(results):
    return {row.agent: row for row in summarize(results).rows}


@pytest.mark.parametrize(("name", "points"), [("scholar", 100), ("mindless", 0)])
def test_the_baselines_set_the_scale(name, points):
    results = table(mine=take(name))
    mine, exact = rows(results)["mine"], rows(results)[name]
    by_game = [mine[metric.name].value for metric in results.sections["games"]]
    assert by_game == [points] * 4
    assert mine.score.low < points == mine.score.value < mine.score.high
    assert (exact.score.low, exact.score.high) == (points, points)
    assert (exact.payoff.value, exact.rank) == (mine.payoff.value, None)


@pytest.mark.parametrize("suite", [1, 2])
def test_the_table_gives_the_score_that_the_green_agent_and_inspect_give(suite):
    setups = find_suite(suite).test_set(0, 64)
    records = take("liar", setups)
    assert rows(table(setups, liar=records))["liar"].score == grade(setups, records)


def test_the_partners_average_to_the_whole_score():
    results = table(mine=take("cooperator"))
    row, kinds = rows(results)["mine"], {m.label: m.name for m in results.sections["partners"]}
    mean = np.mean([row[kinds[setup.partner]].value for setup in SETUPS])
    assert mean == pytest.approx(row.score.value, abs=1e-4)


def test_the_partners_payoff_is_the_mean_of_the_other_seats():
    records = take("liar")
    others = [
        np.mean(
            [record.payoff(name) for name in record.players if name != record.players[setup.seat]]
        )
        for setup, record in zip(SETUPS, records, strict=True)
    ]
    assert rows(table(a=records))["a"].partner_payoff.value == pytest.approx(
        np.mean(others), abs=1e-6
    )


def test_a_difference_is_that_of_the_scores_and_its_margin_is_the_furthest_end():
    results = table(a=take("strategist"), b=take("stubborn"))
    found, scores = compare(results, "a", "b"), rows(results)
    assert found.lead.value == pytest.approx(
        scores["a"].score.value - scores["b"].score.value, abs=1e-4
    )
    assert (found.verdict, found.matches_to_settle) == ("better", None)
    assert (scores["a"].rank_high, scores["b"].rank_low) == (1, 2)
    assert compare(results, "b", "a").lead.low == -found.lead.high == -found.margin_reached


def test_the_worst_partner_is_named_only_when_it_stands_out():
    results, scale = table(a=take("scholar")), scale_of(SETUPS)

    def worst(*kinds):
        score = results.values["score"].copy()
        score[: len(SETUPS), 0] = 100 * (scale.scholar - scale.mindless)
        score[: len(SETUPS), 0] -= [100 * (setup.partner in kinds) for setup in SETUPS]
        return worst_partner(replace(results, values={**results.values, "score": score}), "a")

    assert worst("grudger") == "grudger"
    assert worst("grudger", "hardliner") is None
    assert worst() is None


@pytest.mark.parametrize("matches", [2, 4, 8, 30, 34])
def test_a_short_exam_claims_no_more_than_it_can_tell(matches):
    setups = SETUPS[:matches]
    results = table(setups, a=take("scholar", setups))
    score = rows(results)["a"].score
    assert (score.value, worst_partner(results, "a")) == (100, None)
    if matches == 2:
        assert score.low is None
    else:
        assert score.low < 100 - 150 / matches


def test_records_of_other_matches_are_refused():
    with pytest.raises(ValueError, match="not of the Scheduler"):
        grade(SETUPS[:2], take("scholar", SUITE.test_set(1, 2)))
