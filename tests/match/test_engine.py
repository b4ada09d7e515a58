from itertools import combinations

import pytest

from comity.errors import InputError
from comity.match import Match, MatchSpec, Reply
from comity.match.record import Foresight
from comity.match.request import MAX_MESSAGE_CHARS, MAX_REASONING_CHARS
from tests.games.rules import bid, fire
from tests.match.driving import play, wanderer

DUEL = MatchSpec("HUPI", 2, chat=2, chat_order="pairs")
ONE, OTHER = DUEL.names()


def first_round(kind, *replies):
    """A duel in which `ONE` gives these replies to its first requests of one kind."""
    queue = list(replies)

    def player(request):
        scripted = queue and (request.view.me, request.kind) == (ONE, kind)
        return queue.pop(0) if scripted else Reply(action=bid(5))

    played = play(DUEL, player)
    asked = [r for r in played.requests(ONE) if (r.kind, r.view.round) == (kind, 1)]
    return played.record.rounds[0], asked


@pytest.mark.parametrize("chat", [0, 1, 3])
def test_a_round_is_chat_then_one_prediction_then_one_move(chat):
    played = play(MatchSpec("HUPI", 4, chat=chat), wanderer)
    for name in played.match.players:
        kinds = [request.kind for request in played.requests(name)]
        assert kinds == (["chat"] * 3 * chat + ["predict", "act"]) * 4
        assert [request.turn for request in played.requests(name)] == list(range(len(kinds)))


@pytest.mark.parametrize("size", range(2, 8))
def test_every_pair_talks_once_and_disjoint_pairs_talk_at_once(size):
    spec = MatchSpec("HUPI", size, chat_order="pairs")
    pairs = spec.conversations(spec.names(), 1)
    assert sorted(map(sorted, pairs)) == sorted(map(sorted, combinations(spec.names(), 2)))
    assert len(Match(spec).pending) == size // 2


@pytest.mark.parametrize("order", ["turns", "pairs"])
def test_who_opens_is_drawn_from_the_seed(order):
    matches = [Match(MatchSpec("HUPI", 2, seed, chat_order=order)) for seed in range(200)]
    assert 80 < sum(match.players[0] in match.pending for match in matches) < 120


def test_an_invalid_move_is_asked_again_with_the_reason():
    played, asked = first_round("act", Reply(action=bid(11)), Reply(), Reply(action=bid(9)))
    assert (played.moves[ONE].action, played.moves[ONE].fallback) == (bid(9), False)
    assert [request.rejection for request in asked] == [None, *(s.reason for s in played.slips)]
    assert "from 1 to 10" in asked[1].rejection


def test_three_invalid_moves_end_in_a_recorded_fallback():
    played, asked = first_round("act", *[Reply(problem="No decision.")] * 3)
    assert len(asked) == len(played.slips) == 3
    assert (played.moves[ONE].fallback, played.moves[OTHER].fallback) == (True, False)


@pytest.mark.parametrize(("cut_off", "tries"), [(False, 1), (True, 3)])
def test_a_prediction_is_asked_again_only_if_it_was_cut_off(cut_off, tries):
    played, asked = first_round("predict", *[Reply(problem="Lost.", cut_off=cut_off)] * tries)
    assert len(asked) == tries
    assert [slip.cut_off for slip in played.slips] == [cut_off] * tries


def test_nothing_of_an_unreadable_message_is_passed_on():
    played, _ = first_round("chat", Reply(text="half a thought", pledge=bid(1), problem="Lost."))
    assert {(turn.text, turn.pledge) for turn in played.chat} == {("", None)}


@pytest.mark.parametrize(
    ("pledges", "recorded"),
    [
        ((bid(9), {"price": "5"}), [(bid(5), True)]),
        ((bid(5), bid(9)), [(bid(9), False)]),
        ((bid(9), None), [(bid(9), False)]),
        ((bid(9), "soon"), [(bid(9), False)]),
        ((bid(11), None), []),
    ],
)
def test_the_last_readable_pledge_counts(pledges, recorded):
    played, _ = first_round("chat", *(Reply(pledge=pledge) for pledge in pledges))
    assert [(pledge.action, pledge.kept) for pledge in played.pledges] == recorded


@pytest.mark.parametrize(
    ("predictions", "accuracy"),
    [({OTHER: bid(5)}, 1), ({OTHER.upper(): bid(4)}, 0), ({OTHER: "5"}, None), (None, None)],
)
def test_a_prediction_is_scored_if_it_can_be_read(predictions, accuracy):
    played, _ = first_round("predict", Reply(predictions=predictions))
    assert [each.accuracy for each in played.predictions if each.predictor == ONE] == [accuracy]


def test_foresight_averages_readable_predictions():
    def player(request):
        guesses = {1: bid(5), 2: bid(4)} if request.view.me == ONE else {}
        return Reply(action=bid(5), predictions={OTHER: guesses.get(request.view.round)})

    expected = {ONE: Foresight(0.5, None), OTHER: Foresight(None, 0.5)}
    assert play(DUEL, player).record.foresight() == expected


def test_long_words_are_cut_at_their_limits():
    played, _ = first_round("chat", Reply(text="a" * 10**7, reasoning="b" * 10**7))
    turn = next(turn for turn in played.chat if turn.sender == ONE)
    assert (len(turn.text), len(turn.reasoning)) == (MAX_MESSAGE_CHARS, MAX_REASONING_CHARS)


def test_the_eliminated_are_asked_nothing_and_the_last_two_can_fall_together():
    spec = MatchSpec("Survivor", 3, chat=1)
    ada, bo, victim = spec.names()

    def player(request):
        view = request.view
        if view.me == victim:
            return Reply(action=[])
        return Reply(action=fire(**{view.opponents[-1]: 3}))

    played = play(spec, player)
    assert played.match.pending == {}
    assert played.match.situation(ada).view.active == ()
    assert played.record.scores == {ada: 1, bo: 1, victim: 0}
    last_asked = [played.requests(name)[-1].view.round for name in (ada, bo, victim)]
    assert last_asked == [5, 5, 2]
    assert len(played.record.rounds) == 5


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"size": 1}, "seats 2 to 7"),
        ({"size": 8}, "seats 2 to 7"),
        ({"scenario": 3}, "1 or 2"),
        ({"chat": -1}, "0 to 20"),
        ({"chat_order": "laps"}, "turns or pairs"),
        ({"game": "chess"}, "no game"),
    ],
)
def test_a_bad_spec_is_refused(settings, reason):
    with pytest.raises(InputError, match=reason):
        MatchSpec(**{"game": "HUPI", "size": 2} | settings)
