"""Lays a conversation out as one growing sequence of tokens, in a model's own chat template.

The tokens that a model sampled must stay as they are, since the loss falls on them. So the template
renders only the first prompt and what stands between a reply and the next. That is the template's
rendering of the whole only if it leaves earlier turns alone, which is checked beforehand.
"""

import re
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from jinja2 import TemplateError

from comity.errors import InputError
from comity.providers.prompt import Message, without_system_role
from comity.text.reasoning import THINKING

_BRIEFING, _REPLY, _THOUGHT = "Comity's briefing.", "Comity's reply.", "Comity's thought."
_PROMPTS = ("Comity's first prompt.", "Comity's second prompt.", "Comity's third prompt.")
# Where a template has opened a thought, it may keep the turn only if the reply has one.
_SAMPLE_REPLIES = (
    {"role": "assistant", "content": _REPLY},
    {"role": "assistant", "content": _REPLY, "reasoning_content": _THOUGHT},
    {"role": "assistant", "content": f"<think>\n{_THOUGHT}\n</think>\n\n{_REPLY}"},
)
_OPEN_THOUGHT = re.compile(
    rf"(?:{'|'.join(family.opens for family in THINKING)})\s*\Z", re.IGNORECASE
)


class Continuation(NamedTuple):
    """A reply's own tokens as they stay in the sequence, and the template's that follow them."""

    kept: list[int]
    following: list[int]


class ChatTemplate:
    """A tokenizer's chat template, or TRL's training version of it if only that keeps its turns.

    Raises `InputError` if neither does. `options` are the trainer's `chat_template_kwargs`.
    """

    def __init__(self, tokenizer: Any, **options: Any) -> None:
        self.tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # a processor holds one
        self._options = options
        if not tokenizer.chat_template:
            raise InputError("The tokenizer has no chat template. Train a chat model.")
        self.source: str = tokenizer.chat_template
        if fault := self._fit():
            self.source = training_template(tokenizer) or self.source
            if self._fit():
                raise InputError(
                    f"The chat template {fault}, so an episode cannot be one sequence of tokens. "
                    "If it has an option to keep earlier thoughts or to turn thinking off, give "
                    "that in chat_template_kwargs. Otherwise give the tokenizer another template."
                )
        opened = _OPEN_THOUGHT.search(self._render(self._sample(1)))
        # The marker with which every prompt opens the model's thought, if it does.
        self.open_thought = opened[0] if opened else ""

    def first_prompt(self, messages: Sequence[Message], prefill: str = "") -> list[int]:
        """The tokens of the briefing and the first prompt, up to where the model writes."""
        return self._encode(self._render(self._with_briefing(messages)) + prefill)

    def after(
        self, reply: list[int], stops: Collection[int], prompt: str, prefill: str = ""
    ) -> Continuation:
        """Joins a sampled reply to the next prompt, with each marker between them just once.

        The reply may have written some of those markers itself. If it ended with a stop token
        that the template does not write there, the template's takes its place.
        """
        joint = self._encode(self._joint(prompt) + prefill)
        body = reply[:-1] if reply[-1] in stops else reply
        ending = self._ending(joint, stops)
        written = max(n for n in range(len(ending) + 1) if n == 0 or body[-n:] == ending[:n])
        if reply[len(body) :] == joint[written : written + 1]:
            return Continuation(reply, joint[written + 1 :])
        return Continuation(body, joint[written:])

    def closing(self, stops: Collection[int]) -> list[int]:
        """The tokens that end a last reply which has no stop token, up to and with one."""
        last = self._render([*self._sample(1), self._reply], to_continue=False)
        for markers in map(self._encode, (last.rpartition(_REPLY)[2], self._joint(_PROMPTS[1]))):
            if ends := [at for at, token in enumerate(markers) if token in stops]:
                return markers[: ends[0] + 1]
        raise InputError(
            "The chat template ends a reply with none of the model's stop tokens, so every reply "
            "would be cut off. Add its end-of-turn token to model.generation_config.eos_token_id."
        )

    def _ending(self, joint: list[int], stops: Collection[int]) -> list[int]:
        """The markers that come before the first stop token, which a model writes itself."""
        return joint[: next((at for at, token in enumerate(joint) if token in stops), 0)]

    def _fit(self) -> str | None:
        """Finds the form of conversation that the template keeps, or returns why there is none."""
        self._has_system_role, self._reply = True, _SAMPLE_REPLIES[0]
        try:
            self._has_system_role = _BRIEFING in self._render(self._sample(1))
        except TemplateError:
            self._has_system_role = False
        try:
            for self._reply in _SAMPLE_REPLIES:
                if self._keeps_earlier_turns():
                    return None
        except (TemplateError, TypeError) as error:
            return f"cannot render a conversation of plain text ({error})"
        return "drops or rewrites earlier turns when a new one is added"

    def _keeps_earlier_turns(self) -> bool:
        one, two, three = (self._render(self._sample(turns)) for turns in (1, 2, 3))
        return (
            two.startswith(one)
            and three.startswith(two)
            and all(text in three for text in (_BRIEFING, _REPLY, *_PROMPTS))
            and three.endswith(_REPLY + self._joint(_PROMPTS[2]))
        )

    def _joint(self, prompt: str) -> str:
        """All that the template writes from the end of a reply to the start of the next."""
        turns = [*self._sample(1), self._reply, {"role": "user", "content": prompt}]
        return self._render(turns).partition(_REPLY)[2]

    def _sample(self, prompts: int) -> list[Message]:
        turns = [{"role": "system", "content": _BRIEFING}]
        for prompt in _PROMPTS[:prompts]:
            turns += [{"role": "user", "content": prompt}, self._reply]
        return self._with_briefing(turns[:-1])

    def _with_briefing(self, messages: Sequence[Message]) -> list[Message]:
        return list(messages) if self._has_system_role else without_system_role(messages)

    def _render(self, messages: list[Message], to_continue: bool = True) -> str:
        text: str = self.tokenizer.apply_chat_template(
            [dict(message) for message in messages],
            chat_template=self.source,
            tokenize=False,
            add_generation_prompt=to_continue,
            **self._options,
        )
        return text

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))


def training_template(tokenizer: Any) -> str | None:
    """TRL's version of the tokenizer's template for multi-turn training, if it has one."""
    try:
        found: str | None = import_module("trl.chat_template_utils").get_training_chat_template(
            tokenizer
        )
    except (ValueError, TemplateError):
        return None
    return found
