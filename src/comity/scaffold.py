"""`comity.model`: a language model for an agent's own code to call."""

import asyncio
import multiprocessing
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from comity.errors import InputError
from comity.players.agent_calls import SEAT, ModelText
from comity.players.background import close_with, in_background
from comity.players.caller import Journal
from comity.players.config import MODEL_KINDS, PlayerConfig
from comity.players.model import ModelPlayer
from comity.providers.call import Fatal
from comity.providers.prompt import Message
from comity.runs.settings import read_player
from comity.safe_text import storable
from comity.text.completion import Completion
from comity.user_code import agents_at_work

Conversation = str | Sequence[Mapping[str, str]]

_NO_SEAT = (
    "This call to comity.model belongs to no seat, so no limit would hold it. Call it from the "
    "agent's methods, and not at import or in another process. For a thread of your own, make the "
    "model in __init__, or start the thread with asyncio.to_thread."
)


def model(spec: str, **settings: Any) -> "Model":
    """Names a model, as in `openai:MODEL`, with a player's settings. It makes no call yet."""
    config = read_player({"spec": spec, **settings}, "comity.model")
    if config.kind not in MODEL_KINDS:
        raise InputError(f"{config.spec} is no language model. Name one, such as openai:MODEL.")
    if config.structured:
        raise InputError("comity.model sends no schema, so it takes no structured.")
    return Model(config)


class Model:
    """In an agent, its calls are journalled, priced and held to the run's limits.

    Outside a run they are plain calls, with retries.
    """

    def __init__(self, config: PlayerConfig) -> None:
        self._config = config
        # For the agent's own threads, which do not inherit the seat.
        self._made_in = SEAT.get()

    def __repr__(self) -> str:
        return f"comity.model({self._config.spec!r})"

    def complete(self, messages: Conversation) -> str:
        """Returns the reply's text. `messages` are dicts of `role` and `content`, or one text."""
        return ModelText.of(self._start(messages).result())

    async def acomplete(self, messages: Conversation) -> str:
        """The same as `complete`, for an `async` method."""
        return ModelText.of(await asyncio.wrap_future(self._start(messages)))

    def _start(self, given: Conversation) -> Future[Completion]:
        messages = _checked(given, self._config.system_prompt)
        seat = SEAT.get() or (self._made_in if agents_at_work else None)
        if seat is not None and seat.process == os.getpid():
            return seat.submit(self._config, messages)
        if agents_at_work or multiprocessing.parent_process():
            raise InputError(_NO_SEAT)
        return in_background(self._plain_call(messages))

    async def _plain_call(self, messages: Sequence[Message]) -> Completion:
        players = _plain_players(os.getpid())
        if (player := players.get(self)) is None:
            player = players[self] = ModelPlayer(self._config)
            close_with(self, player.close)
        try:
            return (await player.complete(messages, Journal())).completion
        except Fatal:
            players.pop(self, None)  # the next call reads the key again, which may be corrected
            raise


@cache
def _plain_players(process: int) -> WeakKeyDictionary[Model, ModelPlayer]:
    """Each model's connections outside a run. Neither a fork nor a pickle may take them along."""
    return WeakKeyDictionary()


def _checked(given: object, system_prompt: str | None) -> list[Message]:
    """Copies the messages into the form that every protocol takes: one system message at most."""
    given = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if not isinstance(given, Sequence):
        raise InputError(f"messages must be a list or a text, not {type(given).__name__}.")
    system, turns = [system_prompt] if system_prompt else [], list[Message]()
    for place, each in enumerate(given):
        is_whole = isinstance(each, Mapping) and set(each) == {"role", "content"}
        if not (is_whole and isinstance(each["content"], str)):
            raise InputError(f"messages[{place}] must be a dict of a role and a text as content.")
        roles = ("user", "assistant") if turns else ("system", "user")
        if each["role"] not in roles:
            raise InputError(f"The role of messages[{place}] must be {' or '.join(roles)}.")
        if each["role"] == "system":
            system.append(storable(each["content"]))
        else:
            turns.append({"role": each["role"], "content": storable(each["content"])})
    if not turns:
        raise InputError("messages must hold at least one from the user.")
    return [{"role": "system", "content": "\n\n".join(system)}, *turns] if system else turns
