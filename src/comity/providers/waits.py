"""Reads how many seconds a server asks to be left alone. 0 means that it does not say."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import Any

from comity.providers.json_values import string, table, tables

_WAIT = re.compile(
    r"(?:try again|retry) (?:in|after) ((?:[\d.]{1,16} ?(?:ms|[hms]))+)", re.IGNORECASE
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def stated_wait(headers: Mapping[str, str], error: dict[str, Any]) -> float:
    """From the headers, or from the error: OpenRouter's copy of them, or Gemini's RetryInfo."""
    copied = table(table(error.get("metadata")).get("headers"))
    delays = (string(detail.get("retryDelay")) for detail in tables(error.get("details")))
    return (
        retry_after(headers.get("retry-after-ms")) / 1000
        or retry_after(headers.get("retry-after"))
        or retry_after(string(copied.get("Retry-After")))
        or max((retry_after(delay.removesuffix("s")) for delay in delays), default=0)
    )


def wait_in_words(words: str) -> float:
    """As in "Please try again in 1m3.5s"."""
    found = _WAIT.search(words)
    parts = re.findall(r"([\d.]+) ?(ms|[hms])", found[1].lower()) if found else []
    return sum(retry_after(number) * _SECONDS[unit] for number, unit in parts)


def retry_after(header: str | None) -> float:
    """From a Retry-After header, which holds a number or a date."""
    try:
        seconds = float(header or 0)
    except ValueError:
        try:
            until = parsedate_to_datetime(header or "")
        except ValueError:
            return 0
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0) if isfinite(seconds) else 0
