"""A language model as a player."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from comity.market import Market
from comity.match import AnyRequest, Reply
from comity.players.addresses import address_of
from comity.players.base import Player, Seat
from comity.players.config import PlayerConfig
from comity.players.conversation import Conversation
from comity.providers.call import Call, Misconfigured, Outage
from comity.providers.chat_replies import Overflow, Refused
from comity.providers.dialect import Dialect, Messages
from comity.providers.journal import Journal
from comity.providers.retry import Retry
from comity.text.formats import Schema, object_schema, text_schema
from comity.text.prompt_sets import prompt_set
from comity.text.replies import read_reply
from comity.versions import NEWEST, Versions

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


class ModelPlayer(Player):
    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.address = address_of(config)
        self._dialect = Dialect()
        self._client: ChatClient | None = None

    def seat(
        self, journal: Journal, versions: Versions = NEWEST, market: Market | None = None
    ) -> Seat:
        return ModelSeat(self, journal, versions)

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


class ModelSeat(Seat):
    def __init__(self, player: ModelPlayer, journal: Journal, versions: Versions) -> None:
        self._player, self._journal, self._versions = player, journal, versions
        self.conversation: Conversation | None = None

    async def reply(self, request: AnyRequest) -> Reply:
        config = self._player.config
        if self.conversation is None:
            self._prompts = prompt_set(request.part, self._versions, config.structured)
            system = self._prompts.briefing(request)
            self.conversation = self._player.conversation(system, self._journal)
        prompts = self._prompts
        prompt = prompts.prompt(request)
        # One character a token for each text field leaves room to finish the JSON.
        schema = prompts.schema(request, config.max_tokens) if config.structured else None
        completion = await self.conversation.say(prompt, schema, prompts.recap(request, prompt))
        prompts.answered(request)
        return read_reply(request, completion)
