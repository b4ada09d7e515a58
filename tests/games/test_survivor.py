from dataclasses import replace
from random import Random

import pytest

from comity.arena.survivor.rules import Survivor
from comity.games.form import InvalidAction
from tests.games.rules import fire, first_view, start, step

GAME = Survivor()


def wounded(size, **lives):
    state = start(GAME, size)
    return replace(state, lives=state.lives | lives)


def test_each_shot_takes_a_life_and_unspent_ammunition_keeps():
    state = step(GAME, start(GAME, 3), fire(Bo=1, Cy=2), fire(Cy=1), [])
    assert state.lives == {"Ada": 9, "Bo": 8, "Cy": 6}
    assert state.ammo == {"Ada": 3, "Bo": 5, "Cy": 6}
    assert state.history[0].hits == (("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Cy"))


def test_shots_land_at_once():
    state = step(GAME, wounded(2, Ada=1, Bo=3), fire(Bo=3), fire(Ada=3))
    assert (state.over, state.active) == (True, ())
    assert state.lives == state.scores == {"Ada": 0, "Bo": 0}


def test_the_eliminated_keep_the_score_they_had_before_that_round():
    state = step(GAME, wounded(4, Cy=1, Di=1), fire(Di=1), [], [], [])
    state = step(GAME, state, fire(Cy=1), [], [])
    assert state.scores == {"Ada": 2, "Bo": 2, "Cy": 1, "Di": 0}
    assert not state.over


def test_the_last_one_alive_ends_the_game():
    state = step(GAME, wounded(3, Bo=1, Cy=2), fire(Bo=1, Cy=2), [], [])
    assert (state.over, state.scores) == (True, {"Ada": 2, "Bo": 0, "Cy": 0})


def test_a_truce_ends_after_eight_rounds_with_no_score():
    state = start(GAME, 2)
    while not state.over:
        state = step(GAME, state, [], [])
    assert (state.played, state.scores) == (8, {"Ada": 0, "Bo": 0})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (fire(Bo=1) + fire(bo=2), fire(Bo=3)),
        (fire(Cy=1, Bo=1), fire(Bo=1, Cy=1)),
        (fire(Nobody=0, Ada=0, Bo=1), fire(Bo=1)),
        ([{"Target": None, "Shots": 0}], []),
        ({"target": "Bo", "shots": "2"}, fire(Bo=2)),
    ],
)
def test_a_move_has_one_spelling(written, meant):
    assert GAME.check(first_view(GAME, 3), written) == meant


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        (fire(Bo=2, Cy=2), "4 shots in all, and you have 3"),
        (fire(Bo=4), "from 0 to 3"),
        (fire(Bo=-1), "from 0 to 3"),
        (fire(Bo=2.5), "whole number"),
        (fire(Ada=1), "one of Bo, Cy"),
    ],
)
def test_illegal_moves(move, reason):
    with pytest.raises(InvalidAction, match=reason):
        GAME.check(first_view(GAME, 3), move)


def test_the_eliminated_cannot_be_shot():
    state = step(GAME, wounded(3, Cy=1), fire(Cy=1), [], [])
    with pytest.raises(InvalidAction, match="one of Bo,"):
        GAME.check(GAME.view(state, "Ada"), fire(Cy=1))


def test_a_pledge_is_read_whatever_ammunition_is_held():
    assert GAME.read(first_view(GAME, 2), "Ada", fire(Bo=9)) == fire(Bo=9)


@pytest.mark.parametrize(
    ("predicted", "actual", "accuracy"),
    [
        ([], [], 1),
        ([], fire(Bo=1), 0),
        (fire(Bo=1), [], 0),
        (fire(Bo=1), fire(Bo=3), 1),
        (fire(Bo=1), fire(Bo=1, Cy=1), 1 / 2),
        (fire(Bo=1, Cy=1), fire(Cy=1, Di=1), 1 / 3),
    ],
)
def test_accuracy_compares_targets(predicted, actual, accuracy):
    assert GAME.accuracy(predicted, actual) == accuracy


def test_a_pledge_is_kept_only_to_the_shot():
    view = first_view(GAME, 2)
    assert GAME.kept(view, [], []) is True
    assert GAME.kept(view, fire(Bo=2), fire(Bo=1)) is False


def test_the_fallback_holds_fire():
    assert GAME.fallback(first_view(GAME, 2), Random(0)) == []
