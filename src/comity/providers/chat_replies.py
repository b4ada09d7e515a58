"""Reads what an OpenAI-compatible endpoint sent back: a reply and its usage, or what went wrong."""

import json
import re
from dataclasses import replace
from typing import Any

from comity.providers.call import Call, Fatal, Misconfigured, Outage
from comity.providers.retry import COSTLY, PATIENT, Retry
from comity.text.completion import Completion

_OVERFLOW = re.compile(
    r"context.?(length|size|window|limit)|maximum (prompt|model) length"
    r"|(prompt|input) is too long|too many (input |prompt )?tokens"
    r"|input token count|`inputs` tokens",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(
    r"insufficient.?(quota|credit|balance|funds)|credit balance|billing.?hard.?limit"
    r"|key limit exceeded",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).?(x-)?api.?key|api.?key.{0,12}(not |in)valid", re.I)
_NO_MODEL = re.compile(
    r"model.?not.?(found|supported)|(unknown|invalid|valid|no such) model"
    r"|model\b.{0,120}(does not exist|not found)",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content.?(filter|policy|management)|moderation|was flagged", re.IGNORECASE)
_BLOCKED = re.compile(r"content.?filter|safety|prohibited|recitation|blocklist", re.IGNORECASE)
# The request may have reached the model before a gateway gave up on it.
_MAYBE_BILLED = {200, 408, 502, 504, 520, 522, 524}
_ABORTED = ("error", "abort", "insufficient_system_resource")


class Overflow(Outage):
    """The conversation does not fit the model's context."""


class Refused(Outage):
    """The endpoint will not take the request as it is."""

    def __init__(self, player: str, reason: str, complaint: str = "") -> None:
        super().__init__(player, reason)
        self.complaint = complaint


def parsed(body: bytes) -> dict[str, Any]:
    """Empty unless the body is a JSON object, or a list that holds one."""
    try:
        value = json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    value = value[0] if isinstance(value, list) and value else value
    return _table(value)


def complaint_in(body: dict[str, Any]) -> str:
    """An error's own words, wherever this provider puts them."""
    error = body.get("error") or body
    if not isinstance(error, dict):
        return _text(error)
    upstream = _table(error.get("metadata")).get("raw")
    said = [
        str(part)[:400] for part in (error.get("message"), error.get("detail"), upstream) if part
    ]
    labels = (error.get(key) for key in ("code", "type", "param"))
    return " ".join([*said, *(f"({each})" for each in dict.fromkeys(map(_text, labels)) if each)])


def trouble(player: str, status: int, body: dict[str, Any], words: str, pause: float) -> Exception:
    """What to raise for an error. `words` is its complaint, made safe to show."""
    said = f"HTTP {status}: {words}" if words else f"HTTP {status}"
    billed = status in _MAYBE_BILLED
    # Some routers answer 200 and put the true status in the body.
    inner = _table(body.get("error")).get("code")
    status = inner if status == 200 and isinstance(inner, int) else status
    if status == 402 or _NO_QUOTA.search(words):
        return Fatal(player, f"its quota or credit is used up ({said}). Add credit")
    if status == 429:
        return Retry(f"it is rate limited ({said})", billed=False, pause=pause, weight=PATIENT * 2)
    # In a 5xx, the context that ran out may be one that the server shares among its callers.
    if status == 413 or (status < 500 and _OVERFLOW.search(words)):
        return Overflow(player, f"the prompt does not fit its context ({said})")
    if _FILTERED.search(words):
        return Outage(player, f"its provider's content filter blocked the prompt ({said})")
    if status in (401, 403) or _BAD_KEY.search(words):
        return Misconfigured(player, f"its key was refused ({said}). Check the key and key_env")
    if status in (200, 408, 409, 425) or status >= 500:
        return Retry(f"its endpoint failed ({said})", billed=billed, pause=pause)
    if status in (404, 405) or status < 400 or _NO_MODEL.search(words):
        return Misconfigured(
            player,
            f"its model or address is unknown ({said}). Check the model's name, and that the "
            "address ends as the provider says, most often in /v1",
        )
    return Refused(player, f"its endpoint refused the request ({said})", words)


def call_in(body: dict[str, Any]) -> Call:
    """Raises `Retry` for what only looks like a reply: it must not be played as a poor move."""
    choices = body.get("choices")
    choice = _table(choices[0] if isinstance(choices, list) and choices else None)
    message, finish = choice.get("message"), choice.get("finish_reason")
    usage = _usage(_table(body.get("usage")))
    if _BLOCKED.search(_text(finish)):
        raise Retry("its provider's content filter blocked the reply", call=usage, weight=COSTLY)
    if not isinstance(message, dict) or finish in _ABORTED or choice.get("error"):
        raise Retry("its endpoint answered without a reply", call=usage)
    text = _text(message.get("content"))
    reasoning = _text(message.get("reasoning_content") or message.get("reasoning"))
    # A refusal is the model's own answer. It makes no move, and its words are for no other player.
    if refusal := _text(message.get("refusal")):
        text, reasoning = "", f"{reasoning}\nRefused: {refusal}".strip()
    # Silence is the model's own only if the provider says that the model wrote something.
    wrote = finish == "length" or _count(_table(body.get("usage")).get("completion_tokens"))
    if not (text or reasoning) and not (wrote and finish):
        raise Retry("its endpoint answered without a reply", call=usage)
    return replace(usage, completion=Completion(text, reasoning, finish == "length"))


def _usage(usage: dict[str, Any]) -> Call:
    sent, made = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    details = _table(usage.get("prompt_tokens_details"))
    cached = _count(details.get("cached_tokens", usage.get("prompt_cache_hit_tokens")))
    cost = _amount(usage.get("cost"))
    if cost is not None and usage.get("is_byok") is True:
        cost += _amount(_table(usage.get("cost_details")).get("upstream_inference_cost")) or 0
    if not sent:  # no prompt is empty, so a server that says 0 does not count
        return Call(Completion(""), cost=cost)
    if made is not None:  # some providers leave reasoning out of all but the total
        made = max(made, (_count(usage.get("total_tokens")) or 0) - sent)
    return Call(Completion(""), sent, cached and min(cached, sent), made, cost)


def _amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < 1e10 else None


def _count(value: object) -> int | None:
    return None if (amount := _amount(value)) is None else int(amount)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(content: object) -> str:
    """A string, or the text parts of a list, which leaves out its thinking parts."""
    if isinstance(content, list):
        parts = (part for part in map(_table, content) if part.get("type", "text") == "text")
        return "".join(text for part in parts if isinstance(text := part.get("text"), str))
    return content if isinstance(content, str) else ""
