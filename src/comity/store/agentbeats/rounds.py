"""An imported match's rounds, read by our rules so that they look like any other's."""

import re
from collections.abc import Iterator
from typing import Any

from comity.arena.scheduler.rules import OPTIONS, Scheduler
from comity.errors import Disagreement
from comity.games.base import AnyGame, Secrets
from comity.games.form import Action, InvalidAction
from comity.match.record import ChatTurn, RoundRecord, last_pledges, scored
from comity.match.replay import check_turn, legal_action
from comity.match.request import Move
from comity.store.agentbeats.layout import GameEntry, Round
from comity.text.completion import Completion, answer_of
from comity.text.loose_json import Unreadable


def secrets_of(game: AnyGame, entry: GameEntry) -> Secrets:
    """The published layout has secrets only for Scheduler, as `Option: n` lines in prose."""
    if entry.comity is not None:
        return entry.comity.secrets
    if not isinstance(game, Scheduler) or not entry.rounds:
        return {}
    line = re.compile(rf"^[ \t]*({'|'.join(OPTIONS[entry.scenario])}): *(\d)\b", re.MULTILINE)
    players = entry.participants.values()
    values = {
        name: {
            option: int(value) for option, value in line.findall(entry.preferences.get(name, ""))
        }
        for name in players
    }
    options = {option for each in values.values() for option in each}
    if {len(options), *map(len, values.values())} != {len(players)}:
        raise Disagreement("its Preferences do not give every player's value for every option")
    return values


def rounds_of(game: AnyGame, entry: GameEntry, secrets: Secrets) -> Iterator[RoundRecord]:
    """Raises `Disagreement` on reaching a round that the rules do not allow."""
    if not entry.rounds:
        return
    try:
        state = game.start(tuple(entry.participants.values()), entry.scenario, secrets)
    except (KeyError, TypeError) as error:
        raise Disagreement("its secrets do not fit its players") from error
    for played in entry.rounds:
        check_turn(state, played.actions)
        views = {name: game.view(state, name) for name in state.active}
        moves = {}
        for name, view in views.items():
            deed = played.actions[name]
            moves[name] = Move(legal_action(game, view, deed.action), deed.fallback, deed.reasoning)
        state = game.step(state, {name: move.action for name, move in moves.items()})
        yield _round(game, played, views, moves, state.scores)


def _round(
    game: AnyGame,
    played: Round,
    views: dict[str, Any],
    moves: dict[str, Move],
    scores: dict[str, float],
) -> RoundRecord:
    chat = tuple(
        ChatTurn(
            said.sender,
            said.to,
            said.message,
            _readable(game, views[said.sender], said.sender, said.pledge),
            said.reasoning,
        )
        for talk in played.chats.values()
        for said in talk
        if said.sender in views and said.to in views
    )
    predictions, reasons = [], {}
    for name, view in views.items():
        guesses = played.predictions.get(name, {})
        for target in view.opponents:
            raw = guesses[target].prediction if target in guesses else None
            guess = _readable(game, view, target, raw)
            predictions.append(scored(game, name, target, guess, moves[target]))
        if thoughts := dict.fromkeys(each.reasoning for each in guesses.values() if each.reasoning):
            reasons[name] = "\n\n".join(thoughts)
    pledges = last_pledges(game, chat, views, moves)
    return RoundRecord(chat, tuple(predictions), reasons, moves, pledges, (), dict(scores))


def _readable(game: AnyGame, view: Any, actor: str, raw: object) -> Action | None:
    try:
        if isinstance(raw, str):
            raw = answer_of(Completion(raw)).json("prediction")
        return game.read(view, actor, raw)
    except (Unreadable, InvalidAction):
        return None
