"""The interface of every player, bots as players, and the journalling of stateful replies."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from comity.bots import ARENA_BOTS, find_bot
from comity.bots.market import MARKET_BOTS, make_market_bot
from comity.errors import InputError
from comity.market import Market, MarketAction
from comity.match import AnyRequest, MarketRequest, Reply, Situation
from comity.match.request import MAX_REASONING_CHARS, RunKind
from comity.players.caller import Journal
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.providers.secret import without_secrets
from comity.safe_text import excerpt, storable

if TYPE_CHECKING:
    from comity.players.conversation import Conversation


class Seat(ABC):
    """One player in one seat of one match or market episode. It gets one request at a time."""

    @abstractmethod
    async def reply(self, request: AnyRequest) -> Reply: ...

    async def leave(self, final: Situation | MarketRequest) -> None:
        """Tells the player how the match or episode ended. An abandoned one never calls it."""
        return


class Player(ABC):
    """A bot, a language model, an A2A agent or a user's class, for the length of a run."""

    # A stateful player has a memory that the journal cannot restore. When its match resumes, it is
    # sent every request again, and its `CommittedSeat` plays its earlier replies.
    stateful: ClassVar[bool] = False
    # The digest of an A2A agent's card, once `check` has read it.
    card: str | None = None

    def __init__(self, config: PlayerConfig) -> None:
        self.config = config
        self.name = config.name

    @abstractmethod
    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        """Makes a seat for a match, or for an episode of `market`, which only an oracle reads."""

    @property
    def reads_text(self) -> bool:
        """Whether it can hold a `conversation`, as a model or a text agent can."""
        return self.config.kind in MODEL_KINDS

    def conversation(self, system: str, journal: Journal) -> "Conversation":
        """Starts a conversation in words, for a player that `reads_text`."""
        raise NotImplementedError

    def require(self, part: RunKind) -> None:
        """Raises `InputError` if this player cannot play there."""
        return

    async def check(self) -> None:
        """Finds out before the first match whether this player can be reached. It is free."""
        return

    async def probe(self, journal: Journal) -> None:
        """Makes one small call that proves the key and the settings, where `check` cannot."""
        return

    async def close(self) -> None:
        """Releases its connections."""
        return


class BotSeat(Seat):
    """A bot's seat. Its `answer` needs no event loop, so a match can skip the cost of a task."""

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


class CommittedSeat(Seat):
    """Journals each reply of a stateful player, and plays the journalled one on a later try.

    Otherwise an agent could watch a match, break it off, and play it again knowing the others'
    moves. Every request is still sent, so that its new instance or context has the history. A reply
    is stored before the match sees it, so no try shows the agent more than it knew when it replied.
    """

    def __init__(self, seat: Seat, journal: Journal) -> None:
        self._seat, self._journal, self._number = seat, journal, 0

    async def reply(self, request: AnyRequest) -> Reply:
        new = await self._seat.reply(request)
        if self._number < len(self._journal.replies):
            text = self._journal.replies[self._number]
        else:
            text = reply_as_json(new)
            await self._journal.keep(self._number, text)
        self._number += 1
        # The first try reads it back too, so that the other seats get the same requests in each.
        return _reply_of(json.loads(text))

    async def leave(self, final: Situation | MarketRequest) -> None:
        await self._seat.leave(final)


def _reply_of(parts: dict[str, Any]) -> Reply:
    following = tuple(map(_reply_of, parts.pop("following", ())))
    return Reply(**parts, following=following)


def reply_as_json(reply: Reply) -> str:
    """Writes whatever a player returned, without any key. Judging it is the referee's job."""
    try:
        parts = _plain_fields(reply)
        parts["reasoning"] = parts["reasoning"][:MAX_REASONING_CHARS]
        return json.dumps(parts)
    except Exception as fault:  # it may hold itself, and an agent's own classes may raise anything
        return json.dumps({"problem": f"The reply could not be read ({type(fault).__name__})."})


def _plain(value: Any) -> Any:
    """Converts a value to JSON's types. What has no such form becomes the name of its type."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return storable(without_secrets(value))
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items() if isinstance(key, str)}
    if isinstance(value, MarketAction | Reply):
        return _plain_fields(value)
    if hasattr(value, "__float__"):  # NumPy's numbers too
        with suppress(TypeError, ValueError, OverflowError):
            return int(value) if isinstance(value, Integral) else float(value)
    return f"<{type(value).__name__}>"


def _plain_fields(value: Reply | MarketAction) -> dict[str, Any]:
    return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
