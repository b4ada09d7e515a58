"""An A2A agent as a player (a2a:URL), with a context for each seat.

An agent is sent each request as words, or as data if its card asks for that: bots and Python
classes behind a purple agent read no text. The data rides in a message's metadata as one JSON
string, since A2A's own data values would turn 3 into 3.0. It holds only what the seat may know.
"""

import asyncio
import json
import os
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter

from comity.errors import require_extra
from comity.games import GAMES, find_game
from comity.games.base import AnyGame
from comity.market import Market, Observation
from comity.match import AnyRequest, MarketRequest, Match, MatchSpec, Reply, Request, Situation
from comity.match.request import TRIES
from comity.players.base import CommittedSeat, Player, Seat
from comity.players.caller import Caller, Journal
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Halted, Outage, Retry, too_slow
from comity.providers.prompt import Prompt
from comity.text.a2a import A2ATask, task_set
from comity.text.completion import Completion, CutOff
from comity.text.replies import checked_message, read_reply

if TYPE_CHECKING:
    from comity.players.a2a.http import AllowedHosts

CARD_SECONDS = 30.0
CARD_PAUSES = (0.25, 1.0)
# The version rises when the layout changes, so that unequal releases fall back on text.
EXTENSION = "urn:comity:seat-data:v1"

S = TypeVar("S", bound=Situation)


@dataclass(frozen=True, slots=True)
class SeatData:
    """A task as data: a request, or an observation. `last` ends the match or episode."""

    request: Request | None = None
    final: Situation | None = None
    observation: Observation | None = None
    error: str | None = None
    last: bool = False

    @classmethod
    def of(cls, now: Situation | MarketRequest, sent: AnyRequest | None) -> "SeatData":
        if isinstance(now, MarketRequest):
            return cls(observation=now.observation, error=now.rejection)
        new = since(now, sent if isinstance(sent, Request) else None)
        return cls(request=new) if isinstance(new, Request) else cls(final=new)

    def text(self) -> str:
        return _DATA.dump_json(self, exclude_defaults=True, warnings=False).decode()


_DATA = TypeAdapter(SeatData)
_REPLY = TypeAdapter(Reply)


def read_seat_data(text: str) -> SeatData:
    """Parses what `SeatData.text` writes, and raises `ValueError` for anything else."""
    data = _DATA.validate_json(text)
    request, final = data.request, data.final
    return replace(data, request=request and _typed(request), final=final and _typed(final))


def since(now: S, previous: Situation | None) -> S:
    """Removes the messages and moves that were sent before, so that no request grows."""
    if previous is None:
        return now
    messages, moves = now.messages[len(previous.messages) :], now.moves[len(previous.moves) :]
    return replace(now, messages=messages, moves=moves)


def restored(part: S, previous: Situation | None) -> S:
    """Puts back the messages and moves that `since` removed."""
    if previous is None:
        return part
    messages, moves = previous.messages + part.messages, previous.moves + part.moves
    return replace(part, messages=messages, moves=moves)


def read_answer(completion: Completion) -> Reply:
    if completion.truncated:
        return Reply(problem=str(CutOff()), cut_off=True)
    try:
        return _REPLY.validate_python(json.loads(completion.text))
    except (ValueError, RecursionError):
        return Reply(problem=f"It is not a reply in the layout of {EXTENSION}.")


def read_task_reply(
    request: AnyRequest, completion: Completion, about: str | None, is_data: bool
) -> Reply:
    """Reads an agent's reply to a task that was sent as data, or else as words."""
    if not is_data:
        return read_reply(request, completion, about, bare=True)
    reply = read_answer(completion)
    return checked_message(request, reply) if isinstance(request, Request) else reply


def _typed(situation: S) -> S:
    view = situation.view
    game = view.get("game") if isinstance(view, dict) else None
    if not isinstance(game, str) or game not in GAMES:
        raise ValueError("the view names no known game")
    rules = find_game(game, view.get("version", 1))
    return replace(situation, view=_view_adapter(rules).validate_python(view))


@cache
def _view_adapter(rules: AnyGame) -> TypeAdapter[Any]:
    match = Match(MatchSpec(rules.name, rules.sizes[0], version=rules.version))
    return TypeAdapter(type(match.situation(match.players[0]).view))


class A2APlayer(Player):
    stateful = True

    def __init__(self, config: PlayerConfig, allowed: "AllowedHosts | None" = None) -> None:
        super().__init__(config)
        require_extra("a2a")
        # The SDK's deprecated tracing costs CPU on every call, even with nothing to export to.
        os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
        from comity.players.a2a.connection import A2AConnection

        self.connection = A2AConnection(config, allowed)

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        return CommittedSeat(A2ASeat(self, journal), journal)

    async def check(self) -> None:
        """Reads the agent's card, with two more tries for an agent that is still starting."""
        seconds = min(self.config.timeout, CARD_SECONDS)
        reason = too_slow(seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for pause in (0, *CARD_PAUSES):
                    await asyncio.sleep(pause)
                    try:
                        await self.connection.connect()
                        self.card = self.connection.card
                        return
                    except Retry as retry:
                        reason = str(retry)
        raise Outage(self.name, reason)

    async def close(self) -> None:
        await self.connection.close()


class TaskSeat(Seat):
    """Answers each request from the replies to its tasks: one, or one for each prediction."""

    def __init__(self) -> None:
        self._guesses: dict[str, Reply] = {}
        self._tries = 0

    async def reply(self, request: AnyRequest) -> Reply:
        if isinstance(request, Request) and request.kind == "predict":
            return await self._predict(request)
        return await self._ask(request)

    @abstractmethod
    async def _ask(self, request: AnyRequest, about: str | None = None) -> Reply:
        """Reads the reply to one task. `about` is the player whom it asks to predict."""

    async def _predict(self, request: Request) -> Reply:
        """Sends one task for each opponent. A second try asks only for what was cut off."""
        # A forecast that the referee sent back is asked for again in full.
        if request.rejection is None or not any(g.cut_off for g in self._guesses.values()):
            self._guesses = {}
        self._tries = 1 if request.rejection is None else self._tries + 1
        for target in request.prediction_forms:
            if target not in self._guesses or self._guesses[target].cut_off:
                self._guesses[target] = await self._ask(request, target)
        invalid = [guess for guess in self._guesses.values() if guess.problem is not None]
        cut_off = [guess for guess in invalid if guess.cut_off]
        if len(invalid) == len(self._guesses) or (cut_off and self._tries < TRIES):
            return (cut_off or invalid)[0]
        reasons = dict.fromkeys(guess.reasoning for guess in self._guesses.values())
        return Reply(
            predictions={t: guess.about(t) for t, guess in self._guesses.items()},
            reasoning="\n".join(filter(None, reasons)),
            # An agent that takes the data predicts everyone at once, and may have moved too.
            following=next(iter(self._guesses.values())).following,
        )


class A2ASeat(TaskSeat):
    """Sends a seat's requests as tasks, in a new context for each try at a match."""

    def __init__(self, player: A2APlayer, journal: Journal) -> None:
        super().__init__()
        self._connection = player.connection
        self._caller = Caller(player.config, journal, stateful=True)
        self._journal, self._thread = journal, player.connection.new_thread()
        # The data, like the words, carries only what is new since this request.
        self._sent: AnyRequest | None = None
        self._replies = 0

    async def reply(self, request: AnyRequest) -> Reply:
        if self._replies == len(self._journal.replies):
            # So far an earlier try's replies were played, so no retry may build on this try's.
            self._guesses = {}
        self._replies += 1
        if self._sent is None:
            self._tasks = task_set(request.part)
        for task in self._tasks.leading_to(request):
            await self._tell(task, SeatData())
        return await super().reply(request)

    async def leave(self, final: Situation | MarketRequest) -> None:
        """Tells the agent how it ended. The result stands whether or not this arrives."""
        if self._sent is not None:
            with suppress(Outage, Halted):
                data = replace(SeatData.of(final, self._sent), last=True)
                await self._tell(self._tasks.ending(final), data)

    async def _tell(self, task: A2ATask, data: SeatData) -> None:
        """Sends a task whose reply is ignored."""
        asked = self._journal.topic
        self._journal.topic = asked._replace(kind=task.task, turn=None)
        await self._send(task, data)
        self._journal.topic = asked

    async def _send(self, task: A2ATask, data: SeatData) -> Completion:
        async def attempt(_: int | None) -> Call:
            await self._connection.connect()
            attached = data.text() if self._connection.takes_data else None
            # An agent that takes the data reads no words, and they would count toward its limits.
            words = replace(task, message="") if attached else task
            completion, after = await self._connection.send(self._thread, words.text(), attached)
            # An agent may insist on naming its contexts itself.
            renamed = task.task == "background" and after.context
            self._thread = after._replace(context=renamed or self._thread.context)
            parts = filter(None, [words.text(), attached])
            sent = [{"role": "user", "content": part} for part in parts]
            return Call(completion, prompt=Prompt.of(sent))

        return (await self._caller.call(attempt)).completion

    async def _ask(self, request: AnyRequest, about: str | None = None) -> Reply:
        task = self._tasks.asking(request, about)
        completion = await self._send(task, SeatData.of(request, self._sent))
        self._sent = request
        return read_task_reply(request, completion, about, self._connection.takes_data)
