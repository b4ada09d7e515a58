"""The arena and the market as environments for reinforcement learning, in numbers or in text."""

from importlib import import_module
from typing import TYPE_CHECKING

from comity.errors import require_extra

if TYPE_CHECKING:
    from comity.rl.arena import arena_env, parallel_env
    from comity.rl.coding import action_mask, decode, encode
    from comity.rl.market import market_env
    from comity.rl.text.env import text_env

__all__ = ["action_mask", "arena_env", "decode", "encode", "market_env", "parallel_env", "text_env"]

_HOMES = {
    **dict.fromkeys(("arena_env", "parallel_env"), "arena"),
    **dict.fromkeys(("action_mask", "decode", "encode"), "coding"),
    "market_env": "market",
    "text_env": "text.env",
}


def __getattr__(name: str) -> object:
    # On first use, since the text environment needs no extra.
    if name not in _HOMES:
        raise AttributeError(f"module 'comity.rl' has no attribute {name!r}")
    if name != "text_env":
        require_extra("rl")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found
