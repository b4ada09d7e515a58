"""A benchmark and training ground for the social intelligence of AI agents.

These names are public, as are those in docs/reference/python.md. Any other may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from comity.garbage import rare_collections

if TYPE_CHECKING:
    from comity.bots import find_bot as bot
    from comity.conformance import check_game
    from comity.errors import InputError, StoppedShort
    from comity.evaluate import branch, run_arena, run_exam, run_influence, run_market
    from comity.market import Market, MarketAction, Observation
    from comity.match import Match, MatchSpec, Reply, Request
    from comity.providers.call import Overflow
    from comity.scaffold import model

    __version__: str

__all__ = [
    "InputError",
    "Market",
    "MarketAction",
    "Match",
    "MatchSpec",
    "Observation",
    "Overflow",
    "Reply",
    "Request",
    "StoppedShort",
    "bot",
    "branch",
    "check_game",
    "model",
    "run_arena",
    "run_exam",
    "run_influence",
    "run_market",
]

_HOMES = {
    "bot": "bots",
    "check_game": "conformance",
    "model": "scaffold",
    "Overflow": "providers.call",
    **dict.fromkeys(("InputError", "StoppedShort"), "errors"),
    **dict.fromkeys(("branch", "run_arena", "run_exam", "run_influence", "run_market"), "evaluate"),
    **dict.fromkeys(("Market", "MarketAction", "Observation"), "market"),
    **dict.fromkeys(("Match", "MatchSpec", "Reply", "Request"), "match"),
}


def __getattr__(name: str) -> object:
    # On first use, so that the command line starts without the heavy libraries.
    if name == "__version__":
        return import_module("importlib.metadata").version("comity")
    if name not in _HOMES:
        raise AttributeError(f"module 'comity' has no attribute {name!r}")
    with rare_collections():
        home = import_module(f"comity.{_HOMES[name]}")
    return getattr(home, "find_bot" if name == "bot" else name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
