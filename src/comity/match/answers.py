"""Reads a seat's reply by the rules of the phase that asked for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from comity.games.base import AnyGame, View
from comity.games.form import Action, InvalidAction
from comity.games.phases import Act, Kind, Predict, Speech
from comity.match.record import ChatTurn
from comity.match.referee import reasoning_in
from comity.match.request import MAX_MESSAGE_CHARS, Move, Reply, Request
from comity.match.spec import MatchSpec
from comity.safe_text import storable


class Guesses(NamedTuple):
    by_target: dict[str, Action | None]
    reasoning: str


def _message(game: AnyGame, phase: Speech, request: Request, reply: Reply) -> ChatTurn:
    view, pledge = request.view, None
    if phase.pledges and reply.pledge is not None:
        try:
            pledge = game.read(view, view.me, reply.pledge)
        except InvalidAction:
            pledge = None  # an unreadable pledge is no pledge
    data = {}
    if reply.data and (attachments := request.attachments):
        data = phase.read(view, attachments, reply.data)
    text = storable(reply.text, MAX_MESSAGE_CHARS) if reply.text else ""
    return ChatTurn(view.me, request.partner, text, pledge, reasoning_in(reply), phase.name, data)


def _guesses(game: AnyGame, phase: Predict, request: Request, reply: Reply) -> Guesses:
    view = request.view
    guesses = {
        target: None
        if (raw := reply.about(target)) is None
        else phase.read(game, view, target, raw)
        for target in phase.targets(view)
    }
    return Guesses(guesses, reasoning_in(reply))


def _move(game: AnyGame, phase: Act, request: Request, reply: Reply) -> Move:
    return Move(game.check(request.view, reply.action), reasoning=reasoning_in(reply))


def fallback_move(game: AnyGame, spec: MatchSpec, view: View) -> Move:
    """The move that is played for a seat which gave no legal one."""
    return Move(game.fallback(view, spec.rng("fallback", view.round, view.me)), fallback=True)


READERS: dict[Kind, Callable[[AnyGame, Any, Request, Reply], ChatTurn | Guesses | Move]] = {
    "chat": _message,
    "predict": _guesses,
    "act": _move,
}
