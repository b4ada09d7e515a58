"""Sends messages to one A2A agent, on 1.x or 0.3, and finds the answer in each response."""

import asyncio
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
from uuid import uuid4

import httpx2
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts
from a2a.types import (
    AgentCard,
    Artifact,
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
)
from a2a.utils.errors import A2AError
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]

from comity.errors import InputError
from comity.players.a2a.http import AllowedHosts, Oversized, http_client, http_url, reachable
from comity.players.a2a.player import EXTENSION
from comity.players.config import PlayerConfig
from comity.providers.call import Misconfigured, Outage, Retry
from comity.providers.errors import retry_after
from comity.providers.network import connection_advice
from comity.providers.secret import hidden_in, keep_secret, without_secrets
from comity.safe_text import storable
from comity.seeds import identify
from comity.text.completion import Completion
from comity.text.formats import written

POLL_SECONDS = (0.05, 2.0)

_BUSY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
# An agent that expects the talk to go on ends its turn by asking for input.
_ANSWERED = (TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_INPUT_REQUIRED)
_MAX_REASON_CHARS = 400
_ADDRESS = re.compile(r'(?<="url": ")[^"]*|https?://[^/\s"]*')
_ANSWER_TAGS = ("<message>", "<prediction>", "<decision>")
_PRIVATE_NAMES = ("reasoning", "thinking", "thought", "thoughts")

# By artifact id.
_SeenParts = Mapping[str, Sequence[Part]]


class A2AThread(NamedTuple):
    """A context, and the task in it that waits for input, if one does."""

    context: str
    task: str = ""
    # A task that goes on keeps its earlier answers. These are their parts, by artifact.
    seen: Mapping[str, Sequence[Part]] = {}


class A2AConnection:
    """Sends messages. An agent keeps a history, so only one that surely never arrived is resent."""

    def __init__(self, config: PlayerConfig, allowed: AllowedHosts | None) -> None:
        # From its card: whether it takes requests as data, and the card's digest.
        self.takes_data, self.card = False, ""
        self._config, self._allowed = config, allowed or AllowedHosts()
        self._http: httpx2.AsyncClient | None = None
        self._client: Client | None = None
        self._token = os.environ.get(config.key_env, "").strip() if config.key_env else None
        keep_secret(self._token or "")
        self._connecting = asyncio.Lock()

    async def connect(self) -> Client:
        """Reads the agent's card, once."""
        async with self._connecting:
            if self._client is None:
                self._client = await self._from_card()
            return self._client

    def new_thread(self) -> A2AThread:
        return A2AThread(str(uuid4()))

    async def send(
        self, thread: A2AThread, text: str, data: str | None
    ) -> tuple[Completion, A2AThread]:
        """Sends one message. Returns the answer, and the thread in which the agent goes on."""
        client = self._client or await self.connect()
        request = SendMessageRequest(message=Message(message_id=str(uuid4()), role=Role.ROLE_USER))
        request.configuration.history_length = 0  # or a task comes back with our own words in it
        message = request.message
        message.context_id, message.task_id = thread.context, thread.task
        message.parts.add(text=text)
        if data is not None:
            message.extensions.append(EXTENSION)
            message.metadata[EXTENSION] = data
        try:
            with self._explained():
                (reply,) = [each async for each in client.send_message(request)]
            if reply.HasField("message"):
                said = reply.message
                return hidden_in(_answer_in_parts(said.parts)), thread._replace(
                    context=said.context_id
                )
            task = await self._answered(client, reply.task)
            return hidden_in(_answer_in_task(task, thread.seen)), _going_on(task)
        except Oversized:
            # The agent is up, so this is an invalid reply. An outage could void a lost match.
            return Completion("", truncated=True), A2AThread(thread.context)

    async def close(self) -> None:
        http, self._http, self._client = self._http, None, None
        if http is not None:
            await http.aclose()

    async def _from_card(self) -> Client:
        name, key_env = self._config.name, self._config.key_env
        home = http_url(self._config.detail)
        if key_env and not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InputError(f"{name} needs a token. Set {key_env} in the environment.")
        self._http = self._http or http_client(home, self._token, self._allowed)
        try:
            with self._explained():
                card = await A2ACardResolver(self._http, str(home)).get_agent_card()
                self.card = _digest(card)
                usable = [i for i in card.supported_interfaces if i.protocol_binding == "JSONRPC"]
                if not usable:
                    raise Misconfigured(name, "its agent card offers no JSON-RPC interface")
                for interface in usable:
                    interface.url = reachable(interface.url, home)
                    self._allowed.require(interface.url)
                    # The SDK turns down cards before 0.3, though messages are sent the same way.
                    if interface.protocol_version.startswith("0."):
                        interface.protocol_version = "0.3"
                config = ClientConfig(streaming=False, httpx_client=self._http)
                client = ClientFactory(config).create(card)
        except Oversized as error:
            raise Outage(name, str(error)) from None
        self.takes_data = any(each.uri == EXTENSION for each in card.capabilities.extensions)
        return client

    async def _answered(self, client: Client, task: Task) -> Task:
        pause, longest = POLL_SECONDS
        while task.status.state in _BUSY:
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
            # The message has arrived, so only the question about it may be repeated.
            with suppress(Retry), self._explained():
                task = await client.get_task(GetTaskRequest(id=task.id))
        if task.status.state not in _ANSWERED:
            state = TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower()
            reason = _answer_in_parts(task.status.message.parts).text or "no reason given"
            raise self._outage(f"its task ended as {state}: {reason}")
        return task

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Outage, Oversized):
            raise
        except InputError as error:
            raise Misconfigured(self._config.name, str(error)) from None
        except (A2AError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self._fault(error.__cause__ or error) from None
        except Exception:  # the SDK's parsers raise errors of many kinds
            raise self._outage("its response is not valid A2A") from None

    def _fault(self, cause: BaseException) -> Exception:
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            url = str(cause.request.url)
            return Retry(f"cannot connect to {url}{connection_advice(url, cause)}", billed=False)
        if not isinstance(cause, httpx2.HTTPStatusError):
            return self._outage(f"{type(cause).__name__}: {cause}")
        status = cause.response.status_code
        reason = without_secrets(f"HTTP {status} from {cause.request.url}")[:_MAX_REASON_CHARS]
        if status in (429, 503):
            pause = retry_after(cause.response.headers.get("retry-after"))
            return Retry(reason, billed=False, pause=pause)
        if status in (401, 403):
            advice = "Name its token's variable in key_env; the token goes only to the given URL"
            return Misconfigured(self._config.name, f"{reason}. {advice}")
        return self._outage(reason)

    def _outage(self, reason: str) -> Outage:
        reason = reason.replace(self._token, "[token]") if self._token else reason
        return Outage(self._config.name, storable(without_secrets(reason), _MAX_REASON_CHARS))


def _digest(card: AgentCard) -> str:
    """Hashes a card without its addresses, and without the signatures that cover them."""
    fields = MessageToDict(card)
    fields.pop("signatures", None)
    return identify(_ADDRESS.sub("", json.dumps(fields, sort_keys=True)))


def _going_on(task: Task) -> A2AThread:
    if task.status.state != TaskState.TASK_STATE_INPUT_REQUIRED:
        return A2AThread(task.context_id)
    return A2AThread(
        task.context_id, task.id, {each.artifact_id: each.parts for each in task.artifacts}
    )


def _answer_in_task(task: Task, seen: _SeenParts) -> Completion:
    """Reads the answer in a task that has ended its turn, leaving out the parts already `seen`."""
    status = _answer_in_parts(task.status.message.parts)
    said: list[str] = []
    private = [status.reasoning]
    for artifact in task.artifacts:
        # An artifact that was streamed is split into parts at any point of its text.
        part = _answer_in_parts(_new_parts(artifact, seen), separator="")
        private.append(part.reasoning)
        (private if artifact.name.lower() in _PRIVATE_NAMES else said).append(part.text)
    text = "\n".join(filter(None, said))
    if not (text or status.text) and [len(each.parts) for each in task.artifacts] == [1]:
        # An agent that writes over its one artifact has given the same answer again.
        text = _answer_in_task(task, {}).text if seen else ""
    # Beside artifacts, a status message is a note such as "Done", unless it holds the answer.
    if not text or (_is_tagged(status.text) and not _is_tagged(text)):
        text = status.text
    return Completion(text, "\n".join(filter(None, private)))


def _new_parts(artifact: Artifact, seen: _SeenParts) -> Sequence[Part]:
    parts, old = list(artifact.parts), list(seen.get(artifact.artifact_id, ()))
    return parts[len(old) :] if parts[: len(old)] == old else parts


def _answer_in_parts(parts: Sequence[Part], separator: str = "\n") -> Completion:
    said: list[str] = []
    private: list[str] = []
    for part in parts:
        text = written(get_data_parts([part])[0]) if part.HasField("data") else part.text
        # Google's agent kit marks a model's thoughts in this way.
        is_thought = "adk_thought" in part.metadata and part.metadata["adk_thought"]
        (private if is_thought else said).append(text)
    return Completion(separator.join(said), separator.join(private))


def _is_tagged(text: str) -> bool:
    return any(tag in text.lower() for tag in _ANSWER_TAGS)
