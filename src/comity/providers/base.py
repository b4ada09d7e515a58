"""The contract of a protocol for calling models, and all that the protocols do alike."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar

from comity.providers.call import Call
from comity.providers.dialect import Dialect
from comity.providers.errors import ErrorReply, Fault
from comity.providers.network import proxy_advice
from comity.providers.outages import ContextFull, Fatal, Filtered, Misconfigured, Overflow, Refused
from comity.providers.request import Address, Messages, ModelRequest, Sampling
from comity.providers.retry import PATIENT, Retry
from comity.providers.secret import Secret, hidden_in
from comity.text.completion import Completion
from comity.text.formats import Schema

_OUTAGES = {
    Fault.NO_CREDIT: (Fatal, "its quota or credit is used up ({}). Add credit, or wait for more"),
    Fault.LOW_CREDIT: (Fatal, "its credit is used up ({}). Add credit"),
    Fault.CONTEXT_FULL: (ContextFull, "the prompt does not fit its context ({})"),
    Fault.TOO_LARGE: (Overflow, "the request is larger than its provider allows ({})"),
    Fault.FILTERED: (Filtered, "its provider's content filter blocked the prompt ({})"),
    Fault.BAD_KEY: (Misconfigured, "its key was refused ({}). Check the key and key_env"),
    Fault.NO_MODEL: (
        Misconfigured,
        "its model or address is unknown ({}). Check the model's name, and that the address ends "
        "as the provider says, most often in /v1",
    ),
    Fault.REFUSED: (Refused, "its endpoint refused the request ({})"),
}
_ADAPTABLE = (Fault.REFUSED, Fault.LOW_CREDIT, Fault.BAD_KEY)
# A proxy's own answers look like these.
_MAYBE_THE_PROXYS = (403, 404, 407, 502, 503, 504)


class Provider(ABC):
    """One player's model. A protocol implements `send`, which makes exactly one request."""

    # The adaptations that this protocol has no way to spell.
    impossible: ClassVar[frozenset[str]] = frozenset({"thinking_budget", "no_cache", "x_api_key"})
    # For a protocol that wants a limit where neither the player nor a budget sets one.
    default_max_tokens: ClassVar[int | None] = None

    def __init__(self, player: str, address: Address, sampling: Sampling) -> None:
        self.player, self.address, self.sampling = player, address, sampling
        self.secret = Secret(address.key(player) or "")
        self.dialect = Dialect()
        self._safe_name = lru_cache(maxsize=8)(lambda name: self.secret.safe(name))
        # The limit on each reply. With none, a budget sets its own.
        self.max_tokens = sampling.max_tokens

    @abstractmethod
    async def send(self, request: ModelRequest) -> Call:
        """Raises `ErrorReply` for the provider's error, and `Retry` for a lost connection."""

    async def health_check(self) -> None:
        """Checks for free that something answers at the address, and raises `Retry` if not."""
        return

    async def close(self) -> None:
        """Release connections."""
        return

    async def complete(
        self, messages: Messages, schema: Schema | None, max_tokens: int | None
    ) -> Call:
        """One attempt. Raises `Retry` if another may go better, and otherwise an `Outage`."""
        dialect = self.dialect
        limit = max_tokens or self.default_max_tokens
        request = dialect.request(messages, schema, limit, self.sampling)
        try:
            call = await self.send(request)
        except ErrorReply as error:
            call = self._poor_reply_or_raise(error, request, dialect)
        affordable = dialect.affordable_tokens
        if call.completion.truncated and affordable and affordable == request.max_tokens:
            reason = f"its reply was cut off at the {affordable} tokens that its credit covers"
            raise Fatal(self.player, f"{reason}. Add credit", call)
        settings = request.settings() | call.settings
        if dialect.adapted:
            settings["adapted"] = list(dialect.adapted)
        if "served" in settings:
            settings["served"] = self._safe_name(settings["served"])
        return replace(call, completion=hidden_in(call.completion), settings=settings)

    def with_extra_body(self, body: dict[str, Any]) -> dict[str, Any]:
        """Adds the player's `extra_body`. Its fields win, and its tables merge with ours."""
        for name, value in (self.sampling.extra_body or {}).items():
            ours = body.get(name)
            body[name] = (
                ours | value if isinstance(ours, dict) and isinstance(value, dict) else value
            )
        return body

    def _poor_reply_or_raise(
        self, error: ErrorReply, request: ModelRequest, dialect: Dialect
    ) -> Call:
        """Returns the poor reply that an error stands for, or raises a `Retry` or an `Outage`."""
        fault, words = error.fault, self.secret.safe(error.words)
        if fault is Fault.CUT_OFF:
            return Call(Completion("", truncated=True))
        if fault is Fault.MALFORMED:
            return Call(Completion(""), settings={"malformed": True})
        said = f"HTTP {error.status}: {words}" if words else f"HTTP {error.status}"
        if error.status in _MAYBE_THE_PROXYS:
            said += proxy_advice(self.address.base_url)
        if fault is Fault.RATE_LIMIT:
            reason = f"it is rate limited ({said})"
            raise Retry(reason, billed=False, pause=error.pause, weight=PATIENT)
        if fault is Fault.SERVER:
            reason = f"its endpoint failed ({said})"
            raise Retry(reason, billed=error.may_be_billed, pause=error.pause)
        outage, wording = _OUTAGES[fault]
        if fault in _ADAPTABLE and self._adapts(error, request, dialect):
            raise Retry(wording.format(said), billed=False, weight=0)
        raise outage(self.player, wording.format(said))

    def _adapts(self, error: ErrorReply, request: ModelRequest, dialect: Dialect) -> bool:
        """Changes the dialect if the error calls for it, and says whether to try again."""
        if self.dialect is not dialect:  # another seat has already adapted it
            return True
        if error.fault is Fault.LOW_CREDIT:
            adapted = dialect.within_credit(error.words, request)
        elif error.fault is Fault.BAD_KEY:
            adapted = dialect.after_bad_key(self.impossible) if self.secret.key else None
        else:
            adapted = dialect.after_refusal(error.words, request, self.impossible)
        self.dialect = adapted or dialect
        return adapted is not None
