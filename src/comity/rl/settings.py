"""What a trainer may choose about a text episode: its opponents and its other settings."""

import secrets
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from comity.bots import ARENA_BOTS, Bot
from comity.bots.training_cast import TRAINING_CAST
from comity.errors import InputError, no_such
from comity.games import GAMES
from comity.games.base import MAX_PLAYERS
from comity.games.registry import spelt_as_in
from comity.market import TASKS
from comity.match import MatchSpec
from comity.match.spec import DEFAULT_EXCHANGES, ChatOrder
from comity.rl.splits import draw_bots, split_seed
from comity.runs.settings import validated
from comity.safe_text import excerpt
from comity.seeds import FIRST_TRAINING_SEED

# The prefix keeps them apart from the players that a server's operator has named.
CAST = {f"cast:{name}": member for name, member in TRAINING_CAST.items()}
SCRIPTED: dict[str, Bot] = {**ARENA_BOTS, **CAST}


def draw_opponents(spec: MatchSpec, split: str, from_cast: bool | None) -> list[str]:
    """Keys of `SCRIPTED` for the other seats, from the training cast or the split's bots."""
    from_cast = split == "train" if from_cast is None else from_cast
    if from_cast and split != "train":
        raise InputError("The cast plays on training seeds only. Leave split or cast out.")
    # The cast knows talk, pledges and moves. A game with phases of its own brings its own bots.
    if from_cast and not spec.rules.has_own_phases:
        return spec.rng("cast").choices(list(CAST), k=spec.size - 1)
    return list(draw_bots(split, spec.seed, spec.size - 1))


def find_opponent(name: str, known: Collection[str]) -> str:
    """The one of `known` that `name` means, in any case and with or without "bot:"."""
    key, by_key = name.strip().casefold(), {each.casefold(): each for each in known}
    if found := by_key.get(key) or by_key.get(key.removeprefix("bot:")):
        return found
    raise no_such("opponent", name, known)


def _no_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a whole number")
    return value


Whole = Annotated[int, BeforeValidator(_no_truth_value), Field(ge=0, lt=2**64)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Null means the default. An unknown name is refused, or a typo would go unnoticed."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() - cls.model_fields.keys():
            raise InputError(
                f"The setting {excerpt(name)} has no use here. "
                f"Choose from {', '.join(cls.model_fields)}."
            )
        return validated(cls, given)


class EpisodeSetup(Settings):
    """The settings that every episode has."""

    task_id: str = "resource_acquisition"
    seed: Whole | None = None
    split: str = "train"
    structured: bool = False
    reward: Literal["lenient", "strict"] = "strict"

    def draw(self) -> int:
        """The seed to play: the split's of that number, or else a secret one."""
        number = secrets.randbelow(FIRST_TRAINING_SEED) if self.seed is None else self.seed
        return split_seed(self.split, number)


class MarketSetup(EpisodeSetup):
    rules: str = "standard"
    # Wording a step takes longer than playing it, which a policy that reads data need not wait for.
    text: bool = True
    reward: Literal["lenient", "strict"] = "lenient"


class ArenaSetup(EpisodeSetup):
    size: Whole | None = None
    opponents: Annotated[list[str], Field(min_length=1, max_length=MAX_PLAYERS - 1)] | None = None
    # Whether opponents are drawn from the training cast. By default they are, on training seeds.
    cast: bool | None = None
    scenario: Whole | None = None
    chat: Whole = DEFAULT_EXCHANGES
    chat_order: ChatOrder = "turns"
    predict_in: Whole | None = None
    prediction_weight: Annotated[float, Field(ge=0, le=1)] = 0


def read_setup(given: Mapping[str, Any]) -> MarketSetup | ArenaSetup:
    """The settings of a game or of a market task, by its `task_id`."""
    task_id = given.get("task_id")
    if not isinstance(task_id, str) or task_id in TASKS:
        return MarketSetup.read(given)
    if spelt_as_in(GAMES, task_id) is None:
        raise no_such("task", task_id, [*TASKS, *GAMES])
    return ArenaSetup.read(given)
