"""What the operator sets for the server, and what a client may ask for at reset."""

import secrets
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from comity.errors import InputError
from comity.games.base import MAX_PLAYERS
from comity.match.spec import DEFAULT_EXCHANGES
from comity.players.config import PlayerConfig
from comity.providers.rate_limit import DEFAULT_CONCURRENCY
from comity.runs.config_file import validated
from comity.runs.plans.splits import check_split, split_seed
from comity.safe_text import excerpt
from comity.seeds import FIRST_TRAINING_SEED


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


class ServerSettings(Settings):
    players: tuple[PlayerConfig, ...] = ()
    concurrency: Annotated[int, Field(ge=1)] = DEFAULT_CONCURRENCY
    # Over WebSocket, and as many again over HTTP.
    max_sessions: Annotated[int, Field(ge=1)] = 512
    idle_seconds: Annotated[float, Field(gt=0)] = 900


class Labelled(Settings):
    episode_id: Annotated[str, Field(max_length=255)] | None = None


class CopySetup(Labelled):
    copy_key: str


class Setup(Labelled):
    task_id: str = "resource_acquisition"
    seed: Whole | None = None
    split: str | None = None
    structured: bool = False

    def draw(self) -> tuple[int, str]:
        """The seed to play and the split that it lies in. With neither, a secret training seed."""
        if self.seed is not None and self.split is None:
            return self.seed, "test" if self.seed < FIRST_TRAINING_SEED else "train"
        split = "train" if self.split is None else check_split(self.split)
        number = secrets.randbelow(FIRST_TRAINING_SEED) if self.seed is None else self.seed
        return split_seed(split, number), split


class MarketSetup(Setup):
    rules: str = "standard"
    # Wording a step takes longer than playing it, which a policy that reads data need not wait for.
    text: bool = True


class ArenaSetup(Setup):
    size: Whole | None = None
    opponents: Annotated[list[str], Field(min_length=1, max_length=MAX_PLAYERS - 1)] | None = None
    scenario: Whole | None = None
    chat: Whole = DEFAULT_EXCHANGES


class BaselineSetup(Settings):
    rules: str = "classic"
    seed: Whole = 42
