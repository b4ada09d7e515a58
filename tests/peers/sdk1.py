"""A purple agent and a client on a2a-sdk 1.x, with its default request handler."""

from itertools import cycle

import httpx
from a2a.client import ClientConfig, ClientFactory
from a2a.helpers import (
    get_data_parts,
    get_message_text,
    new_task_from_user_message,
    new_text_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    CancelTaskRequest,
    Role,
    SendMessageRequest,
    TaskState,
)
from starlette.applications import Starlette

from tests.peers.script import STYLES, main


class Executor(AgentExecutor):
    def __init__(self, mind):
        self.mind, self.styles = mind, cycle(STYLES)

    async def execute(self, context, event_queue):
        text = await self.mind.answer(context.context_id, context.get_user_input())
        style = next(self.styles)
        if style == "message":
            await event_queue.enqueue_event(new_text_message(text))
            return
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work(new_text_message("Thinking"))
        if style == "artifact" and text:
            await updater.add_artifact([new_text_part(text)])
        await updater.complete(new_text_message(text) if style == "status" else None)

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def make_app(mind, url):
    interface = AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
    card = AgentCard(
        name="peer",
        description="A purple agent",
        supported_interfaces=[interface],
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text"],
        default_output_modes=["text"],
        skills=[AgentSkill(id="play", name="Play", description="Plays", tags=["games"])],
    )
    handler = DefaultRequestHandler(Executor(mind), InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


async def converse(url, text, context=None, streaming=True, cancel=False, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(timeout=300, headers=headers) as http:
        factory = ClientFactory(ClientConfig(httpx_client=http, streaming=streaming))
        client = await factory.create_from_url(url)
        message = new_text_message(text, context_id=context, role=Role.ROLE_USER)
        states, artifacts = [], []
        async for event in client.send_message(SendMessageRequest(message=message)):
            if event.HasField("message"):
                reply = event.message
                return {"state": None, "text": get_message_text(reply), "context": reply.context_id}
            if event.HasField("artifact_update"):
                artifacts.append(event.artifact_update.artifact)
                continue
            artifacts += event.task.artifacts
            status = (event.task if event.HasField("task") else event.status_update).status
            states.append(TaskState.Name(status.state).removeprefix("TASK_STATE_").lower())
            if cancel and states.count("working") == 1 and states[-1] == "working":
                await client.cancel_task(CancelTaskRequest(id=event.status_update.task_id))
        return {
            "state": states[-1],
            "states": states,
            "text": get_message_text(status.message),
            "results": [data for each in artifacts for data in get_data_parts(each.parts)],
        }


if __name__ == "__main__":
    main(make_app, converse)
