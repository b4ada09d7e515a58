"""Market episodes as jobs to run: the same seeds for every player."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from comity.bots.market import MARKET_BOTS
from comity.errors import InputError
from comity.market import TASKS, Market, get_rules, get_task, read_action, to_json
from comity.market.record import EpisodeRecord, EpisodeStep
from comity.match.request import MAX_REASONING_CHARS, TRIES
from comity.players.base import MarketSeat, Player
from comity.players.config import PlayerConfig
from comity.providers.journal import Journal
from comity.runs.config import refuse_twins
from comity.runs.jobs import Work
from comity.safe_text import storable
from comity.seeds import identify
from comity.store.episodes import add_episode, has_episode
from comity.store.folder import RunFolder
from comity.text.market import MARKET_PROMPT_VERSION

MAX_EPISODES = 10**6


class MarketRun(BaseModel):
    """All that decides which episodes are played."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    players: tuple[PlayerConfig, ...] = Field((), validate_default=True)
    tasks: tuple[str, ...] = tuple(TASKS)
    rules: str = "standard"
    seed: Annotated[int, Field(ge=0, le=2**53, strict=True)] = 0
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)] = 20

    @field_validator("players")
    @classmethod
    def _bots_by_default(cls, players: tuple[PlayerConfig, ...]) -> tuple[PlayerConfig, ...]:
        refuse_twins(players)
        return players or tuple(PlayerConfig.parse(f"bot:{name}") for name in MARKET_BOTS)

    @field_validator("tasks")
    @classmethod
    def _known_tasks(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        chosen = {get_task(name).task_id for name in names}
        if not chosen:
            raise InputError(f"No task is named. Choose from {', '.join(TASKS)}.")
        return tuple(task_id for task_id in TASKS if task_id in chosen)

    @field_validator("rules")
    @classmethod
    def _known_rules(cls, name: str) -> str:
        return get_rules(name).name


@dataclass(frozen=True, slots=True)
class EpisodeJob:
    id: str
    agents: tuple[str, ...]
    task_id: str
    rules: str
    seed: int

    @property
    def shape(self) -> str:
        return self.task_id

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> EpisodeRecord:
        market = Market(self.task_id, self.rules)
        market.reset(self.seed)
        seat = players[0].market_seat(journals[0], market)
        steps = tuple([step async for step in play_episode(market, seat)])
        return EpisodeRecord(
            agent=self.agents[0],
            task_id=self.task_id,
            rules=self.rules,
            version=market.rules.version,
            seed=self.seed,
            steps=steps,
            grade=market.grade(),
        )

    def is_stored(self, folder: RunFolder) -> bool:
        return has_episode(folder, self.id)

    def store(self, folder: RunFolder, result: EpisodeRecord, seconds: float) -> None:
        add_episode(folder, self.id, result, seconds)


async def play_episode(market: Market, seat: MarketSeat) -> AsyncIterator[EpisodeStep]:
    """Each step of a market that has been reset. A cut-off reply is asked for again, for free."""
    observation, error = market.observe(), None
    while not market.done:
        cut_off = 0
        while (order := await seat.trade(observation, error)).cut_off:
            cut_off, error = cut_off + 1, order.problem
            if cut_off == TRIES:
                break
        action, error = None, order.problem
        if error is None:
            try:
                action = to_json(read_action(order.action))
            except InputError as fault:
                error = str(fault)
        result = market.step(action)
        observation, error = result.observation, error or result.info.error
        reasoning = storable(order.reasoning, MAX_REASONING_CHARS)
        yield EpisodeStep(action, result.reward, error and storable(error), reasoning, cut_off)
    await seat.leave(observation)


def episode_jobs(run: MarketRun) -> Iterator[EpisodeJob]:
    """Seed by seed, so that a run which stops short has treated its players alike."""
    versions = (get_rules(run.rules).id, MARKET_PROMPT_VERSION)
    identities = {config.name: config.identity for config in run.players}
    for seed in range(run.seed, run.seed + run.episodes):
        for task_id in run.tasks:
            for name, identity in identities.items():
                job_id = identify(task_id, versions, seed, name, identity)
                yield EpisodeJob(job_id, (name,), task_id, run.rules, seed)


def market_work(run: MarketRun) -> Work:
    """Players, tasks and episodes may be added to a folder later, on the same seeds."""
    settings = {
        "rules": get_rules(run.rules).id,
        "seed": run.seed,
        "prompt_version": MARKET_PROMPT_VERSION,
    }
    total = len(run.players) * len(run.tasks) * run.episodes
    return Work("market", settings, run.players, partial(episode_jobs, run), total)
