"""Finds the tags of an answer, and tells a tag that is used from one that is only mentioned."""

import re
from functools import cache
from itertools import pairwise

from comity.text.loose_json import Unsafe

MAX_TAGS = 8

_CALLED_A_TAG = re.compile(r"`| (?:tag|block|section|marker|token)s?\b")
_MID_SENTENCE = re.compile(r"[\w,] ")
_STARTS_AS_JSON = re.compile(r"\s*(?:```\w*\s*)?[\[{]")


def is_named(tag: re.Match[str]) -> bool:
    """As in "`<think>`" or "the <think> tag"."""
    after = _CALLED_A_TAG.match(tag.string, tag.end())
    return after is not None and (after[0] != "`" or tag.string.endswith("`", 0, tag.start()))


def is_mention(tag: re.Match[str]) -> bool:
    """Named, or standing in a sentence like any other word."""
    text, start = tag.string, tag.start()
    is_word = start >= 2 and _MID_SENTENCE.match(text, start - 2)
    return is_named(tag) or bool(is_word and text.startswith((" ", ",", ". ", ")"), tag.end()))


def tagged_json(text: str, name: str) -> list[str]:
    """What the last few such tags hold. A closing tag may be missing after JSON."""
    found = _contents(text, list(_pattern(name).finditer(text)))[-4 * MAX_TAGS :]
    used = [
        content
        for tag, content, is_closed in found
        if _STARTS_AS_JSON.match(content)
        or (is_closed and re.search(r"[\[{]", content) and not is_mention(tag))
    ]
    # Failing those, the others give the player the reason why.
    return (used or [content for tag, content, _ in found if not is_mention(tag)])[-MAX_TAGS:]


def tagged_words(text: str, name: str) -> str | None:
    """The words in the last closed tag, or else in one that is left open. None with no tag."""
    tags = list(_pattern(name).finditer(text))
    if not tags:
        return None
    openers = [tag for tag in tags if not tag[1]]
    if not openers:
        return text[: tags[0].start()]
    # A mention inside a message is part of it, but a tag in use starts the message anew.
    found = _contents(text, [tag for tag in tags if tag[1] or not is_mention(tag)])
    closed = [content for _, content, is_closed in found if is_closed]
    if closed:
        return next(
            (content for content in reversed(closed) if _says_something(content)), closed[0]
        )
    if not found:
        raise Unsafe(f"Put what you say, and only that, in <{name}></{name}>.")
    return found[-1][1]


def _says_something(content: str) -> bool:
    """Not so for the prompt's own example, repeated."""
    return content.strip(" \n.\u2026") not in ("", "and", "what you say")


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"<(/?){name}>", re.IGNORECASE)


def _contents(text: str, tags: list[re.Match[str]]) -> list[tuple[re.Match[str], str, bool]]:
    """Each opening tag, what follows it up to the next tag, and whether that one closes it."""
    return [
        (tag, text[tag.end() : after and after.start()], bool(after and after[1]))
        for tag, after in pairwise([*tags, None])
        if tag and not tag[1]
    ]
