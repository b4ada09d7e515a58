"""A market episode in a session, and the published baseline."""

import json
from copy import copy
from dataclasses import fields
from typing import Any, Self

from comity.bots.market import make_market_bot
from comity.market import TASKS, Market, Observation, to_json
from comity.match import MarketRequest, Reply
from comity.safe_text import storable
from comity.serve.env.episode import Fields, ServedEpisode, completion_in
from comity.serve.env.models import MarketObservation
from comity.serve.env.settings import BaselineSetup, MarketSetup
from comity.text.completion import Completion
from comity.text.market import market_briefing, market_prompt, order_schema
from comity.text.replies import read_reply

ENDED = "The episode has ended."

_SEEN = tuple(field.name for field in fields(Observation))


class MarketEpisode(ServedEpisode):
    def __init__(self, setup: MarketSetup) -> None:
        super().__init__(setup)
        self._market = Market(setup.task_id, setup.rules)
        self._with_text = setup.text
        self._seen: Observation | None = None
        self._show(self._market.reset(self._seed), None)

    async def step(self, action: Fields) -> None:
        assert self._seen is not None
        order = _order(MarketRequest(self._seen), action)
        result = self._market.step(order.action)
        self.reward, info = result.reward, result.info
        self.steps, self.total_reward = info.step, info.cumulative_reward
        self.metrics = info.metrics
        self._show(result.observation, info.error and storable(order.problem or info.error))

    def copy(self) -> Self:
        twin = copy(self)
        twin._market = self._market.copy()
        return twin

    def details(self) -> dict[str, Any]:
        return to_json(self._market.state())

    def _show(self, seen: Observation, error: str | None) -> None:
        previous, self._seen, done = self._seen, seen, self._market.done
        briefing, prompt = None, ""
        if self._with_text:
            briefing = None if previous else market_briefing(seen)
            prompt = ENDED if done else market_prompt(seen, previous, error, self.structured)
        self.observation = MarketObservation(
            **{name: getattr(seen, name) for name in _SEEN},
            briefing=briefing,
            prompt=prompt,
            # It is as long as all the rest, and only a model that is held to it needs it.
            reply_schema=order_schema(seen, None) if self.structured and not done else None,
            error=error,
            grade=self._market.grade() if done else None,
            reward=self.reward.value if previous else None,
            done=done,
        )


def _order(request: MarketRequest, action: Fields) -> Reply:
    if completion := completion_in(action):
        return read_reply(request, completion)
    if "decision" not in action:
        return Reply(action=action)
    try:  # a structured reply that the client has parsed
        return read_reply(request, Completion(json.dumps(action)))
    except RecursionError:
        return Reply(problem="It is nested too deep.")


def baseline(setup: BaselineSetup) -> list[dict[str, Any]]:
    """The heuristic bot on every task."""
    rows = []
    for task_id in TASKS:
        market = Market(task_id, setup.rules)
        market.reset(setup.seed)
        bot = make_market_bot("heuristic", market)
        while not market.done:
            market.step(bot.act(market.observe()))
        grade, state = market.grade(), market.state()
        rows.append(
            {
                "task_id": task_id,
                "score": grade.score,
                "steps_taken": state.current_step,
                "cumulative_reward": state.cumulative_reward,
                "details": to_json(grade),
            }
        )
    return rows
