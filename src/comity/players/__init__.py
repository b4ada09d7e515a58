"""Whoever can take a seat. Each kind is imported only when it is named."""

from importlib import import_module
from typing import TYPE_CHECKING

from comity.errors import InputError
from comity.players.config import MODEL_KINDS, PlayerConfig

if TYPE_CHECKING:
    from comity.players.base import Player

_CLASSES = {
    "bot": ("base", "BotPlayer"),
    "py": ("python", "PythonPlayer"),
    "a2a": ("a2a.player", "A2APlayer"),
    **dict.fromkeys(MODEL_KINDS, ("model", "ModelPlayer")),
}


def make_player(config: PlayerConfig) -> "Player":
    """Makes any player but a person, who needs a run to attend to the terminal."""
    if config.kind == "human":
        raise InputError(
            f"{config.name} is a person, who can be a player only in comity run, exam and market."
        )
    module, name = _CLASSES[config.kind]
    player: Player = getattr(import_module(f"{__name__}.{module}"), name)(config)
    return player
