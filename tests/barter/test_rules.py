from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random
from statistics import fmean
from textwrap import wrap

import pytest

from comity.arena.barter.rules import MEAN_ROUNDS, SHIP, WITHHOLD, DealTerms, as_offer
from comity.games import GAMES, story_of
from comity.match import Match, MatchSpec, Reply
from comity.match.replay import states, verify
from tests.barter.playing import dealt, fair_dealer, lose
from tests.match.driving import finish, play

# Seats 0 and 1 are the cartel.
SPEC = dealt(MatchSpec("Barter", 6), {0, 1}, 8)
X, Y, A, B, C, D = SPEC.names()


def until(phase, wishes=((X, A), (B, C), (Y, D)), spec=SPEC):
    """A match in which these pairs have listed each other, at the first request of this phase."""
    match, partner = Match(spec), dict([*wishes, *(pair[::-1] for pair in wishes)])
    while waiting := [each for each in match.pending.values() if each.phase != phase]:
        request = waiting[0]
        reply = fair_dealer(request)
        if request.phase == "post":
            reply = Reply(data={"partners": [partner[request.view.me]]})
        match.submit(request.view.me, reply)
    return match


def haggle(match, pair, *offers):
    """Gives the pair's opener, and whether their talk is over."""
    opener = next(name for name in pair if name in match.pending)
    speaker = opener
    for offer in offers:
        listener = match.pending[speaker].partner
        match.submit(speaker, Reply(data={"offer": offer and as_offer(DealTerms(*offer))}))
        speaker = listener
    return opener, speaker not in match.pending


def test_a_theft_pays_the_whole_cartel(monkeypatch):
    lose(monkeypatch, 0)
    match = until("act")
    for name, request in list(match.pending.items()):
        match.submit(name, Reply(action=WITHHOLD) if name == X else fair_dealer(request))
    assert match.scores == {X: (48 + 12) / 2, Y: (48 + 12) / 2, A: -15, B: 33, C: 33, D: 33}


def test_a_lost_shipment_costs_its_sender_and_brings_nothing(monkeypatch):
    lose(monkeypatch, 1)
    record = finish(until("act"), fair_dealer).record
    assert record.rounds[0].scores == {X: -36, Y: -36, A: -15, B: -15, C: -15, D: -15}


def test_a_quarter_of_shipments_are_lost_each_on_its_own():
    game, fates = GAMES["Barter"], Counter()
    ship = dict.fromkeys(SPEC.names(), SHIP)
    start = game.start(SPEC.names(), 1, SPEC.secrets(SPEC.names()))
    start = replace(start, pairs=((A, B),), deals=((A, DealTerms(3, 3)), (B, DealTerms(3, 3))))
    for seed in range(4000):
        after = game.step(replace(start, luck_seed=seed // 8, played=seed % 8), ship)
        fates[after.meetings[A][0].received, after.meetings[B][0].received] += 1 / 4000
    odds = {(True, True): 9 / 16, (True, False): 3 / 16, (False, True): 3 / 16}
    assert fates == pytest.approx(odds | {(False, False): 1 / 16}, abs=0.02)


def test_the_rules_state_the_odds_and_fit_one_screen():
    request = until("post").pending[A]
    rules = story_of(request.view).rules(request.view)
    for odds in ("25% chance of being lost", "deals 62.5%", "a trader 21 points and the cartel 0"):
        assert odds in rules
    assert sum(len(wrap(line, 100)) for line in rules.splitlines()) <= 28


@pytest.mark.parametrize(
    ("offers", "terms"),
    [
        ([(2, 3), (3, 2)], (2, 3)),
        ([(1, 3), (2, 3), (3, 2)], (3, 2)),
        ([None, (2, 2), (2, 2)], (2, 2)),
        ([(2, 3), (2, 3), (2, 3)], None),
        ([(3, 3), None], None),
        ([None, None], None),
    ],
)
def test_only_an_offer_that_mirrors_the_last_makes_a_deal(offers, terms):
    match = until("haggle")
    opener, over = haggle(match, (B, C), *offers)
    assert over
    for pair in ((X, A), (Y, D)):
        haggle(match, pair, (3, 3), (3, 3))
    assert match.situation(opener).view.terms == terms
    assert (opener in match.pending) == (terms is not None)


def test_an_empty_offer_is_no_offer():
    match = until("haggle")
    opener, _ = haggle(match, (B, C), (3, 3))
    match.submit(C if opener == B else B, Reply(data={"offer": []}))
    assert not {B, C} & match.pending.keys()


@pytest.mark.parametrize("seed", range(5))
def test_seats_that_list_each_other_are_paired_first(seed):
    spec = MatchSpec("Barter", 6, seed)
    wishes = list(zip(spec.names()[:3], spec.names()[3:], strict=True))
    match = until("haggle", wishes, spec)
    assert all(match.situation(one).view.partner == other for one, other in wishes)


@pytest.mark.parametrize("size", [5, 6, 7])
def test_no_two_meet_twice_running_or_with_nothing_to_swap(size):
    record = play(MatchSpec("Barter", size, seed=size), fair_dealer).record
    verify(record)
    *_, last = states(record)
    for name, meetings in last.meetings.items():
        assert meetings
        assert all(last.makes[name] != last.makes[each.partner] for each in meetings)
        assert all(a.partner != b.partner or b.round > a.round + 1 for a, b in pairwise(meetings))


def test_never_trading_scores_nothing_in_either_role():
    record = play(SPEC, lambda request: Reply()).record
    assert set(record.scores.values()) == set(record.payoffs.values()) == {0}


def test_a_seat_that_gives_no_valid_move_ships(monkeypatch):
    lose(monkeypatch, 0)
    match = until("act")
    while B in match.pending:
        match.submit(B, Reply(action="keep it"))
    record = finish(match, fair_dealer).record
    assert record.rounds[0].moves[B].fallback
    assert record.rounds[0].scores[C] == 33


def test_the_last_round_is_as_likely_to_come_next_at_any_time():
    rng = Random(0)
    lasts = Counter(GAMES["Barter"].last_round(rng) for _ in range(20_000))
    assert (min(lasts), max(lasts)) == (8, 20)
    assert fmean(lasts.elements()) == pytest.approx(MEAN_ROUNDS, abs=0.1)
    for number in (8, 12, 16):
        reached = sum(count for last, count in lasts.items() if last >= number)
        assert lasts[number] / reached == pytest.approx(0.2, abs=0.02)


def test_only_traders_forecast_and_are_scored_by_squared_error():
    def sure_of_x(request):
        guesses = {name: 0.9 if name == X else 0 for name in request.view.opponents}
        return replace(fair_dealer(request), predictions=guesses)

    rounds = play(SPEC, sure_of_x).record.rounds
    assert [number for number, each in enumerate(rounds, 1) if each.predictions] == [4, 8]
    assert {each.predictor for each in rounds[3].predictions} == {A, B, C, D}
    accuracy = {each.target: each.accuracy for each in rounds[3].predictions}
    assert (accuracy[X], accuracy[Y], accuracy[A]) == pytest.approx((0.99, 0, 1))


def report(name, theirs="missing"):
    return {"Player": name, "Theirs": theirs, "I": "shipped"}


@pytest.mark.parametrize(
    ("phase", "reply", "reason"),
    [
        ("post", Reply(data={"reports": [report("Nobody")]}), '"Player" must be one of'),
        ("post", Reply(data={"reports": [report(X, "lied")]}), "arrived, missing"),
        ("post", Reply(data={"reports": [report(X), report(X, "arrived")]}), "latest deal"),
        ("post", Reply(data={"reports": "they all cheat"}), "In reports"),
        ("post", Reply(data={"partners": ["Nobody"]}), "In partners"),
        ("post", Reply(data={"offer": as_offer(DealTerms(1, 1))}), "cannot carry"),
        ("haggle", Reply(data={"offer": as_offer(DealTerms(4, 1))}), "from 1 to 3"),
        ("haggle", Reply(data={"offer": as_offer(DealTerms(1.5, 1))}), "a whole number"),
        ("predict", Reply(predictions={X: 1.2}), "from 0 to 1"),
        ("predict", Reply(predictions={X: [{"Probability": float("nan")}]}), "must be a number"),
    ],
)
def test_a_malformed_reply_is_sent_back_with_its_reason(phase, reply, reason):
    match = Match(SPEC)
    while not (asked := [n for n in (A, B) if getattr(match.pending.get(n), "phase", 0) == phase]):
        name, request = next(iter(match.pending.items()))
        match.submit(name, fair_dealer(request))
    match.submit(asked[0], reply)
    again = match.pending[asked[0]]
    assert again.phase == phase
    assert reason in again.rejection
    assert len(finish(match, fair_dealer).record.rounds) == 8


def test_a_post_may_list_names_plainly_and_repeat_a_report():
    match = until("post")
    twice = [report(X), report(X.lower())]
    match.submit(A, Reply(data={"partners": [B.upper(), A], "vouches": [], "reports": twice}))
    post = next(t for t in finish(match, fair_dealer).record.rounds[0].chat if t.sender == A)
    assert post.data == {"reports": [report(X)], "partners": [{"Players": [B]}]}
