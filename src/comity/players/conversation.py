"""One seat's messages with a model or a text agent. They grow at the end, so caches apply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, NoReturn

from comity.players.caller import Bounds, Caller
from comity.players.server_checks import ServerChecks, TokenFloor
from comity.providers.base import Provider
from comity.providers.call import (
    DROPS_SILENTLY,
    MAX_REPLY_TOKENS,
    Call,
    ContextFull,
    Misconfigured,
    NothingWritten,
    Outage,
    Overflow,
    Retry,
)
from comity.providers.prompt import Message, Prompt, with_reply
from comity.providers.request import Messages, recorded_limit
from comity.seeds import identify
from comity.text.completion import Completion
from comity.text.formats import Schema
from comity.text.replies import remembered

# Tokens that a chat template or a provider may add: to each message, and to a whole request.
_PER_MESSAGE, _PER_REQUEST = 16, 512
# How often one prompt is tried while its replies hold no answer.
_BLANK_TRIES = 3

Recap = Callable[[], str]


class Transcript(NamedTuple):
    """A system message, then turns of a prompt and its reply. Each turn has a place in `recaps`."""

    messages: Messages
    recaps: tuple[Recap | None, ...] = ()
    dropped: int = 0
    # How many of the messages the provider has counted, and the tokens that it found.
    counted: int = 0
    tokens: int = _PER_REQUEST
    floor: TokenFloor = TokenFloor()
    # For each reply, the most tokens that its reasoning items add to later requests.
    reasoning_tokens: tuple[int, ...] = ()

    @classmethod
    def fixed(cls, messages: Sequence[Message]) -> "Transcript":
        """Any messages, as a transcript of which no turn may be dropped."""
        floor = TokenFloor().plus(" ".join(message["content"] for message in messages))
        return cls(Messages.of(list(messages)), floor=floor)

    def asking(self, prompt: str, recap: Recap | None) -> "Transcript":
        messages, recaps = self.messages.plus("user", prompt), (*self.recaps, recap)
        floor = self.floor.plus(prompt)
        return self._replace(messages=messages, recaps=recaps, floor=floor)

    def answered(self, call: Call, reply: str, schema_chars: int) -> "Transcript":
        counted, tokens = self.counted, self.tokens
        if call.input_tokens is not None:
            counted, tokens = len(self.messages.each), call.input_tokens
        items = call.reasoning_items
        # A provider may count reasoning items in one request and leave them out of the next.
        floor = self.floor
        if not any(self.messages.reasoning_items):
            floor = floor.after(call, schema_chars)
        handed_back = (call.output_tokens or len(items)) if items else 0
        return self._replace(
            messages=self.messages.plus("assistant", reply, items),
            counted=counted,
            tokens=tokens,
            floor=floor.plus(reply),
            reasoning_tokens=(*self.reasoning_tokens, handed_back),
        )

    def without(self, turns: int) -> "Transcript":
        """Drops the oldest turns, and words the first prompt that is left as a recap."""
        system, (first, *rest) = self.messages.each[0], self.messages.each[1 + 2 * turns :]
        recap = self.recaps[turns]
        first = {"role": "user", "content": recap()} if recap else first
        kept = Messages.of([system, first, *rest], self.messages.reasoning_items[1 + 2 * turns :])
        return Transcript(
            kept._replace(outdated=len(kept.each)),
            self.recaps[turns:],
            self.dropped + turns,
            reasoning_tokens=self.reasoning_tokens[turns:],
        )

    def shorter(self) -> "Transcript":
        """Drops a third of the turns at once, so that the next many calls again share a prefix."""
        return self.without(max(1, len(self.recaps) // 3))

    def chars(self, messages: int | None = None) -> int:
        return sum(len(message["content"]) for message in self.messages.each[:messages])

    def most_tokens(self) -> int:
        """An upper bound on the prompt's tokens, given that no token is shorter than a byte."""
        uncounted = [message["content"] for message in self.messages.each[self.counted :]]
        text = len("".join(uncounted).encode(errors="replace")) + _PER_MESSAGE * len(uncounted)
        counted_replies = max(self.counted // 2 - 1, 0)
        return self.tokens + text + sum(self.reasoning_tokens[counted_replies:])


class Conversation(ABC):
    """Keeps the messages. A subclass finds the reply to each prompt."""

    def __init__(self, system: str) -> None:
        self._transcript = Transcript.fixed([{"role": "system", "content": system}])
        # Of every prompt so far. The replies between them come from the same journal.
        self._digest = identify(system)
        # The last prompt and its raw reply. A call stores only what its prompt adds to them.
        self._earlier: list[Message] = []

    @property
    def messages(self) -> list[Message]:
        return self._transcript.messages.each

    async def say(
        self, prompt: str, schema: Schema | None = None, recap: Recap | None = None
    ) -> Completion:
        """Adds a prompt and returns its reply. If it raises, the conversation is as it was.

        When the context overflows, the oldest turns are dropped. `recap` then words this prompt
        for a reader who has lost all the turns before it.
        """
        asked = self._transcript.asking(prompt, recap)
        schema_chars = len(json.dumps(schema)) if schema else 0
        digest = identify(self._digest, prompt)
        call = await self._answer(asked, digest, schema, schema_chars)
        self._digest = digest
        # Taken from the call, so that a replayed one leaves the same conversation behind.
        if lost := call.settings.get("dropped", 0) - asked.dropped:
            asked = asked.without(lost)
        said = call.completion
        self._earlier = with_reply(asked.messages.each, said.text)
        if "malformed" in call.settings:
            said = replace(said, malformed=True)
        self._transcript = asked.answered(call, remembered(said), schema_chars)
        return said

    @abstractmethod
    async def _answer(
        self, asked: Transcript, digest: str, schema: Schema | None, schema_chars: int
    ) -> Call:
        """Gets a reply. Its `dropped` setting counts the turns that were left out of the prompt."""


class ModelConversation(Conversation):
    def __init__(
        self, provider: Provider, caller: Caller, system: str, checks: ServerChecks
    ) -> None:
        super().__init__(system)
        self._provider, self._caller, self._checks = provider, caller, checks
        self._is_context_full = False

    async def _answer(
        self, asked: Transcript, digest: str, schema: Schema | None, schema_chars: int
    ) -> Call:
        # The next try would be cut off as well, with even less room.
        sent = asked.shorter() if self._is_context_full and len(asked.recaps) > 1 else asked
        stored_as = partial(Prompt.of, earlier=self._earlier)
        turn = Turn(self._provider, self._checks, sent, stored_as, schema, schema_chars)
        call = await turn.call(self._caller, digest)
        self._is_context_full = _cut_off_by_context(call)
        return call


@dataclass(slots=True)
class Turn:
    """One prompt, through all its attempts. `stored_as` describes the messages that were sent."""

    provider: Provider
    checks: ServerChecks
    transcript: Transcript
    stored_as: Callable[[list[Message]], Prompt]
    schema: Schema | None = None
    schema_chars: int = 0
    # The context has less left than the budget allows, so it bounds the reply by itself. The
    # request then goes with no limit, as it would without a budget.
    is_cramped: bool = False
    had_more_room: bool = False
    blanks: int = 0
    # The server's count of this prompt, after it had silently cut it.
    cut_to: int | None = None

    async def call(self, caller: Caller, digest: str | None) -> Call:
        """Replays the call, or makes it."""
        call = await caller.call(self.attempt, self.bounds, digest)
        self.checks.note(call)
        return call

    def bounds(self) -> Bounds:
        sent = self.transcript.most_tokens() + self.schema_chars
        return Bounds(sent, self.provider.config.max_tokens, self.provider.min_tokens)

    async def attempt(self, allowed: int | None) -> Call:
        """Sends one request. Raises `Retry` if the server or the budget has spoilt its reply."""
        provider, sent = self.provider, self.transcript
        room = None if self.is_cramped else allowed
        limit = provider.config.max_tokens or room
        try:
            call = await provider.complete(sent.messages, self.schema, limit)
        except Overflow as overflow:
            self._after_overflow(overflow, room)
        is_cut_again = self.cut_to is not None and call.input_tokens == self.cut_to
        floor = sent.floor.tokens(call, self.schema_chars)
        if is_cut_again or self.checks.falls_short(call, floor):
            self._after_silent_overflow(call)
        may_grow = room is not None and room < MAX_REPLY_TOKENS
        made = call.output_tokens
        if may_grow and call.completion.truncated and (made is None or 2 * made > (room or 0)):
            _ask_for_more_room(call)
        if may_grow and "malformed" in call.settings and not self.had_more_room:
            self.had_more_room = True  # the provider does not say whether the limit broke the JSON
            _ask_for_more_room(call)
        if fault := self.checks.fault_in(call):
            self.blanks += 1
            if self.blanks >= _BLANK_TRIES:
                outage = Outage if self.checks.answers_now else Misconfigured
                raise outage(provider.player, fault, call)
            raise Retry(fault, call=call, weight=0)
        if sent.dropped:
            call.settings["dropped"] = sent.dropped
        if self.cut_to is not None:
            call.settings["silent_overflow"] = True
        call.prompt = self.stored_as(sent.messages.each)
        return call

    def _after_overflow(self, overflow: Overflow, room: int | None) -> NoReturn:
        """Retries with another limit on the reply if that may help, or else with less history."""
        if isinstance(overflow, NothingWritten) and overflow.call:
            # Behind LiteLLM this is reasoning that used up the limit, and another try may differ.
            if room is not None and room < MAX_REPLY_TOKENS:
                _ask_for_more_room(overflow.call)
            self.blanks += 1
            if self.blanks == 1:
                raise Retry(overflow.reason, call=overflow.call, weight=0) from None
        self.is_cramped = room is not None and isinstance(overflow, ContextFull)
        if not self.is_cramped:
            self._drop_history(overflow)
        paid = overflow.call
        raise Retry(overflow.reason, billed=paid is not None, call=paid, weight=0) from None

    def _after_silent_overflow(self, call: Call) -> NoReturn:
        """Drops turns until the prompt is no longer than one that fitted, and retries."""
        fitted = self.transcript.chars(self.transcript.counted)
        self.cut_to = call.input_tokens
        self._drop_history(Overflow(self.provider.player, DROPS_SILENTLY, call))
        while len(self.transcript.recaps) > 1 and 0 < fitted < self.transcript.chars():
            self.transcript = self.transcript.shorter()
        raise Retry(DROPS_SILENTLY, call=call, weight=0)

    def _drop_history(self, overflow: Overflow) -> None:
        if not self.transcript.recaps:  # an agent's own messages
            raise overflow from None
        if len(self.transcript.recaps) == 1:
            reason = f"even with no history, {overflow.reason}"
            raise type(overflow)(overflow.player, reason, overflow.call) from None
        self.transcript = self.transcript.shorter()


def _cut_off_by_context(call: Call) -> bool:
    """Whether a full context, and no limit on tokens, cut the reply off.

    It then stops short of the limit that was sent. A server's own limit would be a round number.
    """
    made = call.output_tokens
    if not (call.completion.truncated and made):
        return False
    limit = recorded_limit(call.settings)
    return made < 0.9 * limit if limit else bool(made % 256 and made % 500)


def _ask_for_more_room(call: Call) -> NoReturn:
    """Retries with a higher limit. That is no fault of the player's, so it uses up no retry."""
    reason = "its reply needed more tokens than the budget had set aside"
    raise Retry(reason, call=call, weight=0, needs_room=True) from None
