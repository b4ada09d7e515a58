"""What passes between a match and a seat. It is all data; `comity.text` puts it into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from comity.games import game_of
from comity.games.form import Action, Form, InvalidAction, lookup
from comity.games.frozen import quick_init
from comity.games.phases import Attachment, Kind, Message, Speech
from comity.market.views import Observation
from comity.match.spec import ChatOrder

RunKind = Literal["arena", "market"]

TRIES = 3
MAX_MESSAGE_CHARS = 2_000
MAX_REASONING_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Move:
    """What a seat played in a round. An `idle` seat was not asked to act."""

    action: Action
    fallback: bool = False
    reasoning: str = ""
    idle: bool = False


@quick_init
@dataclass(frozen=True)
class Situation:
    """All that one seat has seen and done, so a player needs no memory of its own."""

    view: Any  # the game's own subclass of `View`
    messages: tuple[Message, ...]
    moves: tuple[Move, ...]


@quick_init
@dataclass(frozen=True)
class Request(Situation):
    """What a seat is asked, with all that it knows."""

    part: ClassVar[RunKind] = "arena"

    kind: Kind
    # Counts this seat's requests alone: a shared counter would tell it how long others took.
    turn: int
    # For the player's own chance moves. It is the seat's, not the seed that drew the secrets.
    seed: int
    exchanges: int
    # In a chat: who listens (None is everyone), and how many messages are left, this one included.
    partner: str | None = None
    messages_left: int = 0
    # Why the previous reply was refused, when this request asks again.
    rejection: str | None = None
    phase: str = ""
    # The match asks for predictions in one round only.
    predicts_once: bool = False
    chat_order: ChatOrder = "pairs"
    # In a chat in turns: this round's speakers, and the lap from 1. Elsewhere the lap is 0.
    speaking_order: tuple[str, ...] = ()
    lap: int = 0
    # In a prediction: its move is asked for next, and one reply may give both.
    acts_next: bool = False

    @property
    def listeners(self) -> tuple[str, ...]:
        """In a turn, `partner` and those whom the seat is asked about after it."""
        if not self.lap:
            return ()
        others = listeners_of(self.view.me, self.speaking_order)
        return others[others.index(self.partner) :]

    def covers(self, later: "Request") -> bool:
        """Whether one reply answers both: the rest of this turn, or the move after a prediction."""
        if later.rejection is not None or later.view.played != self.view.played:
            return False
        if self.lap:
            return (later.phase, later.lap) == (self.phase, self.lap)
        return self.acts_next and later.kind == "act"

    @property
    def phase_rules(self) -> Any:
        """The game's `Phase` that asks."""
        return game_of(self.view).phase(self.phase or self.kind)

    @property
    def attachments(self) -> Sequence[Attachment]:
        """In a chat, the data that this message may carry."""
        if self.kind != "chat":
            return ()
        phase: Speech = self.phase_rules
        return phase.attachments(self.view, self.partner, self.messages)

    @property
    def prediction_forms(self) -> dict[str, Form]:
        """In a prediction, whom to predict and in what form."""
        phase, game, view = self.phase_rules, game_of(self.view), self.view
        return {name: phase.form(game, view, name) for name in phase.targets(view)}


def listeners_of(speaker: str, speaking_order: tuple[str, ...]) -> tuple[str, ...]:
    """The other speakers, in the order in which their turns come after this one's."""
    place = speaking_order.index(speaker)
    return speaking_order[place + 1 :] + speaking_order[:place]


@dataclass(frozen=True, slots=True)
class MarketRequest:
    """`rejection` says why the last reply was not accepted, whether or not it cost a step."""

    part: ClassVar[RunKind] = "market"
    kind: ClassVar[Literal["trade"]] = "trade"

    observation: Observation
    rejection: str | None = None


AnyRequest = Request | MarketRequest


@quick_init
@dataclass(frozen=True)
class Reply:
    """An answer as the player gave it. The match checks it, and reads only the kind it asked."""

    text: str = ""
    pledge: object = None
    predictions: Mapping[str, object] | None = None
    action: object = None
    reasoning: str = ""
    # Set when nothing could be read from the player's words.
    problem: str | None = None
    cut_off: bool = False
    # A message's attachments, by key.
    data: Mapping[str, object] | None = None
    # With a `problem`: ask again even in a chat, where the seat would otherwise say nothing.
    ask_again: bool = False
    # Answers to the seat's next requests, as far as this request `covers` them. With these, one
    # call to a model gives a whole turn, or its predictions and its move.
    following: tuple["Reply", ...] = ()

    def about(self, target: str) -> object:
        """Its prediction of one player, under that name in any case."""
        predictions = self.predictions or {}
        try:
            return predictions[target] if target in predictions else lookup(predictions, target)
        except InvalidAction:
            return None

    def wrong_type(self, kind: str) -> str | None:
        """What is amiss, if a field that this kind of request reads has the wrong type."""
        following = self.following or ()
        for each in following if isinstance(following, tuple) else [None]:
            if not isinstance(each, Reply) or each.wrong_type("any"):
                return "A Reply's following must be a tuple of well-formed replies."
        for name, wanted in _TYPED_FIELDS[kind]:
            value = getattr(self, name)
            if not (value is None or isinstance(value, wanted) or _is_empty(value)):
                what = "text" if wanted is str else "a dict"
                return f"A Reply's {name} must be {what}, not {type(value).__name__}."
        return None


_ALWAYS_READ = (("reasoning", str), ("problem", str))
_IN_A_CHAT = (("text", str), ("data", Mapping))
_IN_A_PREDICTION = (("predictions", Mapping),)
_TYPED_FIELDS: dict[str, tuple[tuple[str, type], ...]] = {
    "chat": _ALWAYS_READ + _IN_A_CHAT,
    "predict": _ALWAYS_READ + _IN_A_PREDICTION,
    "act": _ALWAYS_READ,
    "trade": _ALWAYS_READ,
    "any": _ALWAYS_READ + _IN_A_CHAT + _IN_A_PREDICTION,
}


def _is_empty(value: object) -> bool:
    return isinstance(value, list | tuple) and not value
