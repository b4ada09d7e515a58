"""The typed client. OpenEnv's `GenericEnvClient` does the same with plain dicts."""

from collections.abc import Mapping
from typing import Any

from comity.errors import how_to_install

try:
    from openenv.core.client_types import StepResult
    from openenv.core.env_client import EnvClient
except ModuleNotFoundError as missing:
    # Still an ImportError, which is what a caller with a fallback catches.
    missing.add_note(how_to_install("openenv"))
    raise

from comity.market import TASKS, MarketAction, to_json
from comity.serve.env.models import (
    AnyObservation,
    ArenaAction,
    ArenaObservation,
    EpisodeState,
    MarketObservation,
    TextAction,
)

__all__ = [
    "ArenaAction",
    "ArenaObservation",
    "ComityEnv",
    "EpisodeState",
    "MarketAction",
    "MarketObservation",
    "TextAction",
]

AnyAction = MarketAction | ArenaAction | TextAction | Mapping[str, Any]


class ComityEnv(EnvClient[AnyAction, AnyObservation, EpisodeState]):
    """One session. Use it in `async with`, or its `sync()` in `with`."""

    def _step_payload(self, action: AnyAction) -> dict[str, Any]:
        if isinstance(action, MarketAction | ArenaAction | TextAction):
            return to_json(action)
        return dict(action)

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[AnyObservation]:
        fields, reward, done = payload["observation"], payload["reward"], payload["done"]
        kind = MarketObservation if fields["task_id"] in TASKS else ArenaObservation
        # A newer server may send more fields than this client knows.
        known = {name: fields[name] for name in kind.model_fields if name in fields}
        return StepResult(kind(**known, reward=reward, done=done), reward, done)

    def _parse_state(self, payload: dict[str, Any]) -> EpisodeState:
        return EpisodeState.model_validate(payload)
