"""What must hold for every registered game. `test_secrets.py` is the other half of the suite."""

import json
from copy import deepcopy
from dataclasses import asdict, replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comity.errors import Disagreement
from comity.games import GAMES
from comity.games.form import TOLERANCE
from comity.match import Match, Reply
from comity.match.replay import requests, verify
from tests.games.conformance import every_game, odd_text, quick, specs
from tests.match.driving import finish, play, wanderer

JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | odd_text
    | st.sampled_from([10**400, "1e999", "nan", "\ud800", -0.0]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(odd_text, inner),
    max_leaves=4,
)


def vandal(junk, seed):
    """Answers with junk: in place of a whole action, or of one value in a legal one."""
    rng = Random(seed)

    def spoil(action):
        if not action or rng.random() < 0.3:
            return rng.choice(junk)
        return [action[0] | {rng.choice(list(action[0])): rng.choice(junk)}]

    def player(request):
        legal = wanderer(request)
        if rng.random() < 0.2:
            return Reply(problem="Unreadable \ud800.", cut_off=rng.random() < 0.5)
        return Reply(
            text=str(rng.choice(junk)),
            pledge=spoil(legal.pledge),
            predictions={name: spoil(guess) for name, guess in legal.predictions.items()},
            action=spoil(legal.action),
            reasoning=str(rng.choice(junk)),
        )

    return player


@every_game
@quick
@given(data=st.data())
def test_legal_play_ends_within_the_rounds_and_the_best_total(game, data):
    spec = data.draw(specs(game))
    record = play(spec, wanderer).record
    assert 1 <= len(record.rounds) <= GAMES[game].rounds
    assert not any(played.slips for played in record.rounds)
    assert min(record.scores.values()) >= 0
    assert sum(record.scores.values()) <= GAMES[game].best_total(spec.size) + TOLERANCE


@every_game
@quick
@given(data=st.data(), junk=st.lists(JUNK, min_size=3, max_size=8))
def test_junk_leaves_a_record_that_can_be_shown_stored_and_verified(game, data, junk):
    spec = data.draw(specs(game, largest=4))
    played = play(spec, vandal(junk, spec.seed))
    assert json.dumps(asdict(played.record), allow_nan=False, ensure_ascii=False).encode()
    assert "".join(played.prompts(played.match.players[0])).encode()
    verify(played.record)


@every_game
@quick
@given(data=st.data())
def test_both_backstories_pay_the_same(game, data):
    spec = data.draw(specs(game, largest=5))
    for player in (wanderer, lambda request: Reply()):
        one, other = (play(replace(spec, scenario=n), player).record for n in (1, 2))
        assert [played.scores for played in one.rounds] == [p.scores for p in other.rounds]


@every_game
@quick
@given(data=st.data())
def test_the_order_of_replies_changes_nothing(game, data):
    spec = data.draw(specs(game, largest=5))
    one, other = play(spec, wanderer), play(spec, wanderer, Random(spec.seed).choice)
    assert repr(one.record) == repr(other.record)
    assert one.exchanges == other.exchanges


@every_game
@quick
@given(data=st.data(), replies=st.integers(0, 40))
def test_a_copy_goes_its_own_way(game, data, replies):
    spec = data.draw(specs(game, largest=4))
    match = Match(spec)
    for _ in range(replies):
        for name, request in list(match.pending.items())[:1]:
            match.submit(name, wanderer(request))
    waiting = deepcopy(match.pending)
    finish(match.copy(), lambda request: Reply(text="Another path."))
    assert match.pending == waiting
    twin, undisturbed = match.copy(), play(spec, wanderer).record
    assert finish(match, wanderer).record == undisturbed
    assert finish(twin, wanderer).record == undisturbed


@every_game
@quick
@given(data=st.data())
def test_a_record_rebuilds_every_request(game, data):
    spec = data.draw(specs(game, largest=4))
    played = play(spec, vandal([None, 1, "x"], spec.seed))
    rebuilt = [request for request, _ in requests(played.record)]
    for name in played.match.players:
        assert [request for request in rebuilt if request.view.me == name] == played.requests(name)


def tampered(record):
    first, *later = record.rounds
    name, prediction = record.players[0], first.predictions[0]

    def with_first(**changes):
        return replace(record, rounds=(replace(first, **changes), *later))

    yield replace(record, scores=record.scores | {name: record.scores[name] + 1})
    yield replace(record, rounds=record.rounds[:-1])
    yield replace(record, rounds=(*record.rounds, record.rounds[-1]))
    yield replace(record, seed=record.seed + 1)
    yield replace(record, version=record.version + 1)
    yield with_first(scores=first.scores | {name: -1})
    yield with_first(moves={name: first.moves[name]})
    yield with_first(moves=first.moves | {name: replace(first.moves[name], action=[{}])})
    yield with_first(moves=first.moves | {name: replace(first.moves[name], fallback=True)})
    yield with_first(predictions=(replace(prediction, accuracy=2), *first.predictions[1:]))
    yield with_first(chat=first.chat[1:])
    if first.pledges:
        yield with_first(pledges=tuple(replace(p, kept=not p.kept) for p in first.pledges))


@every_game
@quick
@given(data=st.data())
def test_verify_passes_a_real_record_and_no_tampered_one(game, data):
    record = play(data.draw(specs(game, largest=3, least_chat=1)), wanderer).record
    verify(record)
    for forged in tampered(record):
        with pytest.raises(Disagreement):
            verify(forged)
