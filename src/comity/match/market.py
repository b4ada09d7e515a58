"""One market episode, driven as a match is: it lists a waiting request and takes replies."""

from collections.abc import Callable
from typing import Any, NamedTuple

from comity.errors import InputError
from comity.games.form import InvalidAction
from comity.market import Market, read_action, to_json
from comity.market.record import EpisodeRecord, EpisodeStep
from comity.market.tasks import PLAYER
from comity.match.referee import Referee, reasoning_in
from comity.match.request import MarketRequest, Reply
from comity.safe_text import storable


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
        market = self.market
        return EpisodeRecord(
            agent=agent,
            task_id=market.task.task_id,
            rules=market.rules.name,
            version=market.rules.version,
            seed=self._seed,
            steps=tuple(self._steps),
            grade=market.grade(),
        )

    def _read(self, request: MarketRequest, reply: Reply) -> _Order:
        try:
            return _Order(to_json(read_action(reply.action)), reasoning_in(reply))
        except InputError as fault:
            raise InvalidAction(str(fault)) from None

    def _take(self, request: MarketRequest, answer: _Order) -> None:
        result = self.market.step(answer.action)
        error = answer.error or result.info.error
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
