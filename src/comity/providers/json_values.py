"""Reads and writes a provider's JSON. A value of the wrong type reads as empty."""

import json
from typing import Any

Json = dict[str, Any]


def parsed(body: bytes) -> Json:
    """The JSON object in a body, or the first of a list. Empty if there is none."""
    try:
        value = json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return table(value[0] if isinstance(value, list) and value else value)


def events(body: bytes) -> list[Json]:
    """The objects in a stream of server-sent events."""
    lines = (line.removeprefix(b"data:") for line in body.splitlines() if line.startswith(b"data:"))
    return [event for line in lines if (event := parsed(line))]


def listed(entries: list[bytes]) -> bytes:
    """The JSON of a list whose entries are encoded already."""
    return b"[%b]" % b", ".join(entries)


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def amount(value: Any) -> float | None:
    """A number that could be a cost or a count of tokens, or None."""
    return value if type(value) in (int, float) and 0 <= value < 1e10 else None


def count(value: object) -> int | None:
    return None if (number := amount(value)) is None else int(number)


def present(fields: Json) -> Json:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def text_and_thinking(content: object) -> tuple[str, str]:
    """Splits a string or a list of parts. A part of any type but text counts as thinking."""
    if not isinstance(content, list):
        return string(content), ""
    said, private = [], []
    for part in tables(content):
        if part.get("type", "text") in ("text", "output_text") and not part.get("thought"):
            said.append(string(part.get("text")))
        else:
            # Mistral's thinking is itself a list of parts.
            inner = [part, *tables(part.get("thinking"))]
            words = (each.get(key) for each in inner for key in ("text", "thinking", "summary"))
            private.append("".join(map(string, words)))
    return "".join(said), "\n".join(filter(None, private))
