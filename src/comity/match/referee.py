"""Waiting requests and retries, which a match and a market episode share, and that episode."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from comity.errors import InputError, WrongType
from comity.games.form import InvalidAction
from comity.market import Market, read_action, to_json
from comity.market.engine import EpisodeRecord, EpisodeStep
from comity.market.tasks import PLAYER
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
        # Why each invalid reply so far was refused, in the order in which they came.
        self.reasons_refused: tuple[str, ...] = ()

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
        self._judge(player, request, reply)

    def _judge(self, player: str, request: R, reply: Reply) -> None:
        """Takes a reply's answer, or refuses it."""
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
        self.reasons_refused += (reason,)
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


class _Order(NamedTuple):
    """Without an action, the step is spent as invalid, and `error` says why."""

    action: dict[str, Any] | None
    reasoning: str
    error: str | None = None


class MarketMatch(Referee[MarketRequest]):
    """One episode. An invalid action costs its step; a cut-off reply is asked for again."""

    def __init__(
        self, market: Market, seed: int, watch: Callable[[EpisodeStep], object] | None = None
    ) -> None:
        super().__init__((PLAYER,))
        self.market, self._seed, self._watch = market, seed, watch
        self._steps: list[EpisodeStep] = []
        self._cut_off = 0
        self._latest = self.pending[PLAYER] = MarketRequest(market.reset(seed))

    def situation(self, player: str) -> MarketRequest:
        return MarketRequest(self._latest.observation)

    def record(self, agent: str) -> EpisodeRecord:
        """The steps played so far."""
        market = self.market
        return EpisodeRecord(
            agent=agent,
            task_id=market.task.task_id,
            rules=market.rules.name,
            version=market.rules.version,
            seed=self._seed,
            steps=tuple(self._steps),
            grade=market.grade_so_far(),
        )

    def _read(self, request: MarketRequest, reply: Reply) -> _Order:
        try:
            return _Order(to_json(read_action(reply.action)), reasoning_in(reply))
        except InputError as fault:
            raise InvalidAction(str(fault)) from None

    def _take(self, request: MarketRequest, answer: _Order) -> None:
        result = self.market.step(answer.action)
        error = answer.error or result.info.error
        if error and not answer.error:
            self.reasons_refused += (error,)
        step = EpisodeStep(
            answer.action, result.reward, error and storable(error), answer.reasoning, self._cut_off
        )
        self._steps.append(step)
        self._latest, self._cut_off = MarketRequest(result.observation, error), 0
        if not self.market.done:
            self.pending[PLAYER] = self._latest
        if self._watch is not None:
            self._watch(step)

    def _note_invalid(self, request: MarketRequest, reply: Reply, reason: str) -> None:
        self._cut_off += bool(reply.cut_off)

    def _insists(self, request: MarketRequest) -> bool:
        return False

    def _again(self, request: MarketRequest, reason: str) -> MarketRequest:
        return MarketRequest(request.observation, reason)

    def _default(self, request: MarketRequest, last: Reply, reason: str) -> _Order:
        return _Order(None, reasoning_in(last), reason)
