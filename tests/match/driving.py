"""Drives a match with a player that suits any of the five games."""

from random import Random

from comity.bots.base import playbook_for, random_action, random_legal_move
from comity.conformance import finish, play
from comity.games import game_of
from comity.match import Reply
from comity.seeds import derive_seed

__all__ = ["finish", "play", "wanderer"]


def wanderer(request):
    """Legal play that heeds no talk and no secret.

    It mostly follows the bots' custom, as pure chance would end most games early or scoreless.
    """
    view = request.view
    rng = Random(derive_seed(request.seed, view.round, request.kind, request.messages_left))
    move = playbook_for(view).custom(view, view.me, view.played)
    if rng.random() < 0.3:
        move = random_legal_move(view, rng)
    form = game_of(view).form
    return Reply(
        text=f"This is {view.me}.",
        pledge=move if rng.random() < 0.7 else None,
        predictions={name: random_action(form(view, name), rng) for name in view.opponents},
        action=move,
        reasoning=f"{view.me} thinks.",
    )
