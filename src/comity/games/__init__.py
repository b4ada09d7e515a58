"""What a game is, and the registry that finds one. The games themselves are in `comity.arena`."""

from comity.games.registry import (
    DEFAULT_GAMES,
    GAMES,
    GameBundle,
    bundle_of,
    find_bundle,
    find_game,
    game_of,
    installed_game,
    story_of,
)

__all__ = [
    "DEFAULT_GAMES",
    "GAMES",
    "GameBundle",
    "bundle_of",
    "find_bundle",
    "find_game",
    "game_of",
    "installed_game",
    "story_of",
]
