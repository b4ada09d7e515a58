"""Market episodes as jobs to run: the same seeds for every player."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated

from pydantic import Field, field_validator

from comity.bots.market import MARKET_BOTS
from comity.errors import InputError
from comity.market import TASKS, Market, get_rules, get_task
from comity.market.engine import EpisodeRecord
from comity.match.referee import MarketMatch
from comity.players.base import Player
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.runs.config import Plan, refuse_same_names
from comity.runs.jobs import MatchLog, Stretches, Work, play_match
from comity.safe_text import folded
from comity.seeds import identify
from comity.versions import VERSIONS

MAX_EPISODES = 10**6


class MarketRun(Plan):
    """All that decides which episodes are played."""

    players: tuple[PlayerConfig, ...] = Field((), validate_default=True)
    tasks: tuple[str, ...] = tuple(TASKS)
    rules: str = "standard"
    seed: Annotated[int, Field(ge=0, le=2**53, strict=True)] = 0
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES, strict=True)] = 20

    @field_validator("players")
    @classmethod
    def _bots_by_default(cls, players: tuple[PlayerConfig, ...]) -> tuple[PlayerConfig, ...]:
        refuse_same_names(players)
        return players or tuple(PlayerConfig.parse(f"bot:{name}") for name in MARKET_BOTS)

    @field_validator("tasks")
    @classmethod
    def _known_tasks(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        chosen = {get_task(folded(name)).task_id for name in names}
        if not chosen:
            raise InputError(f"No task is named. Choose from {', '.join(TASKS)}.")
        return tuple(task_id for task_id in TASKS if task_id in chosen)

    @field_validator("rules")
    @classmethod
    def _known_rules(cls, name: str) -> str:
        return get_rules(folded(name)).name

    def stretches(self) -> Stretches:
        return dict.fromkeys(self.names, range(self.episodes))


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
        match = MarketMatch(Market(self.task_id, self.rules), self.seed)
        record = partial(match.record, self.agents[0])
        seat = players[0].seat(journals[0], match.market)
        await play_match(match, [seat], MatchLog(match, journals, record))
        return record()


def episode_jobs(run: MarketRun, stretches: Stretches | None = None) -> Iterator[EpisodeJob]:
    """Seed by seed, so that a run which stops short has treated its players alike."""
    rules, stretches = get_rules(run.rules).id, stretches or run.stretches()
    for place in range(max(stretch.stop for stretch in stretches.values())):
        seed = run.seed + place
        players = [each for each in run.players if place in stretches.get(each.name, ())]
        for task_id, config in product(run.tasks, players):
            job_id = identify(task_id, rules, seed, config.name, config.identity, VERSIONS)
            yield EpisodeJob(job_id, (config.name,), task_id, run.rules, seed)


def market_work(run: MarketRun, stretches: Stretches | None = None) -> Work:
    """The run's episodes, or each player's stretch of the seeds.

    Players, tasks and episodes may be added to a folder later, on the same seeds.
    """
    stretches = stretches or run.stretches()
    settings = {"rules": get_rules(run.rules).id, "seed": run.seed, "versions": VERSIONS}
    total = len(run.tasks) * sum(map(len, stretches.values()))
    return Work("market", settings, run.players, partial(episode_jobs, run, stretches), total)
