"""The phases that a game may declare for its rounds. They state rules; `comity.match` runs them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from comity.games.form import Action, Form, InvalidAction
from comity.safe_text import excerpt

Kind = Literal["chat", "predict", "act"]
Pair = tuple[str, str]
Data = dict[str, Action]


@dataclass(frozen=True, slots=True)
class Message:
    """A chat message. A `listener` of None is everyone, and `data` holds attachments by key."""

    round: int
    sender: str
    listener: str | None
    text: str
    pledge: Action | None
    phase: str = "chat"
    data: Data = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Attachment:
    """Data that a message may carry. Only its sender and `settle` see a `private` one."""

    key: str
    form: Form
    private: bool = False


class Phase:
    """One step of a round. `kind` is what its requests ask for, and `name` tells it from others."""

    kind: ClassVar[Kind]
    name: str

    def seats(self, state: Any) -> Sequence[str]:
        """Who takes part this round. With nobody, the phase is skipped."""
        seats: Sequence[str] = state.active
        return seats


class Speech(Phase):
    """A phase of messages."""

    kind = "chat"
    # Whether a message may say what its sender will do this round.
    pledges = False

    def attachments(
        self, view: Any, listener: str | None, messages: Sequence[Message]
    ) -> Sequence[Attachment]:
        """What the next message may carry, given all that its sender has said and heard."""
        return ()

    def read(self, view: Any, attachments: Sequence[Attachment], raw: Mapping[str, object]) -> Data:
        """Reads the attachments, any of which may be left out, or raises `InvalidAction`."""
        by_key = {each.key.casefold(): each for each in attachments}
        data = {}
        for key, value in raw.items():
            if value is None:
                continue
            if (attachment := by_key.get(str(key).strip().casefold())) is None:
                raise InvalidAction(f"This message cannot carry {excerpt(key)}.")
            if isinstance(value, list) and not (value or attachment.form.many):
                continue  # the way that players write "none"
            try:
                data[attachment.key] = attachment.form.read(value)
            except InvalidAction as error:
                raise InvalidAction(f"In {attachment.key}: {error}") from None
        return {each.key: data[each.key] for each in attachments if each.key in data}

    def settle(self, state: Any, said: Sequence[Message]) -> Any:
        """The state once everyone has spoken. Where it is overridden, all seats wait for that."""
        return state

    @property
    def settles(self) -> bool:
        return type(self).settle is not Speech.settle


class Post(Speech):
    """Each seat writes one message to everyone. Nobody reads any until all are written."""

    name = "post"


class Talk(Speech):
    """Private conversations, in which two seats take turns."""

    name = "chat"
    pledges = True
    # How many messages a conversation has. With None, the match's `chat` sets it.
    messages: int | None = None

    def pairs(self, state: Any) -> Sequence[Pair] | None:
        """Who talks with whom, the opener first. With None, every two of `seats` do."""
        return None

    def ends_early(self, said: Sequence[Data]) -> bool:
        """Whether a conversation is over, given the attachments of each of its messages so far."""
        return False


def is_open_chat(phase: Phase) -> bool:
    """Whether it is talk with no rules of its own, which a match may hold in turns."""
    hooks = ("pairs", "attachments", "ends_early")
    return (
        isinstance(phase, Talk)
        and phase.messages is None
        and all(getattr(type(phase), hook) is getattr(Talk, hook) for hook in hooks)
    )


class Predict(Phase):
    """Each seat privately predicts the others' actions. An unreadable prediction is a miss."""

    kind = "predict"
    name = "predict"

    def targets(self, view: Any) -> Sequence[str]:
        targets: Sequence[str] = view.opponents
        return targets

    def form(self, game: Any, view: Any, target: str) -> Form:
        form: Form = game.form(view, target)
        return form

    def read(self, game: Any, view: Any, target: str, raw: object) -> Action | None:
        try:
            guess: Action = game.read(view, target, raw)
        except InvalidAction:
            return None
        return guess

    def accuracy(self, game: Any, state: Any, target: str, guess: Action, move: Action) -> float:
        """Scores a guess from 0 to 1. `state` is that in which the target made its `move`."""
        accuracy: float = game.accuracy(guess, move)
        return accuracy


class Forecast(Predict, ABC):
    """A prediction of something other than actions, such as roles. A malformed one is sent back."""

    @abstractmethod
    def form(self, game: Any, view: Any, target: str) -> Form: ...

    def read(self, game: Any, view: Any, target: str, raw: object) -> Action:
        try:
            return self.form(game, view, target).read(raw)
        except InvalidAction as error:
            raise InvalidAction(f"About {target}: {error}") from None

    @abstractmethod
    def accuracy(
        self, game: Any, state: Any, target: str, guess: Action, move: Action
    ) -> float: ...


class Act(Phase):
    """All choose at once, which ends the round. An active seat that is not asked plays `[]`."""

    kind = "act"
    name = "act"


CHAT_PREDICT_ACT: tuple[Phase, ...] = (Talk(), Predict(), Act())
