"""The web app of the green and purple agents: a card, and routes for A2A 1.0 and 0.3.

AgentBeats gives its agents 30 s together to show their cards. So a card is plain JSON, and the SDK,
which is most of the start-up, is imported for the first message.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from comity.errors import InputError
from comity.players.a2a.data import EXTENSION
from comity.players.a2a.http import parsed
from comity.serve.a2a_errors import RouteHandler, with_plain_errors
from comity.serve.guard import Guard

if TYPE_CHECKING:
    from comity.serve.a2a_server import Agent

Card = dict[str, Any]

# The second is where clients before A2A 0.3 look, and health checks written for them.
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


def green_card() -> Card:
    about = "Gives one participant the exam, or plays a tournament among several."
    example = '{"participants": {"a": "http://a:9019"}, "config": {"num_instances": 30}}'
    skill = {"id": "assess", "name": "Assess", "description": about, "examples": [example]}
    return {
        "name": "Comity",
        "description": "Measures the social intelligence of AI agents.",
        "capabilities": {"streaming": True},
        "defaultOutputModes": ["application/json", "text/plain"],
        "skills": [skill | {"tags": ["games"]}],
    }


def purple_card(name: str) -> Card:
    about = "Answers background, chat, predict, act and observe, with one context to a seat."
    extension = {"uri": EXTENSION, "description": "Each request as data too.", "required": False}
    return {
        "name": name,
        "description": "A Comity player for social games.",
        "capabilities": {"streaming": True, "extensions": [extension]},
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "play", "name": "Play", "description": about, "tags": ["games"]}],
    }


def agent_app(
    card: Card,
    make_agent: Callable[[], "Agent"],
    card_url: str | None = None,
    token: str | None = None,
) -> Guard:
    """Without `card_url`, the card names the address that it was fetched from."""
    path, at_exit = _path_of(card_url), AsyncExitStack()

    async def show_card(request: Request) -> JSONResponse:
        return JSONResponse(card | _access(card_url or str(request.base_url), token is not None))

    @cache
    def handler() -> RouteHandler:
        from a2a.server.routes import create_jsonrpc_routes

        agent = make_agent()
        at_exit.push_async_callback(agent.close)
        (route,) = create_jsonrpc_routes(agent, "/", enable_v0_3_compat=True)
        return with_plain_errors(route.endpoint)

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
        guard.answer_to(parsed(card_url).host)
    return guard


def _path_of(card_url: str | None) -> str:
    try:
        return parsed(card_url).path.rstrip("/") if card_url else ""
    except InputError as error:
        raise InputError(f"--card-url {error}. Write it like http://green:9009/.") from None


def _access(url: str, needs_token: bool) -> Card:
    """The part of a card that says how to call the agent, in the fields of both versions."""
    fields = {
        "version": version("comity"),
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
