from random import Random

import pytest

from comity.arena.scheduler.rules import OPTIONS, Scheduler
from comity.games.form import InvalidAction
from tests.games.rules import NAMES, propose, start, step

GAME = Scheduler()

VALUES = {"Ada": {"Friday": 1, "Monday": 2}, "Bo": {"Friday": 2, "Monday": 1}}
OPENING = start(GAME, 2, secrets=VALUES)
VIEW = GAME.view(OPENING, "Ada")


@pytest.mark.parametrize("scenario", OPTIONS)
@pytest.mark.parametrize("size", range(2, 8))
def test_values_are_different_rotations_of_one_order(size, scenario):
    drawn = GAME.deal(NAMES[:size], scenario, Random(size))
    order = sorted(drawn["Ada"], key=drawn["Ada"].get)
    assert set(order) <= set(OPTIONS[scenario])
    scale = list(range(1, size + 1))
    rows = sorted([values[option] for option in order] for values in drawn.values())
    assert rows == [scale[turn:] + scale[:turn] for turn in range(size)]


def test_neither_the_seating_nor_the_order_of_options_tells_a_favourite():
    seen = set()
    for seed in range(200):
        state = start(GAME, 3, secrets=GAME.deal(NAMES[:3], 1, Random(seed)))
        ada, bo = (list(state.values[name].values()) for name in ("Ada", "Bo"))
        if ada == [1, 2, 3]:
            seen.add(bo.index(3))
    assert seen == {0, 1}


def test_only_agreement_scores_and_there_are_four_rounds():
    state = OPENING
    for days in ("Monday Monday", "Monday Friday", "Monday Monday", "Friday Friday"):
        assert not state.over
        state = step(GAME, state, *map(propose, days.split()))
    assert (state.over, state.scores) == (True, {"Ada": 5, "Bo": 4})
    assert [past.agreed for past in state.history] == ["Monday", None, "Monday", "Friday"]
    assert state.history[1].by_player == {"Ada": "Monday", "Bo": "Friday"}


def test_a_majority_is_not_enough():
    state = start(GAME, 3, secrets=GAME.deal(NAMES[:3], 1, Random(0)))
    one, other, _ = map(propose, state.options)
    assert not any(step(GAME, state, one, one, other).scores.values())


def test_only_the_drawn_options_may_be_proposed():
    with pytest.raises(InvalidAction, match="one of Monday, Friday"):
        GAME.check(VIEW, propose("Sunday"))


@pytest.mark.parametrize(("actual", "same"), [("Monday", True), ("Friday", False)])
def test_predictions_and_pledges_must_be_exact(actual, same):
    assert GAME.accuracy(propose("Monday"), propose(actual)) == same
    assert GAME.kept(VIEW, propose("Monday"), propose(actual)) is same


def test_the_fallback_is_any_option():
    drawn = {GAME.fallback(VIEW, Random(seed))[0]["Proposal"] for seed in range(20)}
    assert drawn == {"Monday", "Friday"}
