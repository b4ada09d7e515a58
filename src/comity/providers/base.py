"""The base class of the protocols: it adapts a request, sends it, and handles its error."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import ClassVar

from comity.providers.address import Address
from comity.providers.call import NO_WORDS, PATIENT, Call, Fatal, Retry
from comity.providers.errors import ADAPTABLE, OUTAGES, ErrorReply, Fault, error_in_text
from comity.providers.network import proxy_advice
from comity.providers.request import Dialect, Messages, ModelRequest, ModelSettings
from comity.providers.secret import Secret, hidden_in, possible_secrets, without_secrets
from comity.text.completion import Completion
from comity.text.formats import Schema

# Flex may lack capacity for many minutes, so its backoff is this many times as long.
_FLEX_BACKOFF = 20
# Statuses that may come from a proxy, and not from the provider.
_MAYBE_THE_PROXYS = (403, 404, 407, 502, 503, 504)


class Provider(ABC):
    """One player's model. A protocol implements `send`, which makes exactly one request."""

    # The adaptations that this protocol can make beyond those that all can: see request.py.
    adaptations: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, player: str, address: Address, config: ModelSettings) -> None:
        self.player, self.address, self.config = player, address, config
        self.secret = Secret(address.key(player) or "")
        self.dialect = Dialect()
        self._safe_name = lru_cache(maxsize=8)(lambda name: self.secret.safe(name))
        self.counts_tokens = self._has_tiers = False
        self._extra_secrets = possible_secrets(config.extra_body)

    @property
    def default_max_tokens(self) -> int | None:
        """The limit on a reply where neither the player nor a budget sets one."""
        return None

    @property
    def min_tokens(self) -> int:
        """The lowest limit that a budget may put on a reply."""
        return 0

    @property
    def binds_reasoning(self) -> bool:
        """Whether reasoning is refused once the messages before it change, as Claude's is."""
        return "claude" in self.address.model.lower()

    @abstractmethod
    async def send(self, request: ModelRequest) -> Call:
        """Raises `ErrorReply` for the provider's error, and `Retry` for a lost connection."""

    async def health_check(self) -> None:
        """Checks for free that something answers at the address, and raises `Retry` if not."""
        return

    async def close(self) -> None:
        """Releases its connections."""
        return

    async def complete(
        self, messages: Messages, schema: Schema | None, max_tokens: int | None
    ) -> Call:
        """Makes one attempt. Raises `Retry` if another may go better, and otherwise an `Outage`."""
        dialect = self.dialect
        limit = max_tokens or self.default_max_tokens
        if messages.outdated and self.binds_reasoning:
            messages = messages.without_reasoning(messages.outdated)
        request = dialect.request(messages, schema, limit, self.config)
        try:
            call = await self.send(request)
            self._refuse_uncounted(call)
        except ErrorReply as error:
            call = self._invalid_reply_or_raise(error, request, dialect)
        affordable = dialect.affordable_tokens
        if call.completion.truncated and affordable and affordable == request.max_tokens:
            reason = f"its reply was cut off at the {affordable} tokens that its credit covers"
            raise Fatal(self.player, f"{reason}. Add credit", call)
        self._require_tier(call)
        settings = request.settings() | call.settings
        if dialect.adapted:
            settings["adapted"] = list(dialect.adapted)
        for name in settings.keys() & {"served", "served_tier", "served_speed"}:
            settings[name] = self._safe_name(settings[name])
        call.completion, call.settings = hidden_in(call.completion), settings
        if (items := call.reasoning_items) and without_secrets(items) != items:
            call.reasoning_items = None  # signed text cannot be edited
        return call

    def safe_error(self, words: str) -> str:
        """An error's words as one short line, without any key or text from `extra_body`."""
        for text in self._extra_secrets:
            words = words.replace(text, "[extra_body]")
        return self.secret.safe(words)

    def _refuse_uncounted(self, call: Call) -> None:
        """Raises for prose with no token counts from a server that counts: no model wrote it."""
        self.counts_tokens |= call.input_tokens is not None
        said = call.completion
        is_odd = self.counts_tokens and call.input_tokens is None and not said.truncated
        if is_odd and said.text and (error := error_in_text(said.text, in_any_words=True)):
            raise error

    def _require_tier(self, call: Call) -> None:
        """Raises if a tier was asked for and no reply has named one, as most servers ignore it."""
        self._has_tiers |= "served_tier" in call.settings
        if self.config.service_tier and call.completion.text and not self._has_tiers:
            outage, wording = OUTAGES[Fault.NO_TIER]
            raise outage(self.player, wording.format("its reply names no tier"), call)

    def _invalid_reply_or_raise(
        self, error: ErrorReply, request: ModelRequest, dialect: Dialect
    ) -> Call:
        """Returns the invalid reply that an error stands for, or raises `Retry` or an `Outage`."""
        fault, words = error.fault, self.safe_error(error.words)
        if fault is Fault.CUT_OFF:
            return Call(Completion("", truncated=True))
        if fault is Fault.MALFORMED:
            return Call(NO_WORDS, settings={"malformed": True})
        said = f"HTTP {error.status}: {words}" if words else f"HTTP {error.status}"
        if error.status in _MAYBE_THE_PROXYS:
            said += proxy_advice(self.address.base_url)
        is_busy = fault is Fault.RATE_LIMIT or (fault is Fault.SERVER and error.status == 503)
        if is_busy and request.service_tier == "flex":
            reason = f"flex is busy or rate limited ({said}). Try later, or remove service_tier"
            raise Retry(
                reason, billed=False, pause=error.pause, weight=PATIENT, backoff=_FLEX_BACKOFF
            )
        if fault is Fault.RATE_LIMIT:
            reason = f"it is rate limited ({said})"
            raise Retry(reason, billed=False, pause=error.pause, weight=PATIENT)
        if fault is Fault.SERVER:
            reason = f"its endpoint failed ({said})"
            raise Retry(reason, billed=error.may_be_billed, pause=error.pause)
        outage, wording = OUTAGES[fault]
        if fault in ADAPTABLE and self._adapts(error, request, dialect):
            raise Retry(wording.format(said), billed=False, weight=0)
        raise outage(self.player, wording.format(said))

    def _adapts(self, error: ErrorReply, request: ModelRequest, dialect: Dialect) -> bool:
        """Changes the dialect if the error calls for it, and says whether to try again."""
        if self.dialect is not dialect:  # another seat has already adapted it
            return True
        if error.fault is Fault.LOW_CREDIT:
            adapted = dialect.within_credit(error.words, request)
        elif error.fault is Fault.BAD_KEY:
            adapted = dialect.after_bad_key(self.adaptations) if self.secret.key else None
        else:
            adapted = dialect.after_refusal(error.words, request, self.adaptations)
        self.dialect = adapted or dialect
        return adapted is not None
