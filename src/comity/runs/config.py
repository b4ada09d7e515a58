"""What a tournament is, as flags or a TOML file state it."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, GAMES, find_game
from comity.games.base import MAX_PLAYERS, MIN_PLAYERS
from comity.match.spec import DEFAULT_EXCHANGES, MAX_EXCHANGES
from comity.players.config import PlayerConfig

MAX_MATCHES = 10**9

Size = Annotated[int, Field(ge=MIN_PLAYERS, le=MAX_PLAYERS)]


class Tournament(BaseModel):
    """All that decides which matches are played. Every match seats all `required` players."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    players: tuple[PlayerConfig, ...] = ()
    games: tuple[str, ...] = DEFAULT_GAMES
    min_size: Size = MIN_PLAYERS
    max_size: Size | None = None
    required: tuple[str, ...] = ()
    matches: Annotated[int, Field(ge=1, le=MAX_MATCHES)] | None = None
    chat: Annotated[int, Field(ge=0, le=MAX_EXCHANGES)] = DEFAULT_EXCHANGES
    seed: int = 0

    @field_validator("players")
    @classmethod
    def _in_name_order(cls, players: tuple[PlayerConfig, ...]) -> tuple[PlayerConfig, ...]:
        refuse_twins(players)
        return tuple(sorted(players, key=lambda config: config.name))

    @field_validator("games")
    @classmethod
    def _known_games(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        chosen = {find_game(name).name for name in names}
        if not chosen:
            raise InputError(f"No game is named. Choose from {', '.join(GAMES)}.")
        return tuple(name for name in GAMES if name in chosen)

    @model_validator(mode="after")
    def _has_matches(self) -> Self:
        known = {name.casefold(): name for name in self.names}
        for name in self.required:
            if name.casefold() not in known:
                raise InputError(f"{name!r} is required, but the players are {list(self.names)}.")
        required = tuple(sorted({known[name.casefold()] for name in self.required}))
        object.__setattr__(self, "required", required)
        if not self.sizes:
            raise InputError(f"No match can be planned: {self._why_empty()}")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(config.name for config in self.players)

    @property
    def sizes(self) -> range:
        """The table sizes that these players can fill."""
        smallest = max(self.min_size, len(self.required))
        return range(smallest, min(self._largest, len(self.players)) + 1)

    @property
    def _largest(self) -> int:
        return self.max_size or max(5, self.min_size)

    def _why_empty(self) -> str:
        if self.min_size > self._largest:
            return f"min_size {self.min_size} is above max_size {self._largest}. Lower it."
        if len(self.players) < self.min_size:
            return (
                f"a table needs {self.min_size} players, and {len(self.players)} are named. "
                "Add players, such as --player bot:random."
            )
        return f"{len(self.required)} required players do not fit a table. Raise max_size."


def refuse_twins(players: Iterable[PlayerConfig]) -> None:
    for name, count in Counter(config.name.casefold() for config in players).items():
        if count > 1:
            raise InputError(
                f"Two players are named {name}. Tell them apart with NAME=KIND:DETAIL."
            )
