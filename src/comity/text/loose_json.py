"""Reads JSON as models write it, mending the spelling and never the meaning."""

import json
import re
from typing import Any

import json_repair

MAX_JSON_CHARS = 8_000
MAX_JSON_DEPTH = 16

_BRACKET = re.compile(r"[\[\]{}]")
# A word, a number with its sign, or an ellipsis: what a repair may neither drop nor invent.
_CONTENT = re.compile(r"[-\u2212]?[\w.]+(?:[+-][\w.]+)*|[\u2026*+/]")


class Unreadable(ValueError):
    """The reason is shown to the player."""

    cut_off = False


class CutOff(Unreadable):
    cut_off = True

    def __init__(self) -> None:
        super().__init__("It was cut off before its end. Be briefer.")


def exact_json(text: str) -> Any:
    """Well-formed JSON, or None."""
    try:
        return json.loads(text, strict=False, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None


def loose_json(text: str) -> Any:
    """The JSON list or object in `text`, whatever prose or code fence is around it."""
    snippet = _bracketed(text)
    for spelling in (snippet, snippet := snippet.replace('\\"', '"').replace("\\n", " ")):
        if (value := exact_json(spelling)) is not None:
            return value
    try:
        value = json_repair.loads(snippet, skip_json_loads=True)
    except (ValueError, RecursionError):
        raise Unreadable("Its JSON is nested too deep.") from None
    # The library reads `5 + 5` as 5 and `[...]` as []: a guess, where we would rather ask again.
    if _content(json.dumps(value, ensure_ascii=False)) != _content(snippet):
        raise Unreadable("Its JSON could not be read as one clear answer.")
    return value


def _bracketed(text: str) -> str:
    first = re.search(r"[\[{]", text)
    if first is None:
        raise Unreadable("It holds no JSON list or object.")
    end = max(text.rfind("]"), text.rfind("}")) + 1
    snippet = text[first.start() : end]
    if len(snippet) > MAX_JSON_CHARS:
        raise Unreadable(f"Its JSON is over the limit of {MAX_JSON_CHARS} characters.")
    depth = 0
    for bracket in _BRACKET.findall(text, first.start(), first.start() + MAX_JSON_CHARS):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_JSON_DEPTH:
            raise Unreadable(f"Its JSON is nested more than {MAX_JSON_DEPTH} deep.")
    if depth > 0:
        raise Unreadable("Its JSON has a bracket that never closes.")
    return snippet


def _content(text: str) -> list[object]:
    return [_plain(token) for token in _CONTENT.findall(text)]


def _plain(token: str) -> object:
    try:
        return repr(float(token))
    except ValueError:
        return token.casefold().replace("none", "null")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if any(result[key] is not value and result[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return result
