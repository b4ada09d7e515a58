"""Decides whether two names, as asked for or as served, are of one model."""

import re
from collections import Counter

# Follows the name of a model that a gateway fell back to.
FALLBACK_MARK = " (fallback)"

_DATE = re.compile(r"[-@_](?:\d{4}-?\d\d-?\d\d|\d\d-\d{4}|\d\d-?\d\d|\d{3})\Z")
_DASHED_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?<=-)\d\d-(\d{4}|\d\d)\b")
# Parts of a name that say where or how a model is kept: a folder, a region, a quantization.
_PACKAGING = re.compile(r".*[/\\]|-v\d+:\d+\Z|\bi?q\d(_[a-z\d]+)*|\blatest\b")
# Words that make another model of a name, as a further version number does.
_VARIANT = re.compile(r"\d\d?|mini|nano|lite|flash|pro|turbo|plus|max|small|large|codex|thinking")


def answers_to(asked: str, served: str) -> bool:
    """Whether a reply that names `served` may be from the model that was asked for.

    Servers add or leave out a folder, a date, a size or a file's ending. So the words of one name
    must all be in the other, and the rest must not name another version or variant.
    """
    words = sorted((_words(asked), _words(served)), key=len)
    fewer, more = map(Counter, words)
    versions, further = ([word for word in each if word.isdigit()] for each in words)
    return (
        fewer <= more
        and versions == further[: len(versions)]
        and not any(map(_VARIANT.fullmatch, more - fewer))
    )


def _words(name: str) -> list[str]:
    """A name's words and numbers. A date or a size, such as 0.6b, is one word."""
    name = _PACKAGING.sub("", _DASHED_DATE.sub(_digits, name.casefold()))
    return re.findall(r"\d+\.\d+b\b|\d+[a-z]*|[a-z]+", name)


def _digits(date: re.Match[str]) -> str:
    return date[0].replace("-", "")


def same_model(one: str, other: str) -> bool:
    """True for an alias and a dated name of it, but not for two dates of one alias."""
    one, other = (name.casefold().removesuffix(":latest") for name in (one, other))
    return other in (one, _DATE.sub("", one)) or one == _DATE.sub("", other)


def one_for_two(asked: tuple[str, str], served: tuple[str, str]) -> bool:
    """Whether two different models were asked for, and one answered for both."""
    return not same_model(*asked) and same_model(*served)
