"""A language model as a player."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from comity.market import Market, Observation
from comity.match import Reply, Request, Situation
from comity.players.addresses import address_of
from comity.players.base import ArenaSeat, MarketSeat, Player
from comity.players.config import PlayerConfig
from comity.players.conversation import Conversation
from comity.providers.call import Call, Misconfigured, Outage
from comity.providers.chat_replies import Overflow, Refused
from comity.providers.dialect import Dialect, Messages
from comity.providers.journal import Journal
from comity.providers.retry import Retry
from comity.text.formats import Schema, object_schema, reply_schema, text_schema
from comity.text.market import Order, market_briefing, market_prompt, order_schema, read_order
from comity.text.prompts import briefing, observation, render, standing
from comity.text.replies import read_reply

if TYPE_CHECKING:
    from comity.providers.chat_completions import ChatClient

_KNOCK_PAUSES = (0, 0.25, 0.5)
_KNOCK_SECONDS = 15
_PROBE = 'This is a connection test. Reply with the JSON {"ok": [1], "note": null} and no more.'
# It has every keyword that a real schema may have.
_ONE = {"type": "integer", "minimum": 1, "maximum": 1}
_PROBE_SCHEMA = object_schema(
    {
        "ok": {"type": "array", "items": _ONE, "minItems": 1, "maxItems": 1},
        "note": {"anyOf": [text_schema(8), {"type": "null"}]},
    }
)
_FORGOTTEN = "(Earlier messages were dropped to fit your context.)"


class ModelPlayer(Player):
    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.address = address_of(config)
        self._dialect = Dialect()
        self._client: ChatClient | None = None

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return ModelSeat(self, journal)

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return ModelTrader(self, journal)

    def conversation(self, system: str, journal: Journal) -> Conversation:
        self._connected()
        system = "\n\n".join(filter(None, [self.config.system_prompt, system]))
        return Conversation(self._complete, self.caller(journal), system, self.config.max_tokens)

    async def check(self) -> None:
        client, reason = self._connected(), ""
        for pause in _KNOCK_PAUSES:
            await asyncio.sleep(pause)
            try:
                async with asyncio.timeout(min(self.config.timeout, _KNOCK_SECONDS)):
                    await client.knock()
                return
            except TimeoutError:
                return  # a server that is busy with others' calls is still there
            except Retry as retry:
                if retry.failure.billed:
                    return  # something answered, if only by hanging up
                reason = retry.failure.reason
        raise Outage(self.name, reason)

    async def probe(self, journal: Journal) -> None:
        if (earlier := journal.recall(0)) is not None:
            self._dialect = Dialect.recorded_in(earlier.settings)
            return
        schema = _PROBE_SCHEMA if self.config.structured else None
        try:
            await self.conversation("Be brief.", journal).say(_PROBE, schema)
        except Refused as refusal:
            raise Misconfigured(self.name, f"{refusal.reason}. Check its settings") from None
        except Overflow as overflow:
            raise Misconfigured(self.name, f"{overflow.reason}. Lower its max_tokens") from None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    def _connected(self) -> "ChatClient":
        """Not done sooner, since a dry run needs neither the key nor the SDK's slow import."""
        if self._client is None:
            self.address.key(self.name)
            from comity.providers.chat_completions import ChatClient

            self._client = ChatClient(self.name, self.address)
        return self._client

    async def _complete(
        self, messages: Messages, schema: Schema | None, max_tokens: int | None
    ) -> Call:
        dialect = self._dialect
        settings = dialect.sampling(self.config, max_tokens)
        body = {"model": self.address.model, "messages": dialect.messages(messages), **settings}
        if shape := dialect.response_format(schema):
            body["response_format"] = shape
        try:
            call = await self._connected().complete(body | (self.config.extra_body or {}))
        except Refused as refusal:
            if self._dialect is dialect:  # or else another seat has already adapted it
                if (adapted := dialect.after_refusal(refusal.complaint, body)) is None:
                    raise
                self._dialect = adapted
            raise Retry(refusal.reason, billed=False, weight=0) from None
        adaptations = {"adapted": list(dialect.adapted)} if dialect.adapted else {}
        return replace(call, settings=settings | adaptations | call.settings)


class ModelSeat(ArenaSeat):
    def __init__(self, player: ModelPlayer, journal: Journal) -> None:
        self._player, self._journal = player, journal
        self.conversation: Conversation | None = None
        self._previous: Situation | None = None
        # The seat's first request of each round that it has been told about.
        self._rounds: tuple[Situation, ...] = ()

    async def reply(self, request: Request) -> Reply:
        config, previous = self._player.config, self._previous
        if self.conversation is None:
            system = briefing(request.view, request.exchanges)
            self.conversation = self._player.conversation(system, self._journal)
        prompt = render(request, previous, config.structured)
        opens_round = previous is None or previous.view.played < request.view.played
        recap = partial(_recap, self._rounds, None if opens_round else request, prompt)
        # One character a token for each text field leaves room to finish the JSON.
        schema = reply_schema(request, config.max_tokens) if config.structured else None
        completion = await self.conversation.say(prompt, schema, recap)
        self._previous = request
        self._rounds += (request,) * opens_round
        return read_reply(request, completion)


def _recap(rounds: tuple[Situation, ...], midway: Situation | None, prompt: str) -> str:
    """Talk is forgotten, but never how the rounds went or where the game stands."""
    outcomes = [observation(start) for start in rounds if start.view.played]
    return "\n\n".join(
        [_FORGOTTEN, *outcomes, *([standing(midway.view)] if midway else []), prompt]
    )


class ModelTrader(MarketSeat):
    def __init__(self, player: ModelPlayer, journal: Journal) -> None:
        self._player, self._journal = player, journal
        self.conversation: Conversation | None = None
        self._previous: Observation | None = None

    async def trade(self, observation: Observation, error: str | None) -> Order:
        config = self._player.config
        if self.conversation is None:
            system = market_briefing(observation)
            self.conversation = self._player.conversation(system, self._journal)
        prompt = market_prompt(observation, self._previous, error, config.structured)

        def recap() -> str:
            return f"{_FORGOTTEN}\n\n{market_prompt(observation, None, error, config.structured)}"

        schema = order_schema(observation, config.max_tokens) if config.structured else None
        completion = await self.conversation.say(prompt, schema, recap)
        self._previous = observation
        return read_order(completion)
