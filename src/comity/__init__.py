"""A benchmark and training ground for the social intelligence of AI agents.

These names, and those that docs/api.md lists, are public. All else may change without notice.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comity.errors import InputError
    from comity.market import Market, MarketAction, Observation
    from comity.match import Match, MatchSpec, Reply, Request

__all__ = [
    "InputError",
    "Market",
    "MarketAction",
    "Match",
    "MatchSpec",
    "Observation",
    "Reply",
    "Request",
]

_HOMES = {
    "InputError": "errors",
    **dict.fromkeys(("Market", "MarketAction", "Observation"), "market"),
    **dict.fromkeys(("Match", "MatchSpec", "Reply", "Request"), "match"),
}


def __getattr__(name: str) -> object:
    # On first use, so that the command line starts without the market's libraries.
    if name not in _HOMES:
        raise AttributeError(f"module 'comity' has no attribute {name!r}")
    return getattr(import_module(f"comity.{_HOMES[name]}"), name)
