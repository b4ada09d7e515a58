"""The HTTP routes. Unlike OpenEnv's own, they keep an episode between requests."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.responses import JSONResponse
from openenv.core.env_server import serialize_observation

from comity.errors import InputError
from comity.games import GAMES
from comity.games.base import MAX_PLAYERS, MIN_PLAYERS
from comity.market import RESOURCES, TASKS, MarketAction, json_schema, to_json
from comity.serve.env.environment import NAME
from comity.serve.env.market import baseline
from comity.serve.env.opponents import Opponents
from comity.serve.env.sessions import HttpSessions
from comity.serve.env.settings import BaselineSetup

SessionId = Annotated[str, Header(alias="X-Session-Id")]


def episode_routes(sessions: HttpSessions) -> APIRouter:
    router = APIRouter()

    @router.post("/reset")
    async def reset(request: Request, session: SessionId = "") -> JSONResponse:
        settings = await _settings(request)
        async with sessions.use(session, create=True) as environment:
            reply = serialize_observation(await environment.start(settings))
        return JSONResponse(reply["observation"] | reply)

    @router.post("/step")
    async def step(request: Request, session: SessionId = "") -> JSONResponse:
        body = _parsed(await request.body())
        wrapped = isinstance(body, dict) and "action" in body
        action = body["action"] if wrapped else body
        async with sessions.use(session) as environment:
            observation = await environment.play(action if isinstance(action, dict) else {})
            episode = environment.episode
        reply = serialize_observation(observation)
        if not wrapped:
            reply["reward"] = to_json(episode.reward)
            reply["info"] = {
                "step": episode.steps,
                "cumulative_reward": episode.total_reward,
                "metrics": episode.metrics,
                "error": observation.error,
            }
        return JSONResponse(reply)

    @router.get("/state")
    async def state(session: SessionId = "") -> JSONResponse:
        async with sessions.use(session) as environment:
            return JSONResponse(environment.state.model_dump())

    @router.get("/grader")
    async def grader(session: SessionId = "") -> JSONResponse:
        async with sessions.use(session) as environment:
            grade = environment.episode.observation.grade
        if grade is None:
            raise InputError("The episode has not ended. Step until done is true.")
        return JSONResponse(to_json(grade))

    return router


def catalogue_routes(opponents: Opponents) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    async def index() -> dict[str, Any]:
        return {"name": NAME, "task_ids": [*TASKS, *GAMES], "routes": "/openapi.json"}

    @router.get("/tasks")
    async def tasks() -> list[dict[str, Any]]:
        shown = ("task_id", "name", "difficulty", "description", "max_steps")
        shared = {"resource_types": RESOURCES, "action_schema": json_schema(MarketAction)}
        return [{name: getattr(task, name) for name in shown} | shared for task in TASKS.values()]

    @router.get("/games")
    async def games() -> list[dict[str, Any]]:
        shared = {"min_size": MIN_PLAYERS, "max_size": MAX_PLAYERS, "opponents": opponents.names}
        return [{"task_id": name, "rounds": game.rounds, **shared} for name, game in GAMES.items()]

    @router.post("/baseline")
    async def published_baseline(request: Request) -> list[dict[str, Any]]:
        return baseline(BaselineSetup.read(await _settings(request)))

    return router


async def _settings(request: Request) -> dict[str, Any]:
    body = await request.body()
    settings = _parsed(body) if body.strip() else None
    if not isinstance(settings, dict | None):
        raise InputError("The body must be a JSON object of settings, or empty.")
    return settings or {}


def _parsed(body: bytes) -> Any:
    """Whatever its Content-Type, since `curl -d` calls any body a form."""
    try:
        return json.loads(body)
    except json.JSONDecodeError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    except (ValueError, RecursionError):
        raise InputError("The body is not UTF-8, or is too deep or long a value to read.") from None
