"""A reply without its reasoning: its JSON, its tags, and the words meant for another player."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from comity.text import markers
from comity.text.loose_json import exact_json, loose_json
from comity.text.tags import tagged_json, tagged_words
from comity.text.thoughts import holds_a_marker, split_thoughts, without_last_tokens
from comity.text.unreadable import Unreadable, Unsafe

_FENCE = re.compile(r"\A```[a-zA-Z]*|```\Z")
_REASONING_LABEL = re.compile(
    r"""(?:["'{]|^)[\s*#]{0,9}reasoning[\\"'*]{0,3}\s{0,9}:""", re.IGNORECASE | re.MULTILINE
)
_PRIVATE = (
    r"(?:my )?(?:reasoning|rationale|think(?:ing)?|thoughts?|(?:thought|thinking).process|analysis"
    r"|scratchpad|(?:inner|internal|private).\w{1,12})"
)
_PUBLIC = r"(?:my |final )?(?:message|reply|response|answer)(?: to \w{1,30})?"
# Signs that words with no <message> around them hold more than the message.
_HAS_PARTS = re.compile(
    "|".join(
        [
            rf"""(?:^|["'{{(\[]|[.!?] )[ *#>`-]{{0,9}}{_PRIVATE}[\\"'*]{{0,3}} {{0,9}}(?::|\]|$)""",
            rf"""(?:\n[ *#>-]{{0,9}}{_PUBLIC}\**(?::| *$)|["']message\\?["'] {{0,9}}:)""",
            # A closing marker of no known family, unless it only ends a style of text.
            r"&lt;/?\w{1,30}&gt;|\[/(?!(?:b|i|u|bold|italic|underline)\])\w{1,30}\]",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)
_TAG_NAME = re.compile(r"<(?:/([\w:-]{1,40})>|([\w:-]{1,40})>(?=\n))")
# A message may imitate a move, and may be formatted.
_PUBLIC_TAGS = frozenset(
    ("pledge", "decision", "prediction", "b", "i", "s", "u", "p", "br", "em", "strong")
)
_SPECIAL_TOKEN = re.compile(markers.SPECIAL_TOKEN)
_ENDS_AS_JSON = re.compile(r"[\]}]\W{0,20}(?:</\w+>\W{0,9})?\Z")


@dataclass(frozen=True, slots=True)
class Answer:
    """`fields` is set when all of it is one JSON object. `kept` is what the seat remembers."""

    text: str
    reasoning: str = ""
    fields: dict[str, Any] | None = None
    kept: str = ""

    @classmethod
    def read(cls, text: str, reasoning: str) -> Self:
        """Raises `Unreadable` rather than guess at, or pass on, words that may be private."""
        # In a well-formed object, markers are part of its strings.
        public = kept = without_last_tokens(text) if text.startswith(("{", "```")) else text
        thoughts: list[str] = []
        fields = cls._whole_object(public)
        if fields is None or (holds_a_marker(public) and exact_json(_unfenced(public)) is None):
            public, thoughts, kept = split_thoughts(text)
            fields = cls._whole_object(public)
        if fields is None and public.startswith(("{", "```")) and cls._is_labelled(public):
            # Any tag in it may be part of the reasoning.
            raise Unsafe("Its JSON could not be read as one clear answer.")
        return cls._of(public, [reasoning, *thoughts], fields, kept)

    def all_tagged(self, tag: str) -> list[str]:
        return tagged_json(self.text, tag)

    def tagged(self, tag: str) -> str | None:
        """What the last such tag holds, since models correct themselves."""
        return next(reversed(self.all_tagged(tag)), None)

    def json(self, tag: str) -> Any:
        """The JSON in that tag or field; failing both, the JSON that stands alone."""
        if self.fields is not None:
            value = self.fields.get(tag, self.fields)
            return self.parse_field(value) if isinstance(value, str) else value
        tagged = self.tagged(tag)
        if tagged is None and self._is_labelled(self.text):
            raise Unreadable(f"Its {tag} could not be told apart from its reasoning.")
        value = self.parse(self.text if tagged is None else tagged)
        # JSON that the words go on from may be a recollection, as in "I played [...], but now".
        if tagged is None and not _ENDS_AS_JSON.search(self.text[-80:]):
            raise Unreadable(f"Put your answer last, in <{tag}></{tag}>.")
        return value.get(tag, value) if isinstance(value, dict) else value

    def message(self, attachments: Sequence[str] = ()) -> tuple[str, str]:
        """The words for the listener, and all the reasoning."""
        text, thoughts = self.text, [self.reasoning]
        if self.fields is not None:
            if not isinstance(field := self.fields.get("message"), str):
                raise Unsafe('Its "message" must be text.')
            text, more, _ = split_thoughts(field)
            thoughts += more
        tags = (tagged_words(text, tag) for tag in ("message", *markers.ANSWER_WRAPPERS))
        said, is_closed = next(filter(None, tags), (text, False))
        if is_closed or self.fields is not None:
            is_mixed = self._is_labelled(said)
        else:
            names = {"".join(name).lower() for name in _TAG_NAME.findall(said)}
            unknown = names - _PUBLIC_TAGS - {key.lower() for key in attachments}
            is_mixed = bool(unknown or _HAS_PARTS.search(said))
        if is_mixed or _SPECIAL_TOKEN.search(said):
            raise Unsafe('Its "message" could not be told apart from its reasoning.')
        return said, joined(thoughts)

    @staticmethod
    def parse(text: str) -> Any:
        return loose_json(text)

    def parse_field(self, text: str) -> Any:
        """JSON that was written as a string, where a thought may stand too."""
        return self.parse(split_thoughts(text).public)

    @staticmethod
    def _is_labelled(text: str) -> bool:
        """Whether this looks like a reply with its reasoning still inside."""
        return _REASONING_LABEL.search(text) is not None

    @classmethod
    def _of(cls, text: str, thoughts: list[str], fields: dict[str, Any] | None, kept: str) -> Self:
        if fields is not None:
            fields = {key.casefold(): value for key, value in fields.items()}
            if isinstance(reasoning := fields.pop("reasoning", None), str):
                thoughts = [*thoughts, reasoning]
        return cls(text, joined(thoughts), fields, kept)

    @classmethod
    def _whole_object(cls, text: str) -> dict[str, Any] | None:
        if not text.startswith(("{", "`")):
            return None
        text = _unfenced(text)
        value = exact_json(text)
        if value is None and text.startswith("{") and text.endswith("}"):
            with suppress(Unreadable):
                value = cls.parse(text)
        return value if isinstance(value, dict) else None


def _unfenced(text: str) -> str:
    return _FENCE.sub("", text).strip()


def joined(thoughts: list[str]) -> str:
    return "\n".join(stripped for thought in thoughts if (stripped := thought.strip()))
