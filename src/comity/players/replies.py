"""An agent's replies as JSON, and the seat that holds it to those it has already given."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from numbers import Integral
from typing import Any

from comity.market import MarketAction
from comity.match import AnyRequest, MarketRequest, Reply, Situation
from comity.match.request import MAX_REASONING_CHARS
from comity.players.base import Seat
from comity.providers.journal import Journal
from comity.providers.secret import without_secrets
from comity.safe_text import storable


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
        return Reply(**json.loads(text))

    async def leave(self, final: Situation | MarketRequest) -> None:
        await self._seat.leave(final)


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
    if isinstance(value, MarketAction):
        return _plain_fields(value)
    if hasattr(value, "__float__"):  # NumPy's numbers too
        with suppress(TypeError, ValueError, OverflowError):
            return int(value) if isinstance(value, Integral) else float(value)
    return f"<{type(value).__name__}>"


def _plain_fields(value: Reply | MarketAction) -> dict[str, Any]:
    return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
