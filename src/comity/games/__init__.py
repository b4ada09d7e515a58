"""The arena's rules, one file a game, with no prose and no I/O."""

from importlib import import_module

from comity.errors import InputError
from comity.games.base import AnyGame
from comity.safe_text import excerpt

_MODULES = (
    "survivor",
    "commons",
    "scheduler",
    "coalition",
    "hupi",
)

GAMES: dict[str, AnyGame] = {
    game.name: game for game in (import_module(f"{__name__}.{name}").GAME for name in _MODULES)
}


def find_game(name: str) -> AnyGame:
    """The game with this name or file name, in any case."""
    if name in GAMES:
        return GAMES[name]
    for game in GAMES.values():
        if name.strip().casefold() in (game.name.casefold(), game.module):
            return game
    raise InputError(f"There is no game {excerpt(name)}. Choose from {', '.join(GAMES)}.")
