"""Separates what a model says from what it thinks, and from what it writes after its turn."""

import re
from collections import Counter
from typing import NamedTuple

from comity.text import markers
from comity.text.tags import is_mention, is_named
from comity.text.unreadable import CutOff, Unsafe

MAX_MARKERS = 500

# Each tier is taken out before the next is looked at, since its thoughts may mention the next.
_TIERS = (markers.THINKING, markers.REASONING, markers.PHRASES)
_THINKING, _REASONING, _PHRASES, _NO_TIER = 0, 1, 2, -1


class _Meaning(NamedTuple):
    role: str
    tier: int = _NO_TIER
    family: str = ""


_PATTERNS = {
    **{
        _Meaning(role, tier, row.family): pattern
        for tier, rows in enumerate(_TIERS)
        for row in rows
        for role in ("opens", "closes", "answers")
        if (pattern := getattr(row, role))
    },
    _Meaning("ends"): markers.END_OF_TURN,
    _Meaning("user"): markers.USER_TURN,
}
_MEANINGS = list(_PATTERNS)
_MARKER = re.compile(
    f"(?={markers.FIRST_CHARACTERS})(?:{'|'.join(f'({each})' for each in _PATTERNS.values())})",
    re.IGNORECASE,
)
_Marks = list[tuple[_Meaning, re.Match[str]]]

_OWN_TURN = re.compile(rf"\s*(?:{markers.OWN_TURN})", re.IGNORECASE)
_LAST_TOKENS = re.compile(rf"(?:(?:{markers.SPECIAL_TOKEN})\s*)+\Z")
# "<think> and </think>" mentions both, so the one must cancel the other.
_ITS_CLOSER = re.compile(r"`?(?: and | ?(?:\.\.\.|\u2026|/) ?)`?[<\[]")
_ANSWERED = re.compile(r"</(?:message|decision|prediction|pledge)>", re.IGNORECASE)
_MESSAGE_ENDS = re.compile("</message>", re.IGNORECASE)
_AFTER_JSON = re.compile(r"[\]}](?:\s*```)?(?=[ \t]*\n)")
# Where the server drops special tokens, the next turn shows only by its role or by our own words.
_LABEL = r"(?:^|(?<=>))[#* ]{{0,4}}(?:{})\**(?::|[ \t]*$)"
_USER_LABEL = re.compile(_LABEL.format("user|human|instruction"), re.IGNORECASE | re.MULTILINE)
_OWN_LABEL = re.compile(_LABEL.format("assistant|model|ai|response"), re.IGNORECASE | re.MULTILINE)
_OUR_PROMPT = re.compile(
    r"^(?:Round \d+ (?:is over|of \d+ begins)\.|Choose your action for round \d"
    r'|\w+ says to you: "|Write your message to |Your last reply was not accepted\.)',
    re.MULTILINE,
)


class Split(NamedTuple):
    """`kept` is the turn without the model's own thinking, as chat templates keep it."""

    public: str
    thoughts: list[str]
    kept: str


def split_thoughts(text: str) -> Split:
    """Raises `Unreadable` if any of the text may be both public and private."""
    marks = _marks(text)
    if (end := _end_of_turn(marks)) is not None:
        text, marks = text[:end], [mark for mark in marks if mark[1].start() < end]
    _require_first_thought_closed(marks)
    thoughts: list[str] = []
    kept = text
    for tier in range(len(_TIERS)):
        if own := [mark for mark in marks if mark[0].tier == tier]:
            text = _without_thoughts(text, own, thoughts)
            kept = text if tier == _THINKING else kept
            is_all = len(own) == len(marks) and not any(is_named(found) for _, found in own)
            marks = [] if is_all else _marks(text)
    if marks:
        text = _before_a_mention(text, marks[0][1], thoughts)
    public = _own_words(text)
    if len(public) < len(text.strip()):
        kept = _own_words(kept)
    return Split(public, thoughts, kept.strip())


def holds_a_marker(text: str) -> bool:
    return _MARKER.search(text) is not None


def without_last_tokens(text: str) -> str:
    """Strips the end tokens from the end of the text."""
    marks = [found for meaning, found in _marks(text[-200:]) if meaning.role == "ends"]
    for found in reversed(marks):
        text = text.removesuffix(found[0]).rstrip()
    return text


def _marks(text: str) -> _Marks:
    marks: _Marks = []
    for found in _MARKER.finditer(text):
        marks.append((_MEANINGS[(found.lastindex or 0) - 1], found))
        if len(marks) > MAX_MARKERS:
            raise Unsafe(f"It is over the limit of {MAX_MARKERS} reasoning tags and end tokens.")
    return [mark for mark in marks if not _is_ordinary(*mark, marks)]


def _is_ordinary(meaning: _Meaning, found: re.Match[str], marks: _Marks) -> bool:
    """Whether it is no marker: a struck-out word's </s>, or a phrase said inside a message."""
    text, start = found.string, found.start()
    if found[0] == "</s>":
        return text.rfind("<s>", max(1, start - 200), start) > 0
    if (meaning.role, meaning.tier) != ("answers", _PHRASES):
        return False
    if any(other.family == meaning.family and other.role == "opens" for other, _ in marks):
        return False
    before, after = text[max(0, start - 4000) : start], text[start : start + 4000]
    words, closer, _ = after.partition("</message>")
    is_open = before.rfind("<message>") > before.rfind("</message>")
    return is_open and bool(closer) and "<message>" not in words


def _end_of_turn(marks: _Marks) -> int | None:
    """Where the first end token or user's turn stands that is not inside a thought."""
    place = 0
    while place < len(marks):
        meaning, found = marks[place]
        if meaning.tier != _NO_TIER:
            place += 1
            continue
        if (closer := _last_unopened_closer(marks, place)) is None:
            return found.start()
        family = marks[closer][0].family
        had_closed = any(m.family == family and m.role != "opens" for m, _ in marks[:place])
        if had_closed and any(m.role == "user" for m, _ in marks[place:closer]):
            raise Unsafe("It runs on past the end of your turn.")
        place = closer
    return None


def _last_unopened_closer(marks: _Marks, start: int) -> int | None:
    """The index of the last closer from `start` on whose thought began before `start`."""
    depths: Counter[str] = Counter()
    last = None
    for place, ((role, _, family), found) in enumerate(marks[start:], start):
        if role == "opens" and not is_mention(found):
            depths[family] += 1
        elif role == "closes" and depths[family]:
            depths[family] -= 1
        elif role == "closes" or (role == "answers" and family not in depths):
            last = place
    return last


def _require_first_thought_closed(marks: _Marks) -> None:
    """Another family's closer must not end a thought that the reply itself began."""
    if not marks:
        return
    (role, tier, family), found = marks[0]
    if role != "opens" or tier == _THINKING or is_mention(found):
        return
    others = [meaning for meaning, _ in marks[1:] if meaning.tier != _NO_TIER]
    # A thought that the chat template opened may well begin with such a phrase.
    may_be_words = tier != _REASONING and others and others[0].role != "opens"
    if not may_be_words and all(m.family != family or m.role == "opens" for m in others):
        raise CutOff


def _without_thoughts(text: str, marks: _Marks, thoughts: list[str]) -> str:
    """The text outside one tier's thoughts, which are added to `thoughts`.

    An opener that is only named stays in: it may lie in a thought that something else opened.
    """
    public: list[str] = []
    depths: Counter[str] = Counter()
    position, opener = 0, marks[0][1]
    for (role, _, family), found in marks:
        between = text[position : found.start()]
        if role == "opens":
            if not depths and not is_named(found):
                public.append(between)
                position, opener, depths[family] = found.end(), found, 1
            elif depths and not _is_only_words(found):
                # Some servers add the first opener, whether or not the model wrote it too.
                depths[family] += found[0] != opener[0] or bool(between.strip())
            continue
        if depths and (is_named(found) or _is_closer_in_a_sentence(found, opener)):
            continue
        if role == "answers" or family not in depths or is_mention(opener):
            # Some chat templates open the thought themselves, so all so far was private.
            thoughts.extend(public)
            public.clear()
        depths -= Counter({family: depths[family] if role == "answers" else 1})
        if not depths:
            thoughts.append(between)
            position = found.end()
    if depths:
        raise CutOff
    return "".join(public) + text[position:]


def _is_closer_in_a_sentence(closer: re.Match[str], opener: re.Match[str]) -> bool:
    """As in "I end with </think> and then", from a model that puts no spaces around its markers."""
    text = closer.string
    goes_on = text[closer.end() + 1 : closer.end() + 2].islower()
    return goes_on and is_mention(closer) and not text.startswith(" ", opener.end())


def _is_only_words(opener: re.Match[str]) -> bool:
    return is_mention(opener) and not _ITS_CLOSER.match(opener.string, opener.end())


def _before_a_mention(text: str, marker: re.Match[str], thoughts: list[str]) -> str:
    """The text before a leftover marker. Unless a whole answer comes first, it was cut off."""
    if not _ANSWERED.search(text, 0, marker.start()):
        raise CutOff
    thoughts.append(text[marker.end() :])
    return text[: marker.start()]


def _own_words(text: str) -> str:
    """Without the model's own header, the turns that it runs on into, and its last tokens."""
    if header := _OWN_TURN.match(text):
        text = text[header.end() :]
    text = text[: _next_turn(text)].strip()
    if text.endswith(">") and (tokens := _LAST_TOKENS.search(text, max(0, len(text) - 200))):
        text = text[: tokens.start()].rstrip()
    return text


def _next_turn(text: str) -> int | None:
    """Where the model starts to write the user's turn. Inside a message, such words are talk."""
    if "\n" not in text:
        return None
    answered = _ANSWERED.search(text)
    if answered and "<message>" in text[: answered.start()].lower():
        answered = _MESSAGE_ENDS.search(text)
    starts = [answered and each.search(text, answered.end()) for each in (_USER_LABEL, _OUR_PROMPT)]
    if (user := _USER_LABEL.search(text, 1)) and "<message>" not in text[: user.start()].lower():
        is_answered = _AFTER_JSON.search(text, 0, user.start())
        starts.append(user if is_answered or _OWN_LABEL.search(text, user.end()) else None)
    return min((found.start() for found in starts if found), default=None)
