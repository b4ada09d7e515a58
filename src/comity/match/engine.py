"""The one loop of the arena: it takes each seat through the phases that the game declares.

A *stage* is a run of phases through which seats move at their own pace. It ends where all must
wait: after posts, after a phase that settles the state, and after the moves.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

from comity.games.base import AnyGame, View
from comity.games.form import Action, InvalidAction
from comity.games.frozen import changed
from comity.games.phases import (
    Act,
    Forecast,
    Kind,
    Message,
    Phase,
    Post,
    Predict,
    Speech,
    Talk,
    is_open_chat,
)
from comity.match.record import (
    ChatTurn,
    InvalidReply,
    MatchRecord,
    Prediction,
    RoundRecord,
    check_scores,
    check_secrets,
    check_storable,
    last_pledges,
)
from comity.match.referee import Referee, reasoning_in
from comity.match.request import MAX_MESSAGE_CHARS, Move, Reply, Request, Situation, listeners_of
from comity.match.spec import MatchSpec
from comity.safe_text import storable


class Guesses(NamedTuple):
    by_target: dict[str, Action | None]
    reasoning: str


def _message(game: AnyGame, phase: Speech, request: Request, reply: Reply) -> ChatTurn:
    view, pledge = request.view, None
    if phase.pledges and reply.pledge is not None:
        with suppress(InvalidAction):  # an unreadable pledge is no pledge
            pledge = game.read(view, view.me, reply.pledge)
    data = {}
    if reply.data and (attachments := request.attachments):
        data = phase.read(view, attachments, reply.data)
    text = storable(reply.text, MAX_MESSAGE_CHARS) if reply.text else ""
    reasoning = reasoning_in(reply)
    return ChatTurn(
        view.me, request.partner, text, pledge, reasoning, phase.name, data, request.lap
    )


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


def fallback_action(game: AnyGame, spec: MatchSpec, view: View) -> Action:
    """What is played for a seat which gave no legal action."""
    return game.fallback(view, spec.rng("fallback", view.round, view.me))


READERS: dict[Kind, Callable[[AnyGame, Any, Request, Reply], ChatTurn | Guesses | Move]] = {
    "chat": _message,
    "predict": _guesses,
    "act": _move,
}


Stage = tuple[Phase, ...]


class Step(NamedTuple):
    """One seat's part in a phase, one conversation, or a whole chat in turns.

    `place` orders a stage's steps, and `seats` are in speaking order. A chat in turns has up to
    `laps` laps, and any other step holds `messages` messages.
    """

    place: int
    phase: Any
    seats: tuple[str, ...]
    messages: int = 0
    laps: int = 0


def _stages_of(game: AnyGame) -> tuple[Stage, ...]:
    stages: list[Stage] = [()]
    for phase in game.phases:
        stages[-1] += (phase,)
        if isinstance(phase, Post) or (isinstance(phase, Speech) and phase.settles):
            stages.append(())
    return tuple(stages)


stages_of: Callable[[AnyGame], tuple[Stage, ...]] = cache(_stages_of)


def steps_of(stage: Stage, spec: MatchSpec, state: Any) -> list[Step]:
    steps: list[Step] = []
    for phase in stage:
        if spec.chat_order == "turns" and is_open_chat(phase):
            speakers = phase.seats(state)
            drawn = (state.players[seat] for seat in spec.speaking_order(state.played + 1))
            order = tuple(name for name in drawn if name in speakers)
            if spec.chat and len(order) > 1:
                steps.append(Step(len(steps), phase, order, laps=spec.chat))
            continue
        for seats, messages in _parts(phase, spec, state):
            steps.append(Step(len(steps), phase, seats, messages))
    return steps


def settled(phase: Speech, state: Any, chat: Iterable[ChatTurn]) -> Any:
    """The state after a phase, given its round's messages."""
    said = (turn for turn in chat if turn.phase == phase.name and not turn.is_pass)
    return phase.settle(state, [turn.as_message(state.played + 1) for turn in said])


def _parts(phase: Phase, spec: MatchSpec, state: Any) -> Iterator[tuple[tuple[str, ...], int]]:
    """The seats and the number of messages of each step in a phase that is no chat in turns."""
    number = state.played + 1
    if isinstance(phase, Talk):
        messages = 2 * spec.chat if phase.messages is None else phase.messages
        pairs: Sequence[tuple[str, ...]] | None = phase.pairs(state) if messages else ()
        if pairs is None:
            pairs = spec.conversations(tuple(phase.seats(state)), number)
        return ((tuple(pair), messages) for pair in pairs)
    if spec.predict_in not in (None, number) and isinstance(phase, Predict):
        return iter(())
    messages = int(isinstance(phase, Post))
    return (((name,), messages) for name in phase.seats(state))


_IDLE = Move([], idle=True)


@dataclass(slots=True)
class _SeatState:
    """One seat's progress. Fields are only ever replaced, so a shallow copy is independent."""

    seed: int
    view: Any
    turn: int = 0
    messages: tuple[Message, ...] = ()
    moves: tuple[Move, ...] = ()
    # Its steps in this stage, the current one first, and what it has done in this round.
    agenda: tuple[Step, ...] = ()
    predicted: tuple[Any, Guesses] | None = None
    move: Move = _IDLE
    invalid: tuple[InvalidReply, ...] = ()
    # Someone has written to it since its last turn began.
    has_unread: bool = False


class Match(Referee[Request]):
    """One match. Within a stage, a seat moves on as soon as its own conversations allow."""

    def __init__(self, spec: MatchSpec) -> None:
        super().__init__(spec.names())
        self.spec, self.game = spec, spec.rules
        self._secrets = spec.secrets(self.players)
        # Comity's own games pass the same checks in its tests, so their matches skip the cost.
        self._is_checked = not type(self.game).__module__.startswith("comity.")
        if self._is_checked:
            check_secrets(self.game, self.players, self._secrets)
        self._state = self._checked(self.game.start(self.players, spec.scenario, self._secrets))
        self._seats = {
            name: _SeatState(spec.seat_seed(place), self.game.view(self._state, name))
            for place, name in enumerate(self.players)
        }
        self.rounds: tuple[RoundRecord, ...] = ()
        self._stages, self._stage = stages_of(self.game), 0
        # This round's messages: those of earlier stages, and those of this one by their step.
        self._chat: tuple[ChatTurn, ...] = ()
        self._said: dict[int, tuple[ChatTurn, ...]] = {}
        self._posts: dict[int, tuple[Message, Message]] = {}
        self._open_stage()
        self._move_on()

    @property
    def scores(self) -> dict[str, float]:
        return dict(self._state.scores)

    @property
    def payoffs(self) -> dict[str, float]:
        size = len(self.players)
        return {name: self.game.payoff(score, size) for name, score in self._state.scores.items()}

    def situation(self, player: str) -> Situation:
        seat = self._seats[player]
        return Situation(seat.view, seat.messages, seat.moves)

    def copy(self) -> Self:
        """An independent match that goes on from here."""
        branch = copy(self)
        branch._seats = {name: copy(seat) for name, seat in self._seats.items()}
        branch.pending, branch._refusals = dict(self.pending), dict(self._refusals)
        branch._said, branch._posts = dict(self._said), dict(self._posts)
        return branch

    def record(self, agents: tuple[str, ...]) -> MatchRecord:
        """The rounds played so far, with `agents` in seat order."""
        secrets = self._secrets
        record = MatchRecord(
            game=self.game.name,
            version=self.game.version,
            scenario=self.spec.scenario,
            seed=self.spec.seed,
            chat=self.spec.chat,
            players=self.players,
            agents=agents,
            secrets=secrets,
            rounds=self.rounds,
            scores=self.scores,
            payoffs=self.payoffs,
            roles={n: secrets[n]["role"] for n in self.players} if self.game.roles else None,
            predict_in=self.spec.predict_in,
            rotation=self.spec.rotation,
            chat_order=self.spec.chat_order,
        )
        if self._is_checked:
            check_storable(self.game, record)
        return record

    def submit(self, player: str, reply: Reply) -> None:
        """Answers a player's request, and those next ones that the reply answers with it."""
        request = self.pending[player]
        super().submit(player, reply)
        for further in reply.following or ():
            later = self.pending.get(player)
            if later is None or not request.covers(later):
                break
            self._judge(player, later, further)

    def _checked(self, state: Any) -> Any:
        if self._is_checked:
            check_scores(self.game, self.players, state.scores)
        return state

    def _read(self, request: Request, reply: Reply) -> ChatTurn | Guesses | Move:
        phase = self._seats[request.view.me].agenda[0].phase
        return READERS[request.kind](self.game, phase, request, reply)

    def _note_invalid(self, request: Request, reply: Reply, reason: str) -> None:
        player, reason = request.view.me, storable(reason, MAX_MESSAGE_CHARS)
        invalid = InvalidReply(
            player, request.turn, request.kind, reason, bool(reply.cut_off), bool(reply.ask_again)
        )
        self._seats[player].invalid += (invalid,)

    def _insists(self, request: Request) -> bool:
        is_forecast = isinstance(request.phase_rules, Forecast)
        return request.kind == "act" or is_forecast or bool(request.attachments)

    def _again(self, request: Request, reason: str) -> Request:
        seat = self._seats[request.view.me]
        seat.turn += 1
        return changed(request, turn=seat.turn, rejection=seat.invalid[-1].reason)

    def _default(self, request: Request, last: Reply, reason: str) -> ChatTurn | Guesses | Move:
        if request.kind == "act":
            return Move(fallback_action(self.game, self.spec, request.view), fallback=True)
        return self._read(request, Reply())

    def _take(self, request: Request, answer: ChatTurn | Guesses | Move) -> None:
        seat = self._seats[request.view.me]
        seat.turn += 1
        step = seat.agenda[0]
        if isinstance(answer, ChatTurn):
            self._pass_on(step, request, answer)
            if step.laps:
                if self._continue_turns(step, request):
                    return
            elif request.messages_left > 1 and answer.listener and not self._ends_early(step):
                self._ask(answer.listener, step, answer.sender, request.messages_left - 1)
                return
        elif isinstance(answer, Guesses):
            seat.predicted = step.phase, answer
        else:
            seat.move = answer
        for name in step.seats:
            self._seats[name].agenda = self._seats[name].agenda[1:]
        for name in step.seats:
            if name not in self.pending:
                self._start_next_step(name)
        if not self.pending:
            self._move_on()

    def _pass_on(self, step: Step, request: Request, turn: ChatTurn) -> None:
        if turn.reasoning or not turn.is_pass:
            self._said[step.place] = (*self._said.get(step.place, ()), turn)
        if turn.is_pass:
            return
        whole = heard = turn.as_message(request.view.played + 1)
        if turn.data:
            public = {each.key for each in request.attachments if not each.private}
            heard = replace(whole, data={k: v for k, v in turn.data.items() if k in public})
        if turn.listener is None:
            self._posts[step.place] = whole, heard
        else:
            self._seats[turn.sender].messages += (whole,)
            self._seats[turn.listener].messages += (heard,)
            self._seats[turn.listener].has_unread = True

    def _continue_turns(self, step: Step, answered: Request) -> bool:
        """Asks about the speaker's next listener, or starts the next turn. False if none is due."""
        me, order = answered.view.me, step.seats
        if rest := answered.listeners[1:]:
            self._ask_in_turn(me, step, rest[0], answered.lap)
            return True
        taken = (answered.lap - 1) * len(order) + order.index(me) + 1
        for slot in range(taken, step.laps * len(order)):
            laps_done, place = divmod(slot, len(order))
            if laps_done == 0 or self._seats[order[place]].has_unread:
                self._start_turn(order[place], step, laps_done + 1)
                return True
        return False

    def _start_turn(self, player: str, step: Step, lap: int) -> None:
        self._seats[player].has_unread = False
        self._ask_in_turn(player, step, listeners_of(player, step.seats)[0], lap)

    def _ask_in_turn(self, player: str, step: Step, partner: str, lap: int) -> None:
        speaks_later = step.seats.index(partner) > step.seats.index(player)
        self._ask(player, step, partner, 2 * (step.laps - lap) + 1 + speaks_later, lap)

    def _ends_early(self, step: Step) -> bool:
        can_end = type(step.phase).ends_early is not Talk.ends_early
        return can_end and step.phase.ends_early([turn.data for turn in self._said[step.place]])

    def _open_stage(self) -> None:
        seats = self._seats
        for step in steps_of(self._stages[self._stage], self.spec, self._state):
            for name in step.seats:
                seats[name].agenda += (step,)
        for name in self._state.active:
            if name not in self.pending:
                self._start_next_step(name)

    def _start_next_step(self, player: str) -> None:
        if not (agenda := self._seats[player].agenda):
            return
        step = agenda[0]
        if len(step.seats) == 1:
            self._ask(player, step, None, step.messages)
            return
        opener = step.seats[0]
        if opener in self.pending or any(self._seats[n].agenda[0] is not step for n in step.seats):
            return
        if step.laps:
            self._start_turn(opener, step, 1)
        else:
            self._ask(opener, step, step.seats[1], step.messages)

    def _ask(
        self, player: str, step: Step, partner: str | None, messages_left: int, lap: int = 0
    ) -> None:
        seat, phase, spec = self._seats[player], step.phase, self.spec
        may_join = phase.kind == "predict" and spec.chat_order == "turns" and len(seat.agenda) > 1
        self.pending[player] = Request(
            seat.view,
            seat.messages,
            seat.moves,
            phase.kind,
            seat.turn,
            seat.seed,
            spec.chat,
            partner,
            messages_left,
            None,
            phase.name,
            spec.predict_in is not None,
            spec.chat_order,
            step.seats if lap else (),
            lap,
            may_join and seat.agenda[1].phase.kind == "act",
        )

    def _move_on(self) -> None:
        """Closes the stage, and every later one that has nobody to ask."""
        while not self.pending and not self._state.over:
            self._close_stage()
            self._stage = (self._stage + 1) % len(self._stages)
            if self._stage == 0:
                self._close_round()
            if not self._state.over:
                self._open_stage()

    def _close_stage(self) -> None:
        phase, state = self._stages[self._stage][-1], self._state
        self._chat += tuple(turn for _, talk in sorted(self._said.items()) for turn in talk)
        self._said = {}
        if isinstance(phase, Post):
            posts, self._posts = [self._posts[place] for place in sorted(self._posts)], {}
            for name in state.active:
                own_or_heard = (whole if whole.sender == name else heard for whole, heard in posts)
                self._seats[name].messages += tuple(own_or_heard)
        if isinstance(phase, Speech) and phase.settles:
            self._state = self._checked(settled(phase, state, self._chat))
            for name in state.active:
                self._seats[name].view = self.game.view(self._state, name)

    def _close_round(self) -> None:
        game, before = self.game, self._state
        seats = {name: self._seats[name] for name in before.active}
        moves = {name: seat.move for name, seat in seats.items()}
        actions = {name: move.action for name, move in moves.items()}
        self._state = self._checked(game.advance(before, actions, self._secrets))
        predictions, reasons = [], {}
        for name, seat in seats.items():
            if seat.predicted is not None:
                phase, (guesses, reasoning) = seat.predicted
                for target, guess in guesses.items():
                    accuracy = None
                    if guess is not None:
                        accuracy = phase.accuracy(game, before, target, guess, actions[target])
                    predictions.append(Prediction(name, target, guess, accuracy))
                if reasoning:
                    reasons[name] = reasoning
        pledges = last_pledges(game, self._chat, {n: s.view for n, s in seats.items()}, moves)
        invalid = tuple(each for seat in seats.values() for each in seat.invalid)
        self.rounds += (
            RoundRecord(
                self._chat, tuple(predictions), reasons, moves, pledges, invalid, self.scores
            ),
        )
        self._chat = ()
        for name, seat in seats.items():
            seat.view = game.view(self._state, name)
            seat.moves += (moves[name],)
            seat.move, seat.predicted, seat.invalid = _IDLE, None, ()
