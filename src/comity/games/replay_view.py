"""A game's own replay in the report, declared as data.

A view builds each round from the parts below, and the page draws them. Every string becomes a text
node, so a game adds no script, style or markup to the page.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

Tone = Literal["plain", "good", "bad", "warn"]
# Lists are flattened, and None and "" are left out.
Content: TypeAlias = "str | Part | Iterable[Content] | None"

# In `SeenBy`, the reader who has not asked for the roles. No player can have it as a name.
SPECTATOR = "the spectator"


class Highlight(NamedTuple):
    """A reason to read a match or episode. Under each title, the highest `weight` is linked.

    `moment` is the round or step to open at. `pledge` holds the seats of a sender and a listener,
    to mark the pledge between them, and `message` likewise to mark the last message.
    """

    title: str
    weight: float
    text: str
    moment: int = 1
    pledge: tuple[int, int] | None = None
    message: tuple[int, int] | None = None


class ReplayView(ABC):
    """Draws a game's matches in place of the report's standard replay. Each gets a record."""

    @abstractmethod
    def rounds(self, record: Any) -> Iterable[Content]:
        """The page for each round played. Every viewer sees whatever is outside a `SeenBy`."""

    def highlights(self, record: Any) -> Iterable[Highlight]:
        """The game's own entries for "Worth reading"."""
        return ()


Encoded = tuple[Any, ...]
# In the viewer, the call behind each message, prediction and move of a record, by that one's `id`.
Calls = Mapping[int, str]
NO_CALLS: Calls = MappingProxyType({})


@dataclass
class _Encoder:
    """Numbers the distinct parts of a match, so that one that recurs is written once.

    A part is encoded as its kind and its arguments, with players and other parts as numbers.
    """

    seats: dict[str, int]
    rounds: int
    clip: Callable[[str], str]
    calls: Calls
    numbers: dict[Encoded, int] = field(default_factory=dict)
    # A grid is large and shown in every round, so it is also encoded only once.
    grids: dict["Grid", Encoded] = field(default_factory=dict)

    def number(self, part: "Part") -> int:
        return self.numbers.setdefault(part.encoded(self), len(self.numbers))

    def all(self, parts: Iterable["str | Part"]) -> Encoded:
        shown = filter(self._shows, parts)
        return tuple([part if isinstance(part, str) else self.number(part) for part in shown])

    def _shows(self, part: "str | Part") -> bool:
        """Leaves out links to calls that are not at hand, which in a report's file is all."""
        if isinstance(part, SeenBy):
            return any(map(self._shows, part.parts))
        return not isinstance(part, CallLink) or id(part.answer) in self.calls


class Part:
    """A piece of a replay, which may hold others."""

    kind: str

    def __init__(self, *parts: Content) -> None:
        self.parts = tuple(_flattened(parts))

    def arguments(self, encoder: _Encoder) -> Encoded:
        return ()

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, *self.arguments(encoder), *encoder.all(self.parts)


class SeenBy(Part):
    """Shows its parts only to these players or `SPECTATOR`, and in the view that shows all."""

    kind = "seen"

    def __init__(self, viewers: Iterable[str], *parts: Content) -> None:
        super().__init__(*parts)
        self.viewers = [viewers] if isinstance(viewers, str) else list(viewers)

    def arguments(self, encoder: _Encoder) -> Encoded:
        return (tuple([-1 if each == SPECTATOR else encoder.seats[each] for each in self.viewers]),)


class Columns(Part):
    """Cards side by side, as many as fit."""

    kind = "columns"


class Line(Part):
    """Text, names and badges in a row."""

    kind = "line"


class Note(Part):
    """A paragraph in small print."""

    kind = "note"


class Quote(Part):
    """A player's own words."""

    kind = "quote"

    def __init__(self, text: str) -> None:
        super().__init__(text)


class _Titled(Part):
    def __init__(self, title: Content, *parts: Content) -> None:
        super().__init__(*parts)
        self.title = tuple(_flattened([title]))

    def arguments(self, encoder: _Encoder) -> Encoded:
        return (encoder.all(self.title),)


class Section(_Titled):
    """A heading and what follows it. It is left out if the viewer sees none of its parts."""

    kind = "section"


class Card(_Titled):
    """A box with a title."""

    kind = "card"


class Group(_Titled):
    """Parts that belong together in a card. A screen reader announces a round's first group."""

    kind = "group"


class Bubble(Part):
    """A message in a conversation. An `answer` goes on the right."""

    kind = "bubble"

    def __init__(self, sender: str, *parts: Content, answer: bool = False) -> None:
        super().__init__(*parts)
        self.sender, self.answer = sender, answer

    def arguments(self, encoder: _Encoder) -> Encoded:
        return encoder.seats[self.sender], bool(self.answer)


@dataclass
class Name(Part):
    """A player's name and avatar, with its role in the view that shows all."""

    kind = "name"
    player: str

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, encoder.seats[self.player]


@dataclass
class Badge(Part):
    """A few words on a coloured ground."""

    kind = "badge"
    text: str
    tone: Tone = "plain"

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, str(self.text), _checked(self.tone)


@dataclass
class Fold(Part):
    """Long text, such as reasoning, under a title that opens it. It is cut as reasoning is."""

    kind = "fold"
    title: str
    text: str

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, str(self.title), encoder.clip(self.text)


@dataclass
class CallLink(Part):
    """In the viewer, a link to the call behind a message, prediction or move of the record."""

    kind = "call"
    answer: object
    text: str = "Call"

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, encoder.calls[id(self.answer)], str(self.text)


@dataclass
class Square(Part):
    """A grid's cell: a character or two, a smaller `sign` beside them, and their `meaning`."""

    kind = "square"
    text: str
    meaning: str
    tone: Tone = "plain"
    sign: str = ""

    def encoded(self, encoder: _Encoder) -> Encoded:
        return self.kind, str(self.text), str(self.meaning), _checked(self.tone), str(self.sign)


class Key(Part):
    """Squares, each beside its meaning."""

    kind = "key"


@dataclass
class Row(Part):
    """A player's row in a grid, with one square or None for each round."""

    kind = "row"
    player: str
    squares: Sequence[Square | None]

    def encoded(self, encoder: _Encoder) -> Encoded:
        if len(self.squares) != encoder.rounds:
            raise ValueError(f"a Row has {len(self.squares)} squares for {encoder.rounds} rounds")
        squares = (each and encoder.number(each) for each in self.squares)
        return self.kind, encoder.seats[self.player], *squares


class Grid(Part):
    """A table of rows by rounds, filled up to the round being read.

    With `scores`, it gives each row's score to the viewers who know it.
    """

    kind = "grid"

    def __init__(self, name: str, *rows: Content, scores: bool = False) -> None:
        super().__init__(*rows)
        self.name, self.scores = str(name), scores

    def encoded(self, encoder: _Encoder) -> Encoded:
        if self not in encoder.grids:
            encoder.grids[self] = self.kind, self.name, bool(self.scores), *encoder.all(self.parts)
        return encoder.grids[self]


def encode_replay(
    view: ReplayView, record: Any, clip: Callable[[str], str], calls: Calls = NO_CALLS
) -> dict[str, Any]:
    """A match as the JSON that the page draws. `clip` shortens the text of each `Fold`."""
    seats = {name: seat for seat, name in enumerate(record.players)}
    encoder = _Encoder(seats, len(record.rounds), clip, calls)
    pages = [encoder.all(_flattened([page])) for page in view.rounds(record)]
    if len(pages) != encoder.rounds:
        raise ValueError(f"it gave {len(pages)} pages for {encoder.rounds} rounds")
    return {
        "rounds": [
            {"parts": page, "scores": [played.scores[name] for name in seats]}
            for page, played in zip(pages, record.rounds, strict=True)
        ],
        "parts": list(encoder.numbers),
    }


def _flattened(parts: Iterable[Content]) -> Iterator["str | Part"]:
    """Leaves out what would show nothing, such as a fold without text, to keep the file small."""
    for part in parts:
        if isinstance(part, Fold):
            yield from [part] if part.text else ()
        elif isinstance(part, SeenBy | Line | Quote):
            yield from [part] if part.parts else ()
        elif isinstance(part, str | Part):
            yield from [part] if part else ()
        elif isinstance(part, Iterable):
            yield from _flattened(part)
        elif part is not None:
            raise TypeError(f"a replay holds text and parts, not {type(part).__name__}")


_TONES = get_args(Tone)


def _checked(tone: str) -> str:
    if tone not in _TONES:
        raise ValueError(f"a tone is one of {', '.join(_TONES)}, not {tone!r}")
    return tone
