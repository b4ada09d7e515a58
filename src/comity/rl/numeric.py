"""The arena and the market as PettingZoo and Gymnasium environments."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv  # type: ignore[import-untyped]

from comity.bots import ARENA_BOTS
from comity.errors import InputError
from comity.games.base import View
from comity.games.form import Action, InvalidAction
from comity.games.registry import resolve_game
from comity.market import Market, Observation, Rules
from comity.match import MatchSpec, Request
from comity.match.engine import fallback_action
from comity.match.request import Move
from comity.rl import encoding
from comity.rl.encoding import MARKET_CODER, Features, arena_coder
from comity.rl.splits import check_split, draw_bots, next_seed
from comity.safe_text import excerpt

Info = dict[str, Any]
Bots = int | Sequence[str]


class ArenaEnv(ParallelEnv[str, Features, Any]):  # type: ignore[misc]
    """A match in which a step is one round. Its state is replaced, so copies are cheap."""

    render_mode = None

    def __init__(self, game: str, players: int, bots: Bots, split: str) -> None:
        if not isinstance(players, int):
            raise InputError(f"players must be a whole number, not {excerpt(players)}.")
        self._spec = MatchSpec(resolve_game(game)[0], players, chat=0)
        learners = players - _count(bots, players)
        self._coder = arena_coder(self._spec.rules, players)
        self._game, self._split = self._coder.game, check_split(split)
        self._lineup = bots if isinstance(bots, int) else tuple(bots)
        self._seed: int | None = None
        self.metadata = {"name": f"{self._game.name}_v{self._game.version}", "render_modes": []}
        self.possible_agents = [f"player_{n}" for n in range(learners)]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: encoding.observation_space(self._coder.length) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: encoding.action_space(self._coder.sizes) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> gymnasium.Space[Features]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Info | None = None
    ) -> tuple[dict[str, Features], dict[str, Info]]:
        self._seed = next_seed(self._split, seed, self._seed)
        spec = self._spec = MatchSpec(self._spec.game, self._spec.size, self._seed, chat=0)
        names = spec.names()
        self._secrets = spec.secrets(names)
        self._state = self._game.start(names, spec.scenario, self._secrets)
        bots = self._lineup
        if isinstance(bots, int):
            bots = draw_bots(self._split, spec.seed, bots) if bots else ()
        order = spec.rng("seats").sample(names, spec.size) if bots else names
        self._bots = {
            name: (ARENA_BOTS[bot], spec.seat_seed(names.index(name)))
            for name, bot in zip(order, bots, strict=False)
        }
        self._bot_moves: dict[str, tuple[Move, ...]] = dict.fromkeys(self._bots, ())
        self._names = dict(zip(self.possible_agents, order[len(bots) :], strict=True))
        self._views: dict[str, View] = {}
        self.agents = self.possible_agents.copy()
        return self._show()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[
        dict[str, Features], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]
    ]:
        if not self.agents:
            raise InputError("No match is under way. Call reset first.")
        game, coder, before = self._game, self._coder, self._views
        played, invalid = {}, {}
        for agent in self.agents:
            if agent not in actions:
                raise InputError(f"Every live agent needs an action, and {agent} has none.")
            view = before[agent]
            played[view.me], invalid[agent] = self._move(view, coder.decode(view, actions[agent]))
        if self._bots:
            played |= self._play_bots()
        self._state = game.advance(self._state, played, self._secrets)
        observations, infos = self._show()
        rewards, ended, live, size = {}, {}, [], self._spec.size
        for agent in self.agents:
            view, info = self._views[agent], infos[agent]
            rewards[agent] = game.payoff(view.score, size) - game.payoff(before[agent].score, size)
            info["invalid"], info["score"] = invalid[agent], float(view.score)
            ended[agent] = view.over or view.me not in view.active
            if not ended[agent]:
                live.append(agent)
        self.agents = live
        return observations, rewards, ended, dict.fromkeys(ended, False), infos

    def action_masks(self, agent: str) -> NDArray[np.bool_]:
        return encoding.flat_mask(self._coder.allowed(self._views[agent]))

    def copy(self) -> Self:
        """An independent environment at the same round, with the same luck to come."""
        branch = copy(self)
        branch.agents, branch.action_spaces = self.agents.copy(), deepcopy(self.action_spaces)
        return branch

    def _show(self) -> tuple[dict[str, Features], dict[str, Info]]:
        game, coder, observations, infos = self._game, self._coder, {}, {}
        self._views = self._views.copy()
        for agent in self.agents:
            view = self._views[agent] = game.view(self._state, self._names[agent])
            observations[agent] = coder.encode(view)
            infos[agent] = {"action_mask": encoding.sampling_mask(coder.allowed(view))}
        return observations, infos

    def _move(self, view: View, raw: object) -> tuple[Action, bool]:
        """The action that is played, and whether it is a fallback."""
        try:
            return self._game.check(view, raw), False
        except InvalidAction:
            return fallback_action(self._game, self._spec, view), True

    def _play_bots(self) -> dict[str, Action]:
        """Each bot gets the request that a match without chat would send it."""
        actions, moves, state = {}, {}, self._state
        for name, past in self._bot_moves.items():
            if name in state.active:
                view, (bot, seed) = self._game.view(state, name), self._bots[name]
                request = Request(view, (), past, "act", 2 * state.played + 1, seed, 0)
                actions[name], is_fallback = self._move(view, bot.reply(request).action)
                moves[name] = (*past, Move(actions[name], is_fallback))
        self._bot_moves = moves
        return actions


class SeatEnv(gymnasium.Env[Features, Any]):
    """A match in which bots hold every seat but one."""

    def __init__(self, match: ArenaEnv) -> None:
        self._match = match
        (self._agent,) = match.possible_agents
        self.observation_space = match.observation_space(self._agent)
        self.action_space = match.action_space(self._agent)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Features, Info]:
        observations, infos = self._match.reset(seed)
        super().reset(seed=None if seed is None else int(seed))
        return observations[self._agent], infos[self._agent]

    def step(self, action: Any) -> tuple[Features, float, bool, bool, Info]:
        me = self._agent
        observations, rewards, ended, _, infos = self._match.step({me: action})
        return observations[me], rewards[me], ended[me], False, infos[me]

    def action_masks(self) -> NDArray[np.bool_]:
        return self._match.action_masks(self._agent)

    def copy(self) -> Self:
        """An independent environment at the same round, with the same luck to come."""
        return type(self)(self._match.copy())


def parallel_env(game: str, players: int = 3, *, bots: Bots = 0, split: str = "train") -> ArenaEnv:
    """`bots` names the bots that fill seats, or says how many to draw from `split` each match."""
    return ArenaEnv(game, players, bots, split)


def arena_env(
    game: str, players: int = 3, *, bots: Sequence[str] | None = None, split: str = "train"
) -> SeatEnv:
    """One seat against the named bots, or against bots drawn from `split` each match."""
    match = ArenaEnv(game, players, players - 1 if bots is None else bots, split)
    if len(match.possible_agents) != 1:
        raise InputError(f"A match of {players} needs {players - 1} bots. Name one for each seat.")
    return SeatEnv(match)


def _count(bots: Bots, players: int) -> int:
    named = isinstance(bots, Sequence) and all(name in ARENA_BOTS for name in bots)
    if not (named or isinstance(bots, int)):
        known = ", ".join(ARENA_BOTS)
        raise InputError(f"bots must be a number or a list of {known}, not {excerpt(bots)}.")
    count = bots if isinstance(bots, int) else len(bots)
    if not 0 <= count < players:
        raise InputError(f"A match of {players} has room for 0 to {players - 1} bots, not {count}.")
    return count


class MarketEnv(gymnasium.Env[Features, Any]):
    def __init__(self, task_id: str, rules: str | Rules, split: str) -> None:
        self._market, self._split = Market(task_id, rules), check_split(split)
        self._seed: int | None = None
        self._allowed: encoding.Allowed = []
        self._seen: Observation | None = None
        length = len(MARKET_CODER.encode(self._market.reset(0)))
        self.observation_space = encoding.observation_space(length)
        self.action_space = encoding.action_space(MARKET_CODER.sizes)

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
        return encoding.flat_mask(self._allowed)

    def copy(self) -> Self:
        """An independent environment at the same step, with the same luck to come."""
        branch = copy(self)
        branch._market, branch.action_space = self._market.copy(), deepcopy(self.action_space)
        return branch

    def _show(self, observation: Observation) -> tuple[Features, Info]:
        self._seen, self._allowed = observation, MARKET_CODER.allowed(observation)
        return MARKET_CODER.encode(observation), {
            "action_mask": encoding.sampling_mask(self._allowed)
        }


def market_env(task_id: str, *, rules: str | Rules = "standard", split: str = "train") -> MarketEnv:
    """One market task, on the seeds of `split`."""
    return MarketEnv(task_id, rules, split)
