"""One seat's messages with a model. They grow only at the end, so prompt caches apply."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from comity.providers.call import Call
from comity.providers.chat_replies import Overflow
from comity.providers.dialect import Messages
from comity.providers.retry import COSTLY, MAX_REPLY_TOKENS, Caller, Retry
from comity.seeds import identify
from comity.text.completion import Completion, remembered
from comity.text.formats import Schema

# Tokens that a chat template or a provider may add: to each message, and to a whole request.
_PER_MESSAGE, _PER_REQUEST = 16, 512

Complete = Callable[[Messages, Schema | None, int | None], Awaitable[Call]]
Recap = Callable[[], str]


@dataclass(frozen=True, slots=True)
class _Transcript:
    """A system message, then turns of a prompt and its reply. Each turn has a place in `recaps`."""

    messages: Messages
    recaps: tuple[Recap | None, ...] = ()
    dropped: int = 0
    # How many of the messages the provider has counted, and the tokens that it found.
    counted: int = 0
    tokens: int = _PER_REQUEST

    def without(self, turns: int) -> "_Transcript":
        system, (first, *rest) = self.messages[0], self.messages[1 + 2 * turns :]
        recap = self.recaps[turns]
        first = {"role": "user", "content": recap()} if recap else first
        return _Transcript([system, first, *rest], self.recaps[turns:], self.dropped + turns)

    def most_tokens(self) -> int:
        """No token is shorter than a byte."""
        uncounted = (message["content"] for message in self.messages[self.counted :])
        return self.tokens + sum(len(t.encode(errors="replace")) + _PER_MESSAGE for t in uncounted)


class Conversation:
    def __init__(
        self, complete: Complete, caller: Caller, system: str, max_tokens: int | None
    ) -> None:
        self._complete, self._caller, self._max_tokens = complete, caller, max_tokens
        self._transcript = _Transcript([{"role": "system", "content": system}])
        # Of every prompt so far. The replies between them come from the same journal.
        self._digest = identify(system)

    @property
    def messages(self) -> Messages:
        return self._transcript.messages

    async def say(
        self, prompt: str, schema: Schema | None = None, recap: Recap | None = None
    ) -> Completion:
        """If it raises, the conversation is as it was.

        When the context overflows, the oldest turns are dropped. `recap` then words this prompt
        for a reader who has lost all the turns before it.
        """
        before = self._transcript
        messages = [*before.messages, {"role": "user", "content": prompt}]
        asked = replace(before, messages=messages, recaps=(*before.recaps, recap))
        turn = _Turn(asked, schema, self._max_tokens)
        digest = identify(self._digest, prompt)
        call = await self._caller.call(partial(turn.attempt, self._complete), turn, digest)
        self._digest = digest
        # Taken from the call, so that a replayed one leaves the same conversation behind.
        if lost := call.settings.get("dropped", 0) - asked.dropped:
            asked = asked.without(lost)
        if call.input_tokens is not None:
            asked = replace(asked, counted=len(asked.messages), tokens=call.input_tokens)
        reply = {"role": "assistant", "content": remembered(call.completion)}
        self._transcript = replace(asked, messages=[*asked.messages, reply])
        return call.completion


@dataclass(slots=True)
class _Turn:
    """One prompt, through all its attempts."""

    transcript: _Transcript
    schema: Schema | None
    max_tokens: int | None
    allowed: int | None = None
    # The context has less left than the budget allows, so it bounds the reply by itself. The
    # request then goes with no limit, as it would without a budget.
    is_cramped: bool = False

    def bounds(self) -> tuple[int, int | None]:
        schema_tokens = len(json.dumps(self.schema)) if self.schema else 0
        return self.transcript.most_tokens() + schema_tokens, self.max_tokens

    def allow(self, output_tokens: int | None) -> None:
        self.allowed = output_tokens

    async def attempt(self, complete: Complete) -> Call:
        sent, room = self.transcript, None if self.is_cramped else self.allowed
        try:
            call = await complete(sent.messages, self.schema, self.max_tokens or room)
        except Overflow as overflow:
            self.is_cramped = room is not None
            if self.is_cramped:
                raise Retry(overflow.reason, billed=False, weight=0) from None
            if len(sent.recaps) == 1:
                raise Overflow(
                    overflow.player, f"{overflow.reason}, even with no history"
                ) from None
            # A third at once, so that the next many calls again share a prefix.
            self.transcript = sent.without(max(1, len(sent.recaps) // 3))
            raise Retry(overflow.reason, billed=False, weight=0) from None
        if _cut_off_by_budget(call, room):
            # Only a reply that says how long it was gets more room the next time.
            weight = COSTLY if call.output_tokens is None else 0
            raise Retry("its reply outgrew the room that the budget held", call=call, weight=weight)
        if sent.dropped:
            return replace(call, settings=call.settings | {"dropped": sent.dropped})
        return call


def _cut_off_by_budget(call: Call, room: int | None) -> bool:
    """That is no fault of the player's, so it is asked again with more room."""
    if room is None or room >= MAX_REPLY_TOKENS:
        return False
    made = call.output_tokens
    return call.completion.truncated and (made is None or made > room / 2)
