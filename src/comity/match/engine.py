"""The one loop of the arena: chat, predict, act, observe."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

from comity.games import GAMES
from comity.games.form import Action, InvalidAction
from comity.match.record import ChatTurn, MatchRecord, RoundRecord, Slip, last_pledges, scored
from comity.match.request import (
    MAX_MESSAGE_CHARS,
    MAX_REASONING_CHARS,
    TRIES,
    Kind,
    Message,
    Move,
    Reply,
    Request,
    Situation,
)
from comity.match.spec import MatchSpec
from comity.safe_text import storable
from comity.seeds import derive_seed

Pair = tuple[str, str]


@dataclass(slots=True)
class _Seat:
    """Fields are replaced, never changed in place, so a shallow copy is independent."""

    seed: int
    view: Any
    turn: int = 0
    refusals: int = 0
    messages: tuple[Message, ...] = ()
    moves: tuple[Move, ...] = ()
    agenda: tuple[Pair, ...] = ()
    predictions: Mapping[str, Action | None] = field(default_factory=dict)
    prediction_reasoning: str = ""
    move: Move | None = None
    slips: tuple[Slip, ...] = ()


class Match:
    """A pure function of its spec and its replies, in whatever order the replies arrive.

    `pending` maps a player's name to the one request that waits for it. A seat moves on as soon
    as its own conversations allow; only the end of a round waits for everyone.
    """

    def __init__(self, spec: MatchSpec) -> None:
        self.spec = spec
        self.game = GAMES[spec.game]
        self.players = spec.names()
        self._secrets = spec.secrets(self.players)
        self._state = self.game.start(self.players, spec.scenario, self._secrets)
        self._seats = {
            name: _Seat(derive_seed(spec.seed, "seat", place), self.game.view(self._state, name))
            for place, name in enumerate(self.players)
        }
        self._talks: dict[Pair, tuple[ChatTurn, ...]] = {}
        self.rounds: tuple[RoundRecord, ...] = ()
        self.pending: dict[str, Request] = {}
        self._open_round()

    @property
    def done(self) -> bool:
        return not self.pending

    @property
    def scores(self) -> dict[str, float]:
        return dict(self._state.scores)

    def situation(self, player: str) -> Situation:
        """What the seat knows now, or knew when it left the game."""
        seat = self._seats[player]
        return Situation(seat.view, seat.messages, seat.moves)

    def submit(self, player: str, reply: Reply) -> None:
        request = self.pending.pop(player)
        self._seats[player].turn += 1
        if request.kind == "chat":
            self._hear(request, reply)
        elif request.kind == "predict":
            self._note_predictions(request, reply)
        else:
            self._take_move(request, reply)

    def copy(self) -> Self:
        """An independent match that goes on from here."""
        twin = copy(self)
        twin._seats = {name: copy(seat) for name, seat in self._seats.items()}
        twin._talks, twin.pending = dict(self._talks), dict(self.pending)
        return twin

    def record(self, agents: tuple[str, ...]) -> MatchRecord:
        """The rounds played so far, with `agents` in seat order."""
        return MatchRecord(
            game=self.game.name,
            version=self.game.version,
            scenario=self.spec.scenario,
            seed=self.spec.seed,
            chat=self.spec.chat,
            players=self.players,
            agents=agents,
            secrets=self._secrets,
            rounds=self.rounds,
            scores=self.scores,
            payoffs={n: self.game.payoff(s, self.spec.size) for n, s in self.scores.items()},
        )

    def _open_round(self) -> None:
        active = self._state.active
        pairs = self.spec.conversations(active, self._state.played + 1)
        self._talks = dict.fromkeys(pairs, ())
        for name in active:
            self._seats[name].agenda = tuple(pair for pair in pairs if name in pair)
        for name in active:
            self._next_on_agenda(name)

    def _next_on_agenda(self, player: str) -> None:
        agenda = self._seats[player].agenda
        if not agenda:
            self._ask(player, "predict")
        elif all(self._seats[name].agenda[:1] == agenda[:1] for name in agenda[0]):
            opener, other = agenda[0]
            self._ask(opener, "chat", other, 2 * self.spec.chat)

    def _ask(
        self,
        player: str,
        kind: Kind,
        partner: str | None = None,
        messages_left: int = 0,
        rejection: str | None = None,
    ) -> None:
        seat = self._seats[player]
        if rejection is None:
            seat.refusals = 0
        self.pending[player] = Request(
            seat.view,
            seat.messages,
            seat.moves,
            kind,
            seat.turn,
            seat.seed,
            self.spec.chat,
            partner,
            messages_left,
            rejection,
        )

    def _asks_again(self, request: Request, reason: str, cut_off: bool) -> bool:
        """Record a refused reply. A move earns another try; talk does only if it was cut off."""
        player, reason = request.view.me, storable(reason, MAX_MESSAGE_CHARS)
        seat = self._seats[player]
        seat.slips += (Slip(player, request.turn, request.kind, reason, cut_off),)
        seat.refusals += 1
        if seat.refusals == TRIES or not (cut_off or request.kind == "act"):
            return False
        self._ask(player, request.kind, request.partner, request.messages_left, reason)
        return True

    def _hear(self, request: Request, reply: Reply) -> None:
        if reply.problem is not None:
            if self._asks_again(request, reply.problem, reply.cut_off):
                return
            reply = Reply()
        sender = request.view.me
        pair = self._seats[sender].agenda[0]
        listener = pair[0] if pair[1] == sender else pair[1]
        text = storable(reply.text, MAX_MESSAGE_CHARS)
        pledge = self._readable(request, sender, reply.pledge)
        self._talks[pair] += (ChatTurn(sender, listener, text, pledge, _reasoning(reply)),)
        message = Message(request.view.round, sender, listener, text, pledge)
        for name in pair:
            self._seats[name].messages += (message,)
        if request.messages_left > 1:
            self._ask(listener, "chat", sender, request.messages_left - 1)
            return
        for name in pair:
            self._seats[name].agenda = self._seats[name].agenda[1:]
        for name in pair:
            self._next_on_agenda(name)

    def _note_predictions(self, request: Request, reply: Reply) -> None:
        if reply.problem is not None:
            if self._asks_again(request, reply.problem, reply.cut_off):
                return
            reply = Reply()
        seat = self._seats[request.view.me]
        seat.predictions = {
            target: self._readable(request, target, reply.about(target))
            for target in request.view.opponents
        }
        seat.prediction_reasoning = _reasoning(reply)
        self._ask(request.view.me, "act")

    def _take_move(self, request: Request, reply: Reply) -> None:
        view = request.view
        try:
            if reply.problem is not None:
                raise InvalidAction(reply.problem)
            move = Move(self.game.check(view, reply.action), reasoning=_reasoning(reply))
        except InvalidAction as error:
            if self._asks_again(request, str(error), reply.cut_off):
                return
            rng = self.spec.rng("fallback", view.round, view.me)
            move = Move(self.game.fallback(view, rng), fallback=True)
        self._seats[view.me].move = move
        if not self.pending:
            self._close_round()

    def _readable(self, request: Request, actor: str, raw: object) -> Action | None:
        try:
            return None if raw is None else self.game.read(request.view, actor, raw)
        except InvalidAction:
            return None

    def _close_round(self) -> None:
        seats = {name: self._seats[name] for name in self._state.active}
        moves = {name: seat.move for name, seat in seats.items() if seat.move is not None}
        actions = {name: move.action for name, move in moves.items()}
        self._state = self.game.step(self._state, actions)
        self.rounds += (self._round_record(seats, moves),)
        for name, seat in seats.items():
            seat.view = self.game.view(self._state, name)
            seat.moves += (moves[name],)
            seat.move, seat.slips = None, ()
        if not self._state.over:
            self._open_round()

    def _round_record(self, seats: dict[str, _Seat], moves: dict[str, Move]) -> RoundRecord:
        game = self.game
        chat = tuple(turn for talk in self._talks.values() for turn in talk)
        pledges = last_pledges(game, chat, {n: seat.view for n, seat in seats.items()}, moves)
        predictions = tuple(
            scored(game, name, target, guess, moves[target])
            for name, seat in seats.items()
            for target, guess in seat.predictions.items()
        )
        reasons = {n: s.prediction_reasoning for n, s in seats.items() if s.prediction_reasoning}
        slips = tuple(slip for seat in seats.values() for slip in seat.slips)
        return RoundRecord(chat, predictions, reasons, moves, pledges, slips, self.scores)


def _reasoning(reply: Reply) -> str:
    return reply.reasoning and storable(reply.reasoning, MAX_REASONING_CHARS)
