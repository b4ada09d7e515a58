"""A market episode in words."""

import json
from copy import copy
from typing import Self

from comity.market import Market, Observation, Reward, to_json
from comity.match import MarketRequest, Reply
from comity.rl.text.episode import (
    NO_REWARD,
    Fields,
    TextEpisode,
    TextStep,
    completion_in,
    strict_parts,
)
from comity.rl.text.settings import MarketSetup
from comity.safe_text import storable
from comity.text.completion import Completion
from comity.text.prompt_sets import PROMPT_SETS
from comity.text.replies import read_reply

ENDED = "The episode has ended."


class MarketEpisode(TextEpisode):
    """The buyer's episode. A reply that cannot be read spends its step, even if it was cut off."""

    def __init__(self, setup: MarketSetup) -> None:
        super().__init__(setup)
        self.market = Market(setup.task_id, setup.rules)
        self.seen = self.market.reset(self.seed)
        self._with_text, self._prompt_version = setup.text, setup.prompt_version
        self._previous: Observation | None = None
        self._error: str | None = None
        self._refused = 0

    def answer(self, action: Fields) -> None:
        order = _order(MarketRequest(self.seen), action)
        had_ended, result = self.market.done, self.market.step(order.action)
        info = result.info
        self._previous, self.seen = self.seen, result.observation
        self._error = info.error and storable(order.problem or info.error)
        self._refused += info.error is not None
        self.steps, self.metrics = info.step, info.metrics
        if not self.is_strict:
            self.reward, self.total_reward = result.reward, info.cumulative_reward
        elif result.done and not had_ended:
            parts = strict_parts({"score": self.market.grade().score}, self._refused / self.steps)
            self.total_reward = sum(parts.values())
            self.reward = Reward(self.total_reward, parts, result.reward.message)
        else:
            self.reward = NO_REWARD

    def finish_step(self) -> None:
        seen, previous, done = self.seen, self._previous, self.market.done
        briefing, prompt = None, ""
        request = MarketRequest(seen, self._error)
        prompts = PROMPT_SETS["market"][self._prompt_version](self.structured)
        if self._with_text:
            if previous:
                prompts.answered(MarketRequest(previous))
            briefing = None if previous else prompts.briefing(request)
            prompt = ENDED if done else prompts.prompt(request)
        self.shown = TextStep(
            briefing,
            prompt,
            None if done else MarketRequest.kind,
            # It is as long as all the rest, and only a model that is held to it needs it.
            prompts.schema(request, None) if self.structured and not done else None,
            self._error,
            self.reward.value,
            to_json(self.market.grade()) if done else None,
        )

    def copy(self) -> Self:
        twin = copy(self)
        twin.market = self.market.copy()
        return twin


def _order(request: MarketRequest, action: Fields) -> Reply:
    if completion := completion_in(action):
        return read_reply(request, completion)
    if "decision" not in action:
        return Reply(action=action)
    try:  # a structured reply that the client has parsed
        return read_reply(request, Completion(json.dumps(action)))
    except RecursionError:
        return Reply(problem="It is nested too deep.")
