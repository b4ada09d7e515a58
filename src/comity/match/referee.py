"""What an arena match and a market episode share: waiting requests, and asking again."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from comity.errors import WrongType
from comity.games.form import InvalidAction
from comity.match.request import (
    MAX_REASONING_CHARS,
    TRIES,
    MarketRequest,
    Reply,
    Request,
)
from comity.safe_text import storable

R = TypeVar("R", Request, MarketRequest)


class Referee(ABC, Generic[R]):
    """A pure function of its seed and its replies, in whatever order the replies arrive.

    `pending` maps a player's name to the one request that waits for it.
    """

    def __init__(self, players: tuple[str, ...]) -> None:
        self.players = players
        self.pending: dict[str, R] = {}
        self._refusals: dict[str, int] = {}

    @property
    def done(self) -> bool:
        return not self.pending

    def submit(self, player: str, reply: Reply) -> None:
        """Answers a player's request. A reply of the wrong type raises, and the request waits."""
        request = self.pending[player]
        if not isinstance(reply, Reply):
            raise WrongType(f"submit takes a comity.Reply, not {type(reply).__name__}.")
        if (fault := reply.wrong_type(request.kind)) is not None:
            raise WrongType(fault)
        try:
            if reply.problem is not None:
                raise InvalidAction(reply.problem)
            answer = self._read(request, reply)
        except InvalidAction as error:
            del self.pending[player]
            self._refuse(player, request, reply, str(error))
        else:
            del self.pending[player]
            self._refusals.pop(player, None)
            self._take(request, answer)

    def _refuse(self, player: str, request: R, reply: Reply, reason: str) -> None:
        """Records an invalid reply, then asks again or plays the default."""
        self._note_invalid(request, reply, reason)
        refusals = self._refusals.pop(player, 0) + 1
        if refusals < TRIES and (reply.cut_off or reply.ask_again or self._insists(request)):
            self._refusals[player] = refusals
            self.pending[player] = self._again(request, reason)
        else:
            self._take(request, self._default(request, reply, reason))

    @abstractmethod
    def situation(self, player: str) -> Any:
        """What the seat knows now, or knew when it left the game."""

    @abstractmethod
    def _read(self, request: R, reply: Reply) -> Any:
        """The answer that a reply gives, or `InvalidAction`. It changes nothing."""

    @abstractmethod
    def _take(self, request: R, answer: Any) -> None: ...

    @abstractmethod
    def _note_invalid(self, request: R, reply: Reply, reason: str) -> None: ...

    @abstractmethod
    def _insists(self, request: R) -> bool:
        """Whether every invalid reply to this request is asked for again."""

    @abstractmethod
    def _again(self, request: R, reason: str) -> R: ...

    @abstractmethod
    def _default(self, request: R, last: Reply, reason: str) -> Any:
        """The answer of a seat that has had its last try."""


def reasoning_in(reply: Reply) -> str:
    return storable(reply.reasoning, MAX_REASONING_CHARS) if reply.reasoning else ""
