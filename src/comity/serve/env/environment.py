"""One session, as OpenEnv sees it."""

import asyncio
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import metadata
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from openenv.core.env_server import Environment
from openenv.core.env_server.types import EnvironmentMetadata

from comity.errors import InputError
from comity.games import GAMES
from comity.market import TASKS
from comity.rl.splits import SPLITS, check_split
from comity.rl.text.episode import Fields
from comity.rl.text.settings import read_setup
from comity.serve.env.episode import ServedEpisode
from comity.serve.env.models import AnyObservation, EpisodeState, UncheckedAction
from comity.serve.env.opponents import Opponents
from comity.serve.env.settings import CopySetup, EpisodeLabel
from comity.serve.guard import SERVER_FAULT, Refusal

NAME = "comity"

# By copy key. An episode drops out when its session resets or ends.
Originals = WeakValueDictionary[str, ServedEpisode]

logger = logging.getLogger(__name__)


class ComityEnvironment(Environment[UncheckedAction, AnyObservation, EpisodeState]):
    SUPPORTS_CONCURRENT_SESSIONS = True
    for_training = False

    def __init__(self, opponents: Opponents, originals: Originals) -> None:
        super().__init__()
        self._opponents, self._originals = opponents, originals
        self._episode: ServedEpisode | None = None
        self._episode_id: str | None = None
        self._copy_key: str | None = None

    @property
    def episode(self) -> ServedEpisode:
        if self._episode is None:
            raise InputError("This session has no episode: it is new, or it expired. Call reset.")
        return self._episode

    @property
    def has_episode(self) -> bool:
        return self._episode is not None

    async def start(self, given: Fields) -> AnyObservation:
        """Starts or copies an episode. If that fails, the session keeps the one it had."""
        given = dict(given)
        label = EpisodeLabel.read({"episode_id": given.pop("episode_id", None)}).episode_id
        with _faults_kept_private():
            if given.get("copy_key") is None:
                episode = ServedEpisode(read_setup(given, self.for_training), self._opponents)
                await episode.start()
            else:
                episode = self._copy_of(CopySetup.read(given).copy_key)
        self._episode, self._episode_id = episode, label or str(uuid4())
        self._copy_key = None
        if episode.can_be_copied:
            self._copy_key = secrets.token_urlsafe(16)
            self._originals[self._copy_key] = episode
        return episode.observation

    async def play(self, action: Fields) -> AnyObservation:
        episode = self.episode
        with _faults_kept_private():
            await episode.step(action)
        return episode.observation

    @property
    def state(self) -> EpisodeState:
        if (episode := self._episode) is None:
            return EpisodeState()
        shared = {
            "episode_id": self._episode_id,
            "step_count": episode.text.steps,
            "task_id": episode.text.task_id,
            "episode_complete": episode.observation.done,
            "cumulative_reward": episode.text.total_reward,
            "seed": episode.seed,
            "copy_key": self._copy_key,
        }
        return EpisodeState.model_validate(episode.details() | shared)

    def _copy_of(self, key: str) -> ServedEpisode:
        if (original := self._originals.get(key)) is None:
            raise InputError("No episode has this copy_key. Its session has been reset or ended.")
        return original.copy()

    # The rest is OpenEnv's interface.

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **settings: Any
    ) -> AnyObservation:
        return await self.start({"seed": seed, "episode_id": episode_id, **settings})

    async def step_async(
        self, action: UncheckedAction, timeout_s: float | None = None, **_: Any
    ) -> AnyObservation:
        return await self.play(action.model_extra or {})

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **settings: Any
    ) -> AnyObservation:
        return asyncio.run(self.reset_async(seed, episode_id, **settings))

    def step(
        self, action: UncheckedAction, timeout_s: float | None = None, **_: Any
    ) -> AnyObservation:
        return asyncio.run(self.step_async(action))

    def get_metadata(self) -> EnvironmentMetadata:
        about = metadata(NAME)
        return EnvironmentMetadata(
            name=NAME, description=about["Summary"], version=about["Version"]
        )

    def list_splits(self) -> list[str]:
        return list(SPLITS)

    def list_tasks(self, split: str) -> list[dict[str, str]]:
        """Each is the settings of a reset."""
        return [{"task_id": task_id, "split": check_split(split)} for task_id in (*TASKS, *GAMES)]

    def num_tasks(self, split: str) -> int:
        return len(self.list_tasks(split))

    def get_task(self, split: str, index: int) -> dict[str, str]:
        return self.list_tasks(split)[index]

    def get_task_range(
        self, split: str, start: int | None = None, stop: int | None = None
    ) -> list[dict[str, str]]:
        return self.list_tasks(split)[start:stop]


@contextmanager
def _faults_kept_private() -> Iterator[None]:
    """OpenEnv sends any exception's text to the client, and a bug's text may hold a secret."""
    try:
        yield
    except (InputError, Refusal):
        raise
    except Exception:
        logger.exception("A session failed")
        raise Refusal(500, SERVER_FAULT) from None
