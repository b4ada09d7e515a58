"""Tells providers' errors apart, by their status and their words.

To teach Comity another error, add a row to SIGNATURES and a sample to tests/providers/samples.py.
"""

import re
from collections.abc import Container, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from comity.providers.json_values import string, table, tables
from comity.providers.waits import stated_wait, wait_in_words


class Fault(Enum):
    RATE_LIMIT = auto()
    NO_CREDIT = auto()
    LOW_CREDIT = auto()
    CONTEXT_FULL = auto()
    TOO_LARGE = auto()
    CUT_OFF = auto()
    MALFORMED = auto()
    FILTERED = auto()
    BAD_KEY = auto()
    NO_MODEL = auto()
    SERVER = auto()
    # The request may pass in another form: see `Dialect`.
    REFUSED = auto()


class ErrorReply(Exception):
    """What a provider sent in place of a reply. Its `words` may hold the key."""

    def __init__(self, status: int, words: str, pause: float = 0, code: object = None) -> None:
        super().__init__(status)
        self.status, self.words, self.pause = status, words, pause or wait_in_words(words)
        # Some routers answer 200 and put the true status in the body.
        self.meant_status = code if status == 200 and isinstance(code, int) else status

    @property
    def may_be_billed(self) -> bool:
        """The request may have reached the model before a gateway gave up on it."""
        return self.status in (200, 408, 502, 504, 520, 522, 524)

    @property
    def fault(self) -> Fault:
        return next(row.fault for row in SIGNATURES if row.matches(self))


class Signature(NamedTuple):
    """`words` and `unless` are patterns that ignore case. With `waits`, a wait must be stated."""

    fault: Fault
    words: str = ""
    statuses: Container[int] = range(1000)
    unless: str = "(?!)"
    waits: bool = False

    def matches(self, error: ErrorReply) -> bool:
        return (
            error.meant_status in self.statuses
            and (error.pause > 0 or not self.waits)
            and re.search(self.words, error.words, re.IGNORECASE) is not None
            and re.search(self.unless, error.words, re.IGNORECASE) is None
        )


# In a 5xx, the context that ran out may be one that the server shares among its callers.
_4XX = range(500)  # also a 200 that holds an error
_GROQ_CUT = "max completion tokens reached"
# The first row that matches decides.
SIGNATURES = (
    Signature(Fault.CUT_OFF, f"json_validate_failed.*{_GROQ_CUT}"),
    Signature(Fault.MALFORMED, "json_validate_failed"),  # Groq
    Signature(Fault.CUT_OFF, r"output limit was reached|could not finish the message"),  # OpenAI
    # These speak of credit or quota, and yet pass.
    Signature(Fault.RATE_LIMIT, "error-code#token-limit"),  # DashScope
    Signature(Fault.RATE_LIMIT, "in.flight (requests|budget)", [402]),  # OpenRouter
    Signature(Fault.LOW_CREDIT, r"can only afford \d", [402]),  # OpenRouter
    Signature(Fault.RATE_LIMIT, statuses=[402], waits=True),
    Signature(Fault.NO_CREDIT, statuses=[402]),
    Signature(Fault.NO_CREDIT, r"insufficient.?(quota|credit|balance|funds)|billing.?hard.?limit"),
    Signature(Fault.NO_CREDIT, r"credit balance|credits are depleted|key limit exceeded"),
    Signature(Fault.NO_CREDIT, r"spend(ing)?.?(cap|limit)"),  # Gemini, xAI
    Signature(Fault.NO_CREDIT, r"reached your (specified )?.{0,20}usage limit"),  # Anthropic
    Signature(Fault.NO_CREDIT, r"budget.?(has been )?exceeded|exceeded.?budget"),  # LiteLLM
    # Gemini names a wait of seconds for a quota that lasts all day. Groq's wait is a true one.
    Signature(Fault.NO_CREDIT, r"\wPerDay|[-_]per[-_]day", [429]),
    Signature(Fault.TOO_LARGE, r"request too large|tokens must be reduced", _4XX),  # OpenAI, Groq
    Signature(Fault.RATE_LIMIT, statuses=[429]),
    Signature(Fault.TOO_LARGE, statuses=[413]),
    # vLLM works out the reply's limit as what the prompt leaves of the context.
    Signature(Fault.CONTEXT_FULL, r"max_\w*tokens.{0,40}got (-\d|0\b)", _4XX),
    Signature(  # Groq
        Fault.REFUSED,
        r"max_\w*tokens.{0,40}(at most|less than or equal|<=|greater than|exceeds? .{0,20}\d)",
        _4XX,
        unless="input|prompt|messages",
    ),
    Signature(
        Fault.CONTEXT_FULL,
        r"context.?(length|size|window|limit)|maximum (prompt|model|input) length"
        r"|(prompt|input) (is )?too long|too many (input |prompt )?tokens|input token count"
        r"|`inputs` tokens|input tokens exceed|current length is \d+ while limit",
        _4XX,
    ),
    Signature(Fault.FILTERED, r"content.?(filter|policy|management)|moderation|was flagged", _4XX),
    Signature(Fault.FILTERED, r"data.?inspection.?failed|content exists risk|\w_policy\b", _4XX),
    Signature(Fault.BAD_KEY, statuses=[401, 403]),
    Signature(Fault.BAD_KEY, r"(invalid|incorrect).?(x-)?api.?key|api.?key.{0,12}(not |in)valid"),
    # llama.cpp answers 500 when a chat template refuses the messages.
    Signature(Fault.REFUSED, r"roles? .{0,20}alternate|system role not supported"),
    Signature(Fault.SERVER, statuses=[200, 408, 409, 425, *range(500, 1000)]),
    Signature(Fault.NO_MODEL, statuses=[404, 405, *range(400)]),
    Signature(
        Fault.NO_MODEL,
        r"model.?not.?(found|supported)|(unknown|invalid|valid|no such) model"
        r"|model\b.{0,120}(does not exist|not found)",
    ),
    Signature(Fault.REFUSED),
)


def error_reply(
    status: int, headers: Mapping[str, str], body: dict[str, Any], raw: bytes = b""
) -> ErrorReply:
    """The error in a response. `raw` gives its words if the body is no JSON object."""
    error = table(body.get("error"))
    is_plain = not body and "html" not in headers.get("content-type", "")
    words = raw[:4000].decode(errors="replace") if is_plain else _complaint_in(body)
    return ErrorReply(status, words, stated_wait(headers, error), error.get("code"))


def _complaint_in(body: dict[str, Any]) -> str:
    """An error's own words, wherever this provider puts them."""
    error = body.get("error") or body
    if not isinstance(error, dict):
        return string(error)[:4000]
    upstream = table(error.get("metadata")).get("raw")
    said = [
        str(part)[:600] for part in (error.get("message"), error.get("detail"), upstream) if part
    ]
    quotas = (
        violation.get("quotaId")
        for detail in tables(error.get("details"))
        for violation in tables(detail.get("violations"))
    )
    # The rest of that field is the model's own text, which may be private.
    cut = _GROQ_CUT if string(error.get("failed_generation")).startswith(_GROQ_CUT) else None
    labels = map(string, (*map(error.get, ("code", "type", "param")), *quotas, cut))
    return " ".join([*said, *(f"({each})" for each in dict.fromkeys(labels) if each)])[:4000]
