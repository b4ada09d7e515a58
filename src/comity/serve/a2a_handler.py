"""What the green and purple agents share: the base of their request handlers, and their tasks.

The SDK parses and converts. Its default request handler is not used: that one keeps every task
for ever, shows them to any caller, and copies a whole task at each of its events.
"""

from collections.abc import Callable
from typing import Any, NoReturn
from uuid import uuid4

from a2a.helpers import get_data_parts, get_message_text, new_text_message
from a2a.server.request_handlers import RequestHandler
from a2a.types import Message, Task, TaskState, TaskStatus
from a2a.utils.errors import (
    PushNotificationNotSupportedError,
    TaskNotFoundError,
    UnsupportedOperationError,
)

from comity.safe_text import storable
from comity.text.formats import written


def _refusing(error: Callable[[], Exception]) -> Any:
    async def refuse(*_: object) -> NoReturn:
        raise error()

    return refuse


class AgentHandler(RequestHandler):
    """Refuses each method that a subclass does not provide."""

    on_get_task = on_cancel_task = _refusing(TaskNotFoundError)
    on_list_tasks = on_get_extended_agent_card = _refusing(UnsupportedOperationError)
    on_create_task_push_notification_config = _refusing(PushNotificationNotSupportedError)
    on_get_task_push_notification_config = _refusing(PushNotificationNotSupportedError)
    on_list_task_push_notification_configs = _refusing(PushNotificationNotSupportedError)
    on_delete_task_push_notification_config = _refusing(PushNotificationNotSupportedError)

    async def close(self) -> None:
        """Releases what the agent holds, as the server stops."""


def text_of(message: Message) -> str:
    """A message's text, or failing that its data as JSON."""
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
