"""Takes a model's raw output apart: its private reasoning, and the named parts of its answer."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from comity.safe_text import storable
from comity.text.loose_json import CutOff, Unreadable, exact_json, loose_json

MAX_REPLY_CHARS = 500_000
MAX_REMEMBERED_CHARS = 12_000
MAX_TAGS = 8

_TAG = r"<\s{{0,3}}(/?)\s{{0,3}}(?:{})(?:\s[^<>]{{0,80}})?>"
# Group 1 or 2 is set where a thought ends. After the tags come Mistral's and gpt-oss's markers.
_THINKING = re.compile(
    r"(?=[<\[])(?:"
    + _TAG.format(r"(?:\w{1,12}:)?think|thinking|thought")
    + r"|\[THINK\]|<\|channel\|>analysis<\|message\|>"
    + r"|(\[/THINK\]|<\|channel\|>final<\|message\|>))",
    re.IGNORECASE,
)
_REASONING = re.compile(_TAG.format("reasoning"), re.IGNORECASE)
_FENCE = re.compile(r"\A```[a-zA-Z]*|```\Z")
_PRIVATE_KEY = re.compile(
    r"""(?:["'{]|^)[\s*]{0,9}reasoning[\\"'*]{0,3}\s{0,9}:""", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Completion:
    """What a player wrote. `reasoning` is a provider's separate field for it."""

    text: str
    reasoning: str = ""
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    """A completion without its reasoning. `fields` is set when all of it is one JSON object."""

    text: str
    reasoning: str
    fields: dict[str, Any] | None

    def all_tagged(self, tag: str) -> list[str]:
        """What each such tag holds. A closing tag may be missing."""
        _, *parts = re.split(f"<{tag}>", self.text, flags=re.IGNORECASE)
        closing = re.compile(f"</{tag}>", re.IGNORECASE)
        return [closing.split(part, maxsplit=1)[0] for part in parts[-MAX_TAGS:]]

    def tagged(self, tag: str) -> str | None:
        """The last one, as models correct themselves."""
        return next(reversed(self.all_tagged(tag)), None)

    def json(self, tag: str) -> Any:
        """The JSON in that tag or field; failing both, the JSON that stands alone."""
        if self.fields is not None:
            value = self.fields.get(tag, self.fields)
            return loose_json(value) if isinstance(value, str) else value
        tagged = self.tagged(tag)
        if tagged is None and holds_private_field(self.text):
            raise Unreadable(f"Its {tag} could not be told apart from its reasoning.")
        value = loose_json(self.text if tagged is None else tagged)
        # JSON that the words go on from may be a recollection, as in "I played [...], but now".
        if tagged is None and not re.search(r"[\]}]\W{0,20}(?:</\w+>\W{0,9})?\Z", self.text[-80:]):
            raise Unreadable(f"Put your answer last, in <{tag}></{tag}>.")
        return value.get(tag, value) if isinstance(value, dict) else value


@lru_cache(maxsize=1)  # each reply is remembered, and then read
def answer_of(completion: Completion) -> Answer:
    """Raises `Unreadable` rather than guess at, or pass on, words that may be private."""
    if len(completion.text) > MAX_REPLY_CHARS:
        raise Unreadable(f"It is over the limit of {MAX_REPLY_CHARS} characters.")
    if completion.truncated:
        # Even with no tag in sight, this may be the first part of a thought.
        raise CutOff
    text, thoughts = completion.text.strip(), [completion.reasoning]
    fields = _whole_object(text)
    if fields is None:
        text = without_thoughts(text, thoughts)
        fields = _whole_object(text)
    if fields is None and text.startswith(("{", "```")) and holds_private_field(text):
        # Any tag in it may be part of the reasoning.
        raise Unreadable("Its JSON could not be read as one clear answer.")
    if fields is not None:
        fields = {key.casefold(): value for key, value in fields.items()}
        if isinstance(reasoning := fields.pop("reasoning", None), str):
            thoughts.append(reasoning)
    return Answer(text, joined(thoughts), fields)


def remembered(completion: Completion) -> str:
    """A reply as it stands in the seat's later prompts. Some providers refuse an empty one."""
    try:
        answer = answer_of(completion)
    except Unreadable as error:
        return "(cut off)" if error.cut_off else "(unreadable)"
    # Its own <reasoning> is the seat's memory of its plans; chat templates drop the <think> before.
    text = completion.text
    if answer.text != text.strip():
        text = _outside(_THINKING, text, [])
    return storable(text.strip(), MAX_REMEMBERED_CHARS) or "(nothing)"


def without_thoughts(text: str, thoughts: list[str]) -> str:
    """The text outside private tags. What was inside them is added to `thoughts`."""
    # Thinking goes first: a thought may mention the <reasoning> tag that the prompt offers.
    return _outside(_REASONING, _outside(_THINKING, text, thoughts), thoughts).strip()


def holds_private_field(text: str) -> bool:
    """Whether this looks like a reply with labelled reasoning still inside."""
    return _PRIVATE_KEY.search(text) is not None


def joined(thoughts: list[str]) -> str:
    return "\n".join(stripped for thought in thoughts if (stripped := thought.strip()))


def _outside(tags: re.Pattern[str], text: str, thoughts: list[str]) -> str:
    public: list[str] = []
    inside, position = False, 0
    for tag in tags.finditer(text):
        closing = any(tag.groups())
        (thoughts if inside else public).append(text[position : tag.start()])
        if closing and not inside:
            # Some chat templates open the thought themselves, so all so far was private.
            thoughts.extend(public)
            public.clear()
        inside, position = not closing, tag.end()
    if inside:
        raise CutOff
    return "".join(public) + text[position:]


def _whole_object(text: str) -> dict[str, Any] | None:
    text = _FENCE.sub("", text).strip()
    value = exact_json(text)
    if value is None and text.startswith("{") and text.endswith("}"):
        with suppress(Unreadable):
            value = loose_json(text)
    return value if isinstance(value, dict) else None
