"""The exam's baselines, `scholar` and `mindless`, and the memory and phrasebook they use.

Each built-in game subclasses both in its own folder. The exam's cast shares the other two.
"""

import json
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Any, Generic, NamedTuple, TypeVar

from comity.bots.base import Bot, Knowledge, playbook_for
from comity.bots.characters import Expected, pledging
from comity.games.base import V
from comity.games.form import Action
from comity.match import Reply, Request
from comity.seeds import derive_seed

# What a text says: each point that it makes, with the names and numbers that fill its blanks.
Points = dict[str, dict[str, str]]

_BLANK = re.compile(r"\\\{(\w+)\\\}")
_NUMBERS = ("amount", "round")


class Phrasebook:
    """Writes and recognises the sentences that make each of a game's points.

    `{amount}` and `{round}` are whole numbers, and other blanks are words.
    """

    def __init__(self, **wordings: Sequence[str]) -> None:
        self.wordings: Mapping[str, Sequence[str]] = wordings
        # Cached, since a bot reads the whole match again for each request.
        self.read = lru_cache(4096)(self._read)

    def write(self, points: Sequence[str], seed: int, blanks: Mapping[str, object]) -> str:
        """Puts the points into words. The wording depends on the seed, never on the speaker."""
        sentences = (
            self.wordings[point][derive_seed(seed, point) % len(self.wordings[point])]
            for point in points
        )
        return " ".join(sentences).format_map(blanks)

    def _read(self, text: str) -> Points:
        return {
            point: found.groupdict()
            for point, pattern in self._patterns
            if (found := pattern.search(text))
        }

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            (point, re.compile(_BLANK.sub(_capture, re.escape(wording))))
            for point, wordings in self.wordings.items()
            for wording in wordings
        ]


def _capture(blank: re.Match[str]) -> str:
    filling = r"\d{1,4}" if blank[1] in _NUMBERS else r"\w{1,20}"
    return rf"\b(?P<{blank[1]}>{filling})"


T = TypeVar("T")


class PastRound(NamedTuple):
    """A finished round: its entry in the view's history, the seat's move, and the pledges."""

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
        """Whether others have spoken, but none of them in these lines."""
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


Move = TypeVar("Move")
# For each way to read a player, the moves that it would then make, all equally likely.
Readings = Sequence[tuple[Move, ...]]

# The likelihood of a move that a reading rules out, so that one such move does not end the reading.
_NOISE = 0.01


def odds_of_moves(
    prior: Sequence[float], record: Iterable[tuple[Readings[Move], Move]], now: Readings[Move]
) -> dict[Move, float]:
    """Weighs a player's next moves by Bayes' rule over the ways to read it.

    `record` has the readings of past rounds, each with the move that was made.
    """
    weights = list(prior)
    for readings, made in record:
        for way, moves in enumerate(readings):
            weights[way] *= _NOISE + moves.count(made) / len(moves)
    odds: dict[Move, float] = defaultdict(float)
    for weight, moves in zip(weights, now, strict=True):
        for move in moves:
            odds[move] += weight / len(moves)
    return odds


def best_of(values: Mapping[T, float]) -> T:
    """The first key that has the largest value."""
    return max(values, key=values.__getitem__)


class Scholar(Bot, Generic[V]):
    """Works out who it faces from their words, their pledges and what they then did.

    It understands the sentences of its game's phrasebook, as a reader would. It never calls the
    scripts that say them.
    """

    name = "scholar"

    def reply(self, request: Request) -> Reply:
        memory: Memory[V] = Memory(request)
        if request.kind == "predict":
            return Reply(predictions=self.expect(memory))
        if request.kind == "act":
            return Reply(action=self.move(memory))
        return pledging(self.offer(memory, request.partner or ""))

    @abstractmethod
    def expect(self, memory: Memory[V]) -> Expected:
        """Each opponent's likeliest move."""

    @abstractmethod
    def move(self, memory: Memory[V]) -> Action: ...

    @abstractmethod
    def offer(self, memory: Memory[V], listener: str) -> Action | None:
        """What it pledges to this listener."""


# One round of a routine, such as {"move": 9, "pledge": "none"}. Each game has its own keys.
RoundPlan = Mapping[str, Any]
Routine = Sequence[RoundPlan]

ROUTINES_FILE = "mindless.json"


class Mindless(Bot, Generic[V]):
    """Plays a fixed routine, whatever the others say or do.

    By default that is the one in its game's folder, which benchmarks/exam_search.py found.
    """

    name = "mindless"

    def __init__(self, routine: Routine | None = None) -> None:
        self._routine = routine

    def routine(self, size: int) -> Routine:
        return self._routine or self._found[str(size)]

    def reply(self, request: Request) -> Reply:
        view = request.view
        if request.kind == "predict":
            custom = playbook_for(view).custom
            return Reply(predictions={name: custom(view, name, 0) for name in view.opponents})
        plan = self.routine(len(view.players))[view.played]
        if request.kind == "act":
            return Reply(action=self.move(view, plan))
        return pledging(self.bluff(view, plan, request.partner or ""))

    @abstractmethod
    def move(self, view: V, plan: RoundPlan) -> Action: ...

    def bluff(self, view: V, plan: RoundPlan, listener: str) -> Action | None:
        """Its pledge. The plan's "pledge" is "none", "same", or another value for its "move"."""
        if plan["pledge"] == "none":
            return None
        return self.move(view, plan if plan["pledge"] == "same" else {"move": plan["pledge"]})

    @cached_property
    def _found(self) -> dict[str, Routine]:
        folder = files(type(self).__module__.rpartition(".")[0])
        routines: dict[str, Routine] = json.loads((folder / ROUTINES_FILE).read_text("utf-8"))
        return routines
