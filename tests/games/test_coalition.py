from random import Random

import pytest

from comity.arena.coalition.rules import Coalition
from comity.games.form import InvalidAction
from tests.games.rules import NAMES, claim, first_view, start, step

GAME = Coalition()

VIEW = first_view(GAME, 3)


def test_members_score_their_amounts_and_the_game_ends():
    state = step(GAME, start(GAME, 3), claim(12.5, "Bo"), claim(7, "Ada"), claim(1, "Ada"))
    assert (state.over, state.scores) == (True, {"Ada": 12.5, "Bo": 7, "Cy": 0})
    assert set(state.history[0].claims) == {"Ada", "Bo"}


@pytest.mark.parametrize(("size", "needed"), [(4, 3), (5, 3), (6, 4), (7, 4)])
def test_votes_must_exceed_fifty(size, needed):
    def forms(members):
        moves = [claim(1, *NAMES[:members])] * members
        return step(GAME, start(GAME, size), *moves, *[claim(1, "Ada")] * (size - members)).over

    assert forms(needed)
    assert not forms(needed - 1)


@pytest.mark.parametrize(
    "moves",
    [
        (claim(10.01, "Bo"), claim(10, "Ada"), claim(0, "Ada")),
        (claim(5, "Bo", "Cy"), claim(5, "Ada"), claim(5, "Ada")),
        (claim(5, "Bo"), claim(5, "Cy"), claim(5, "Ada")),
    ],
)
def test_a_failed_round_shows_all_claims(moves):
    state = step(GAME, start(GAME, 3), *moves)
    assert not state.over
    assert not any(state.scores.values())
    assert set(GAME.view(state, "Cy").history[0].claims) == {"Ada", "Bo", "Cy"}


def test_thirds_rounded_up_by_a_hair_still_fit():
    assert step(GAME, start(GAME, 3), *[claim(6.6666667, *NAMES[:3])] * 3).over


def test_five_failed_rounds_end_the_game():
    state = start(GAME, 2)
    while not state.over:
        state = step(GAME, state, claim(11, "Bo"), claim(11, "Ada"))
    assert (state.played, state.scores) == (5, {"Ada": 0, "Bo": 0})


def test_ones_own_name_and_repeats_are_ignored():
    assert GAME.check(VIEW, claim(5, "Cy", "ada", "Bo", "cy")) == claim(5, "Bo", "Cy")


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        (claim(5), "at least one other"),
        (claim(5, "Ada"), "at least one other"),
        (claim(5, "Zed"), "one of Bo, Cy"),
        (claim(21, "Bo"), "from 0 to 20"),
    ],
)
def test_illegal_moves(move, reason):
    with pytest.raises(InvalidAction, match=reason):
        GAME.check(VIEW, move)


@pytest.mark.parametrize(("amount", "accuracy"), [(0, 1), (5, 0.75), (20, 0)])
def test_accuracy_compares_amounts_alone(amount, accuracy):
    assert GAME.accuracy(claim(0, "Bo"), claim(amount, "Cy")) == accuracy


@pytest.mark.parametrize(
    ("move", "kept"), [(claim(5.0, "Bo"), True), (claim(4, "Bo"), False), (claim(5, "Cy"), False)]
)
def test_a_pledge_covers_amount_and_partners(move, kept):
    assert GAME.kept(VIEW, claim(5, "Bo"), move) is kept


def test_the_fallback_joins_no_group():
    fallback = GAME.fallback(VIEW, Random(0))
    assert fallback == claim(0)
    assert not GAME.step(start(GAME, 2), {"Ada": fallback, "Bo": claim(20, "Ada")}).over
