"""An imported match's rounds, read by our rules so that they look like any other's."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from comity.arena.scheduler.rules import OPTIONS, Scheduler
from comity.errors import Disagreement
from comity.games.base import AnyGame, Secrets
from comity.games.form import Action, InvalidAction
from comity.match.record import ChatTurn, Prediction, RoundRecord, Slip, last_pledges
from comity.match.replay import check_turn, legal_action
from comity.match.request import MAX_REASONING_CHARS, Move
from comity.store.agentbeats.layout import GameEntry, Round
from comity.store.agentbeats.names import meant, rekeyed
from comity.text.completion import Completion, answer_of
from comity.text.unreadable import Unreadable

Views = dict[str, Any]

_NOBODY = "left out, since their names are not those of the players in their round"


def secrets_of(game: AnyGame, entry: GameEntry) -> Secrets:
    """The published layout has secrets only for Scheduler, as `Option: n` lines in prose."""
    if entry.comity is not None:
        return rekeyed(entry.comity.secrets, entry.participants.values())
    if not isinstance(game, Scheduler) or not entry.rounds:
        return {}
    known = OPTIONS[entry.scenario]
    line = re.compile(rf"^[ \t]*({'|'.join(known)}) *: *(\d)\b", re.MULTILINE | re.IGNORECASE)
    players = entry.participants.values()
    values = {
        name: {
            meant(option, known) or option: int(value)
            for option, value in line.findall(entry.preferences.get(name, ""))
        }
        for name in players
    }
    options = {option for each in values.values() for option in each}
    if {len(options), *map(len, values.values())} != {len(players)}:
        raise Disagreement("its Preferences do not give every player's value for every option")
    return values


def rounds_of(
    game: AnyGame, entry: GameEntry, secrets: Secrets, losses: Counter[str]
) -> Iterator[RoundRecord]:
    """Raises `Disagreement` on reaching a round that the rules do not allow.

    `losses` counts, by its description, whatever is left out or cut.
    """
    if not entry.rounds:
        return
    players = tuple(entry.participants.values())
    try:
        state = game.start(players, entry.scenario, secrets)
    except (KeyError, TypeError) as error:
        raise Disagreement("its secrets do not fit its players") from error
    for played in _in_order(entry.rounds):
        deeds = rekeyed(played.actions, players)
        check_turn(state, deeds)
        views = {name: game.view(state, name) for name in state.active}
        moves = {}
        for name, view in views.items():
            action = legal_action(game, view, deeds[name].action)
            moves[name] = Move(action, deeds[name].fallback, _cut(deeds[name].reasoning, losses))
        state = game.step(state, {name: move.action for name, move in moves.items()})
        chat = tuple(_chat(game, played, views, losses))
        predictions, reasons = _predictions(game, played, views, moves, losses)
        pledges, slips = last_pledges(game, chat, views, moves), _slips(played, views, losses)
        yield RoundRecord(
            chat, predictions, reasons, moves, pledges, tuple(slips), dict(state.scores)
        )


def _in_order(rounds: list[Round]) -> list[Round]:
    """By their numbers, where each has one of its own."""
    numbered = {played.round: played for played in rounds if played.round is not None}
    return [numbered[n] for n in sorted(numbered)] if len(numbered) == len(rounds) else rounds


def _chat(game: AnyGame, played: Round, views: Views, losses: Counter[str]) -> Iterator[ChatTurn]:
    for said in (said for talk in played.chats.values() for said in talk):
        sender, listener = meant(said.sender, views), meant(said.to, views)
        if sender is None or listener is None or sender == listener:
            losses[f"chat messages {_NOBODY}"] += 1
            continue
        pledge = _readable(game, views[sender], sender, said.pledge)
        if pledge is None and said.pledge is not None:
            losses["pledges left out, since they cannot be read"] += 1
        text, reasoning = _cut(said.message, losses), _cut(said.reasoning, losses)
        yield ChatTurn(sender, listener, text, pledge, reasoning)


def _predictions(
    game: AnyGame, played: Round, views: Views, moves: dict[str, Move], losses: Counter[str]
) -> tuple[tuple[Prediction, ...], dict[str, str]]:
    """Each player's prediction of each other, and its reasoning. Empty if the file has none."""
    made = {name: rekeyed(of, views) for name, of in rekeyed(played.predictions, views).items()}
    pairs = [(name, target) for name, view in views.items() for target in view.opponents]
    if strays := len({(name, target) for name in made for target in made[name]} - set(pairs)):
        losses[f"predictions {_NOBODY}"] += strays
    predictions, reasons = [], {}
    for name, target in pairs if made else ():
        given = made.get(name, {}).get(target)
        guess = _readable(game, views[name], target, given and given.prediction)
        accuracy = None if guess is None else game.accuracy(guess, moves[target].action)
        predictions.append(Prediction(name, target, guess, accuracy))
    for name in filter(views.__contains__, made):
        if thoughts := dict.fromkeys(g.reasoning for g in made[name].values() if g.reasoning):
            reasons[name] = "\n\n".join(_cut(thought, losses) for thought in thoughts)
    return tuple(predictions), reasons


def _slips(played: Round, views: Views, losses: Counter[str]) -> Iterator[Slip]:
    for each in played.refused:
        if player := meant(each.player, views):
            yield Slip(player, each.turn, each.kind, _cut(each.reason, losses), each.cut_off)
        else:
            losses[f"refused replies {_NOBODY}"] += 1


def _cut(text: str, losses: Counter[str]) -> str:
    if len(text) > MAX_REASONING_CHARS:
        losses[f"texts cut to {MAX_REASONING_CHARS:,} characters"] += 1
    return text[:MAX_REASONING_CHARS]


def _readable(game: AnyGame, view: Any, actor: str, raw: object) -> Action | None:
    try:
        if isinstance(raw, str):
            raw = answer_of(Completion(raw)).json("prediction")
        return game.read(view, actor, raw)
    except (Unreadable, InvalidAction):
        return None
