"""A language model as a player, through the OpenAI SDK."""

from typing import Any

import openai

from comity.market import Market, Observation
from comity.match import Reply, Request, Situation
from comity.players.base import ArenaSeat, Call, Journal, MarketSeat, Outage, Player
from comity.players.config import PlayerConfig
from comity.players.providers import address_of
from comity.text.completion import Completion, remembered
from comity.text.formats import Schema, reply_schema
from comity.text.market import Order, market_briefing, market_prompt, order_schema, read_order
from comity.text.prompts import briefing, render
from comity.text.replies import read_reply

Messages = list[dict[str, str]]


class ModelPlayer(Player):
    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.address = address_of(config)
        key = self.address.key(self.name)
        self._client = openai.AsyncOpenAI(
            base_url=self.address.base_url, api_key=key or "none", timeout=config.timeout
        )

    def arena_seat(self, journal: Journal) -> ArenaSeat:
        return ModelSeat(self, journal)

    def market_seat(self, journal: Journal, market: Market) -> MarketSeat:
        return ModelTrader(self, journal)

    def conversation(self, system: str, journal: Journal) -> "Conversation":
        return Conversation(self, system, journal)

    async def complete(self, messages: Messages, schema: Schema | None) -> Call:
        sampling = {"temperature", "top_p", "max_tokens", "reasoning_effort", "extra_body"}
        settings = self.config.model_dump(include=sampling, exclude_none=True)
        body: dict[str, Any] = {"model": self.address.model, "messages": messages, **settings}
        if schema is not None:
            shape = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            response = await self._client.chat.completions.create(**body)
        except openai.OpenAIError as error:
            raise Outage(self.name, type(error).__name__) from error
        choice = response.choices[0]
        extra = choice.message.model_extra or {}
        reasoning = extra.get("reasoning_content") or extra.get("reasoning") or ""
        truncated = choice.finish_reason == "length"
        completion = Completion(choice.message.content or "", reasoning, truncated)
        return Call(completion, settings=settings)

    async def close(self) -> None:
        await self._client.close()


class Conversation:
    """One seat's messages. They grow only at the end, so providers' prompt caches apply."""

    def __init__(self, player: ModelPlayer, system: str, journal: Journal) -> None:
        self._player, self._journal, self._calls = player, journal, 0
        system = "\n\n".join(filter(None, [player.config.system_prompt, system]))
        self.messages: Messages = [{"role": "system", "content": system}]

    async def say(self, prompt: str, schema: Schema | None = None) -> Completion:
        self.messages.append({"role": "user", "content": prompt})
        call = self._journal.recall(self._calls)
        if call is None:
            call = await self._player.complete(self.messages, schema)
            await self._journal.write(self._calls, call)
        self._calls += 1
        self.messages.append({"role": "assistant", "content": remembered(call.completion)})
        return call.completion


class ModelSeat(ArenaSeat):
    def __init__(self, player: ModelPlayer, journal: Journal) -> None:
        self._player, self._journal = player, journal
        self._conversation: Conversation | None = None
        self._previous: Situation | None = None

    async def reply(self, request: Request) -> Reply:
        config = self._player.config
        if self._conversation is None:
            system = briefing(request.view, request.exchanges)
            self._conversation = self._player.conversation(system, self._journal)
        prompt = render(request, self._previous, config.structured)
        self._previous = request
        # One character a token for each text field leaves room to finish the JSON.
        schema = reply_schema(request, config.max_tokens) if config.structured else None
        return read_reply(request, await self._conversation.say(prompt, schema))


class ModelTrader(MarketSeat):
    def __init__(self, player: ModelPlayer, journal: Journal) -> None:
        self._player, self._journal = player, journal
        self._conversation: Conversation | None = None
        self._previous: Observation | None = None

    async def trade(self, observation: Observation, error: str | None) -> Order:
        config = self._player.config
        if self._conversation is None:
            system = market_briefing(observation)
            self._conversation = self._player.conversation(system, self._journal)
        prompt = market_prompt(observation, self._previous, error, config.structured)
        self._previous = observation
        schema = order_schema(observation, config.max_tokens) if config.structured else None
        return read_order(await self._conversation.say(prompt, schema))
