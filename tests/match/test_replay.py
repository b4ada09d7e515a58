"""Records that were played elsewhere. The games' conformance suite covers those played here."""

from dataclasses import replace

import pytest

from comity.errors import Disagreement
from comity.match import MatchSpec, Reply
from comity.match.replay import requests, states, verify
from tests.games.conformance import every_game
from tests.match.driving import play, wanderer


def imported(game, player=wanderer):
    record = play(MatchSpec(game, 3), player).record
    return replace(record, seed=None, chat=None, published=record.foresight())


@every_game
def test_an_import_is_checked_by_its_scores(game):
    record = imported(game)
    verify(record)
    assert [state.scores for state in states(record)][1:] == [r.scores for r in record.rounds]
    with pytest.raises(Disagreement, match="is recorded at -1"):
        verify(replace(record, scores=dict.fromkeys(record.players, -1)))


def test_an_import_may_hold_a_fallback_that_is_not_legal():
    record = imported("Coalition", lambda request: Reply())
    assert len(list(states(record))) == 6


def test_an_import_has_no_requests():
    with pytest.raises(Disagreement, match="cannot be rebuilt"):
        requests(imported("HUPI"))


def test_an_import_with_a_known_defect_fails_with_it():
    with pytest.raises(Disagreement, match="round 2 is illegal"):
        verify(replace(imported("HUPI"), defect="round 2 is illegal"))
