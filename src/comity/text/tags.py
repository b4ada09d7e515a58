"""Finds the tags of an answer, and tells a tag that is used from one that is only mentioned."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from comity.text.unreadable import Unsafe

MAX_TAGS = 8

_CALLED_A_TAG = re.compile(r"`| (?:tag|block|section|marker|token)s?\b")
_MID_SENTENCE = re.compile(r"[\w,] ")
_ANY_TAG = re.compile(r"<(/?)(\w{1,30}) ?>")
_STARTS_AS_JSON = re.compile(r"\s*(?:```\w*\s*)?[\[{]")


def is_named(tag: re.Match[str]) -> bool:
    """Whether the text calls it a tag, as in "`<think>`" or "the <think> tag"."""
    after = _CALLED_A_TAG.match(tag.string, tag.end())
    return after is not None and (after[0] != "`" or tag.string.endswith("`", 0, tag.start()))


def is_mention(tag: re.Match[str]) -> bool:
    """Whether it is named, or stands in a sentence like any other word."""
    is_word = _is_mid_sentence(tag) and tag.string.startswith((" ", ",", ". ", ")"), tag.end())
    return is_word or is_named(tag)


def tagged_json(text: str, name: str) -> list[str]:
    """What the last few such tags hold. A closing tag may be missing after JSON."""
    found = _contents(text, list(_pattern(name).finditer(text)))[-4 * MAX_TAGS :]
    used = [
        (tag, content)
        for tag, content, is_closed in found
        if _STARTS_AS_JSON.match(content)
        or (is_closed and re.search(r"[\[{]", content) and not is_mention(tag))
    ]
    if name == "decision":
        _require_one_answer(used, name)
    # Failing those, the others give the player the reason why.
    others = (content for tag, content, _ in found if not is_mention(tag))
    return ([content for _, content in used] or list(others))[-MAX_TAGS:]


class TaggedWords(NamedTuple):
    """`is_closed` if both its tags are there, so that the model itself said what is public."""

    words: str
    is_closed: bool


def tagged_words(text: str, name: str) -> TaggedWords | None:
    """The words in the last closed tag, or else in one that is left open. None with no tag."""
    tags = list(_pattern(name).finditer(text))
    if not tags:
        return None
    if all(tag[1] for tag in tags):
        return TaggedWords(text[: tags[0].start()], False)
    # A mention inside a message is part of it, but a tag in use starts the message anew.
    found = _contents(text, [tag for tag in tags if tag[1] or not is_mention(tag)])
    if closed := [(tag, content) for tag, content, is_closed in found if is_closed]:
        said = [(tag, content) for tag, content in closed if _says_something(content)] or closed[:1]
        _require_one_answer(said, name)
        return TaggedWords(said[-1][1], True)
    if len(found) != 1:
        raise Unsafe(f"Put what you say, and only that, in <{name}></{name}>.")
    return TaggedWords(_before_a_misspelt_closer(found[0][1]), False)


def _require_one_answer(answers: list[tuple[re.Match[str], str]], name: str) -> None:
    """Raises if the last tag differs but stands in a remark, where it may be no correction."""
    is_remark = len(answers) > 1 and _is_mid_sentence(answers[-1][0])
    if is_remark and len({"".join(content.split()) for _, content in answers}) > 1:
        raise Unsafe(f"It holds more than one <{name}>. Give only one.")


def _before_a_misspelt_closer(words: str) -> str:
    opened = set()
    for tag in _ANY_TAG.finditer(words):
        if tag[1] and tag[2].lower() not in opened:
            return words[: tag.start()]
        opened.add(tag[2].lower())
    return words


def _is_mid_sentence(tag: re.Match[str]) -> bool:
    return tag.start() >= 2 and _MID_SENTENCE.match(tag.string, tag.start() - 2) is not None


def _says_something(content: str) -> bool:
    """False for an empty tag, and for the prompt's own example."""
    return content.strip(" \n.\u2026") not in ("", "and", "what you say")


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"<\s{{0,3}}(/?)\s{{0,3}}{re.escape(name)}(?:\s[^<>]{{0,80}})?>", re.IGNORECASE
    )


def _contents(text: str, tags: list[re.Match[str]]) -> list[tuple[re.Match[str], str, bool]]:
    """Each opening tag, what follows it up to the next tag, and whether that one closes it."""
    return [
        (tag, text[tag.end() : after and after.start()], bool(after and after[1]))
        for tag, after in pairwise([*tags, None])
        if tag and not tag[1]
    ]
