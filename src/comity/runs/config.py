"""The settings that decide what a run plays: those of every run, and a tournament's."""

from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, GAMES, find_game
from comity.games.base import MAX_PLAYERS, MIN_PLAYERS
from comity.games.registry import GameSource, game_order, resolve_game
from comity.match.spec import DEFAULT_EXCHANGES, MAX_EXCHANGES, ChatOrder, sizes_in_words
from comity.players.config import PlayerConfig
from comity.safe_text import folded

MAX_MATCHES = 10**9

Size = Annotated[int, Field(ge=MIN_PLAYERS, le=MAX_PLAYERS)]


class Plan(BaseModel):
    """The settings that decide what is played.

    With `until_settled`, the number of matches or episodes is only a limit, and none by default.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    players: tuple[PlayerConfig, ...] = ()
    until_settled: bool = False
    # The difference that is too small to matter. None is the default of the metric that ranks.
    margin: float | None = None
    # With this, the run stops once `compare --gate` can pass or fail this player.
    gate: str | None = None

    @model_validator(mode="after")
    def _can_settle(self) -> Self:
        if self.margin is not None and not 0 < self.margin < inf:
            raise InputError(
                f"The margin must be a number above 0, not {self.margin:g}. No number of matches "
                "can show that two players are exactly equal."
            )
        if self.margin is not None and not self.until_settled:
            raise InputError("--margin says when a run may stop, so it needs --until-settled.")
        if self.gate is not None and not self.until_settled:
            raise InputError("--gate says when a run may stop, so it needs --until-settled.")
        if self.gate is not None and (len(self.names) != 2 or self.gate not in self.names):
            raise InputError(
                "--gate needs a run of exactly two players, and the name of one of them. This "
                f"run's players are: {', '.join(self.names) or 'none'}."
            )
        return self

    @property
    def limit(self) -> int | None:
        """The number of matches or episodes, if one was given."""
        counts = self.model_fields_set & {"matches", "episodes"}
        return next((getattr(self, name) for name in counts), None)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(config.name for config in self.players)

    def with_seed(self, seed: int) -> Self:
        return self.model_copy(update={"seed": seed})


class Tournament(Plan):
    """All that decides which matches are played. Every match seats all `required` players."""

    # Given as names, as `py:module:Name` or as bundles, and kept as names.
    games: tuple[Any, ...] = DEFAULT_GAMES
    # Fixed opponents. Each of `players` then meets only them, on the same setups as the others.
    against: tuple[PlayerConfig, ...] = ()
    min_size: Size = MIN_PLAYERS
    max_size: Size | None = None
    required: tuple[str, ...] = ()
    matches: Annotated[int, Field(ge=1, le=MAX_MATCHES)] | None = None
    chat: Annotated[int, Field(ge=0, le=MAX_EXCHANGES)] = DEFAULT_EXCHANGES
    chat_order: ChatOrder = "turns"
    seed: int = 0
    _sources: dict[str, GameSource] = PrivateAttr(default_factory=dict)

    @field_validator("players", "against")
    @classmethod
    def _in_name_order(cls, players: tuple[PlayerConfig, ...]) -> tuple[PlayerConfig, ...]:
        refuse_same_names(players)
        return tuple(sorted(players, key=lambda config: config.name))

    @model_validator(mode="after")
    def _known_games(self) -> Self:
        found = dict(map(resolve_game, self.games))
        if not found:
            raise InputError(f"No game is named. Choose from {', '.join(GAMES)}.")
        object.__setattr__(self, "games", tuple(sorted(found, key=game_order)))
        self._sources = {name: source for name, source in found.items() if source}
        return self

    @model_validator(mode="after")
    def _has_matches(self) -> Self:
        refuse_same_names(self.everyone)
        if not self.players:
            raise InputError("Name the players with --player, such as --player bot:random.")
        if self.against and self.required:
            raise InputError("--against decides who is in each match, so it takes no --required.")
        required = tuple(sorted(set(map(self._player_named, self.required))))
        object.__setattr__(self, "required", required)
        if not self.sizes:
            raise InputError(f"No match can be planned: {self._why_empty()}")
        for name, sizes in self._game_sizes.items():
            if not any(size in sizes for size in self.sizes):
                raise InputError(
                    f"{name} seats {sizes_in_words(find_game(name))}, but this run's matches would "
                    f"have {' to '.join(map(str, sorted({self.sizes[0], self.sizes[-1]})))} "
                    "players. Add players, or change min_size and max_size."
                )
        return self

    @property
    def game_sources(self) -> dict[str, GameSource]:
        return self._sources

    @property
    def games_by_size(self) -> dict[int, tuple[str, ...]]:
        """The games that are played at each size, where there are any."""
        fits = self._game_sizes
        found = {size: tuple(name for name in fits if size in fits[name]) for size in self.sizes}
        return {size: games for size, games in found.items() if games}

    @property
    def _game_sizes(self) -> dict[str, range]:
        return {name: find_game(name).sizes for name in self.games}

    @property
    def everyone(self) -> tuple[PlayerConfig, ...]:
        return (*self.players, *self.against)

    @property
    def sizes(self) -> range:
        """The group sizes that these players can fill."""
        smallest = max(self.min_size, len(self.required))
        return range(smallest, min(self._largest, self._seats) + 1)

    @property
    def _seats(self) -> int:
        return len(self.against) + 1 if self.against else len(self.players)

    @property
    def _largest(self) -> int:
        return self.max_size or max(5, self.min_size, *(s[0] for s in self._game_sizes.values()))

    def _player_named(self, given: str) -> str:
        for spelling in (str.casefold, folded):
            for name in self.names:
                if spelling(name) == spelling(given):
                    return name
        raise InputError(f"{given!r} is required, but the players are {', '.join(self.names)}.")

    def _why_empty(self) -> str:
        if self.min_size > self._largest:
            return f"min_size {self.min_size} is above max_size {self._largest}. Lower it."
        if self._seats < self.min_size:
            return (
                f"a match needs {self.min_size} players, and only {self._seats} can play in one. "
                "Add players, such as --player bot:random."
            )
        return f"{len(self.required)} required players do not fit in a match. Raise max_size."


def refuse_same_names(players: Iterable[PlayerConfig]) -> None:
    for name, count in Counter(config.name.casefold() for config in players).items():
        if count > 1:
            raise InputError(
                f"Two players are named {name}. Tell them apart with NAME=KIND:DETAIL."
            )
