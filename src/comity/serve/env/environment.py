"""One session as OpenEnv sees it: its episode, its opponents, and the variant under /text."""

import asyncio
import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from importlib.metadata import metadata
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

from openenv.core.env_server import Environment, Observation
from openenv.core.env_server.types import EnvironmentMetadata

from comity.errors import InputError
from comity.games import GAMES
from comity.market import TASKS, to_json
from comity.players.base import BotSeat, Seat
from comity.providers.call import Outage
from comity.rl.episodes import ArenaEpisode, Fields, MarketEpisode
from comity.rl.opponents import Opponents
from comity.rl.settings import ArenaSetup, MarketSetup, read_setup
from comity.rl.splits import SPLITS, check_split
from comity.runs.jobs import play_match
from comity.safe_text import printable
from comity.seeds import FIRST_TRAINING_SEED
from comity.serve.env.models import (
    AnyObservation,
    ArenaObservation,
    EpisodeState,
    MarketObservation,
    UncheckedAction,
)
from comity.serve.env.settings import CopySetup, EpisodeLabel
from comity.serve.guard import Refusal
from comity.serve.sockets import SERVER_FAULT

ABANDONED = "An opponent gave no reply, so this match has no result. Discard it and reset."

logger = logging.getLogger(__name__)


class ServedEpisode:
    """A text episode against the server's opponents. Await `start` before the first step."""

    observation: AnyObservation

    def __init__(
        self, setup: MarketSetup | ArenaSetup, opponents: Opponents, shows_requests: bool
    ) -> None:
        self.text: MarketEpisode | ArenaEpisode
        if isinstance(setup, MarketSetup):
            self.text = MarketEpisode(setup)
        else:
            self.text = ArenaEpisode(setup, opponents.names, shows_requests)
        self._opponents, self._seed_is_secret = opponents, setup.seed is None
        self._seats: list[Seat | None] = []
        self._abandoned = False

    @property
    def seed(self) -> int | None:
        """None until the end if the server chose it, since every secret follows from it."""
        return None if self._seed_is_secret and not self.observation.done else self.text.seed

    @property
    def can_be_copied(self) -> bool:
        """Playing a copy to its end shows the secrets, so only one who knows the seed may.

        Only bots have no memory that a copy would miss.
        """
        only_bots = all(isinstance(seat, BotSeat | None) for seat in self._seats)
        return only_bots and not self._seed_is_secret

    async def start(self) -> None:
        await self._play_on()
        self.observation.reward = None

    async def step(self, action: Fields) -> None:
        if self._abandoned:
            raise Refusal(502, ABANDONED)
        self.text.answer(action)
        await self._play_on()

    def copy(self) -> Self:
        branch = copy(self)
        branch.text = self.text.copy()
        # The last reward was paid to the original.
        branch.observation = self.observation.model_copy(update={"reward": None})
        return branch

    def details(self) -> dict[str, Any]:
        """What this kind of episode adds to the session's state."""
        if isinstance(self.text, MarketEpisode):
            return to_json(self.text.market.state())
        return {"metrics": self.text.metrics}

    async def _play_on(self) -> None:
        if isinstance(self.text, ArenaEpisode) and not (self._seats and self.observation.done):
            await self._play_opponents(self.text)
        self.text.finish_step()
        self.observation = _observation(self.text)

    async def _play_opponents(self, text: ArenaEpisode) -> None:
        """Whatever goes wrong, the match never ends with a reward, and only the log says who."""
        self._abandoned = True
        try:
            self._seats = self._seats or [
                self._opponents.seat(name) if name else None for name in text.lineup
            ]
            await play_match(text.match, self._seats)
        except Exception as error:
            is_bug = not isinstance(error, Outage)
            logger.warning("A match was abandoned: %s", printable(str(error)), exc_info=is_bug)
            raise Refusal(502, ABANDONED) from None
        self._abandoned = False


def _observation(text: MarketEpisode | ArenaEpisode) -> AnyObservation:
    shown = text.shown
    shared: dict[str, Any] = {
        "briefing": shown.briefing,
        "prompt": shown.prompt,
        "reply_schema": shown.reply_schema,
        "error": shown.error,
        "grade": shown.grade,
        "reward": shown.reward,
        "done": shown.done,
    }
    if isinstance(text, MarketEpisode):
        return MarketObservation.model_validate(vars(text.seen) | shared)
    request, now = text.request, text.situation
    return ArenaObservation(
        task_id=text.task_id,
        kind=request.kind if request else None,
        partner=request.partner if request else None,
        listeners=list(request.listeners) if request else [],
        speaking_order=list(request.speaking_order) if request else [],
        messages_left=request.messages_left if request else 0,
        view=to_json(now.view),
        messages=list(now.messages),
        moves=list(now.moves),
        **shared,
    )


NAME = "comity"

# By copy key. An episode drops out when its session resets or ends.
Originals = WeakValueDictionary[str, ServedEpisode]


class ComityEnvironment(Environment[UncheckedAction, AnyObservation, EpisodeState]):
    SUPPORTS_CONCURRENT_SESSIONS = True
    # Whether an observation holds data, such as `partner`, beside its prompt.
    shows_requests = True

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
                episode = ServedEpisode(self._setup(given), self._opponents, self.shows_requests)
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

    def _setup(self, given: Fields) -> MarketSetup | ArenaSetup:
        """A market seed with no split is played as it is, as `/baseline` and `comity market` do."""
        setup = read_setup(given)
        is_plain = given.get("split") is None and setup.seed is not None
        if is_plain and isinstance(setup, MarketSetup) and (setup.seed or 0) < FIRST_TRAINING_SEED:
            return setup.model_copy(update={"split": "test"})
        return setup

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


# With this, no finished episode earns less than the 0 of one that was given up.
FINISHING_REWARD = 1.0


class ReplyAction(UncheckedAction):
    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        text = {"type": "string", "description": "Your reply, which may also be sent bare."}
        return {"type": "object", "properties": {"text": text}, "required": ["text"]}


class PromptObservation(Observation):
    prompt: str


class PromptsOnlyEnvironment(ComityEnvironment):
    shows_requests = False

    def _setup(self, given: Fields) -> MarketSetup | ArenaSetup:
        """Strict in the market too: under a reward for each step, giving up early could pay."""
        return read_setup({**given, "reward": given.get("reward") or "strict"})

    async def reset_async(
        self, seed: int | None = None, episode_id: str | None = None, **settings: Any
    ) -> Any:
        if settings.get("text") is not None:
            raise InputError("The setting 'text' has no use here, where there are only prompts.")
        return _prompt_of(await super().reset_async(seed, episode_id, **settings), None)

    async def step_async(
        self, action: UncheckedAction, timeout_s: float | None = None, **_: Any
    ) -> Any:
        given = action.model_extra or {}
        # A reply that was JSON arrives parsed.
        reply = given.get("text", given)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        had_ended = self.episode.observation.done
        seen = await self.play({"text": text, "truncated": given.get("truncated")})
        reward = self.episode.text.reward.value
        if seen.done and not had_ended and self.episode.text.is_strict:
            reward = max(0.0, reward + FINISHING_REWARD)
        return _prompt_of(seen, reward)


def _prompt_of(seen: AnyObservation, reward: float | None) -> PromptObservation:
    prompt = "\n\n".join(filter(None, [seen.briefing, seen.prompt]))
    return PromptObservation(prompt=prompt, reward=reward, done=seen.done)
