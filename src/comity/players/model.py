"""A language model as a player."""

import asyncio
from collections.abc import Sequence
from importlib import import_module

from comity.errors import require_extra
from comity.market import Market
from comity.match import AnyRequest, Reply, Request
from comity.players.base import Player, Seat
from comity.players.caller import Caller, Journal
from comity.players.config import PlayerConfig, address_of
from comity.players.conversation import Conversation, ModelConversation, Transcript, Turn
from comity.players.server_checks import ServerChecks
from comity.providers.address import Address
from comity.providers.base import Provider
from comity.providers.call import (
    Call,
    Misconfigured,
    NothingWritten,
    Outage,
    Overflow,
    Refused,
    Retry,
)
from comity.providers.prompt import Message, Prompt
from comity.providers.request import Dialect
from comity.text.formats import object_schema, text_schema
from comity.text.prompts import prompt_set
from comity.text.replies import read_reply

# Kind and `api` -> module and class. A kind that is not here speaks as `openai` does.
_PROTOCOLS = {
    ("openai", "chat"): ("openai", "ChatCompletions"),
    ("openai", "responses"): ("openai", "Responses"),
    ("azure", "chat"): ("openai", "AzureChatCompletions"),
    ("azure", "responses"): ("openai", "AzureResponses"),
    ("gemini", "chat"): ("openai", "Gemini"),
    ("anthropic", "chat"): ("anthropic", "AnthropicMessages"),
    ("inspect", "chat"): ("inspect", "InspectModel"),
}
_HEALTH_CHECK_PAUSES = (0, 0.25, 0.5)
_HEALTH_CHECK_SECONDS = 15
_PROBE = 'This is a connection test. Reply with the JSON {"ok": [1], "note": null} and no more.'
# It has every keyword that a real schema may have.
_ONE = {"type": "integer", "minimum": 1, "maximum": 1}
_PROBE_SCHEMA = object_schema(
    {
        "ok": {"type": "array", "items": _ONE, "minItems": 1, "maxItems": 1},
        "note": {"anyOf": [text_schema(8), {"type": "null"}]},
    }
)


def make_provider(config: PlayerConfig, address: Address) -> Provider:
    """Makes the provider of a player's protocol, which is imported only once its key is found."""
    address.key(config.name)
    if config.kind == "inspect":
        require_extra("inspect")
    is_gemini = config.kind == "openai" and address.base_url.endswith("/v1beta/openai")
    kind = "gemini" if is_gemini else config.kind
    module, name = _PROTOCOLS.get((kind, config.api)) or _PROTOCOLS["openai", config.api]
    protocol: type[Provider] = getattr(import_module(f"comity.providers.{module}"), name)
    return protocol(config.name, address, config)


class ModelPlayer(Player):
    def __init__(self, config: PlayerConfig) -> None:
        super().__init__(config)
        self.address = address_of(config)
        self._provider: Provider | None = None
        self._checks = ServerChecks(trusts_counts=config.kind == "ollama")

    def seat(self, journal: Journal, market: Market | None = None) -> Seat:
        return ModelSeat(self, journal)

    def conversation(self, system: str, journal: Journal) -> Conversation:
        return self._conversation(system, journal, self._checks)

    async def complete(
        self,
        messages: Sequence[Message],
        journal: Journal,
        digest: str | None = None,
        prompt: Prompt | None = None,
    ) -> Call:
        """Makes one call with an agent's own messages. `prompt` is how they are to be stored."""
        stored = prompt or Prompt.of(messages)
        turn = Turn(self._connected(), self._checks, Transcript.fixed(messages), lambda _: stored)
        return await turn.call(Caller(self.config, journal), digest)

    async def check(self) -> None:
        """Makes a free health check, and raises `Outage` if no connection can be made."""
        provider, reason = self._connected(), ""
        for pause in _HEALTH_CHECK_PAUSES:
            await asyncio.sleep(pause)
            try:
                async with asyncio.timeout(min(self.config.timeout, _HEALTH_CHECK_SECONDS)):
                    await provider.health_check()
                return
            except TimeoutError:
                return  # a server that is busy with others' calls is still there
            except Retry as retry:
                if retry.billed:
                    return  # something answered, if only by hanging up
                reason = retry.reason
        raise Outage(self.name, reason)

    async def probe(self, journal: Journal) -> None:
        """Makes one small call with the real settings, or restores the dialect of a stored one."""
        if (earlier := journal.paid.get(0)) is not None:
            provider = self._connected()
            provider.dialect = Dialect.recorded_in(earlier.settings)
            provider.counts_tokens = earlier.input_tokens is not None
            return
        schema = _PROBE_SCHEMA if self.config.structured else None
        conversation = self._conversation("Be brief.", journal, ServerChecks(cuts=0))
        try:
            await conversation.say(_PROBE, schema)
        except Refused as refusal:
            raise Misconfigured(self.name, f"{refusal.reason}. Check its settings") from None
        except NothingWritten as blank:
            raise Misconfigured(self.name, blank.reason) from None
        except Overflow as overflow:
            raise Misconfigured(self.name, f"{overflow.reason}. Lower its max_tokens") from None

    async def close(self) -> None:
        provider, self._provider = self._provider, None
        if provider is not None:
            await provider.close()

    def _conversation(self, system: str, journal: Journal, checks: ServerChecks) -> Conversation:
        system = "\n\n".join(filter(None, [self.config.system_prompt, system]))
        return ModelConversation(self._connected(), Caller(self.config, journal), system, checks)

    def _connected(self) -> Provider:
        """Makes the provider at first use. A dry run needs neither a key nor its slow imports."""
        if self._provider is None:
            self._provider = make_provider(self.config, self.address)
        return self._provider


class ModelSeat(Seat):
    """Puts each request into words and reads the reply, for a model or a text agent."""

    def __init__(self, player: Player, journal: Journal) -> None:
        self._player, self._journal = player, journal
        self.conversation: Conversation | None = None

    async def reply(self, request: AnyRequest) -> Reply:
        config = self._player.config
        if self.conversation is None:
            self._prompts = prompt_set(request.part, config.structured)
            system = self._prompts.briefing(request)
            self.conversation = self._player.conversation(system, self._journal)
        prompts = self._prompts
        prompt = prompts.prompt(request)
        # One character a token for each text field leaves room to finish the JSON.
        schema = prompts.schema(request, config.max_tokens) if config.structured else None
        if isinstance(request, Request) and request.acts_next:
            self._journal.topic = self._journal.topic._replace(kind="act")
        completion = await self.conversation.say(prompt, schema, prompts.recap(request, prompt))
        prompts.answered(request)
        return read_reply(request, completion)
