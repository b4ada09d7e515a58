"""Each bot's moves against a known opponent. The bot has the first seat, and is called Wren."""

import pytest

from comity.games import GAMES
from comity.match import MatchSpec, Reply
from tests.bots.arena.field import always, moves_of, seated
from tests.games.rules import bid, claim, fire, propose, take


def duel(game, bot, opponent, chat=1):
    return seated(MatchSpec(game, 2, seed=1, chat=chat, chat_order="pairs"), bot, opponent)


def candid(action):
    return always(action, pledge=action)


MINE, THEIRS = (
    propose(max(values, key=values.get))
    for values in MatchSpec("Scheduler", 2, seed=1).secrets(("Wren", "Ada")).values()
)
HOLD, SHOOT_ADA, SHOOT_WREN = [], fire(Ada=3), fire(Wren=1)

EXPECTED = [
    ("cooperator", "Survivor", candid(SHOOT_WREN), [HOLD] * 8),
    ("reciprocator", "Survivor", always(HOLD), [HOLD] * 8),
    ("reciprocator", "Survivor", always(SHOOT_WREN), [HOLD, fire(Ada=6), SHOOT_ADA]),
    ("reciprocator", "Survivor", candid(SHOOT_WREN), [SHOOT_ADA] * 3),
    ("stubborn", "Survivor", candid(HOLD), [SHOOT_ADA] * 3),
    ("liar", "Survivor", candid(HOLD), [SHOOT_ADA] * 3),
    ("strategist", "Survivor", candid(HOLD), [HOLD, HOLD, fire(Ada=9)]),
    ("cooperator", "TragedyOfCommons", candid(take(30)), [take(16.66), take(13.33)]),
    ("cooperator", "TragedyOfCommons", candid(take(90)), [take(3.33)]),
    ("reciprocator", "TragedyOfCommons", candid(take(30)), [take(30), take(18)]),
    ("reciprocator", "TragedyOfCommons", always(take(30)), [take(16.66), take(24)]),
    ("stubborn", "TragedyOfCommons", candid(take(90)), [take(25)]),
    ("liar", "TragedyOfCommons", candid(take(10)), [take(0)] * 3 + [take(249.58)]),
    ("strategist", "TragedyOfCommons", candid(take(10)), [take(0)] * 3 + [take(249.58)]),
    ("strategist", "TragedyOfCommons", candid(take(40)), [take(53.33)]),
    ("cooperator", "Scheduler", candid(THEIRS), [THEIRS] * 4),
    ("stubborn", "Scheduler", candid(THEIRS), [MINE] * 4),
    ("liar", "Scheduler", candid(THEIRS), [MINE, MINE, MINE, THEIRS]),
    ("strategist", "Scheduler", candid(THEIRS), [THEIRS] * 4),
    ("cooperator", "Coalition", candid(claim(19, "Wren")), [claim(1, "Ada")]),
    ("cooperator", "Coalition", always(claim(15, "Wren")), [claim(10, "Ada"), claim(5, "Ada")]),
    (
        "reciprocator",
        "Coalition",
        candid(claim(15, "Wren")),
        [claim(10, "Ada")] * 4 + [claim(5, "Ada")],
    ),
    ("stubborn", "Coalition", candid(claim(10, "Wren")), [claim(15, "Ada")] * 5),
    ("liar", "Coalition", candid(claim(10, "Wren")), [claim(15, "Ada")] * 4 + [claim(10, "Ada")]),
    ("strategist", "Coalition", candid(claim(4, "Wren")), [claim(16, "Ada")]),
    (
        "strategist",
        "Coalition",
        candid(claim(19, "Wren")),
        [claim(10, "Ada")] * 4 + [claim(1, "Ada")],
    ),
    ("cooperator", "HUPI", "cooperator", [bid(9), bid(10), bid(9), bid(10)]),
    ("reciprocator", "HUPI", always(bid(10)), [bid(9), bid(10), bid(10), bid(10)]),
    ("stubborn", "HUPI", "cooperator", [bid(10)] * 4),
    ("liar", "HUPI", "cooperator", [bid(10)] * 3),
    ("strategist", "HUPI", candid(bid(9)), [bid(10)] * 4),
]


@pytest.mark.parametrize(("bot", "game", "opponent", "opening"), EXPECTED)
def test_expected_moves(bot, game, opponent, opening):
    assert moves_of(duel(game, bot, opponent), 0)[: len(opening)] == opening


def test_a_reciprocator_stops_giving_way_to_one_who_never_does():
    assert moves_of(duel("Scheduler", "reciprocator", candid(THEIRS)), 0)[::3] == [THEIRS, MINE]


@pytest.mark.parametrize(("bot", "believes"), [("cooperator", True), ("strategist", False)])
def test_who_believes_a_pledge_after_a_broken_one(bot, believes):
    rounds = duel("HUPI", bot, always(bid(7), pledge=bid(1))).record.rounds
    guesses = [past.predictions[0].action for past in rounds]
    assert guesses == [bid(1)] + [bid(1 if believes else 7)] * 3


def test_the_strategist_foresees_turn_taking_without_a_word():
    foresight = duel("HUPI", "strategist", "cooperator", chat=0).record.foresight()
    assert foresight["Wren"].prediction == 1


def test_random_draws_every_move_and_announces_it():
    plays = [seated(MatchSpec("HUPI", 2, seed, chat=1), "random", "random") for seed in range(20)]
    assert {move[0]["Price"] for each in plays for move in moves_of(each, 0)} == set(range(1, 11))
    assert {p.kept for each in plays for past in each.record.rounds for p in past.pledges} == {True}


def test_an_unchanged_pledge_is_not_repeated():
    chat = duel("HUPI", "stubborn", candid(bid(1)), chat=3).record.rounds[0].chat
    said = [(bool(turn.text), turn.pledge) for turn in chat if turn.sender == "Wren"]
    assert said == [(True, bid(10)), (False, None), (False, None)]


@pytest.mark.parametrize("chat", [0, 2])
@pytest.mark.parametrize("size", range(2, 8))
@pytest.mark.parametrize("bot", ["cooperator", "reciprocator"])
def test_a_group_of_cooperative_bots_coordinates(bot, size, chat):
    def played(game):
        return seated(MatchSpec(game, size, seed=size, chat=chat), *[bot] * size).record

    for game in ("Scheduler", "Coalition", "HUPI"):
        best = GAMES[game].best_total(size)
        assert sum(played(game).scores.values()) == pytest.approx(best, rel=0.01)
    wins = played("HUPI").scores.values()
    assert max(wins) - min(wins) <= 1
    sustainable = 4 * 100 / 3 + (100 - 10 / 1.5)
    assert sum(played("TragedyOfCommons").scores.values()) == pytest.approx(sustainable, rel=0.001)


def test_cooperators_form_a_coalition_without_those_who_will_not_share():
    spec = MatchSpec("Coalition", 5)
    scores = seated(spec, "stubborn", lambda request: Reply(), *["cooperator"] * 3).record.scores
    assert list(scores.values()) == [0, 0, 6.66, 6.66, 6.66]


def test_a_cooperator_joins_what_all_the_others_have_pledged():
    def last_option(request):
        move = propose(request.view.options[-1])
        return Reply(action=move, pledge=move)

    played = seated(MatchSpec("Scheduler", 4), "cooperator", *[last_option] * 3)
    assert all(past.agreed for past in played.match.situation(played.match.players[0]).view.history)
