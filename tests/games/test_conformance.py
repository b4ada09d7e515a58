"""What must hold for every registered game. `test_secrets.py` is the other half of the suite."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comity import check_game
from comity.errors import Disagreement
from comity.games import GAMES
from comity.match.replay import verify
from tests.games.conformance import every_game, quick, specs
from tests.match.driving import play, wanderer


@pytest.mark.parametrize("game", GAMES)
def test_a_registered_game_conforms(game):
    check_game(game, matches=3)


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_it_conforms_at_every_size(game):
    check_game(game, matches=12)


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
    yield with_first(chat=first.chat[::-1])
    yield replace(record, chat_order="pairs" if record.chat_order == "turns" else "turns")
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
