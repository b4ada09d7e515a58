"""A scripted bot as a player."""

from collections.abc import Callable
from typing import Any

from comity.bots import ARENA_BOTS, find_bot
from comity.bots.market import MARKET_BOTS, make_market_bot
from comity.errors import InputError
from comity.market import Market
from comity.match import AnyRequest, Reply
from comity.match.request import RunKind
from comity.players.base import Player, Seat
from comity.providers.journal import Journal
from comity.safe_text import excerpt


class BotSeat(Seat):
    """`answer` needs no event loop, so a match can skip the cost of a task."""

    def __init__(self, answer: Callable[[Any], Reply]) -> None:
        self.answer = answer

    async def reply(self, request: AnyRequest) -> Reply:
        return self.answer(request)


class BotPlayer(Player):
    def require(self, part: RunKind) -> None:
        bots = ARENA_BOTS if part == "arena" else MARKET_BOTS
        if self.config.detail not in bots:
            raise InputError(
                f"The {part} has no bot {excerpt(self.config.detail)}. "
                f"Choose from {', '.join(bots)}."
            )

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        name = self.config.detail
        if market is None:
            return BotSeat(find_bot(name).reply)
        trader = make_market_bot(name, market)
        return BotSeat(lambda request: Reply(action=trader.act(request.observation)))
