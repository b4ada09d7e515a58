"""The arena's bots, by name. The market's are in `comity.bots.market`."""

from comity.bots.base import Bot
from comity.bots.characters import (
    Cooperator,
    Liar,
    RandomBot,
    Reciprocator,
    Strategist,
    Stubborn,
)
from comity.errors import InputError
from comity.games import bundle_of
from comity.match import Reply, Request
from comity.safe_text import excerpt

__all__ = ["ARENA_BOTS", "PLAIN_BOTS", "Bot", "find_bot"]

_CHARACTERS: tuple[Bot, ...] = (
    RandomBot(),
    Cooperator(),
    Reciprocator(),
    Stubborn(),
    Liar(),
    Strategist(),
)


class BuiltInBot(Bot):
    """Plays as the game's own bot of this name if there is one, and otherwise as `character`."""

    def __init__(self, character: Bot, name: str | None = None) -> None:
        self.name = name or character.name
        self.character = character
        # The game that it last played, and who played it, since the next request is likely alike.
        self._latest: tuple[object, Bot] = None, character

    def reply(self, request: Request) -> Reply:
        bundle = bundle_of(request.view)
        latest, bot = self._latest
        if bundle is not latest:
            own = (b for b in bundle.bots if b.name == self.name)
            bot = next(own, self.character)
            self._latest = bundle, bot
        return bot.reply(request)


PLAIN_BOTS = tuple(each.name for each in _CHARACTERS)
_BUILT_IN = (
    *map(BuiltInBot, _CHARACTERS),
    # The exam's baselines. In a game that has none of its own, the nearest plain bot stands in.
    BuiltInBot(BuiltInBot(Strategist()), "scholar"),
    BuiltInBot(BuiltInBot(Stubborn()), "mindless"),
)

ARENA_BOTS: dict[str, Bot] = {each.name: each for each in _BUILT_IN}


def find_bot(name: str) -> Bot:
    """The built-in arena bot of this name, whose `reply(request)` gives a `Reply`."""
    known = str(name).strip().lower().removeprefix("bot:")
    if known not in ARENA_BOTS:
        choices = ", ".join(ARENA_BOTS)
        raise InputError(f"The arena has no bot {excerpt(name)}. Choose from {choices}.")
    return ARENA_BOTS[known]
