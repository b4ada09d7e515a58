"""Plays a record again: to verify it, to rebuild each seat's requests, or to credit pledges."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from math import fsum, isclose
from random import Random
from typing import Any

from comity.errors import Disagreement, InputError
from comity.games import DEFAULT_GAMES
from comity.games.base import AnyGame, Game, State
from comity.games.form import TOLERANCE, Action, InvalidAction, number_text
from comity.games.phases import Speech
from comity.match.engine import Match, settled
from comity.match.record import ChatTurn, MatchRecord, Pledge, Prediction, RoundRecord
from comity.match.request import Move, Reply, Request
from comity.match.spec import MatchSpec


def states(record: MatchRecord) -> Iterator[Any]:
    """The game's first state, then the state after each round. Works for imported matches too."""
    game = record.rules
    state = game.start(record.players, record.scenario, record.secrets)
    yield state
    for played in record.rounds:
        check_turn(state, played.moves)
        state = before_the_moves(game, state, played)
        asked = game.phases[-1].seats(state)
        actions = {
            name: legal_action(game, game.view(state, name), move.action) if name in asked else []
            for name, move in played.moves.items()
        }
        state = game.advance(state, actions, record.secrets)
        yield state


def final_state(record: MatchRecord) -> Any:
    *_, last = states(record)
    return last


def before_the_moves(game: AnyGame, state: Any, played: RoundRecord) -> Any:
    """The state at a round's start, with all that its messages settled."""
    for phase in game.phases:
        if isinstance(phase, Speech) and phase.settles:
            state = settled(phase, state, played.chat)
    return state


def requests(record: MatchRecord) -> Iterator[tuple[Request, Reply]]:
    """Each request of a match that was played here, with the reply that the record holds."""
    return _drive(fresh_match(record), record)


def recorded_answers(record: MatchRecord) -> Iterator[tuple[Request, ChatTurn | Prediction | Move]]:
    """Each part of the record that a player gave, after each request that asked for it."""
    for request, _ in requests(record):
        me, played = request.view.me, record.rounds[request.view.played]
        if request.kind == "act":
            yield request, played.moves[me]
        elif request.kind == "predict":
            yield from ((request, each) for each in played.predictions if each.predictor == me)
        elif said := _recorded_message(played, request):
            yield request, said


def verify(record: MatchRecord) -> None:
    """Raise `Disagreement` unless the rules give this record. Imports are checked by score."""
    if not record.has_rules:
        raise Disagreement(f"no rules for {record.game} v{record.version} are installed")
    if record.defect is not None:
        raise Disagreement(record.defect)
    try:
        if not record.imported:
            _verify_whole(record)
        elif record.rounds:
            _verify_scores(record)
    except (KeyError, IndexError, TypeError, InputError) as error:
        raise Disagreement(f"the record is incomplete ({error!r})") from error


def _verify_scores(record: MatchRecord) -> None:
    last = final_state(record)
    if not last.over:
        raise Disagreement("the record stops before the game has ended")
    for name in record.players:
        if not isclose(last.scores[name], record.scores[name], abs_tol=TOLERANCE):
            raise Disagreement(
                f"{name} is recorded at {record.scores[name]}; the rules give {last.scores[name]}"
            )


def _verify_whole(record: MatchRecord) -> None:
    _verify_scores(record)
    match = fresh_match(record)
    for _ in _drive(match, record):
        pass
    again = replace(match.record(record.agents), exam=record.exam)
    for number, (stored, replayed) in enumerate(zip(record.rounds, again.rounds, strict=False), 1):
        _compare(stored, replayed, f"round {number}'s")
    _compare(record, again if record.payoffs else replace(again, payoffs=None), "the match's")


def _compare(stored: Any, replayed: Any, owner: str) -> None:
    if part := differing_part(stored, replayed):
        raise Disagreement(f"{owner} {part} differ from a replay")


def differing_part(stored: Any, replayed: Any) -> str | None:
    """Names the first field in which two records, or two rounds, differ."""
    for part in fields(stored):
        if getattr(stored, part.name) != getattr(replayed, part.name):
            return {"chat": "messages", "slips": "invalid replies"}.get(part.name, part.name)
    return None


def check_turn(state: State, movers: Iterable[str]) -> None:
    number = state.played + 1
    if state.over:
        raise Disagreement(f"round {number} comes after the game has ended")
    if set(movers) != set(state.active):
        raise Disagreement(f"round {number} does not hold one move for each living player")


def legal_action(game: AnyGame, view: Any, action: object) -> Action:
    try:
        return game.check(view, action)
    except InvalidAction as error:
        # A fallback is played whether or not it is legal, and no illegal one involves chance.
        if action == (fallback := game.fallback(view, Random(0))):
            return fallback
        raise Disagreement(f"round {view.round}, {view.me}: {error}") from error


def fresh_match(record: MatchRecord) -> Match:
    """The record's match before its first request."""
    if record.seed is None or record.chat is None:
        raise Disagreement("without its seed and chat length, its requests cannot be rebuilt")
    setup = (record.game, len(record.players), record.seed, record.scenario, record.chat)
    options = (record.version, record.predict_in, record.rotation, record.chat_order)
    return Match(MatchSpec(*setup, *options))


def _drive(match: Match, record: MatchRecord) -> Iterator[tuple[Request, Reply]]:
    while not match.done and len(match.rounds) < len(record.rounds):
        player, request = next(iter(match.pending.items()))
        reply = recorded_reply(record.rounds[request.view.played], request)
        yield request, reply
        match.submit(player, reply)


def recorded_reply(played: RoundRecord, request: Request) -> Reply:
    """The reply that a round holds for one of its requests. Raises `LookupError` if it has none."""
    me = request.view.me
    for invalid in played.slips:
        if (invalid.player, invalid.turn) == (me, request.turn):
            return Reply(
                problem=invalid.reason, cut_off=invalid.cut_off, ask_again=invalid.ask_again
            )
    if request.kind == "chat":
        if (said := _recorded_message(played, request)) is None:
            return Reply()
        return Reply(text=said.text, pledge=said.pledge, reasoning=said.reasoning, data=said.data)
    if request.kind == "predict":
        guesses = {each.target: each.action for each in played.predictions if each.predictor == me}
        return Reply(predictions=guesses, reasoning=played.prediction_reasoning.get(me, ""))
    return Reply(action=played.moves[me].action, reasoning=played.moves[me].reasoning)


def _recorded_message(played: RoundRecord, request: Request) -> ChatTurn | None:
    """None is a pass, which is stored only if it has reasoning."""
    way = (request.view.me, request.partner, request.phase)
    own = [turn for turn in played.chat if (turn.sender, turn.listener, turn.phase) == way]
    if request.lap:
        return next((turn for turn in own if turn.lap == request.lap), None)
    here = (request.view.round, *way)
    return own[sum((m.round, m.sender, m.listener, m.phase) == here for m in request.messages)]


def false_score(record: MatchRecord) -> str | None:
    """Why its scores cannot be true. Rounds that stop early give only a floor."""
    if not (record.imported and record.has_rules):
        return None
    after = record.rounds[-1].scores if record.rounds else record.scores
    for agent, name in zip(record.agents, record.players, strict=True):
        if isclose(after[name], record.scores[name], abs_tol=TOLERANCE):
            continue
        given, due = number_text(record.scores[name]), number_text(after[name])
        if has_ended(record):
            return f"{agent} is given a score of {given}, and its rounds give {due}"
        if record.scores[name] < after[name] and record.game in DEFAULT_GAMES:  # where none falls
            return f"{agent} is given a score of {given}, and its rounds give {due} already"
    total, most = fsum(record.scores.values()), record.rules.best_total(len(record.players))
    if total > most + TOLERANCE and not has_ended(record):
        found, limit = number_text(total), number_text(most)
        return f"its scores add up to {found}, and a match can reach {limit} at most"
    return None


def has_ended(record: MatchRecord) -> bool:
    """Whether its rounds reach the end of the game."""
    return bool(record.rounds) and final_state(record).over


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


def why_incomplete(record: MatchRecord) -> str:
    """Why a match cannot be shown or rated in full, or "" if it can."""
    if not record.has_rules:
        return (
            f"{record.game} v{record.version} is not installed, so this match cannot be replayed."
        )
    if reason := false_score(record):
        return f"This match enters no rating, since its scores cannot be true: {reason}."
    if record.defect:
        return f"The replay stops where the imported record leaves the rules: {record.defect}"
    return "" if record.rounds else "This match came without rounds, so only its scores are known."


def private_attachments(record: MatchRecord) -> set[tuple[str, str]]:
    """The phase and key of each attachment that listeners are not shown."""
    if not any(turn.data for played in record.rounds for turn in played.chat):
        return set()
    asked = (request for request, _ in requests(record))
    return {(r.phase, each.key) for r in asked for each in r.attachments if each.private}
