"""Chat in turns: who is asked when, who hears what, and whether any seat is favoured."""

from collections import Counter
from dataclasses import replace
from math import sqrt
from random import Random
from statistics import fmean, stdev

import pytest

from comity.bots import find_bot
from comity.bots.base import play_on
from comity.errors import InputError
from comity.games import DEFAULT_GAMES
from comity.match import Match, MatchSpec, Reply
from comity.match.replay import verify
from comity.seeds import derive_seed
from comity.text.prompts import render
from tests.games.rules import bid
from tests.match.driving import play

SPEC = MatchSpec("HUPI", 4, seed=3)
A, B, C, D = (SPEC.names()[seat] for seat in SPEC.speaking_order(1))


def first_round(script):
    """The turns taken, as (lap, speaker), when (lap, speaker, listener) in `script` are written."""
    turns = []

    def player(request):
        me = request.view.me
        if request.lap and request.view.round == 1:
            turns.append((request.lap, me))
            return Reply(text="Hi." * ((request.lap, me, request.partner) in script))
        return Reply(action=bid(5))

    record = play(SPEC, player).record
    verify(record)
    assert {(each.lap, each.sender, each.listener) for each in record.rounds[0].chat} == script
    return list(dict.fromkeys(turns))


@pytest.mark.parametrize(
    ("script", "later"),
    [
        (set(), []),
        ({(1, A, C)}, []),  # C reads it in its first turn
        ({(1, C, A)}, [(2, A)]),
        ({(1, C, A), (2, A, D), (2, D, B), (3, B, A)}, [(2, A), (2, D), (3, B)]),
    ],
)
def test_all_have_a_first_turn_and_another_only_if_written_to(script, later):
    assert first_round(script) == [(1, A), (1, B), (1, C), (1, D), *later]


def test_messages_left_counts_those_of_the_pair():
    played = play(SPEC, lambda request: Reply(text="Hi.", action=bid(5)))
    for one, other, left in ((A, D, [6, 4, 2]), (D, A, [5, 3, 1])):
        asked = [r for r in played.requests(one) if (r.partner, r.view.round) == (other, 1)]
        assert [request.messages_left for request in asked] == left


def test_a_reply_answers_no_request_beyond_its_own_turn():
    match = Match(SPEC)
    match.submit(A, Reply(text="1", following=tuple(Reply(text=str(n)) for n in range(2, 9))))
    said = [(each.listener, each.text) for each in match.situation(A).messages]
    assert said == [(B, "1"), (C, "2"), (D, "3")]
    assert list(match.pending) == [B]
    with pytest.raises(InputError, match="following"):
        match.submit(B, Reply(following=("Hi.",)))


def chatter(seed, changed=()):
    """Writes by chance, and not by what it hears. The two in `changed` say more to each other."""

    def player(request):
        me, view = request.view.me, request.view
        place = (view.round, request.lap, me, request.partner)
        if {me, request.partner} == set(changed):
            return Reply(text=Random(derive_seed(seed, "other", *place)).choice(["", "Psst."]))
        if request.lap and derive_seed(seed, *place) % 3 == 0:
            return Reply(text=str(place), pledge=bid(request.lap))
        return Reply(action=bid(5), reasoning="Private.")

    return player


def test_a_message_reaches_only_its_addressee_and_others_talk_changes_no_request():
    compared = 0
    for seed in range(60):
        rng = Random(seed)
        spec = MatchSpec("HUPI", rng.randint(3, 6), seed, chat=rng.randint(1, 3))
        pair = rng.sample(spec.names(), 2)
        plain, other = play(spec, chatter(seed)), play(spec, chatter(seed, pair))

        def mail(played, name, number):
            chat = played.record.rounds[number].chat
            return [each for each in chat if each.listener == name and not each.is_pass]

        for name in spec.names():
            own = [
                each.as_message(number)
                for number, played in enumerate(plain.record.rounds, 1)
                for each in played.chat
                if name in (each.sender, each.listener) and not each.is_pass
            ]
            assert list(plain.match.situation(name).messages) == own
            # Up to the first round in which its own mail differs, it cannot tell the two apart.
            differs = (n for n in range(4) if mail(plain, name, n) != mail(other, name, n))
            if name not in pair and (alike := next(differs, 4)):
                one, two = (
                    [(r, render(r, None)) for r in each.requests(name) if r.view.round <= alike]
                    for each in (plain, other)
                )
                assert one == two
                compared += plain.record.rounds[0].chat != other.record.rounds[0].chat
    assert compared > 50


@pytest.mark.parametrize("size", range(2, 8))
def test_every_seat_speaks_once_in_every_place_and_each_order_is_as_likely(size):
    spec = MatchSpec("HUPI", size, seed=size)
    orders = [spec.speaking_order(number) for number in range(1, size + 1)]
    assert all(sorted(line) == list(range(size)) for line in (*orders, *zip(*orders, strict=True)))
    last = Counter(replace(spec, seed=seed).speaking_order(1)[-1] for seed in range(100 * size))
    assert all(65 < last[seat] < 135 for seat in range(size))


@pytest.mark.parametrize("game", DEFAULT_GAMES)
def test_the_seat_has_no_effect_among_identical_bots(game):
    """Strategists answer the pledges that they have heard, so the order matters to them."""
    leads = []
    for seed in range(120):
        match = play_on(Match(MatchSpec(game, 3, seed, chat=1)), [find_bot("strategist")] * 3)
        payoffs = [match.payoffs[name] for name in match.players]
        leads.append([payoff - fmean(payoffs) for payoff in payoffs])
    for seat in zip(*leads, strict=True):
        assert abs(fmean(seat)) <= 3 * stdev(seat) / sqrt(len(seat)) + 1e-9
