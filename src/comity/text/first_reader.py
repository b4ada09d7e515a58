"""Reads a reply as Comity 0.1.0 did. Never change it.

That release matched journalled replies to requests by their number. If one of them were read in
another way now, the resumed match would ask other questions, and be given the wrong replies.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from comity.text.answer import Answer, joined
from comity.text.loose_json import repaired_json
from comity.text.unreadable import CutOff, Unreadable

_TAG = r"<\s{{0,3}}(/?)\s{{0,3}}(?:{})(?:\s[^<>]{{0,80}})?>"
# Group 1 or 2 is set where a thought ends.
_THINKING = re.compile(
    _TAG.format(r"(?:\w{1,12}:)?think|thinking|thought")
    + r"|\[THINK\]|<\|channel\|>analysis<\|message\|>"
    + r"|(\[/THINK\]|<\|channel\|>final<\|message\|>)",
    re.IGNORECASE,
)
_REASONING = re.compile(_TAG.format("reasoning"), re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"""(?:["'{]|^)[\s*]{0,9}reasoning[\\"'*]{0,3}\s{0,9}:""", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class FirstAnswer(Answer):
    @classmethod
    def read(cls, text: str, reasoning: str) -> Self:
        public, thoughts = text, [reasoning]
        if (fields := cls._whole_object(text)) is None:
            public = _without_thoughts(text, thoughts)
            fields = cls._whole_object(public)
        if fields is None and public.startswith(("{", "```")) and cls._is_labelled(public):
            raise Unreadable("Its JSON could not be read as one clear answer.")
        kept = text if public == text else _outside(_THINKING, text, []).strip()
        return cls._of(public, thoughts, fields, kept)

    def all_tagged(self, tag: str) -> list[str]:
        _, *parts = re.split(f"<{tag}>", self.text, flags=re.IGNORECASE)
        closing = re.compile(f"</{tag}>", re.IGNORECASE)
        return [closing.split(part, maxsplit=1)[0] for part in parts[-8:]]

    def message(self, attachments: Sequence[str] = ()) -> tuple[str, str]:
        thoughts = [self.reasoning]
        if self.fields is not None and isinstance(self.fields.get("message"), str):
            return _without_thoughts(self.fields["message"], thoughts), joined(thoughts)
        said = self.text if (tagged := self.tagged("message")) is None else tagged
        if self._is_labelled(said):
            raise Unreadable('Its "message" could not be told apart from its reasoning.')
        return said, self.reasoning

    @staticmethod
    def parse(text: str) -> Any:
        return repaired_json(text)

    def parse_field(self, text: str) -> Any:
        return repaired_json(text)

    @staticmethod
    def _is_labelled(text: str) -> bool:
        return _PRIVATE_KEY.search(text) is not None


def _without_thoughts(text: str, thoughts: list[str]) -> str:
    return _outside(_REASONING, _outside(_THINKING, text, thoughts), thoughts).strip()


def _outside(tags: re.Pattern[str], text: str, thoughts: list[str]) -> str:
    public: list[str] = []
    inside, position = False, 0
    for tag in tags.finditer(text):
        closing = any(tag.groups())
        (thoughts if inside else public).append(text[position : tag.start()])
        if closing and not inside:
            thoughts.extend(public)
            public.clear()
        inside, position = not closing, tag.end()
    if inside:
        raise CutOff
    return "".join(public) + text[position:]
