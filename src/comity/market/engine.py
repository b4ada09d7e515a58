"""The market as an environment (reset, step, observe and grade), and the record of an episode."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from comity.errors import Disagreement, InputError
from comity.market.episode import Episode
from comity.market.rules import RULES, Rules, VendorType, get_rules
from comity.market.scoring import PROGRESS_WEIGHT, rounded
from comity.market.tasks import PLAYER, get_task
from comity.market.views import (
    Grade,
    MarketState,
    Observation,
    Proposal,
    Reward,
    StepInfo,
    StepResult,
    TradeRecord,
    read_action,
)
from comity.safe_text import excerpt

if TYPE_CHECKING:
    import networkx as nx


class Market:
    """One task under one set of rules. An episode is a pure function of its seed and actions.

    A player is given observations and never this object, which knows every secret.
    """

    def __init__(self, task_id: str, rules: str | Rules = "standard") -> None:
        self.task = get_task(task_id)
        self.rules = get_rules(rules)
        self._current: Episode | None = None

    def reset(self, seed: int) -> Observation:
        if not isinstance(seed, Integral):
            raise InputError(f"The seed must be a whole number, not {excerpt(seed)}.")
        self._current = Episode(self.task, self.rules, int(seed))
        return self.observe()

    def step(self, action: object) -> StepResult:
        """Plays a `MarketAction` or a dict of its fields. Anything else is an invalid action."""
        episode = self._episode
        if episode.done:
            return self._result(episode, Reward(0.0, {}, "The episode has ended."), None)
        ledger, error = episode.ledger, None
        before = ledger.shown
        episode.step += 1
        try:
            name, amount, message = episode.carry_out(read_action(action))
        except InputError as fault:
            error = str(fault)
            name, amount, message = "invalid_action", -0.05, f"Invalid action: {error}"
        episode.events.append(f"Step {episode.step}: {message}")
        episode.renew_proposals()

        earned = PROGRESS_WEIGHT * (ledger.shown - before)
        if ledger.completed or episode.step >= self.task.max_steps:
            episode.done = True
            earned -= ledger.unearned(episode.network)
        parts = {name: amount}
        if abs(earned) > 1e-7:
            parts["resource_progress"] = rounded(earned)
        parts["step_cost"] = -0.01
        if ledger.completed:
            parts["task_complete"] = 0.5
        value = rounded(sum(parts.values()))
        episode.total_reward = rounded(episode.total_reward + value)
        return self._result(episode, Reward(value, parts, message), error)

    def observe(self) -> Observation:
        """What the player sees now. Unlike the OBSERVE action, this takes no step."""
        episode, task = self._episode, self.task
        network, ledger = episode.network, episode.ledger
        agents = [vendor.view() for vendor in network.vendors.values()]
        return Observation(
            PLAYER,
            episode.step,
            task.max_steps,
            task.task_id,
            task.description,
            network.stock.copy(),
            ledger.target.copy(),
            ledger.shown_shares.copy(),
            agents,
            [
                Proposal(
                    p.proposal_id,
                    p.from_agent,
                    PLAYER,
                    p.offer.copy(),
                    p.request.copy(),
                    p.step_created,
                )
                for p in episode.proposals.values()
            ],
            [agent.agent_id for agent in agents if agent.is_allied],
            [
                TradeRecord(t.step, t.counterparty, t.gave.copy(), t.received.copy(), t.outcome)
                for t in episode.trades
            ],
            ledger.stats(network),
            list(episode.events),
            self.rules.name,
        )

    @property
    def done(self) -> bool:
        return self._episode.done

    def state(self) -> MarketState:
        """The graph and totals. Under standard rules, secrets stay out until the episode ends."""
        return self._state(reveal=self._in_the_open)

    def snapshot(self) -> MarketState:
        """The state with every secret in it, for replays. Not for a player's eyes."""
        return self._state(reveal=True)

    def export_graph(self) -> nx.DiGraph[str]:
        """A copy of the graph that holds what `state` does."""
        return self._episode.network.export(reveal=self._in_the_open)

    def vendor_types(self) -> dict[str, VendorType]:
        """Each vendor's true type. Not for a player's eyes."""
        return {name: v.node["type"] for name, v in self._episode.network.vendors.items()}

    def grade(self) -> Grade:
        if not self._episode.done:
            raise InputError("The episode has not ended. Complete the task or use up its steps.")
        return self.grade_so_far()

    def grade_so_far(self) -> Grade:
        """The grade if it ended now. It rests on what is hidden, so no player may see it."""
        episode = self._episode
        return episode.ledger.grade(episode.network, episode.step)

    def copy(self) -> Market:
        """An independent market at the same step, with the same luck to come."""
        clone = copy(self)
        clone._current = self._current.copy() if self._current else None
        return clone

    def __deepcopy__(self, memo: dict[int, object]) -> Market:
        return self.copy()

    @property
    def _episode(self) -> Episode:
        if self._current is None:
            raise InputError("The market has no episode yet. Call reset first.")
        return self._current

    @property
    def _in_the_open(self) -> bool:
        return self._episode.done or not self.rules.keeps_secrets

    def _result(self, episode: Episode, reward: Reward, error: str | None) -> StepResult:
        metrics = episode.ledger.metrics(episode.network, episode.step, reveal=episode.done)
        info = StepInfo(episode.step, episode.total_reward, metrics, error)
        return StepResult(self.observe(), reward, episode.done, info)

    def _state(self, *, reveal: bool) -> MarketState:
        episode = self._episode
        graph = episode.network.export(reveal=reveal)
        return MarketState(
            graph_nodes=[{"id": name, **node} for name, node in graph.nodes(data=True)],
            graph_edges=[{"source": s, "target": t, **e} for s, t, e in graph.edges(data=True)],
            current_step=episode.step,
            max_steps=self.task.max_steps,
            task_id=self.task.task_id,
            rules=self.rules.name,
            target_resources=episode.ledger.target.copy(),
            episode_complete=episode.done,
            cumulative_reward=episode.total_reward,
            metrics=episode.ledger.metrics(episode.network, episode.step, reveal=reveal),
        )


@dataclass(frozen=True, slots=True)
class EpisodeStep:
    """One step. `action` is None if the reply held none, and `cut_off` counts cut-off replies."""

    action: dict[str, Any] | None
    reward: Reward
    error: str | None = None
    reasoning: str = ""
    cut_off: int = 0


@dataclass(frozen=True, slots=True)
class EpisodeRecord:
    """A finished episode. It is stored as JSON, so fields may be added but never changed."""

    agent: str
    task_id: str
    rules: str
    version: int
    seed: int
    steps: tuple[EpisodeStep, ...]
    grade: Grade

    @property
    def has_rules(self) -> bool:
        """Whether this release has its version of the rules, so that it can be replayed."""
        return self.rules in RULES and RULES[self.rules].version == self.version


def replay_episode(record: EpisodeRecord) -> Iterator[Market]:
    """Plays a record again, and yields the same market after its reset and after each step.

    Raises `Disagreement` where the rules give another reward or grade.
    """
    if not record.has_rules:
        raise Disagreement(f"this release has no {record.rules} rules v{record.version}")
    market = Market(record.task_id, record.rules)
    market.reset(record.seed)
    yield market
    for number, step in enumerate(record.steps, 1):
        reward = market.step(step.action).reward
        if (reward.value, reward.breakdown) != (step.reward.value, step.reward.breakdown):
            raise Disagreement(f"step {number} pays {reward.value}, not {step.reward.value}")
        yield market
    if not market.done or market.grade() != record.grade:
        raise Disagreement("the grade differs from a replay")
