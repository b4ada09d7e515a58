"""Parses a reply into its tags and JSON.

Parsing is strict. It fixes quotes and commas, and raises `Unreadable` wherever it would have to
choose between two readings, since asking again is cheaper than playing what was not meant.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from comity.safe_text import excerpt
from comity.text.completion import MAX_REPLY_CHARS, Completion, CutOff, Unreadable
from comity.text.reasoning import is_named, split_thoughts, without_last_tokens

MAX_TAGS = 200
MAX_JSON_CHARS = 8_000
MAX_JSON_DEPTH = 16

# JSON

_FENCED = re.compile(r"(`{1,3})(?:json5?|javascript|python)?(.*)\1", re.DOTALL | re.IGNORECASE)
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\u201c[^"\u201c\u201d]*+\u201d"""
# A comment starts with a word, so that `10 // 2` is not read as 10.
_COMMENT = r"(?://|#) *[^\W\d][^\n]*|/\* *[^\W\d].{0,400}?\*/"
_UNTIDY = re.compile(rf"({_STRING})|({_COMMENT})|[^\x00-\x7f]", re.DOTALL)
_LOOSE = re.compile(rf"({_STRING})|(?<![\w.])([^\W\d]\w*)|(?<![\[{{]),(?=\s*[\]}}])", re.DOTALL)
_WORDS = {"true": "true", "false": "false", "null": "null", "none": "null"}


def parse_json(text: str) -> Any:
    """The list or object that is the whole of `text`, perhaps in a code fence."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[2].strip()
    if not text.startswith(("[", "{")):
        raise Unreadable(f"It must be a JSON list or object alone, not {excerpt(text)}.")
    try:
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError:
            value = _DECODER.decode(text := _repaired(text))
    except json.JSONDecodeError as error:
        near = error.doc[max(0, error.pos - 16) : error.pos + 8]
        raise Unreadable(
            f"Its JSON is not valid near {excerpt(near)}. Give one value for each key, and write "
            "a number in plain digits, with no range, unit or thousands mark."
        ) from None
    except Unreadable:
        raise
    except (ValueError, RecursionError):
        raise Unreadable("Its JSON is nested too deep, or holds an outsize number.") from None
    if text.count("[") + text.count("{") >= MAX_JSON_DEPTH:
        _require_shallow(value)
    return value


def merged(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict of the pairs. Raises `Unreadable` if one key, in any case, has two values."""
    result: dict[str, Any] = {}
    spellings: dict[str, str] = {}
    for key, value in pairs:
        first = result.setdefault(spellings.setdefault(key.strip().casefold(), key), value)
        if first is not value and first != value:
            raise Unreadable(f"It gives two values for {excerpt(key)}. Give only one.")
    return result


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=merged)


def _repaired(text: str) -> str:
    """Rewrites quotes, trailing commas, comments and wide characters as JSON has them."""
    if len(text) > MAX_JSON_CHARS:
        raise Unreadable(f"Its JSON is not valid, and is over {MAX_JSON_CHARS} characters long.")
    if text.count('"') == text.count('\\"') > 0:  # it was escaped as if for a string
        text = _DECODER.decode(f'"{text}"')
    return _LOOSE.sub(_quoted, _UNTIDY.sub(_tidied, text))


def _tidied(found: re.Match[str]) -> str:
    if found[1] or found[2]:
        return found[1] or " "
    if found[0].isdecimal():
        return str(unicodedata.decimal(found[0]))
    is_wide = unicodedata.east_asian_width(found[0]) == "F"
    return unicodedata.normalize("NFKC", found[0]) if is_wide else found[0]


def _quoted(found: re.Match[str]) -> str:
    string, word = found.groups()
    if word:
        return _WORDS.get(word.lower(), f'"{word}"')
    if not string or string.startswith('"'):
        return string or " "
    swaps = {'"': '\\"', "\\'": "'"}
    return '"' + re.sub(r'\\.|"', lambda each: swaps.get(each[0], each[0]), string[1:-1]) + '"'


def _require_shallow(value: object) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        nested = (each for each in level if isinstance(each, list | dict))
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise Unreadable(f"Its JSON is nested more than {MAX_JSON_DEPTH} deep.")


# Tags

_STARTS_AS_JSON = re.compile(r"\s*(?:`+\w*\s*)?[\[{]")
_STARTS_AS_OBJECT = re.compile(r"""(?:`+\w*\s*)?\{\s*\\?["']?\w+\\?["']?\s*:""")
# The prompts' own examples, which models repeat when they restate their task.
_EXAMPLES = frozenset({"ACTION", "FORECAST", "what you say", "...", "\u2026", "and"})
_ANSWERED = re.compile(
    r"<message\b(?:(?!<message).)*?</message>|</(?:decision|prediction)>", re.I | re.S
)
# With the line break or the end of a tag that stands before it.
_USER_LABEL = re.compile(r"[\n>][#* ]{0,4}(?i:user|human|instruction)\**(?::| *$)", re.M)


@dataclass(slots=True)
class Tag:
    """One element, such as `<message to="Bo">Hi</message>`. `name` is in lower case."""

    name: str
    attributes: str
    content: str


@lru_cache
def _tag_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the opening and closing tags of these names. Groups: slash, name and attributes."""
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"<\s{{0,3}}(/?)\s{{0,3}}({either})((?:[\s/][^<>]*+)?)>", re.IGNORECASE)


def split_tags(text: str, names: tuple[str, ...]) -> tuple[list[Tag], str]:
    """The outermost tags of these names, and the prose around them.

    A message must be closed, and any other tag inside it is part of its words. Other tags hold
    JSON, whose own brackets show where it ends, so their closing tag may be missing.
    """
    found = [each for each in _tag_pattern(names).finditer(text) if not is_named(each)]
    if len(found) > MAX_TAGS:
        raise Unreadable(f"It is over the limit of {MAX_TAGS} tags.")
    tags, prose, position = [], "", 0
    for place, opener in enumerate(found):
        if (start := opener.start()) < position:
            continue
        if opener[1]:
            raise Unreadable(f"Its </{opener[2]}> closes no <{opener[2]}>.")
        if element := _element(opener, found[place + 1 :]):
            prose += text[position:start]
            tag, position = element
            if tag.content not in _EXAMPLES:
                tags.append(tag)
    return tags, prose + text[position:]


def _element(opener: re.Match[str], later: list[re.Match[str]]) -> tuple[Tag, int] | None:
    """The tag that starts at `opener`, and where it ends. None if it is only mentioned."""
    text, name, attributes = opener.string, opener[2].lower(), opener[3].strip()
    if attributes.endswith("/"):
        return Tag(name, attributes[:-1], ""), opener.end()
    stop = len(text)
    for after in later:
        is_same = after[2].lower() == name
        if is_same and after[1]:
            return Tag(name, attributes, text[opener.end() : after.start()].strip()), after.end()
        if is_same or name != "message":
            stop = after.start()
            break
    tag = Tag(name, attributes, text[opener.end() : stop].strip())
    return (tag, stop) if name != "message" and _STARTS_AS_JSON.match(tag.content) else None


# A whole reply


@dataclass(slots=True)
class Answer:
    """A reply without its marked reasoning.

    `fields` is set when all of it is one JSON object. `kept` is what its seat remembers.
    """

    text: str
    thoughts: tuple[str, ...]
    fields: dict[str, Any] | None
    kept: str

    @classmethod
    def read(cls, text: str) -> Self:
        # In a whole object, markers are part of its strings.
        text = text.strip()
        thoughts: list[str] = []
        public = kept = without_last_tokens(text)
        if (fields := _object_in(public)) is None:
            spoken, thoughts, kept = split_thoughts(text)
            public = _own_turn(spoken)
            kept = public if kept == spoken else _own_turn(kept)
            fields = _object_in(public)
        if fields and isinstance(reasoning := fields.pop("reasoning", None), str):
            thoughts.append(reasoning)
        return cls(public, tuple(thoughts), fields, kept)

    @property
    def starts_as_object(self) -> bool:
        return _STARTS_AS_OBJECT.match(self.text) is not None

    def tags(self, names: tuple[str, ...]) -> tuple[list[Tag], str]:
        """As `split_tags`, but a tag inside a JSON object is none: it may lie in its reasoning."""
        if self.fields is not None:
            return [], ""
        if self.starts_as_object and (first := _tag_pattern(names).search(self.text)):
            before = self.text[: first.start()]
            if before.count("{") > before.count("}"):
                raise Unreadable("Its JSON is not valid.")
        return split_tags(self.text, names)

    def untagged_json(self) -> tuple[Any, str] | None:
        """The JSON that is the whole reply or a code block that ends it, and the prose before."""
        if self.fields is not None:
            return self.fields, ""
        if self.text.endswith("```") and (start := self.text.rfind("```", 0, -3)) >= 0:
            return parse_json(self.text[start:]), self.text[:start]
        return (parse_json(self.text), "") if _STARTS_AS_JSON.match(self.text) else None


@lru_cache(maxsize=1)  # each reply is remembered, and then read
def answer_of(completion: Completion) -> Answer:
    """The answer in a completion. Raises `Unreadable` if any of it may be unfinished reasoning."""
    if len(completion.text) > MAX_REPLY_CHARS:
        raise Unreadable(f"It is over the limit of {MAX_REPLY_CHARS} characters.")
    if completion.truncated:
        # Even with no marker in sight, this may be the first part of a thought.
        raise CutOff
    if completion.malformed:
        raise CutOff("It was not the JSON that was asked for.")
    return Answer.read(completion.text)


def _own_turn(text: str) -> str:
    """Cuts off the user's next turn, which shows only by its label if a server drops tokens."""
    if _USER_LABEL.search(text) and (answered := _ANSWERED.search(text)):
        label = _USER_LABEL.search(text, answered.end() - 1)
        return text[: label.start() + 1].rstrip() if label else text
    return text


def _object_in(text: str) -> dict[str, Any] | None:
    if text.startswith(("{", "`")):
        with suppress(Unreadable):
            if isinstance(value := parse_json(text), dict):
                return {key.strip().casefold(): each for key, each in value.items()}
    return None
