"""The HTTP routes. Unlike OpenEnv's own, they keep an episode between requests."""

import json
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.responses import HTMLResponse, JSONResponse
from openenv.core.env_server import serialize_observation

from comity.errors import InputError
from comity.games import GAMES
from comity.market import RESOURCES, TASKS, MarketAction, json_schema, to_json
from comity.serve.env.baseline import baseline
from comity.serve.env.environment import NAME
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
            episode = environment.episode.text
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
        pages = {"routes": "/openapi.json", "try_it": "/web"}
        return {"name": NAME, "task_ids": [*TASKS, *GAMES], **pages}

    # With the slash too: a redirect would lose the https of a proxy in front.
    @router.get("/web", include_in_schema=False)
    @router.get("/web/", include_in_schema=False)
    async def try_page() -> HTMLResponse:
        return HTMLResponse(files(__package__).joinpath("try_page.html").read_bytes())

    @router.get("/tasks")
    async def tasks() -> list[dict[str, Any]]:
        shown = ("task_id", "name", "difficulty", "description", "max_steps")
        shared = {"resource_types": RESOURCES, "action_schema": json_schema(MarketAction)}
        return [{name: getattr(task, name) for name in shown} | shared for task in TASKS.values()]

    @router.get("/games")
    async def games() -> list[dict[str, Any]]:
        return [
            {
                "task_id": name,
                "rounds": game.rounds,
                "min_size": game.sizes[0],
                "max_size": game.sizes[-1],
                "opponents": opponents.names,
            }
            for name, game in GAMES.items()
        ]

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
