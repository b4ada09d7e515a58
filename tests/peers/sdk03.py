"""A purple agent and a client on a2a-sdk 0.3, with its default request handler."""

from itertools import cycle
from uuid import uuid4

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Message, Part, Role, TaskIdParams, TextPart
from a2a.utils import get_data_parts, get_message_text, new_agent_text_message, new_task

from tests.peers.script import STYLES, main


class Executor(AgentExecutor):
    def __init__(self, mind):
        self.mind, self.styles = mind, cycle(STYLES)

    async def execute(self, context, event_queue):
        text = await self.mind.answer(context.context_id, context.get_user_input())
        style = next(self.styles)
        if style == "message":
            await event_queue.enqueue_event(new_agent_text_message(text))
            return
        task = new_task(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work(new_agent_text_message("Thinking"))
        if style == "artifact" and text:
            await updater.add_artifact([Part(TextPart(text=text))])
        await updater.complete(new_agent_text_message(text) if style == "status" else None)

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def make_app(mind, url):
    card = AgentCard(
        name="peer",
        description="A purple agent",
        url=url,
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text"],
        default_output_modes=["text"],
        skills=[],
    )
    handler = DefaultRequestHandler(Executor(mind), InMemoryTaskStore())
    return A2AStarletteApplication(card, handler).build()


async def converse(url, text, context=None, streaming=True, cancel=False, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(timeout=300, headers=headers) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        client = ClientFactory(ClientConfig(httpx_client=http, streaming=streaming)).create(card)
        parts = [Part(TextPart(text=text))]
        message = Message(role=Role.user, parts=parts, message_id=uuid4().hex, context_id=context)
        states = []
        async for event in client.send_message(message):
            if isinstance(event, Message):
                return {"state": None, "text": get_message_text(event), "context": event.context_id}
            task = event[0]
            states.append(task.status.state.value)
            if cancel and states.count("working") == 1 and states[-1] == "working":
                await client.cancel_task(TaskIdParams(id=task.id))
        return {
            "state": states[-1],
            "states": states,
            "text": get_message_text(task.status.message),
            "results": [d for each in task.artifacts or [] for d in get_data_parts(each.parts)],
        }


if __name__ == "__main__":
    main(make_app, converse)
