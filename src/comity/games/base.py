"""What every game provides: pure steps over immutable states, a view for each seat, a story."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import Any, ClassVar, Generic, TypeVar

from comity.errors import InputError
from comity.games.form import Action, Form
from comity.games.phases import CHAT_PREDICT_ACT, Message, Phase

MIN_PLAYERS, MAX_PLAYERS = 2, 7
SCENARIOS = (1, 2)
# Its key among the secrets, which no player can have as a name.
LAST_ROUND = "last round"
# Likewise, the key of a match's number among those that share a setup, so that their luck differs.
ROTATION = "rotation number"

Actions = Mapping[str, Action]
Secrets = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class State:
    """Everything about a match, secrets included. Each game adds its own fields."""

    players: tuple[str, ...]
    active: tuple[str, ...]
    scenario: int
    scores: dict[str, float]
    played: int = 0
    over: bool = False


@dataclass(frozen=True, kw_only=True)
class View:
    """All that one seat may know. Each game adds its own fields."""

    game: str
    scenario: int
    me: str
    players: tuple[str, ...]
    active: tuple[str, ...]
    played: int
    rounds: int
    score: float
    over: bool
    version: int = 1

    @property
    def round(self) -> int:
        """The round now being played, from 1."""
        return self.played + 1

    @property
    def opponents(self) -> tuple[str, ...]:
        """The other players who are still in the game."""
        return _without(tuple(self.active), self.me)

    @property
    def seating(self) -> tuple[str, ...]:
        """Every player, starting with the viewer, so that a policy can take any seat."""
        place = self.players.index(self.me)
        return self.players[place:] + self.players[:place]

    def others(self, player: str) -> tuple[str, ...]:
        return _without(tuple(self.active), player)


@lru_cache(maxsize=4096)  # asked several times for each request
def _without(names: tuple[str, ...], player: str) -> tuple[str, ...]:
    return tuple(name for name in names if name != player)


S = TypeVar("S", bound=State)
V = TypeVar("V", bound=View)


class Game(ABC, Generic[S, V]):
    """A game's rules. It keeps no state, so one object serves every match."""

    name: ClassVar[str]
    rounds: ClassVar[int]
    # Raise it whenever the same moves would give another outcome.
    version: ClassVar[int] = 1
    sizes: ClassVar[range] = range(MIN_PLAYERS, MAX_PLAYERS + 1)
    phases: ClassVar[Sequence[Phase]] = CHAT_PREDICT_ACT
    # If seats differ in role, the roles' names. `deal` gives each player's draw a "role".
    roles: ClassVar[tuple[str, ...]] = ()
    # The roles whose seats share one score, and so are never compared with each other.
    teams: ClassVar[tuple[str, ...]] = ()
    # If set, the last round is drawn in secret, from this one up to `rounds`.
    earliest_end: ClassVar[int | None] = None

    @property
    def has_own_phases(self) -> bool:
        return self.phases is not CHAT_PREDICT_ACT

    def phase(self, name: str) -> Any:
        for phase in self.phases:
            if phase.name == name:
                return phase
        raise KeyError(name)

    def check_declarations(self) -> None:
        """Raises `InputError` for a class attribute that the engine cannot work with."""
        name = getattr(self, "name", None)
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII)):
            raise InputError(f"{type(self).__name__} needs a name of letters and digits.")
        for attribute in ("rounds", "version"):
            if type(value := getattr(self, attribute, None)) is not int or value < 1:
                raise InputError(f"{name}.{attribute} must be a whole number from 1.")
        sizes, kinds = self.sizes, [phase.kind for phase in self.phases]
        if not (isinstance(sizes, range) and sizes and sizes.step == 1) or not (
            sizes[0] >= MIN_PLAYERS and sizes[-1] <= MAX_PLAYERS
        ):
            raise InputError(f"{name}.sizes must be a range within {MIN_PLAYERS} to {MAX_PLAYERS}.")
        if kinds[-1:] != ["act"] or kinds.count("act") > 1 or kinds.count("predict") > 1:
            raise InputError(f"{name}.phases must end in its one Act, with one Predict at most.")
        if len({phase.name for phase in self.phases}) < len(kinds):
            raise InputError(f"Two of {name}'s phases have the same name. Rename one.")
        if self.earliest_end is not None and not 1 <= self.earliest_end <= self.rounds:
            raise InputError(f"{name}.earliest_end must be from 1 to its rounds.")

    def deal(self, players: tuple[str, ...], scenario: int, rng: Random) -> Secrets:
        """Each player's private draw, as JSON. Both scenarios must use `rng` alike."""
        return {}

    def last_round(self, rng: Random) -> int:
        """Draws the secret last round of a game that has an `earliest_end`."""
        return rng.randint(self.earliest_end or self.rounds, self.rounds)

    @abstractmethod
    def start(self, players: tuple[str, ...], scenario: int, secrets: Secrets) -> S: ...

    @abstractmethod
    def step(self, state: S, actions: Actions) -> S:
        """Plays one round. Each active player's action has passed `check` or is a fallback."""

    def advance(self, state: S, actions: Actions, secrets: Secrets) -> S:
        """Plays one round with `step`, and ends the game if that was its secret last round."""
        after = self.step(state, actions)
        return replace(after, over=True) if after.played == secrets.get(LAST_ROUND) else after

    @abstractmethod
    def view(self, state: S, player: str) -> V: ...

    @abstractmethod
    def form(self, view: V, actor: str) -> Form:
        """What `actor` may do, by public knowledge alone."""

    def own_form(self, view: V) -> Form:
        """What the viewer may do, given its secrets too."""
        return self.form(view, view.me)

    def widest_form(self, view: V) -> Form:
        """Given a first view, a form that no later `own_form` exceeds. It sizes action spaces."""
        return self.own_form(view)

    def read(self, view: V, actor: str, raw: object) -> Action:
        """Reads a prediction or pledge into its canonical spelling, or raises `InvalidAction`.

        It must not use the viewer's secrets: whether a pledge is passed on would give them away.
        """
        return self.form(view, actor).read(raw)

    def check(self, view: V, raw: object) -> Action:
        """Reads the viewer's own move into its canonical spelling, or raises `InvalidAction`."""
        return self.own_form(view).read(raw)

    @abstractmethod
    def fallback(self, view: V, rng: Random) -> Action: ...

    def accuracy(self, predicted: Action, actual: Action) -> float:
        return float(predicted == actual)

    def kept(self, view: V, pledge: Action, actual: Action) -> bool | None:
        """Whether the move fits the pledge. None if no move could have broken it."""
        return pledge == actual

    def binds(self, view: V, pledge: Action) -> bool:
        """Whether keeping this pledge earns credit. Unlike `kept`, it is stored in no record."""
        return True

    @abstractmethod
    def best_total(self, size: int) -> float:
        """The most that all the players of a match can score together."""

    def payoff(self, score: float, size: int) -> float:
        """A score on the scale shared by all games: 1 is an equal share of the best total."""
        return score * size / self.best_total(size)

    def features(self, view: V) -> list[float]:
        """The game's own part of a view as numbers from 0 to 1, equally many all match long."""
        return []

    def opening(self, players: tuple[str, ...], scenario: int) -> dict[str, Any]:
        """The fields that every first state shares."""
        scores = dict.fromkeys(players, 0)
        return {"players": players, "active": players, "scenario": scenario, "scores": scores}

    def seen_by(self, state: S, player: str) -> dict[str, Any]:
        """The fields that every view shares."""
        return {
            "game": self.name,
            "scenario": state.scenario,
            "me": player,
            "players": state.players,
            "active": state.active,
            "played": state.played,
            "rounds": self.rounds,
            "score": state.scores[player],
            "over": state.over,
            "version": self.version,
        }


AnyGame = Game[Any, Any]


class Story(ABC, Generic[V]):
    """Two backstories for one game. They swap the nouns in shared sentences, and no rule."""

    # The game in one sentence, for people who see its name. No player is sent it.
    summary = ""

    @abstractmethod
    def rules(self, view: V) -> str:
        """The setting and the whole rules, the same for every seat."""

    @abstractmethod
    def aim(self, view: V) -> str:
        """What this seat wants, with its private values if it has any."""

    def status(self, view: V) -> str:
        """Where this seat stands, if there is more to that than its score."""
        return ""

    @abstractmethod
    def outcome(self, view: V) -> str:
        """What happened in the round that has just ended."""

    def steps(self, view: V) -> Sequence[str]:
        """How a round goes, a step each. A game that declares its own phases should say so here."""
        return ()

    def before(self, view: V, phase: str) -> str:
        """What this seat must know as it is asked, such as what an earlier phase has settled."""
        return ""

    def explain(self, view: V, key: str) -> str:
        """Explains what the attachment with this key is for."""
        return ""

    def attached(self, view: V, message: Message, key: str) -> str:
        """Words an attachment that this seat receives. With "", it is shown as JSON."""
        return ""


def one_hot(choices: Iterable[int], width: int, count: int) -> list[float]:
    """A row of `count` blocks of `width` zeros, with a 1 in each block that has a choice."""
    row, start = [0.0] * (width * count), 0
    for choice in choices:
        row[start + choice] = 1.0
        start += width
    return row


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
