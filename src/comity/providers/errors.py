"""Classifies providers' errors by their status and their words, and says what each leads to.

To add a provider's error, add a row to SIGNATURES and a sample to tests/providers/samples.py.
For a new finish reason, add its word to ENDINGS.
"""

import re
from collections.abc import Container, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from functools import lru_cache
from math import isfinite
from typing import Literal, NamedTuple

from comity.providers.call import (
    ContextFull,
    Fatal,
    Filtered,
    Misconfigured,
    Outage,
    Overflow,
    Refused,
)
from comity.providers.json_values import Json, parsed, string, table, tables


class Fault(Enum):
    """What an error means for the run."""

    # These are tried again.
    RATE_LIMIT = auto()
    SERVER = auto()
    # These are the model's own invalid replies.
    CUT_OFF = auto()
    MALFORMED = auto()
    # These are outages: see OUTAGES.
    NO_CREDIT = auto()
    LOW_CREDIT = auto()
    CONTEXT_FULL = auto()
    TOO_LARGE = auto()
    FILTERED = auto()
    PROMPT_REFUSED = auto()
    ALWAYS_THINKS = auto()
    NO_TIER = auto()
    BAD_KEY = auto()
    NO_MODEL = auto()
    REFUSED = auto()


# The exception that a fault raises, and its reason, with a place for the provider's own words.
OUTAGES: dict[Fault, tuple[type[Outage], str]] = {
    Fault.NO_CREDIT: (Fatal, "its quota or credit is used up ({}). Add credit, or wait for more"),
    Fault.LOW_CREDIT: (Fatal, "its credit is used up ({}). Add credit"),
    Fault.CONTEXT_FULL: (ContextFull, "the prompt does not fit its context ({})"),
    Fault.TOO_LARGE: (Overflow, "the request is larger than its provider allows ({})"),
    Fault.FILTERED: (Filtered, "its provider's content filter blocked the prompt ({})"),
    Fault.PROMPT_REFUSED: (
        Misconfigured,
        "its provider refuses the prompt as a request to write out the model's reasoning ({}), "
        "and may bill each refusal. Remove any such request from its system_prompt",
    ),
    Fault.ALWAYS_THINKS: (
        Misconfigured,
        "its model cannot turn thinking off ({}). Set reasoning_effort to low, medium or high, or "
        "leave it out",
    ),
    Fault.NO_TIER: (
        Misconfigured,
        "its model or server does not offer that service tier ({}). Remove service_tier",
    ),
    Fault.BAD_KEY: (Misconfigured, "its key was refused ({}). Check the key and key_env"),
    Fault.NO_MODEL: (
        Misconfigured,
        "its model or address is unknown ({}). Check the model's name, and that the address ends "
        "as the provider says, most often in /v1",
    ),
    Fault.REFUSED: (Refused, "its endpoint refused the request ({})"),
}
# Before these become outages, the request is tried in another form: see `Dialect` in request.py.
ADAPTABLE = (Fault.REFUSED, Fault.LOW_CREDIT, Fault.BAD_KEY, Fault.ALWAYS_THINKS)


class ErrorReply(Exception):
    """What a provider sent in place of a reply. Its `words` may hold the key."""

    def __init__(self, status: int, words: str, pause: float = 0, code: object = None) -> None:
        super().__init__(status)
        self.status, self.words, self.pause = status, words, pause or wait_in_words(words)
        # Some routers answer 200 and put the true status in the body.
        self.meant_status = code if status == 200 and isinstance(code, int) else status

    @property
    def may_be_billed(self) -> bool:
        """Whether the request may have reached the model before a gateway gave up on it."""
        return self.status in (200, 408, 502, 504, 520, 522, 524)

    @property
    def fault(self) -> Fault:
        return next(row.fault for row in SIGNATURES if row.matches(self))


class Signature(NamedTuple):
    """A pattern that recognises one error, and the fault that it stands for.

    `words` and `unless` are patterns that ignore case. With `waits`, a wait must be stated.
    """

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
REASONING_EXTRACTION = "reasoning_extraction"
# Complaints that `Dialect` answers with an adaptation.
NO_SYSTEM_ROLE = (
    r"system\W{1,3}(role|message|prompt|instruction).{0,30}(supported|allowed|must be)"
    r"|(support|allow).{0,20}system\W{1,3}(role|message|prompt|instruction)|role\W{1,4}system"
    r"|(unexpected|unknown|invalid|unsupported) (message )?role|roles? .{0,20}alternate"
    r"|only \W?user\W{1,3}(and|or)\W{1,3}assistant|developer instruction"
)
BAD_REASONING_ITEMS = (
    r"signature.{0,20}thinking|thought.?signature|thinking\W? ?blocks?|thinking_blocks"
    r"|encrypted.content|reasoning_details|extra_content|\brs_\w|\bphase\b|['(]include\b"
)
# The first row that matches decides.
SIGNATURES = (
    Signature(Fault.PROMPT_REFUSED, REASONING_EXTRACTION),  # Anthropic, through a gateway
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
    Signature(Fault.CONTEXT_FULL, r"n_keep.{0,40}n_ctx"),  # LM Studio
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
    Signature(Fault.NO_TIER, r"(invalid|unsupported) service.?tier"),  # OpenAI, at times as a 500
    Signature(Fault.NO_TIER, r"service.?tier|\bflex\b", [400, 403, 404, 422]),
    Signature(Fault.BAD_KEY, statuses=[401, 403]),
    Signature(Fault.BAD_KEY, r"(invalid|incorrect).?(x-)?api.?key|api.?key.{0,12}(not |in)valid"),
    Signature(Fault.ALWAYS_THINKS, r"thinking\.type\W{1,3}(disabled|between_tools)", _4XX),
    Signature(Fault.ALWAYS_THINKS, r"(reasoning|thinking).{0,40}cannot be (disabled|turned)", _4XX),
    # llama.cpp, Ollama and SGLang answer 500 when a chat template refuses the messages.
    Signature(Fault.REFUSED, NO_SYSTEM_ROLE),
    # OpenAI answers 404 for a reasoning item that it cannot find.
    Signature(Fault.REFUSED, BAD_REASONING_ITEMS, [400, 404]),
    Signature(Fault.SERVER, statuses=[200, 408, 409, 425, *range(500, 1000)]),
    Signature(Fault.NO_MODEL, statuses=[404, 405, *range(400)]),
    Signature(
        Fault.NO_MODEL,
        r"model.?not.?(found|supported)|(unknown|invalid|valid|no such) model"
        r"|model\b.{0,120}(does not exist|not found)",
    ),
    Signature(Fault.REFUSED),
)

Ending = Literal["filtered", "failed", "malformed", "cut", "clean"]
# Patterns for a reply's finish reason, and the first that matches decides. After any other
# reason the reply may be a draft, so it is neither played nor held against the player.
ENDINGS: dict[Ending, str] = {
    "filtered": "filter|safety|prohibited|recitation|blocklist|refusal|sensitive|guardrail|toxic",
    "failed": "error|abort|cancel|insufficient_system_resource",
    "malformed": "schema_enforcement_failed",
    "cut": "length|max|limit|truncat|context|incomplete|deadline|pause|continuation|repetition",
    "clean": (
        "^(|stop(.sequence|ped)?|eos(.token)?|end(.turn)?|completed?|finish(ed)?|done|normal"
        "|success|tool.(calls?|use)|function.call|none|null)$"
    ),
}

_ERROR_WORDS = re.compile(
    r"error\b|rate.?limit|too many requests|quota|overloaded|unavailable|timed? ?out", re.IGNORECASE
)
_WAIT = re.compile(
    r"(?:try again|retry) (?:in|after) ((?:[\d.]{1,16} ?(?:ms|[hms]))+)", re.IGNORECASE
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_CLOSING_TAG = re.compile(r"</(message|pledge|prediction|decision)>|<pass", re.IGNORECASE)


def error_reply(
    status: int, headers: Mapping[str, str], body: Json, raw: bytes = b""
) -> ErrorReply:
    """The error in a response. `raw` gives its words if the body is no JSON object."""
    error = table(body.get("error"))
    is_plain = not body and "html" not in headers.get("content-type", "")
    words = raw[:4000].decode(errors="replace") if is_plain else _complaint_in(body)
    return ErrorReply(status, words, stated_wait(headers, error), error.get("code"))


@lru_cache(maxsize=64)
def ending_of(finish: str) -> Ending | None:
    """Classifies a finish reason. None if it is unknown."""
    return next((name for name, words in ENDINGS.items() if re.search(words, finish.lower())), None)


def error_in_text(text: str, in_any_words: bool = False) -> ErrorReply | None:
    """The error that a gateway sent as a reply's text, given that no tokens were counted.

    Some servers never count tokens, so a text in a reply's own form, tags or JSON, is no error.
    Any other is one if it reads like one, or `in_any_words` from a server that does count them.
    """
    if body := parsed(text.encode(errors="replace")):
        return error_reply(200, {}, body) if "error" in body else None
    if _CLOSING_TAG.search(text) or not (in_any_words or _ERROR_WORDS.search(text[:200])):
        return None
    status = re.search(r"\b[45]\d\d\b", text[:60])
    return ErrorReply(200, text[:4000], code=int(status[0]) if status else None)


def _complaint_in(body: Json) -> str:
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


def stated_wait(headers: Mapping[str, str], error: Json) -> float:
    """The seconds to wait, or 0: from the headers, OpenRouter's copy of them, or Gemini's error."""
    copied = table(table(error.get("metadata")).get("headers"))
    delays = (string(detail.get("retryDelay")) for detail in tables(error.get("details")))
    return (
        retry_after(headers.get("retry-after-ms")) / 1000
        or retry_after(headers.get("retry-after"))
        or retry_after(string(copied.get("Retry-After")))
        or max((retry_after(delay.removesuffix("s")) for delay in delays), default=0)
    )


def wait_in_words(words: str) -> float:
    """The seconds to wait in a sentence such as "Please try again in 1m3.5s", or 0."""
    found = _WAIT.search(words)
    parts = re.findall(r"([\d.]+) ?(ms|[hms])", found[1].lower()) if found else []
    return sum(retry_after(number) * _SECONDS[unit] for number, unit in parts)


def retry_after(header: str | None) -> float:
    """The seconds to wait in a Retry-After header, which holds a number or a date, or 0."""
    try:
        seconds = float(header or 0)
    except ValueError:
        try:
            until = parsedate_to_datetime(header or "")
        except ValueError:
            return 0
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0) if isfinite(seconds) else 0
