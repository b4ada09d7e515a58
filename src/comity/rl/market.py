"""The market as a Gymnasium environment."""

from copy import copy, deepcopy
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import NDArray

from comity.errors import InputError
from comity.market import Market, Observation, Rules
from comity.rl import slots
from comity.rl.market_coding import MARKET_CODER
from comity.rl.slots import Features
from comity.rl.splits import check_split, next_seed

Info = dict[str, Any]


class MarketEnv(gymnasium.Env[Features, Any]):
    def __init__(self, task_id: str, rules: str | Rules, split: str) -> None:
        self._market, self._split = Market(task_id, rules), check_split(split)
        self._seed: int | None = None
        self._allowed: slots.Allowed = []
        self._seen: Observation | None = None
        length = len(MARKET_CODER.encode(self._market.reset(0)))
        self.observation_space = slots.observation_space(length)
        self.action_space = slots.action_space(MARKET_CODER.sizes)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Features, Info]:
        self._seed = next_seed(self._split, seed, self._seed)
        super().reset(seed=None if seed is None else int(seed))
        return self._show(self._market.reset(self._seed))

    def step(self, action: Any) -> tuple[Features, float, bool, bool, Info]:
        if self._seen is None or self._market.done:
            raise InputError("No episode is under way. Call reset first.")
        result = self._market.step(MARKET_CODER.decode(self._seen, action))
        features, info = self._show(result.observation)
        info |= {"reward_parts": result.reward.breakdown, "invalid": result.info.error is not None}
        if result.done:
            grade = self._market.grade()
            info |= {"score": grade.score, "completed": grade.completed}
        # The step limit is a rule of the task and is observed, so it truncates nothing.
        return features, result.reward.value, result.done, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        return slots.flat_mask(self._allowed)

    def copy(self) -> Self:
        """An independent environment at the same step, with the same luck to come."""
        twin = copy(self)
        twin._market, twin.action_space = self._market.copy(), deepcopy(self.action_space)
        return twin

    def _show(self, observation: Observation) -> tuple[Features, Info]:
        self._seen, self._allowed = observation, MARKET_CODER.allowed(observation)
        return MARKET_CODER.encode(observation), {"action_mask": slots.sampling_mask(self._allowed)}


def market_env(task_id: str, *, rules: str | Rules = "standard", split: str = "train") -> MarketEnv:
    """One market task, on the seeds of `split`."""
    return MarketEnv(task_id, rules, split)
