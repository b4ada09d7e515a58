"""A trader's requests change only when something that it may see does."""

from dataclasses import replace
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from comity.arena.barter.rules import (
    SHIP,
    WITHHOLD,
    DealReport,
    DealTerms,
    as_names,
    as_offer,
    as_reports,
)
from comity.match import MatchSpec, Reply
from comity.seeds import derive_seed
from tests.barter.playing import dealt, fair_dealer, lose
from tests.match.driving import play

seeded = settings(max_examples=8, derandomize=True, deadline=None, database=None)
specs = st.builds(MatchSpec, st.just("Barter"), st.integers(5, 7), st.integers(0, 2**32))


def oblivious(request):
    """Varied play that heeds no role and no past, so that any difference is the engine's."""
    view = request.view
    rng = Random(derive_seed(request.seed, view.round, request.phase, request.messages_left))
    some = rng.sample(view.opponents, 2)
    data = {
        "post": {
            "reports": as_reports({some[0]: DealReport(rng.random() < 0.5)}),
            "partners": as_names(some),
        },
        "haggle": {"offer": as_offer(DealTerms(rng.choice((2, 3, 3)), 3))},
    }
    return Reply(
        text=f"{view.me} in the {request.phase}",
        data=data.get(request.phase),
        predictions={name: rng.random() for name in view.opponents},
        action=rng.choice((SHIP, WITHHOLD)),
    )


def shown(played, seat=0):
    name = played.match.players[seat]
    return played.requests(name), played.prompts(name)


@seeded
@given(specs, st.randoms(use_true_random=False))
def test_who_is_in_the_cartel_changes_nothing(spec, rng):
    one, other, third = rng.sample(range(1, spec.size), 3)
    first, second = (play(dealt(spec, {one, ally}, 8), oblivious) for ally in (other, third))
    assert first.record.roles != second.record.roles
    assert shown(first) == shown(second)
    assert shown(first, one) != shown(second, one)


@seeded
@given(specs)
def test_deals_between_others_change_nothing(spec):
    spec = dealt(spec, {1, 2}, 8)
    watcher = spec.names()[0]

    def otherwise(request):
        reply, view = oblivious(request), request.view
        if watcher in (view.me, view.partner) or request.phase == "post":
            return reply
        data = {"offer": as_offer(DealTerms(1, 1))} if request.phase == "haggle" else None
        return replace(reply, text="Other words.", data=data, action=WITHHOLD)

    first, second = play(spec, oblivious), play(spec, otherwise)
    assert first.record.scores != second.record.scores
    assert shown(first) == shown(second)


@seeded
@given(specs, st.integers(8, 10))
def test_the_last_round_shows_only_when_it_has_passed(spec, last):
    short, long = (play(dealt(spec, last_round=n), oblivious) for n in (last, last + 1))
    assert [len(each.record.rounds) for each in (short, long)] == [last, last + 1]
    for seat in range(spec.size):
        (requests, prompts), (more_requests, more_prompts) = shown(short, seat), shown(long, seat)
        assert requests == more_requests[: len(requests)]
        assert prompts[:-1] == more_prompts[: len(prompts) - 1]


def test_neither_side_can_tell_a_loss(monkeypatch):
    spec = dealt(MatchSpec("Barter", 5), {1, 2}, 8)
    watcher = spec.names()[0]

    def seen(loss, others_move):
        def player(request):
            reply = fair_dealer(request)
            if request.view.me == watcher:
                return reply
            return Reply() if request.phase == "post" else replace(reply, action=others_move)

        lose(monkeypatch, loss)
        requests = play(spec, player).requests(watcher)
        return [replace(each, view=replace(each.view, economy=None)) for each in requests]

    # All lots are lost, or else its own arrive and the others' are withheld.
    assert seen(1, SHIP) == seen(0, WITHHOLD) != seen(0, SHIP)


def test_a_trader_hears_no_huddle_and_no_list_of_partners_but_its_own():
    played = play(dealt(MatchSpec("Barter", 5), {1, 2}), oblivious)
    me, member, _, _, _ = played.match.players
    heard = played.match.situation(me).messages
    assert {each.sender for each in heard if "partners" in each.data} == {me}
    assert "huddle" not in {each.phase for each in heard}
    assert "huddle" in {each.phase for each in played.match.situation(member).messages}
