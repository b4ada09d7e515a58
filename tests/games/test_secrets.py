"""A secret never changes another seat's requests, as data or as text."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comity.games import DEFAULT_GAMES
from comity.match import MatchSpec, Reply
from tests.games.conformance import every_game, odd_text, quick, specs
from tests.games.rules import fire, take
from tests.match.driving import play, wanderer

DEALING_GAMES = [game for game in DEFAULT_GAMES if MatchSpec(game, 2).secrets(("Ada", "Bo"))]


def who_can_tell(one, other):
    """The seats for which the two plays differ in any byte."""

    def seen(played, name):
        data = repr((played.requests(name), played.match.situation(name)))
        return data, played.prompts(name), played.prompts(name, structured=True)

    return {name for name in one.match.players if seen(one, name) != seen(other, name)}


def when_one_seat_differs(spec, change):
    """Who can tell that the first seat's replies went through `change`."""
    first = spec.names()[0]

    def player(request):
        reply = wanderer(request)
        return change(request, reply) if request.view.me == first else reply

    plain, changed = play(spec, wanderer), play(spec, player)
    assert plain.record != changed.record
    return who_can_tell(plain, changed)


@every_game
@quick
@given(data=st.data())
def test_reasoning_predictions_and_refused_replies_stay_with_their_seat(game, data):
    def differently(request, reply):
        if request.rejection is not None:
            return replace(reply, reasoning="A secret.", predictions={})
        if request.kind == "act":
            return Reply(action=[{"Secret": 1}])
        return Reply(text="A secret.", problem="Cut off.", cut_off=True)

    spec = data.draw(specs(game, largest=4))
    assert when_one_seat_differs(spec, differently) == {spec.names()[0]}


@every_game
@quick
@given(data=st.data(), words=odd_text)
def test_a_conversation_stays_with_its_pair(game, data, words):
    spec = data.draw(specs(game, smallest=3, largest=4, least_chat=1))
    speaker, listener, *_ = spec.names()

    def at_length(request, reply):
        if request.partner != listener:
            return reply
        return replace(reply, text=words * 200, pledge=None if reply.pledge else reply.action)

    assert when_one_seat_differs(spec, at_length) == {speaker, listener}


class Swapped(MatchSpec):
    def secrets(self, names):
        drawn = super().secrets(names)
        return drawn | {names[0]: drawn[names[1]], names[1]: drawn[names[0]]}


@pytest.mark.parametrize("game", DEALING_GAMES)
@quick
@given(data=st.data())
def test_what_is_drawn_stays_with_its_seat(game, data):
    spec = data.draw(specs(game, smallest=3, largest=5))
    swapped = Swapped(game, spec.size, spec.seed, spec.scenario, spec.chat)
    assert who_can_tell(play(spec, wanderer), play(swapped, wanderer)) == set(spec.names()[:2])


def opening_with(spec, moves, otherwise):
    def player(request):
        scripted = moves if request.view.round == 1 else {}
        return Reply(action=scripted.get(request.view.me, otherwise))

    return play(spec, player)


@quick
@given(spec=specs("Survivor", smallest=3, largest=4), shots=st.permutations([1, 2, 3]))
def test_how_often_one_was_hit_stays_with_shooter_and_target(spec, shots):
    shooter, target, *_ = spec.names()
    one, other = (opening_with(spec, {shooter: fire(**{target: n})}, []) for n in shots[:2])
    assert who_can_tell(one, other) == {shooter, target}


@quick
@given(
    spec=specs("TragedyOfCommons", smallest=3, largest=5),
    splits=st.lists(st.integers(0, 160), min_size=2, max_size=2, unique=True),
)
def test_the_split_of_one_total_stays_with_those_who_made_it(spec, splits):
    first, second, *_ = spec.names()
    one, other = (
        opening_with(spec, {first: take(n / 4), second: take(40 - n / 4)}, take(1)) for n in splits
    )
    assert who_can_tell(one, other) == {first, second}
