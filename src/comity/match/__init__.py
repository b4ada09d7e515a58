"""A match as a state machine without I/O: it lists waiting requests and takes replies."""

from comity.match.engine import Match
from comity.match.record import MatchRecord
from comity.match.request import Message, Reply, Request, Situation
from comity.match.spec import MatchSpec

__all__ = ["Match", "MatchRecord", "MatchSpec", "Message", "Reply", "Request", "Situation"]
