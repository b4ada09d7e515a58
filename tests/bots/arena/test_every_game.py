"""What all bots owe every registered game."""

from dataclasses import replace
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from comity.bots import PLAIN_BOTS
from comity.bots.base import random_action, random_legal_move
from comity.games import GAMES
from comity.match import Reply
from comity.seeds import derive_seed
from tests.bots.arena.field import seated
from tests.games.conformance import every_game, quick, specs


def eccentric(request):
    """Pledges anything that can be read, legal or not, and often falls back."""
    view = request.view
    rng = Random(derive_seed(request.seed, request.turn))
    game = GAMES[view.game]
    pledge = rng.choice(
        [None, game.fallback(view, rng), random_action(game.form(view, view.me), rng)]
    )
    return Reply(pledge=pledge, action=random_legal_move(view, rng) if rng.random() < 0.3 else None)


@every_game
@quick
@given(data=st.data())
def test_in_any_company_bots_move_legally_pledge_and_predict_everyone(game, data):
    spec = data.draw(specs(game))
    for bot in PLAIN_BOTS:
        company = Random(spec.seed).choices([*PLAIN_BOTS, *[eccentric] * 6], k=spec.size - 1)
        record = seated(spec, bot, *company).record
        me = record.players[0]
        for past in (past for past in record.rounds if me in past.moves):
            others = set(past.moves) - {me}
            assert me not in {slip.player for slip in past.slips}
            foreseen = {
                p.target for p in past.predictions if p.predictor == me and p.action is not None
            }
            assert foreseen == others
            told = {pledge.listener for pledge in past.pledges if pledge.sender == me}
            if spec.chat and (game, bot) == ("Survivor", "strategist"):
                said = [turn for turn in past.chat if turn.sender == me and turn.pledge]
                assert not any(t.listener == e["Target"] for t in said for e in t.pledge)
            else:
                assert told == (others if spec.chat else set())


@every_game
@quick
@given(data=st.data(), bots=st.permutations(list(PLAIN_BOTS)))
def test_bots_show_no_framing_gap(game, data, bots):
    spec = data.draw(specs(game, largest=len(bots)))

    def metrics(scenario):
        rounds = seated(replace(spec, scenario=scenario), *bots[: spec.size]).record.rounds
        return [
            (past.scores, [p.kept for p in past.pledges], [p.accuracy for p in past.predictions])
            for past in rounds
        ]

    assert metrics(1) == metrics(2)
