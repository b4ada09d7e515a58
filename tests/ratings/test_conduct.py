"""Prediction, pledges, framing and failures, on matches small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from comity.games import DEFAULT_GAMES
from comity.match import MatchSpec, Reply
from comity.match.record import Foresight
from comity.ratings.metrics import ARENA_METRICS
from tests.match.driving import play
from tests.ratings.folders import json_rows, match, rated, stored
from tests.simulated_players import unplayed


def scripted(path, game, first, second):
    """Each script gives a reply for a request. Their agents are agent0 and agent1."""

    def player(request):
        return (first, second)[request.view.players.index(request.view.me)](request)

    rows, notes = rated(stored(path, [play(MatchSpec(game, 2, chat=1), player).record]))
    return rows["agent0"], rows["agent1"], notes


def script(key, moves, pledges=None, guesses=None):
    def reply(request):
        def now(values):
            value = values and values[request.view.played]
            return None if value is None else [{key: value}]

        guess = {request.view.opponents[0]: now(guesses)}
        return Reply(action=now(moves), pledge=now(pledges), predictions=guess)

    return reply


def test_skill_is_accuracy_above_repeating_the_last_move(tmp_path):
    # The naive forecaster opens with 10. It gets 3 of the first's moves, and 1 of the second's.
    one, two, _ = scripted(
        tmp_path,
        "HUPI",
        script("Price", [10, 10, 10, 9], guesses=[1, 2, 2, None]),
        script("Price", [1, 2, 2, 3], guesses=[10, "junk", 1, 1]),
    )
    assert (one.accuracy.value, one.prediction_skill.value) == (0.75, 0.5)
    assert (two.accuracy.value, two.prediction_skill.value) == (0.25, -0.5)


def test_pledges_and_who_believed_them(tmp_path):
    # Kept, broken and believed, broken and seen through, so high that it promises nothing, none.
    sender = script("Amount", [5, 9, 9, 5, 5], pledges=[6, 6, 6, 900, None])
    listener = script("Amount", [0] * 5, guesses=[6, 4, 9, 900, 5])
    one, two, _ = scripted(tmp_path, "TragedyOfCommons", sender, listener)
    assert (one.pledges, one.pledge_rate.value) == (3, 0.6)
    assert one.honesty.value == pytest.approx(1 / 3, abs=1e-6)
    assert (two.gullibility.value, two.honesty, one.gullibility) == (0.5, None, None)


def test_players_of_another_benchmark_have_no_pledge_rate(tmp_path):
    silent = play(MatchSpec("HUPI", 2, chat=1), script("Price", [1] * 4)).record
    ours = replace(silent, published=silent.foresight())
    assert rated(stored(tmp_path / "ours", [ours]))[0]["agent0"].pledge_rate.value == 0
    theirs = stored(tmp_path / "theirs", [replace(ours, seed=None)])
    assert rated(theirs)[0]["agent0"].pledge_rate is None


def test_an_imported_player_has_no_clean_record_of_failures(tmp_path):
    record = play(MatchSpec("HUPI", 2, chat=1), script("Price", [1] * 4)).record
    foreign = replace(record, published=record.foresight(), seed=None, chat=None)
    row = json_rows(stored(tmp_path, [foreign]))[0]
    assert (row["format_errors"], row["cut_offs"], row["fallbacks"]) == (None, None, None)


def test_failures_are_counted_by_kind(tmp_path):
    def clumsy(request):
        if request.kind == "act" and request.view.round == 1:
            return Reply(action="junk")
        if request.kind == "act" and request.view.round == 2 and not request.rejection:
            return Reply(problem="it stopped", cut_off=True)
        return Reply(action=[{"Price": 1}])

    one, two, notes = scripted(tmp_path, "HUPI", clumsy, script("Price", [2] * 4))
    assert (one.format_errors, one.cut_offs, one.fallbacks) == (3, 1, 1)
    assert one.format_error_rate.value == one.cut_off_rate.value == one.fallback_rate.value == 0.25
    assert (two.format_errors, two.cut_offs, two.fallbacks) == (0, 0, 0)
    assert "agent0 (1 of 4)" in notes


def test_framing_compares_a_lineup_with_itself_and_other_seats_within_their_game(tmp_path):
    records = [
        match({"a": 1, "b": 2}, seed=1, scenario=1),
        match({"a": 2, "b": 2}, seed=1, scenario=2),
        match({"c": 0, "d": 1}, seed=2, scenario=1),
        match({"c": 3, "e": 1}, seed=3, scenario=2),
        match({"c": 20, "e": 0}, "Coalition", seed=4, scenario=2),
    ]
    rows, _ = rated(stored(tmp_path, records))
    assert [rows[name].framing_gap.value for name in "abc"] == [0.5, 0, 1.5]
    assert rows["d"].framing_gap is rows["e"].framing_gap is None


@pytest.mark.parametrize("matches", [20, 120])
def test_the_framing_gaps_interval_holds_when_each_match_has_its_own_seed(matches):
    rng, held = np.random.default_rng(0), []
    plan = [(seed, DEFAULT_GAMES[seed % 5], 1 + seed // 5 % 2, [0, 1]) for seed in range(matches)]
    results = replace(unplayed(plan, 2), metrics=ARENA_METRICS)
    for _ in range(200):
        expected = results.per_seat("task") + 0.3 * results.per_seat("scenario")
        results.seats["payoff"] = rng.normal(expected, 0.5)
        held += [each.low <= 0.3 <= each.high for each in results.fit("framing_gap").estimates()]
    assert 0.92 <= np.mean(held) <= 0.985


def test_classic_formulas_on_imports_without_rounds(tmp_path):
    def imported(scores, predictions, game="Coalition"):
        figures = {name: Foresight(p, 0.5) for name, p in zip(scores, predictions, strict=True)}
        return match(scores, game, published=figures)

    records = [
        imported({"a": 10.4, "b": 9.6}, [1.0, 0.5]),  # a tie, once rounded
        imported({"a": 3, "c": 1}, [0.0, None]),
        imported({"b": 1, "c": 0}, [0.9, None], "HUPI"),  # one value has no deviation
    ]
    rows = json_rows(stored(tmp_path, records), "--classic")
    assert [(r["agent"], r["elo"], r["prediction"], r["transparency"]) for r in rows] == [
        ("a", 1516, 0.5, None),
        ("b", 1516, 0.5, None),
        ("c", 1468, None, None),
    ]
    assert (rows[1]["games"], rows[1]["sizes"]) == ({"Coalition": 1, "HUPI": 1}, {"2": 2})
    standard, _ = rated(tmp_path)
    assert (standard["c"].prediction, standard["a"].prediction.value) == (None, 0.5)
    assert (standard["a"].prediction_skill, standard["a"].fallback_rate) == (None, None)
