"""The web app of the green and purple agents: a card, and routes for A2A 1.0 and 0.3.

AgentBeats gives its agents 30 s together to show their cards. So a card is plain JSON, and the SDK,
which is most of the start-up, is imported for the first message.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from comity.errors import InputError
from comity.players.a2a.http import http_url
from comity.serve.a2a_cards import Card, access_fields
from comity.serve.a2a_errors import RouteHandler, with_plain_errors
from comity.serve.guard import Guard

if TYPE_CHECKING:
    from comity.serve.a2a_handler import AgentHandler

# The second is where clients before A2A 0.3 look, and health checks written for them.
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


def agent_app(
    card: Card,
    make_agent: Callable[[], "AgentHandler"],
    card_url: str | None = None,
    token: str | None = None,
) -> Guard:
    """Without `card_url`, the card names the address that it was fetched from."""
    path, at_exit = _path_of(card_url), AsyncExitStack()

    async def show_card(request: Request) -> JSONResponse:
        url = card_url or str(request.base_url)
        return JSONResponse(card | access_fields(url, token is not None))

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
        guard.answer_to(http_url(card_url).host)
    return guard


def _path_of(card_url: str | None) -> str:
    try:
        return http_url(card_url).path.rstrip("/") if card_url else ""
    except InputError as error:
        raise InputError(f"--card-url {error}. Write it like http://green:9009/.") from None
