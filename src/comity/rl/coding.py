"""What a trained policy needs to play outside its environment, as a `py:` player."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comity.errors import InputError
from comity.games import game_of
from comity.games.base import View
from comity.games.form import Action
from comity.market import MarketAction, Observation
from comity.rl.arena_coding import ArenaCoder, arena_coder
from comity.rl.market_coding import MARKET_CODER, MarketCoder
from comity.rl.slots import Features, flat_mask

Seen = View | Observation


def encode(seen: Seen) -> Features:
    """A seat's view or a market observation, as its environment would show it."""
    coder, it = _coder(seen)
    return coder.encode(it)


def action_mask(seen: Seen) -> NDArray[np.bool_]:
    """Which values of each slot are open, with the slots end to end."""
    coder, it = _coder(seen)
    return flat_mask(coder.allowed(it))


def decode(seen: Seen, action: object) -> Action | MarketAction:
    """A member of the action space, as the move that a player returns."""
    coder, it = _coder(seen)
    return coder.decode(it, action)


def _coder(seen: Seen) -> tuple[ArenaCoder | MarketCoder, Any]:
    if isinstance(seen, Observation):
        return MARKET_CODER, seen
    if isinstance(seen, View):
        return arena_coder(game_of(seen), len(seen.players)), seen
    raise InputError(f"Pass request.view or a market observation, not a {type(seen).__name__}.")
