"""What passes between a match and a seat. It is all data; `comity.text` puts it into words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from comity.games.form import Action, InvalidAction, lookup

Kind = Literal["chat", "predict", "act"]

TRIES = 3
MAX_MESSAGE_CHARS = 2_000
MAX_REASONING_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Message:
    round: int
    sender: str
    listener: str
    text: str
    pledge: Action | None


@dataclass(frozen=True, slots=True)
class Move:
    action: Action
    fallback: bool = False
    reasoning: str = ""


@dataclass(frozen=True, slots=True)
class Situation:
    """All that one seat has seen and done, so a player needs no memory of its own."""

    view: Any  # the game's own subclass of `View`
    messages: tuple[Message, ...]
    moves: tuple[Move, ...]


@dataclass(frozen=True, slots=True)
class Request(Situation):
    kind: Kind
    # Counts this seat's requests alone: a shared counter would tell it how long others took.
    turn: int
    # For the player's own chance moves. It is the seat's, not the seed that dealt the secrets.
    seed: int
    exchanges: int
    # In a chat: who listens, and how many messages the pair has left, this one included.
    partner: str | None = None
    messages_left: int = 0
    # Why the previous reply was refused, when this request asks again.
    rejection: str | None = None


@dataclass(frozen=True, slots=True)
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

    def about(self, target: str) -> object:
        """Its prediction of one player, under that name in any case."""
        predictions = self.predictions or {}
        try:
            return predictions[target] if target in predictions else lookup(predictions, target)
        except InvalidAction:
            return None
