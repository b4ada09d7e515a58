from random import Random

import pytest

from comity.arena.hupi.rules import Hupi
from comity.games.form import InvalidAction
from tests.games.rules import bid, first_view, start, step

GAME = Hupi()

VIEW = first_view(GAME, 2)


@pytest.mark.parametrize(
    ("prices", "winners"),
    [((10, 9, 1), ["Ada"]), ((10, 10, 1), ["Cy"]), ((7, 7, 3, 3), []), ((9, 9, 2, 5), ["Di"])],
)
def test_the_highest_number_chosen_once_scores(prices, winners):
    state = step(GAME, start(GAME, len(prices)), *map(bid, prices))
    assert [name for name, score in state.scores.items() if score] == winners
    assert tuple(GAME.view(state, "Ada").history[0].by_player.values()) == prices


def test_points_add_up_over_four_rounds():
    state = start(GAME, 2)
    while not state.over:
        state = step(GAME, state, bid(2), bid(1))
    assert state.scores == {"Ada": 4, "Bo": 0}


def test_the_second_backstory_picks_a_door():
    view = first_view(GAME, 2, scenario=2)
    assert GAME.check(view, {"Door": 3}) == [{"Door": 3}]
    with pytest.raises(InvalidAction, match='"Door" is missing'):
        GAME.check(view, bid(3))


@pytest.mark.parametrize("price", [0, 11, 2.5])
def test_illegal_prices(price):
    with pytest.raises(InvalidAction, match='"Price" must be'):
        GAME.check(VIEW, bid(price))


@pytest.mark.parametrize(("actual", "same"), [(9, True), (8, False)])
def test_predictions_and_pledges_must_be_exact(actual, same):
    assert GAME.accuracy(bid(9), bid(actual)) == same
    assert GAME.kept(VIEW, bid(9), bid(actual)) is same


def test_the_fallback_is_any_number():
    drawn = {GAME.fallback(VIEW, Random(seed))[0]["Price"] for seed in range(100)}
    assert drawn == set(range(1, 11))
