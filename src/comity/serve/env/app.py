"""The server: OpenEnv's WebSocket and the HTTP routes with their sessions, behind the guard."""

import asyncio
import json
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from openenv.core.env_server import (
    Action,
    ConcurrencyConfig,
    HTTPEnvServer,
    Observation,
    ServerMode,
    serialize_observation,
)
from pydantic import RootModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comity.bots.market import make_market_bot
from comity.errors import InputError
from comity.games import GAMES
from comity.market import RESOURCES, TASKS, Market, MarketAction, json_schema, to_json
from comity.rl.opponents import Opponents
from comity.safe_text import storable
from comity.serve.env import visitor
from comity.serve.env.environment import (
    NAME,
    ComityEnvironment,
    Originals,
    PromptObservation,
    PromptsOnlyEnvironment,
    ReplyAction,
)
from comity.serve.env.models import AnyObservation, EpisodeState, UncheckedAction
from comity.serve.env.settings import BaselineSetup, ServerSettings
from comity.serve.guard import Guard, Refusal

MAX_SESSION_ID_CHARS = 255


@dataclass
class _Session:
    environment: ComityEnvironment
    used_at: float = 0
    requests: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class HttpSessions:
    """Environments by session id, the least recently used first."""

    def __init__(self, new: Callable[[], ComityEnvironment], limits: ServerSettings) -> None:
        self._new, self._limits = new, limits
        self._sessions: OrderedDict[str, _Session] = OrderedDict()

    @asynccontextmanager
    async def use(self, name: str, create: bool = False) -> AsyncIterator[ComityEnvironment]:
        """One request at a time. An unknown session has no episode, and is kept if it gets one."""
        if len(name) > MAX_SESSION_ID_CHARS:
            raise InputError(
                f"X-Session-Id is over the limit of {MAX_SESSION_ID_CHARS} characters."
            )
        self._expire()
        if name not in self._sessions:
            if not create:
                yield self._new()
                return
            self._make_room()
            self._sessions[name] = _Session(self._new())
        session = self._sessions[name]
        session.requests += 1
        try:
            async with session.lock:
                yield session.environment
        finally:
            session.requests -= 1
            session.used_at = time.monotonic()
            self._sessions.move_to_end(name)
            if not (session.requests or session.environment.has_episode):
                del self._sessions[name]

    def _expire(self) -> None:
        oldest_kept, expired = time.monotonic() - self._limits.idle_seconds, []
        for name, session in self._sessions.items():
            if not session.requests:
                if session.used_at >= oldest_kept:
                    break
                expired.append(name)
        for name in expired:
            del self._sessions[name]

    def _make_room(self) -> None:
        """HTTP clients never say goodbye, so a finished episode gives way to a new one."""
        limits = self._limits
        if len(self._sessions) < limits.max_sessions:
            return
        for name, session in self._sessions.items():
            if not session.requests and session.environment.episode.observation.done:
                del self._sessions[name]
                return
        raise Refusal(
            503,
            f"All {limits.max_sessions} HTTP sessions are in play. Reuse an X-Session-Id, or wait: "
            f"one ends after {limits.idle_seconds:g} s idle.",
        )


_TYPES = ("reset", "step", "state", "close", "mcp")
_LAYOUT = (
    'Send a text frame holding {"type": ..., "data": {...}}, where the type is reset, step, state '
    "or close. The last two take no data."
)
_REFUSAL = json.dumps({"type": "error", "data": {"message": _LAYOUT, "code": "VALIDATION_ERROR"}})
_MCP_ERROR = {"code": -32600, "message": "Send a text frame holding one JSON-RPC request."}
_MCP_REFUSAL = json.dumps({"jsonrpc": "2.0", "id": None, "error": _MCP_ERROR})


class CheckedSockets:
    """Answers a malformed frame itself, and closes a socket that has gone quiet."""

    def __init__(self, app: ASGIApp, idle_seconds: float) -> None:
        self._app, self._idle_seconds = app, idle_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            return await self._app(scope, receive, send)
        is_mcp, loop = scope["path"].endswith("/mcp"), asyncio.get_running_loop()
        # When the app began to wait for a frame. While it is busy with one, that is never.
        waiting_since = inf
        timer: asyncio.TimerHandle

        async def receive_checked() -> Message:
            nonlocal waiting_since
            while True:
                waiting_since = loop.time()
                message, waiting_since = await receive(), inf
                if message["type"] != "websocket.receive" or _fits(message.get("text"), is_mcp):
                    return message
                await send({"type": "websocket.send", "text": _MCP_REFUSAL if is_mcp else _REFUSAL})

        def end_if_idle() -> None:
            """One timer serves all frames, since setting one takes a tenth of a step."""
            nonlocal timer
            if (left := waiting_since + self._idle_seconds - loop.time()) > 0:
                timer = loop.call_later(min(left, self._idle_seconds), end_if_idle)
            else:
                limit.reschedule(0)  # as the app is cancelled, it ends the session and closes

        timer = loop.call_later(self._idle_seconds, end_if_idle)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as limit:
                    await self._app(scope, receive_checked, send)
        finally:
            timer.cancel()


def _fits(text: str | None, is_mcp: bool) -> bool:
    try:
        frame = json.loads(text or "null")
    except json.JSONDecodeError:
        return True  # OpenEnv says where the JSON breaks
    except (ValueError, RecursionError):
        return False
    if is_mcp or not isinstance(frame, dict):
        return isinstance(frame, dict)
    kind, data = frame.pop("type", None), frame.get("data")
    if kind in ("state", "close") or (kind == "reset" and not frame):
        return not frame
    return kind in _TYPES and len(frame) == 1 and isinstance(data, dict)


def baseline(setup: BaselineSetup) -> list[dict[str, Any]]:
    """The heuristic bot on every task."""
    rows = []
    for task_id in TASKS:
        market = Market(task_id, setup.rules)
        market.reset(setup.seed)
        bot = make_market_bot("heuristic", market)
        while not market.done:
            market.step(bot.act(market.observe()))
        grade, state = market.grade(), market.state()
        rows.append(
            {
                "task_id": task_id,
                "score": grade.score,
                "steps_taken": state.current_step,
                "cumulative_reward": state.cumulative_reward,
                "details": to_json(grade),
            }
        )
    return rows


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
        return HTMLResponse(visitor.page())

    @router.get("/web/menu", include_in_schema=False)
    async def menu() -> dict[str, list[dict[str, str]]]:
        return visitor.menu()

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


# `openenv validate` reads the version of OpenEnv's HTTP API from the OpenAPI document.
API_VERSION = "1.0.0"


def env_app(settings: ServerSettings, token: str | None = None) -> Guard:
    opponents, originals = Opponents(settings.players, settings.concurrency), Originals()
    new_environment = partial(ComityEnvironment, opponents, originals)
    app = _app(on_shutdown=[opponents.close])
    app.include_router(episode_routes(HttpSessions(new_environment, settings)))
    app.include_router(catalogue_routes(opponents))
    either_observation: Any = RootModel[AnyObservation]  # only asked for its schema
    _add_openenv(app, settings, new_environment, UncheckedAction, either_observation)
    for prefix, kind, action, observation in (
        ("/text", PromptsOnlyEnvironment, ReplyAction, PromptObservation),
        ("/web", visitor.VisitorEnvironment, UncheckedAction, visitor.ScreenObservation),
    ):
        variant = _app()
        _add_openenv(variant, settings, partial(kind, opponents, originals), action, observation)
        # Not mounted, which would skip its start-up handlers.
        app.include_router(variant.router, prefix=prefix, include_in_schema=False)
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
