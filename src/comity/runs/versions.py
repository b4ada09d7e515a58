"""Which version of each game, bot and prompt set a run plays, and how its folder records that.

Format 1 knew only version 1 of everything. So 1 is never written into a job's id or a folder's
settings, and they stay what they were for as long as nothing that the run uses has changed.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from comity.bots import BOT_VERSIONS
from comity.bots.market import MARKET_BOT_VERSIONS
from comity.errors import InputError
from comity.games.registry import versions_of
from comity.match.request import RunKind
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.safe_text import excerpt
from comity.text.a2a_tasks import TASK_SETS
from comity.text.prompt_sets import PROMPT_SETS
from comity.versions import A2A_TASKS, PROMPTS, Versions, pick_version

# Each thing that a run depends on, with the versions that there are of it.
VersionChoices = dict[str, Collection[int]]


class VersionedPlan(BaseModel, ABC):
    """Settings that decide what is played. With `versions`, a user asks for older ones."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    versions: dict[str, Annotated[int, Field(ge=1)]] = {}

    @property
    @abstractmethod
    def version_choices(self) -> VersionChoices: ...

    @property
    def chosen_versions(self) -> dict[str, int]:
        """The newest of each, unless another is asked for."""
        choices = self.version_choices
        if unused := [key for key in self.versions if key not in choices]:
            raise InputError(
                f"versions names {excerpt(unused[0])}, which this run does not use. "
                f"It uses {', '.join(choices)}."
            )
        return {
            key: pick_version({number: number for number in known}, self.versions.get(key), key)
            for key, known in choices.items()
        }

    def under(self, versions: Versions) -> Self:
        """With these versions, wherever the user has asked for none."""
        return self.model_copy(update={"versions": {**versions, **self.versions}})


def player_choices(part: RunKind, config: PlayerConfig) -> VersionChoices:
    if config.kind == "bot":
        bots = BOT_VERSIONS if part == "arena" else MARKET_BOT_VERSIONS
        return {config.spec: bots[config.detail]} if config.detail in bots else {}
    choices: VersionChoices = {}
    if config.kind in MODEL_KINDS or (config.kind == "a2a" and part == "market"):
        choices[PROMPTS] = PROMPT_SETS[part]
    if config.kind == "a2a":
        choices[A2A_TASKS] = TASK_SETS[part]
    return choices


def arena_choices(games: Iterable[str], players: Iterable[PlayerConfig]) -> VersionChoices:
    choices: VersionChoices = {name: versions_of(name) for name in games}
    for config in players:
        choices |= player_choices("arena", config)
    return choices


def every_players_choices(part: RunKind) -> VersionChoices:
    """For a folder to which any player may be added later."""
    bots = BOT_VERSIONS if part == "arena" else MARKET_BOT_VERSIONS
    return {
        PROMPTS: PROMPT_SETS[part],
        A2A_TASKS: TASK_SETS[part],
        **{f"bot:{name}": bots[name] for name in bots},
    }


def every_choice(choices: VersionChoices) -> Iterator[dict[str, int]]:
    """The newest first."""
    for numbers in product(*(sorted(known, reverse=True) for known in choices.values())):
        yield dict(zip(choices, numbers, strict=True))


def past_the_first(versions: Versions, keys: Iterable[str]) -> dict[str, int]:
    return {key: versions[key] for key in keys if versions[key] > 1}


def as_settings(versions: Versions, games: Collection[str] = ()) -> dict[str, Any]:
    """The part of a folder's settings that holds versions, but for those of the games."""
    newer = past_the_first(versions, (key for key in versions if key not in games))
    return {"versions": newer} if newer else {}


def recorded_in(settings: Mapping[str, Any], choices: VersionChoices) -> dict[str, int]:
    """A game that the folder does not know is left out: it makes this another run anyway."""
    recorded = settings.get("games", {}) | settings.get("versions", {})
    return {key: recorded.get(key, 1) for key in choices if key in recorded or 1 in choices[key]}
