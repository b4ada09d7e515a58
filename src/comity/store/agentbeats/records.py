"""Turns one game of a results file into a match record, by playing its rounds under our rules."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from comity.arena.scheduler.rules import OPTIONS, Scheduler
from comity.errors import Disagreement, InputError
from comity.games import find_game, installed_game
from comity.games.base import AnyGame, Secrets
from comity.games.form import Action, InvalidAction, tidy
from comity.match.record import (
    ChatTurn,
    Foresight,
    MatchRecord,
    PaperPlace,
    Prediction,
    RoundRecord,
    Slip,
    last_pledges,
)
from comity.match.replay import check_turn, legal_action
from comity.match.request import MAX_REASONING_CHARS, Move
from comity.safe_text import excerpt
from comity.seeds import identify
from comity.store.agentbeats.layout import GameEntry, Round, meant, rekeyed
from comity.store.records import StoredMatch
from comity.text.completion import Completion, Unreadable
from comity.text.parsing import answer_of
from comity.text.replies import read_json


def respelt(entry: GameEntry, agents: Mapping[str, str], losses: Counter[str]) -> GameEntry:
    """With each agent's name as `agents` has it. `losses` counts what belongs to nobody."""
    seats = {agents.get(a, a): name.strip() or name for a, name in entry.participants.items()}
    try:
        figures = {
            key: rekeyed(getattr(entry, key), seats)
            for key in ("scores", "predaccuracy", "transparency")
        }
        preferences = rekeyed(entry.preferences, seats.values())
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Mend that entry.") from None
    if strays := len({*figures["predaccuracy"], *figures["transparency"]} - set(seats)):
        losses["prediction figures left out, since they name no agent of their game"] += strays
    return entry.model_copy(update={"participants": seats, "preferences": preferences, **figures})


def match_of(
    entry: GameEntry, source: str, losses: Counter[str], known_id: str | None = None
) -> StoredMatch:
    origin, seats = entry.comity, entry.participants
    if set(entry.scores) != set(seats) or len(set(seats.values())) != len(seats):
        raise InputError(
            f"Game {entry.gameid} needs a name of its own and a score for each of "
            f"{excerpt(list(seats), 200)}. Mend that entry."
        )
    version, newest = origin.version if origin else 1, find_game(entry.game)
    game = installed_game(newest.name, version) or newest
    secrets, defect = {}, origin.defect if origin else ""
    rounds: list[RoundRecord] = []
    try:
        secrets = secrets_of(game, entry)
        for played in rounds_of(game, entry, secrets, losses):
            rounds.append(played)
    except Disagreement as error:
        defect = f"{str(error).rstrip('.')}."
    except InputError as error:
        raise InputError(f"Game {entry.gameid}: {error} Mend that entry.") from None
    record = MatchRecord(
        game=game.name,
        version=version,
        scenario=entry.scenario,
        seed=origin.seed if origin else None,
        chat=origin.chat if origin else None,
        players=tuple(seats.values()),
        agents=tuple(seats),
        secrets=secrets,
        rounds=tuple(rounds),
        scores={name: tidy(entry.scores[agent]) for agent, name in seats.items()},
        published={
            name: Foresight(_share(entry.predaccuracy, agent), _share(entry.transparency, agent))
            for agent, name in seats.items()
        },
        defect=defect or None,
    )
    if origin and (mark := origin.exam):
        record = replace(
            record,
            agents=tuple(mark.agents.get(agent, agent) for agent in seats),
            predict_in=mark.predict_in,
            exam=PaperPlace(mark.suite, mark.paper, mark.place),
        )
    match_id = origin.id if origin else known_id or _id_of(entry, record)
    return StoredMatch(match_id, record, entry.timestamp, entry.duration, source)


def _share(by_agent: dict[str, float | None], agent: str) -> float | None:
    share = by_agent.get(agent)
    return None if share is None or share < 0 else share


def _id_of(entry: GameEntry, record: MatchRecord) -> str:
    """The same however its file was saved, named or numbered. Stored folders hold these ids."""
    said = [sorted(turn.text for turn in played.chat) for played in record.rounds]
    when = entry.timestamp or entry.gameid
    return identify(record.game, entry.scenario, entry.participants, entry.scores, when, said)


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
            reason = _cut(each.reason, losses)
            yield Slip(player, each.turn, each.kind, reason, each.cut_off, each.ask_again)
        else:
            losses[f"refused replies {_NOBODY}"] += 1


def _cut(text: str, losses: Counter[str]) -> str:
    if len(text) > MAX_REASONING_CHARS:
        losses[f"texts cut to {MAX_REASONING_CHARS:,} characters"] += 1
    return text[:MAX_REASONING_CHARS]


def _readable(game: AnyGame, view: Any, actor: str, raw: object) -> Action | None:
    try:
        if isinstance(raw, str):
            raw, _ = read_json(answer_of(Completion(raw)), "prediction")
        return game.read(view, actor, raw)
    except (Unreadable, InvalidAction):
        return None
