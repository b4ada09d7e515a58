"""What the operator sets for the server, and the settings that only its clients have."""

from typing import Annotated

from pydantic import Field

from comity.players.config import PlayerConfig
from comity.providers.rate_limit import DEFAULT_CONCURRENCY
from comity.rl.text.settings import Settings, Whole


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
