"""Reads JSON as models write it, mending the spelling and never the meaning."""

import json
import re
import unicodedata
from typing import Any

import json_repair

from comity.text.unreadable import Unreadable

MAX_JSON_CHARS = 8_000
MAX_JSON_DEPTH = 16

_BRACKET = re.compile(r"[\[\]{}]")
# A word, a number with its sign, or an ellipsis: what a repair may neither drop nor invent.
_CONTENT = re.compile(r"[-\u2212]?[\w.]+(?:[+-][\w.]+)*|[\u2026*+/]")
_STRING = r"""(?<!\\)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# A comment has words in it, as `10 // 2` has not. One on the last line spares its brackets.
_COMMENT = r"(?://|#)(?=[^\n]{0,40}?[^\W\d])[^\n]*?(?=\n|[\]} ]{0,40}+\Z)|/\*.{0,400}?\*/"
_UNTIDY = re.compile(rf"({_STRING})|({_COMMENT})|[^\x00-\x7f]", re.DOTALL)
_COMMA_IN_NUMBER = re.compile(rf"{_STRING}|:\s*(-?\d+(?:,\d+)+)(?=[\d.]*\s*[,}}\]])")


def exact_json(text: str) -> Any:
    """Well-formed JSON, or None."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def loose_json(text: str) -> Any:
    """The JSON list or object in `text`, whatever prose or code fence is around it."""
    is_small = len(text) <= MAX_JSON_CHARS and text.count("[") + text.count("{") <= MAX_JSON_DEPTH
    if is_small and isinstance(value := exact_json(text), list | dict):
        return value
    first = re.search(r"[\[{]", text)
    if first is None or len(text) - first.start() > 2 * MAX_JSON_CHARS:
        return repaired_json(text)
    text = text[first.start() :]
    if (value := exact_json(_bracketed(text := _UNTIDY.sub(_tidied, text)))) is not None:
        return value
    if number := next(filter(None, _COMMA_IN_NUMBER.findall(text)), None):
        raise Unreadable(
            f"The number {number[:20]} holds a comma. Write decimals with a point, and "
            "thousands with no mark."
        )
    return repaired_json(text)


def _tidied(found: re.Match[str]) -> str:
    """A string as it is, a comment as nothing, and a wide or foreign digit or sign as ASCII."""
    if found[1] or found[2]:
        return found[1] or ""
    if found[0].isdecimal():
        return str(unicodedata.decimal(found[0]))
    is_wide = unicodedata.east_asian_width(found[0]) == "F"
    return unicodedata.normalize("NFKC", found[0]) if is_wide else found[0]


def repaired_json(text: str) -> Any:
    """Mends quotes and commas. `first_reader` relies on this, so add leniency to `loose_json`."""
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


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
