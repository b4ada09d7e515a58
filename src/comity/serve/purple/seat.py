"""One A2A context of the purple agent: one seat of one match, or one market episode."""

from typing import TYPE_CHECKING, cast

from comity.bots.market import MARKET_BOTS
from comity.errors import InputError
from comity.market import Market, Observation
from comity.match import MarketRequest, Request
from comity.match.request import TRIES
from comity.players.a2a.data import EXTENSION, SeatData, restored
from comity.players.base import Player, Seat, reply_as_json
from comity.players.config import MODEL_KINDS
from comity.providers.journal import Journal
from comity.text.a2a import A2ATask, asked_again, passed_on, retold
from comity.text.completion import CutOff, Unreadable

if TYPE_CHECKING:
    from comity.players.conversation import Conversation
    from comity.players.model import ModelPlayer

MAX_CONTEXT_BYTES = 8 * 2**20


class PurpleSeat:
    """Passes a context's tasks to a player: as requests if they carry data, or else as text."""

    def __init__(self, player: Player, journal: Journal, background: A2ATask) -> None:
        self._player, self._journal = player, journal
        self._background = retold(background)  # as parsed JSON it can take 20 times the room
        self._bytes = 0
        self._seat: Seat | None = None
        self._answered: tuple[Request, str] | None = None
        self._conversation: Conversation | None = None
        self._observed: list[str] = []

    def count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_CONTEXT_BYTES:
            raise InputError(f"A context may be sent {MAX_CONTEXT_BYTES:,} bytes at most.")

    async def answer(self, a2a_task: A2ATask, data: SeatData | None) -> str:
        if data is None:
            return await self._from_text(a2a_task)
        if data.last:
            await self._leave(data)
        elif data.request is not None:
            return await self._play(data.request)
        elif data.observation is not None:
            return await self._trade(data.observation, data.error)
        return ""

    async def _play(self, part: Request) -> str:
        previous = self._answered[0] if self._answered else None
        # The player predicts all opponents at once, and is asked about each in turn.
        if self._answered is None or self._answered[0].turn != part.turn:
            if self._seat is None:
                self._player.require("arena")
                self._seat = self._player.seat(self._journal)
            request = restored(part, previous)
            self._answered = request, reply_as_json(await self._seat.reply(request))
        return self._answered[1]

    async def _trade(self, observation: Observation, error: str | None) -> str:
        if self._seat is None:
            self._player.require("market")
            # The real market stays with the assessor. Players take only the rules from this one.
            stand_in = Market(observation.task_id, observation.rules)
            stand_in.reset(0)
            self._seat = self._player.seat(self._journal, market=stand_in)
        return reply_as_json(await self._seat.reply(MarketRequest(observation, error)))

    async def _leave(self, data: SeatData) -> None:
        if self._seat and self._answered and data.final:
            await self._seat.leave(restored(data.final, self._answered[0]))
        elif self._seat and data.observation:
            await self._seat.leave(MarketRequest(data.observation))

    async def _from_text(self, a2a_task: A2ATask) -> str:
        if a2a_task.task == "observe":
            # It reaches the model with the next question, and costs no call of its own.
            self._observed.append(retold(a2a_task))
            return ""
        if self._player.config.kind not in MODEL_KINDS:
            raise InputError(
                f"{self._player.name} reads no text, and this assessor sends no {EXTENSION}. "
                "Play it under Comity, or serve a language model."
            )
        if self._conversation is None:
            model = cast("ModelPlayer", self._player)
            self._conversation = model.conversation(self._background, self._journal)
        prompt = "\n\n".join([*self._observed, retold(a2a_task)])
        for _ in range(TRIES):
            completion = await self._conversation.say(prompt)
            self._observed.clear()
            try:
                return passed_on(a2a_task, completion)
            except Unreadable as problem:
                # Other invalid replies go back as no answer: more tries are the assessor's to give.
                if a2a_task.task != "chat" and not isinstance(problem, CutOff):
                    break
                prompt = asked_again(problem)
        return ""


def require_servable(player: Player) -> None:
    """Raise `InputError` unless it can play in the arena or in the market from afar."""
    config = player.config
    if config.kind == "bot" and config.detail in MARKET_BOTS:
        if MARKET_BOTS[config.detail].yardstick:
            raise InputError(
                f"{config.spec} needs the market's secrets, which no purple agent is sent. "
                "Play it with comity market."
            )
        return
    try:
        player.require("arena")
    except InputError as unfit:
        try:
            player.require("market")
        except InputError:
            raise InputError(f"{unfit} Nor can it play in the market.") from None
