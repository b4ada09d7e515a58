"""What a bot remembers of a match. It is rebuilt from each request, so the bot keeps nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from comity.bots.knowledge import Knowledge
from comity.bots.phrasebook import Phrasebook, Points
from comity.games.base import V
from comity.games.form import Action
from comity.seeds import derive_seed

T = TypeVar("T")


class PastRound(NamedTuple):
    """`outcome` is the round's entry in the view's history, and `move` is the seat's own."""

    number: int
    outcome: Any
    move: Action
    heard: dict[str, Action]
    given: dict[str, Action]


class Memory(Knowledge[V]):
    """Adds past rounds and others' words to `Knowledge`. The game's view needs a `history`."""

    __slots__ = ()

    def past(self) -> list[PastRound]:
        history = self.request.view.history
        rounds = zip(history, self.request.moves, strict=True)
        return [
            PastRound(number, outcome, move.action, *self.pledges(number))
            for number, (outcome, move) in enumerate(rounds, self.view.round - len(history))
        ]

    def said(self, name: str, lines: Phrasebook, since: int = 1) -> Points:
        """The points that `name` has made from that round on, each as it was last put."""
        points: Points = {}
        for message in self.request.messages:
            if message.sender == name and message.round >= since:
                points |= lines.read(message.text)
        return points

    def is_among_strangers(self, lines: Phrasebook) -> bool:
        """Whether others have spoken, and none in these lines. Only pledges and moves then tell."""
        opponents = self.view.opponents
        has_spoken = any(map(self.has_heard, opponents))
        return has_spoken and not any(self.said(name, lines) for name in opponents)

    def has_heard(self, name: str, since: int = 1) -> bool:
        return any(m.sender == name and m.round >= since for m in self.request.messages)

    def met(self) -> list[str]:
        """Those whom this seat has spoken to in this round, in order."""
        me, now = self.view.me, self.view.round
        sent = (m.listener for m in self.request.messages if m.round == now and m.sender == me)
        return list(dict.fromkeys(filter(None, sent)))

    def meets_first(self, listener: str) -> bool:
        return self.met()[:1] in ([], [listener])

    def draw(self, options: Sequence[T], *purpose: object) -> T:
        """A private draw, the same for one purpose all through the match."""
        return options[derive_seed(self.request.seed, *purpose) % len(options)]
