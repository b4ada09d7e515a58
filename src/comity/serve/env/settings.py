"""What the server's operator and its clients may set. It is read without importing OpenEnv."""

from typing import Annotated

from pydantic import Field

from comity.players.caller import DEFAULT_CONCURRENCY
from comity.players.config import PlayerConfig
from comity.rl.settings import Settings, Whole


class ServerSettings(Settings):
    players: tuple[PlayerConfig, ...] = ()
    concurrency: Annotated[int, Field(ge=1)] = DEFAULT_CONCURRENCY
    # Over WebSocket, and as many again over HTTP.
    max_sessions: Annotated[int, Field(ge=1)] = 512
    idle_seconds: Annotated[float, Field(gt=0)] = 900


class EpisodeLabel(Settings):
    episode_id: Annotated[str, Field(max_length=255)] | None = None


class CopySetup(Settings):
    copy_key: str


class BaselineSetup(Settings):
    rules: str = "classic"
    seed: Whole = 42
