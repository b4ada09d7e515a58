"""Puts OpenEnv's server and the HTTP routes together, behind the guard."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from openenv.core.env_server import (
    Action,
    ConcurrencyConfig,
    HTTPEnvServer,
    Observation,
    ServerMode,
)
from pydantic import RootModel

from comity.errors import InputError
from comity.safe_text import storable
from comity.serve.env.environment import NAME, ComityEnvironment, Originals
from comity.serve.env.models import AnyObservation, EpisodeState, UncheckedAction
from comity.serve.env.opponents import Opponents
from comity.serve.env.prompts_only import PromptObservation, PromptsOnlyEnvironment, ReplyAction
from comity.serve.env.routes import catalogue_routes, episode_routes
from comity.serve.env.sessions import HttpSessions
from comity.serve.env.settings import ServerSettings
from comity.serve.env.sockets import CheckedSockets
from comity.serve.guard import Guard, Refusal

# `openenv validate` reads the version of OpenEnv's HTTP API from the OpenAPI document.
API_VERSION = "1.0.0"


def env_app(settings: ServerSettings, token: str | None = None) -> Guard:
    opponents, originals = Opponents(settings), Originals()
    new_environment = partial(ComityEnvironment, opponents, originals)
    app = _app(on_shutdown=[opponents.close])
    app.include_router(episode_routes(HttpSessions(new_environment, settings)))
    app.include_router(catalogue_routes(opponents))
    either_observation: Any = RootModel[AnyObservation]  # only asked for its schema
    _add_openenv(app, settings, new_environment, UncheckedAction, either_observation)
    text_app, new_text_environment = _app(), partial(PromptsOnlyEnvironment, opponents, originals)
    _add_openenv(text_app, settings, new_text_environment, ReplyAction, PromptObservation)
    # Not mounted, which would skip its start-up handlers.
    app.include_router(text_app.router, prefix="/text", include_in_schema=False)
    return Guard(CheckedSockets(app, settings.idle_seconds), token, open_paths=("/", "/health"))


def _app(**options: Any) -> FastAPI:
    return FastAPI(
        title="Comity",
        version=API_VERSION,
        # These pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={InputError: _refuse, Refusal: _refuse, RequestValidationError: _misfit},
        **options,
    )


def _add_openenv(
    app: FastAPI,
    settings: ServerSettings,
    new_environment: Callable[[], ComityEnvironment],
    action: type[Action],
    observation: type[Observation],
) -> None:
    concurrency = ConcurrencyConfig(
        max_concurrent_envs=settings.max_sessions, session_timeout=settings.idle_seconds
    )
    HTTPEnvServer(
        new_environment,
        action,
        observation,
        concurrency_config=concurrency,
        env_name=NAME,
        state_cls=EpisodeState,
        # This mode differs only in leaving out the stateless /reset, /step and /state.
    ).register_routes(app, ServerMode.PRODUCTION)


async def _misfit(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own reply quotes the input, and fails on one that JSON cannot hold."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return Refusal(422, storable(f"{place}: {first['msg']}.")).response()


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    return (error if isinstance(error, Refusal) else Refusal(400, str(error))).response()
