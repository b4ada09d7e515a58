"""A match as a state machine without I/O: it lists waiting requests and takes replies."""

from comity.games.phases import Message
from comity.match.engine import Match
from comity.match.record import MatchRecord
from comity.match.request import AnyRequest, MarketRequest, Reply, Request, Situation
from comity.match.spec import MatchSpec

__all__ = [
    "AnyRequest",
    "MarketRequest",
    "Match",
    "MatchRecord",
    "MatchSpec",
    "Message",
    "Reply",
    "Request",
    "Situation",
]
