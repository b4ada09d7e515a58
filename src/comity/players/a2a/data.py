"""A seat's requests as data, for a purple agent whose card asks for them.

Bots and Python classes read no text. The data rides in a message's metadata as one JSON string,
since A2A's own data values would turn 3 into 3.0, and it holds only what the seat may know.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from comity.games import GAMES, find_game
from comity.games.base import AnyGame
from comity.market import Observation
from comity.match import AnyRequest, MarketRequest, Match, MatchSpec, Reply, Request, Situation
from comity.text.completion import Completion, CutOff

# The version rises when the layout changes, so that unequal releases fall back on text.
EXTENSION = "urn:comity:seat-data:v1"

S = TypeVar("S", bound=Situation)


@dataclass(frozen=True, slots=True)
class SeatData:
    """At most one of `request` and `observation`. `last` is set when the match or episode ends."""

    request: Request | None = None
    final: Situation | None = None
    observation: Observation | None = None
    error: str | None = None
    last: bool = False

    @classmethod
    def of(cls, now: Situation | MarketRequest, sent: AnyRequest | None) -> "SeatData":
        if isinstance(now, MarketRequest):
            return cls(observation=now.observation, error=now.rejection)
        new = since(now, sent if isinstance(sent, Request) else None)
        return cls(request=new) if isinstance(new, Request) else cls(final=new)

    def text(self) -> str:
        return _DATA.dump_json(self, exclude_defaults=True, warnings=False).decode()


_DATA = TypeAdapter(SeatData)
_REPLY = TypeAdapter(Reply)


def read_seat_data(text: str) -> SeatData:
    """Raises `ValueError` for anything but what `SeatData.text` writes."""
    data = _DATA.validate_json(text)
    request, final = data.request, data.final
    return replace(data, request=request and _typed(request), final=final and _typed(final))


def since(now: S, previous: Situation | None) -> S:
    """Without the messages and moves that were sent before, so that no request grows."""
    if previous is None:
        return now
    messages, moves = now.messages[len(previous.messages) :], now.moves[len(previous.moves) :]
    return replace(now, messages=messages, moves=moves)


def restored(part: S, previous: Situation | None) -> S:
    """The inverse of `since`."""
    if previous is None:
        return part
    messages, moves = previous.messages + part.messages, previous.moves + part.moves
    return replace(part, messages=messages, moves=moves)


def read_answer(completion: Completion) -> Reply:
    if completion.truncated:
        return Reply(problem=str(CutOff()), cut_off=True)
    try:
        return _REPLY.validate_python(json.loads(completion.text))
    except (ValueError, RecursionError):
        return Reply(problem=f"It is not a reply in the layout of {EXTENSION}.")


def _typed(situation: S) -> S:
    view = situation.view
    game = view.get("game") if isinstance(view, dict) else None
    if not isinstance(game, str) or game not in GAMES:
        raise ValueError("the view names no known game")
    rules = find_game(game, view.get("version", 1))
    return replace(situation, view=_view_adapter(rules).validate_python(view))


@cache
def _view_adapter(rules: AnyGame) -> TypeAdapter[Any]:
    match = Match(MatchSpec(rules.name, rules.sizes[0], version=rules.version))
    return TypeAdapter(type(match.situation(match.players[0]).view))
