"""Scripted players of the market. Only the oracle is given more than the observation."""

from comity.bots.market.base import MarketBot
from comity.bots.market.detective import Detective
from comity.bots.market.heuristic import Heuristic
from comity.bots.market.simple import Gullible, Oracle, Prober
from comity.errors import InputError
from comity.market import Market
from comity.safe_text import excerpt

__all__ = ["MARKET_BOTS", "MarketBot", "make_market_bot"]

MARKET_BOTS: dict[str, type[MarketBot]] = {
    "heuristic": Heuristic,
    "gullible": Gullible,
    "prober": Prober,
    "detective": Detective,
    "oracle": Oracle,
}


def make_market_bot(name: str, market: Market) -> MarketBot:
    """A bot for the episode that `market` was last reset to."""
    if name not in MARKET_BOTS:
        raise InputError(
            f"Unknown market bot {excerpt(name)}. Choose from: {', '.join(MARKET_BOTS)}."
        )
    bot = MARKET_BOTS[name]
    if issubclass(bot, Oracle):
        return bot(market.vendor_types(), market.rules)
    return bot(market.rules)
