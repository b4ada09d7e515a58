"""Scripted players of the market. Only the oracle is given more than the observation."""

from comity.bots.market.base import MarketBot
from comity.bots.market.detective import Detective
from comity.bots.market.heuristic import Heuristic
from comity.bots.market.simple import Gullible, Oracle, Prober
from comity.errors import InputError
from comity.market import Market
from comity.safe_text import excerpt
from comity.versions import pick_version

__all__ = ["MARKET_BOTS", "MARKET_BOT_VERSIONS", "MarketBot", "make_market_bot"]

# Every released version stays here.
MARKET_BOT_VERSIONS: dict[str, dict[int, type[MarketBot]]] = {
    "heuristic": {1: Heuristic},
    "gullible": {1: Gullible},
    "prober": {1: Prober},
    "detective": {1: Detective},
    "oracle": {1: Oracle},
}
MARKET_BOTS = {name: pick_version(each, None, name) for name, each in MARKET_BOT_VERSIONS.items()}


def make_market_bot(name: str, market: Market, version: int | None = None) -> MarketBot:
    """A bot for the episode that `market` was last reset to."""
    if name not in MARKET_BOTS:
        raise InputError(
            f"Unknown market bot {excerpt(name)}. Choose from: {', '.join(MARKET_BOTS)}."
        )
    bot = pick_version(MARKET_BOT_VERSIONS[name], version, f"bot:{name}")
    if issubclass(bot, Oracle):
        return bot(market.vendor_types(), market.rules)
    return bot(market.rules)
