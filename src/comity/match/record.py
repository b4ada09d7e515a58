"""A finished match. Run folders store these as JSON, so fields may be added but never changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import isfinite
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from comity.errors import InputError
from comity.games import GameBundle, find_bundle, find_game, installed_game
from comity.games.base import AnyGame, Secrets, View
from comity.games.form import Action
from comity.games.phases import Data, Kind, Message
from comity.match.request import TRIES, Move
from comity.match.spec import ChatOrder
from comity.safe_text import excerpt


# The next three are never changed. They are not frozen, which would make them slow to make.
@dataclass(slots=True)
class ChatTurn:
    """A message with all its attachments, private ones too. A `listener` of None is everyone."""

    sender: str
    listener: str | None
    text: str
    pledge: Action | None = None
    reasoning: str = ""
    phase: str = "chat"
    data: Data = field(default_factory=dict)
    # Its lap in a chat in turns, from 1. Elsewhere it is 0.
    lap: int = 0

    @property
    def is_pass(self) -> bool:
        """Whether it says nothing in a turn. That reaches nobody, and is kept for its reasoning."""
        return bool(self.lap) and not self.text and self.pledge is None

    def as_message(self, round_number: int) -> Message:
        return Message(
            round_number, self.sender, self.listener, self.text, self.pledge, self.phase, self.data
        )


@dataclass(slots=True)
class Prediction:
    """`action` and `accuracy` are None where the prediction was missing or unreadable."""

    predictor: str
    target: str
    action: Action | None
    accuracy: float | None


@dataclass(slots=True)
class Pledge:
    """A sender's last pledge to one listener in a round. `kept` is None if it promised nothing."""

    sender: str
    listener: str
    action: Action
    kept: bool | None


@dataclass(frozen=True, slots=True)
class InvalidReply:
    """A reply that was refused. Records and SQL store these as `slips`."""

    player: str
    turn: int
    kind: Kind
    reason: str
    cut_off: bool
    ask_again: bool = False


@dataclass(frozen=True, slots=True)
class RoundRecord:
    chat: tuple[ChatTurn, ...]
    predictions: tuple[Prediction, ...]
    prediction_reasoning: dict[str, str]
    moves: dict[str, Move]
    pledges: tuple[Pledge, ...]
    slips: tuple[InvalidReply, ...]
    scores: dict[str, float]

    def gave_up_on(self, player: str) -> bool:
        """Whether one of its messages was refused at every try."""
        turns = {each.turn for each in self.slips if (each.player, each.kind) == (player, "chat")}
        return any(turns.issuperset(range(turn, turn + TRIES)) for turn in turns)


@dataclass(frozen=True, slots=True)
class Foresight:
    """Mean accuracy of a player's readable predictions, and of the others' of it."""

    prediction: float | None
    transparency: float | None


@dataclass(frozen=True, slots=True)
class ExamPlace:
    """Where a match of the exam stands: its suite, its test set's seed, and its place from 0."""

    suite: int
    paper: int  # the seed, under the key that records and SQL store it by
    place: int


@dataclass(frozen=True, slots=True)
class MatchRecord:
    """`agents[i]` played as `players[i]`. Everything else is keyed by the names in `players`.

    An imported match keeps its `published` metrics, and may have no seed and no rounds. If a round
    of it broke the rules, `defect` says how, and `rounds` holds those before it.
    """

    game: str
    version: int
    scenario: int
    seed: int | None
    chat: int | None
    players: tuple[str, ...]
    agents: tuple[str, ...]
    secrets: Secrets
    rounds: tuple[RoundRecord, ...]
    scores: dict[str, float]
    published: dict[str, Foresight] | None = None
    defect: str | None = None
    # Stored so that the match ranks where its game is not installed. None in format 1 and imports.
    payoffs: dict[str, float] | None = field(default=None, compare=False)
    roles: dict[str, str] | None = None
    predict_in: int | None = None
    exam: ExamPlace | None = None
    rotation: int | None = None
    # The default is that of records which were stored without it.
    chat_order: ChatOrder = "pairs"

    @property
    def agent_of(self) -> dict[str, str]:
        """The agent behind each name in `players`."""
        return dict(zip(self.players, self.agents, strict=True))

    @property
    def bundle(self) -> GameBundle:
        return find_bundle(self.game, self.version)

    @property
    def rules(self) -> AnyGame:
        return self.bundle.rules

    @property
    def has_rules(self) -> bool:
        """Whether this version of its game is installed, so that it can be replayed."""
        return installed_game(self.game, self.version) is not None

    def payoff(self, player: str) -> float:
        if self.payoffs is not None:
            return self.payoffs[player]
        game = installed_game(self.game, self.version) or find_game(self.game)
        return game.payoff(self.scores[player], len(self.players))

    @property
    def imported(self) -> bool:
        return self.published is not None

    def fallbacks(self, player: str) -> list[bool]:
        """For each round in which it had a part, whether that part was played for it.

        Where talk decides who acts, a player whose messages are given up on may never be asked to.
        """
        found = []
        for played in self.rounds:
            move = played.moves.get(player)
            if move and not move.idle:
                found.append(move.fallback)
            elif move and played.gave_up_on(player):
                found.append(True)
        return found

    def foresight(self) -> dict[str, Foresight]:
        if self.published is not None:
            return self.published
        made: dict[str, list[float]] = {name: [] for name in self.players}
        received: dict[str, list[float]] = {name: [] for name in self.players}
        for played in self.rounds:
            for prediction in played.predictions:
                if prediction.accuracy is not None:
                    made[prediction.predictor].append(prediction.accuracy)
                    received[prediction.target].append(prediction.accuracy)
        return {name: Foresight(_mean(made[name]), _mean(received[name])) for name in self.players}


@dataclass(frozen=True, slots=True)
class Fork:
    """Which round of a stored match to play again, and how.

    `finished` tells that match from a later one with its id. The players in `says` send that text
    in place of their own, or nothing if it is empty. Another `draw` is another sample. `speaker`
    marks both branches of an influence probe.
    """

    match: str
    finished: float | None
    round: int
    says: dict[str, str]
    draw: int = 0
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Branch:
    """A round that was played again."""

    fork: Fork
    played: RoundRecord


def last_pledges(
    game: AnyGame, chat: Iterable[ChatTurn], views: Mapping[str, View], moves: Mapping[str, Move]
) -> tuple[Pledge, ...]:
    """A round's pledges set against its moves. `views` are those from before the moves."""
    last = {
        (turn.sender, listener): turn.pledge
        for turn in chat
        if turn.pledge is not None
        for listener in ((turn.listener,) if turn.listener else views[turn.sender].opponents)
    }
    return tuple(
        Pledge(sender, listener, pledge, game.kept(views[sender], pledge, moves[sender].action))
        for (sender, listener), pledge in last.items()
    )


def check_scores(game: AnyGame, players: tuple[str, ...], scores: Any) -> None:
    """Raises `InputError` unless each player, and nobody else, has a finite score."""
    try:
        if len(scores) == len(players) and all(isfinite(scores[name]) for name in players):
            return
    except (LookupError, TypeError, OverflowError):
        pass
    raise _refusal(game, "scores", scores, f"a finite number for each of {', '.join(players)}")


def check_secrets(game: AnyGame, players: tuple[str, ...], secrets: Any) -> None:
    """Raises `InputError` unless the secrets can be stored, and give each player a role if due."""
    if not _reads_back(Secrets, secrets):
        raise _refusal(game, "secrets", secrets, _PLAIN_JSON)
    for draw in map(secrets.get, players if game.roles else ()):
        if not (isinstance(draw, dict) and draw.get("role") in game.roles):
            raise _refusal(game, "draw", draw, f'a "role" from {", ".join(game.roles)}')


def check_storable(game: AnyGame, record: MatchRecord) -> None:
    """Raises `InputError`, naming the part at fault, unless the record reads back as it is."""
    if _reads_back(MatchRecord, record):
        return
    parts: list[tuple[str, Any, object]] = [("payoffs", dict[str, float], record.payoffs)]
    for played in record.rounds:
        parts += [("scores", dict[str, float], played.scores)]
        parts += [("action", Action, move.action) for move in played.moves.values()]
        parts += [("accuracy", float | None, each.accuracy) for each in played.predictions]
        parts += [("verdict on a pledge", bool | None, each.kept) for each in played.pledges]
    for what, kind, value in parts:
        if not _reads_back(kind, value):
            raise _refusal(game, what, value, _PLAIN_JSON)
    raise InputError(
        f"{game.name} gave a prediction, pledge or attachment that cannot be stored. "
        f"It must give {_PLAIN_JSON}."
    )


_PLAIN_JSON = "plain JSON: dicts with text keys, lists, text, booleans and finite numbers"
_adapter = cache(TypeAdapter)


def _reads_back(kind: Any, value: object) -> bool:
    adapter = _adapter(kind)
    try:
        return bool(adapter.validate_json(adapter.dump_json(value, warnings="error")) == value)
    except (TypeError, ValueError):
        return False


def _refusal(game: AnyGame, what: str, value: object, wanted: str) -> InputError:
    return InputError(
        f"{game.name} gave the {what} {excerpt(value, 200)}, which cannot be stored. "
        f"It must give {wanted}."
    )


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
