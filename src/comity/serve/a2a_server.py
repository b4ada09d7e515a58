"""What the green and purple agents share: a card, and routes for A2A 1.0 and 0.3.

The SDK parses and converts. Its default request handler is not used: that one keeps every task
for ever, shows them to any caller, and copies a whole task at each of its events.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, NoReturn
from uuid import uuid4

from a2a.helpers import get_data_parts, get_message_text, new_text_message
from a2a.server.request_handlers import RequestHandler
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes
from a2a.types import AgentCard, AgentInterface, Message, Task, TaskState, TaskStatus
from a2a.utils.errors import (
    PushNotificationNotSupportedError,
    TaskNotFoundError,
    UnsupportedOperationError,
)
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from comity.errors import InputError
from comity.players.a2a.http import parsed
from comity.safe_text import storable
from comity.serve.guard import Guard
from comity.text.formats import written

# The second is where clients before A2A 0.3 look, and health checks written for them.
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


def _refusing(error: Callable[[], Exception]) -> Any:
    async def refuse(*_: object) -> NoReturn:
        raise error()

    return refuse


class Agent(RequestHandler):
    """Refuses each method that a subclass does not provide."""

    card: AgentCard

    on_get_task = on_cancel_task = _refusing(TaskNotFoundError)
    on_list_tasks = on_get_extended_agent_card = _refusing(UnsupportedOperationError)
    on_create_task_push_notification_config = _refusing(PushNotificationNotSupportedError)
    on_get_task_push_notification_config = _refusing(PushNotificationNotSupportedError)
    on_list_task_push_notification_configs = _refusing(PushNotificationNotSupportedError)
    on_delete_task_push_notification_config = _refusing(PushNotificationNotSupportedError)

    async def close(self) -> None:
        """The server is stopping."""


def agent_app(agent: Agent, card_url: str | None = None, token: str | None = None) -> Guard:
    """Without `card_url`, the card names the address that it was fetched from."""
    path = _path_of(card_url)

    async def show_card(request: Request) -> JSONResponse:
        card = _full_card(agent.card, card_url or str(request.base_url), token is not None)
        return JSONResponse(agent_card_to_dict(card))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await agent.close()

    # A proxy in front may strip the path of `card_url`, or pass it on.
    cards = {f"{prefix}{card}" for prefix in ("", path) for card in CARD_PATHS}
    routes = [Route(card, show_card) for card in cards]
    for endpoint in {"/", path or "/", f"{path}/"}:
        routes += create_jsonrpc_routes(agent, endpoint, enable_v0_3_compat=True)
    return Guard(Starlette(routes=routes, lifespan=lifespan), token, cards)


def text_of(message: Message) -> str:
    """Its text, or failing that its data as JSON."""
    return get_message_text(message) or "".join(map(written, get_data_parts(message.parts)))


def new_task(context_id: str, state: TaskState, note: str) -> Task:
    task = Task(id=str(uuid4()), context_id=context_id or str(uuid4()))
    task.status.CopyFrom(status_of(task, state, note))
    return task


def status_of(task: Task, state: TaskState, note: str) -> TaskStatus:
    message = new_text_message(storable(note), context_id=task.context_id, task_id=task.id)
    status = TaskStatus(state=state, message=message)
    status.timestamp.GetCurrentTime()
    return status


def _path_of(card_url: str | None) -> str:
    try:
        return parsed(card_url).path.rstrip("/") if card_url else ""
    except InputError as error:
        raise InputError(f"--card-url {error}. Write it like http://green:9009/.") from None


def _full_card(own: AgentCard, url: str, needs_token: bool) -> AgentCard:
    card = AgentCard(version=version("comity"), default_input_modes=["text/plain"])
    card.MergeFrom(own)
    card.capabilities.streaming = True
    card.supported_interfaces.extend(
        AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=protocol)
        for protocol in ("1.0", "0.3")
    )
    if needs_token:
        card.security_schemes["bearer"].http_auth_security_scheme.scheme = "bearer"
        card.security_requirements.add().schemes["bearer"].SetInParent()
    return card
