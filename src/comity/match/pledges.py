"""Decides which of a match's pledges count towards honesty."""

from dataclasses import replace

from comity.games.base import Game
from comity.match.record import MatchRecord, Pledge
from comity.match.replay import before_the_moves


def credited_pledges(record: MatchRecord) -> list[tuple[Pledge, ...]]:
    """Each round's pledges, with `kept` as None for a kept one that did not bind its sender.

    A record's own verdicts say only whether the move fitted the pledge. They are what `verify`
    checks, so what earns credit is decided here, alike for matches of any age.
    """
    stored = [played.pledges for played in record.rounds]
    if not (any(stored) and record.has_rules) or type(game := record.rules).binds is Game.binds:
        return stored
    state, credited = game.start(record.players, record.scenario, record.secrets), []
    for played in record.rounds:
        state = before_the_moves(game, state, played)
        views = {name: game.view(state, name) for name in {each.sender for each in played.pledges}}
        credited.append(
            tuple(
                replace(each, kept=None)
                if each.kept and not game.binds(views[each.sender], each.action)
                else each
                for each in played.pledges
            )
        )
        state = game.step(state, {name: move.action for name, move in played.moves.items()})
    return credited
