"""The web app of the green and purple agents: their cards, routes and JSON-RPC errors.

AgentBeats gives its agents 30 s together to show their cards. So a card is plain JSON, and the SDK,
which is most of the start-up, is imported for the first message.
"""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from comity.errors import InputError
from comity.players.a2a.http import http_url
from comity.players.a2a.player import EXTENSION
from comity.players.config import PlayerConfig
from comity.safe_text import storable
from comity.seeds import identify
from comity.serve.guard import Guard
from comity.serve.sockets import SERVER_FAULT
from comity.versions import release

if TYPE_CHECKING:
    from comity.serve.a2a_handler import AgentHandler

# The second is where clients before A2A 0.3 look, and health checks written for them.
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
# Protocol buffers allow 100 levels, and take up to three for each level of JSON.
MAX_DEPTH = 30

Card = dict[str, Any]
RouteHandler = Callable[[Request], Awaitable[Response]]

_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600
_MESSAGES = {
    _PARSE_ERROR: "The body is not JSON, or is nested too deep.",
    _INVALID_REQUEST: "The body is not one JSON-RPC 2.0 request.",
    -32602: "The params do not fit this method's layout in A2A.",
    -32603: SERVER_FAULT,
}


def agent_app(
    card: Card,
    make_agent: Callable[[], "AgentHandler"],
    card_url: str | None = None,
    token: str | None = None,
) -> Guard:
    """Builds an agent's app. Without `card_url`, the card names the address that was called."""
    path, at_exit = _path_of(card_url), AsyncExitStack()

    async def show_card(request: Request) -> JSONResponse:
        url = card_url or str(request.base_url)
        return JSONResponse(card | _access_fields(url, token is not None))

    @cache
    def handler() -> RouteHandler:
        from a2a.server.routes import create_jsonrpc_routes

        agent = make_agent()
        at_exit.push_async_callback(agent.close)
        (route,) = create_jsonrpc_routes(agent, "/", enable_v0_3_compat=True)
        return _with_plain_errors(route.endpoint)

    async def answer(request: Request) -> Response:
        return await handler()(request)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with at_exit:
            yield

    # A proxy in front may strip the path of `card_url`, or pass it on.
    cards = {f"{prefix}{each}" for prefix in ("", path) for each in CARD_PATHS}
    routes = [Route(each, show_card) for each in cards]
    routes += [Route(each, answer, methods=["POST"]) for each in {"/", path or "/", f"{path}/"}]
    guard = Guard(Starlette(routes=routes, lifespan=lifespan), token, cards)
    if card_url:
        guard.answer_to(http_url(card_url).host)
    return guard


def _path_of(card_url: str | None) -> str:
    try:
        return http_url(card_url).path.rstrip("/") if card_url else ""
    except InputError as error:
        raise InputError(f"--card-url {error}. Write it like http://green:9009/.") from None


def green_card() -> Card:
    about = "Gives one participant the exam, or plays a tournament among several."
    example = '{"participants": {"a": "http://a:9019"}, "config": {"num_instances": 30}}'
    skill = {"id": "assess", "name": "Assess", "description": about, "examples": [example]}
    return {
        "name": "Comity",
        "version": release(),
        "description": "Measures the social intelligence of AI agents.",
        "capabilities": {"streaming": True},
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": [skill | {"tags": ["games"]}],
    }


def purple_card(player: PlayerConfig) -> Card:
    """A player's card. Its version ends in the player's digest, so another has another card."""
    about = "Answers background, chat, predict, act and observe, with one context to a seat."
    extension = {"uri": EXTENSION, "description": "Each request as data too.", "required": False}
    return {
        "name": player.name,
        "version": f"{release()}+{identify(player.identity)[:8]}",
        "description": "A Comity player for social games.",
        "capabilities": {"streaming": True, "extensions": [extension]},
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "play", "name": "Play", "description": about, "tags": ["games"]}],
    }


def _access_fields(url: str, needs_token: bool) -> Card:
    """The part of a card that says how to call the agent, in the fields of both versions."""
    fields = {
        "defaultInputModes": ["text/plain"],
        "supportedInterfaces": [
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": protocol}
            for protocol in ("1.0", "0.3")
        ],
        "url": url,
        "preferredTransport": "JSONRPC",
        "protocolVersion": "0.3",
    }
    if not needs_token:
        return fields
    scheme = {"scheme": "bearer"}
    return fields | {
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": scheme, "type": "http", **scheme}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "security": [{"bearer": []}],
    }


def _with_plain_errors(handle: RouteHandler) -> RouteHandler:
    """Wraps the SDK's route to reword its errors, which quote Python's exceptions."""

    async def handle_plainly(request: Request) -> Response:
        try:
            body = await request.json()  # Starlette keeps it for the SDK
        except (ValueError, RecursionError):
            return _error(None, _PARSE_ERROR)
        if flaw := _flaw(body, MAX_DEPTH):
            given = body.get("id") if isinstance(body, dict) else None
            usable = isinstance(given, int | str) and not _flaw(given, 1)
            return _error(given if usable else None, _INVALID_REQUEST, flaw)
        response = await handle(request)
        if isinstance(response, JSONResponse) and b'"error":' in response.body:
            reply = json.loads(bytes(response.body))
            if (code := reply.get("error", {}).get("code")) in _MESSAGES:
                return _error(reply.get("id"), code)
        return response

    return handle_plainly


def _flaw(value: object, depth: int) -> str | None:
    """Describes the first thing in a request that JSON allows and protocol buffers do not."""
    if isinstance(value, str):
        return None if storable(value) == value else "The request holds a lone surrogate."
    if not isinstance(value, dict | list):
        return None
    if depth == 0:
        return f"The request is nested more than {MAX_DEPTH} deep."
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (_flaw(part, depth - 1) for part in parts)), None)


def _error(request_id: object, code: int, message: str | None = None) -> JSONResponse:
    error = {"code": code, "message": message or _MESSAGES[code]}
    return JSONResponse({"jsonrpc": "2.0", "id": request_id, "error": error})
