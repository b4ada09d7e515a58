"""A scripted bot as a player."""

from comity.bots import ARENA_BOTS
from comity.bots.market import MARKET_BOTS, MarketBot, make_market_bot
from comity.errors import InputError
from comity.market import Market, Observation
from comity.match import Reply, Request
from comity.players.base import ArenaSeat, MarketSeat, Player, RunKind
from comity.providers.journal import Journal
from comity.safe_text import excerpt
from comity.text.market import Order


class BotSeat(ArenaSeat):
    def __init__(self, name: str) -> None:
        self.bot = ARENA_BOTS[name]

    async def reply(self, request: Request) -> Reply:
        return self.bot.reply(request)


class BotTrader(MarketSeat):
    def __init__(self, bot: MarketBot) -> None:
        self._bot = bot

    async def trade(self, observation: Observation, error: str | None) -> Order:
        return Order(self._bot.act(observation))


class BotPlayer(Player):
    def require(self, part: RunKind) -> None:
        bots = ARENA_BOTS if part == "arena" else MARKET_BOTS
        if self.config.detail not in bots:
            raise InputError(
                f"The {part} has no bot {excerpt(self.config.detail)}. "
                f"Choose from {', '.join(bots)}."
            )

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return BotSeat(self.config.detail)

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return BotTrader(make_market_bot(self.config.detail, market))
