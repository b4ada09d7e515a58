"""The arena and the market as environments for reinforcement learning, in numbers or in text."""

from importlib import import_module
from typing import TYPE_CHECKING

from comity.errors import require_extra

if TYPE_CHECKING:
    from comity.rl.encoding import action_mask, decode, encode
    from comity.rl.numeric import arena_env, market_env, parallel_env
    from comity.rl.text import text_env

__all__ = ["action_mask", "arena_env", "decode", "encode", "market_env", "parallel_env", "text_env"]

_HOMES = {
    **dict.fromkeys(("arena_env", "market_env", "parallel_env"), "numeric"),
    **dict.fromkeys(("action_mask", "decode", "encode"), "encoding"),
    "text_env": "text",
}


def __getattr__(name: str) -> object:
    # On first use, since the text environment needs no extra.
    if name not in _HOMES:
        raise AttributeError(f"module 'comity.rl' has no attribute {name!r}")
    if name != "text_env":
        require_extra("rl")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found
