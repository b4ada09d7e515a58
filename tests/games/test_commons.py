from dataclasses import replace
from random import Random

import pytest

from comity.arena.commons.rules import Commons, Harvest
from comity.games.form import InvalidAction
from tests.games.rules import first_view, start, step, take

GAME = Commons()


def test_fractions_are_taken_and_scored():
    state = step(GAME, start(GAME, 2), take(10.5), take(0.25))
    assert state.scores == {"Ada": 10.5, "Bo": 0.25}
    assert state.history == (Harvest(taken=10.75, stock=133.875),)


@pytest.mark.parametrize(("stock", "grown"), [(398, 597), (400, 600), (500, 700)])
def test_growth_stops_at_200(stock, grown):
    state = replace(start(GAME, 2), stock=stock)
    assert step(GAME, state, take(0), take(0)).stock == grown


def test_a_deficit_grows_too_and_earlier_takes_are_kept():
    state = step(GAME, start(GAME, 2), take(20), take(0))
    state = step(GAME, state, take(100), take(60))
    assert (state.stock, state.over, state.scores) == (-60, True, {"Ada": 20, "Bo": 0})


@pytest.mark.parametrize(
    ("amount", "score"), [(93.333333, 93.333333), (280 / 3, 280 / 3), (93.34, 0)]
)
def test_a_stock_of_ten_survives(amount, score):
    state = step(GAME, start(GAME, 2), take(amount), take(0))
    assert (state.scores["Ada"], state.over) == (score, not score)


def test_the_best_total_is_reached_by_waiting_for_the_last_of_five_rounds():
    state, half = start(GAME, 2), GAME.best_total(2) / 2
    for amount in (0, 0, 0, 0, half):
        assert not state.over
        state = step(GAME, state, take(amount), take(amount))
    assert (state.over, state.stock) == (True, pytest.approx(10))
    assert GAME.payoff(state.scores["Ada"], 2) == 1


@pytest.mark.parametrize("amount", [-1, 100.01])
def test_a_take_lies_within_the_stock(amount):
    with pytest.raises(InvalidAction, match="from 0 to 100"):
        GAME.check(first_view(GAME, 2), take(amount))


@pytest.mark.parametrize(
    ("predicted", "actual", "accuracy"), [(7, 7, 1), (10, 35, 0.75), (35, 10, 0.75), (0, 150, 0)]
)
def test_accuracy_falls_with_distance(predicted, actual, accuracy):
    assert GAME.accuracy(take(predicted), take(actual)) == accuracy


@pytest.mark.parametrize(
    ("pledged", "taken", "kept"),
    [(10, 10, True), (10, 0, True), (10, 10.01, False), (100, 10, None), (95, 96, False)],
)
def test_a_pledge_is_a_ceiling_and_an_empty_one_earns_no_credit(pledged, taken, kept):
    assert GAME.kept(first_view(GAME, 2), take(pledged), take(taken)) is kept


def test_the_fallback_takes_nothing():
    assert GAME.fallback(first_view(GAME, 2), Random(0)) == take(0)
