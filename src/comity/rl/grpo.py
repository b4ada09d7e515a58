"""Trains on whole episodes with TRL's `GRPOTrainer`. It imports neither TRL nor torch.

A rollout is one sequence of tokens: the model's replies, with the environment's prompts between
them. Those prompts are masked, so the loss falls on the model's own tokens alone.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from comity.errors import InputError
from comity.rl.text import TextEnv, TextStep, text_env

_PLACEHOLDER = "@@COMITY-REPLY@@"


def episodes(task_ids: str | Sequence[str], count: int, **settings: Any) -> list[dict[str, str]]:
    """A dataset's rows: `count` seeds of each task. `settings` are those of `text_env`."""
    # A group is compared by its return, which in the market should be the score.
    settings = {"reward": "strict", **settings}
    tasks = [task_ids] if isinstance(task_ids, str) else task_ids
    for task_id in tasks:
        text_env(task_id, **settings)  # refuses a wrong setting before the model is loaded
    # TRL shows a rollout function only this column, and the model never sees it.
    return [
        {"prompt": json.dumps({"task_id": task_id, "seed": seed, **settings})}
        for seed in range(count)
        for task_id in tasks
    ]


def episode_reward(episode_return: list[float], **_: object) -> list[float]:
    """The trainer's reward function."""
    return episode_return


@dataclass
class _Sequence:
    env: TextEnv
    step: TextStep
    prompt_ids: list[int]
    ids: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    # What the environment has written since the model's last token, and the reply's forced start.
    waiting: list[int] = field(default_factory=list)
    opening: str = ""
    total: float = 0.0

    @property
    def context(self) -> list[int]:
        return self.prompt_ids + self.ids + self.waiting


@dataclass(frozen=True)
class Rollout:
    """The trainer's `rollout_func`. Its `max_completion_length` bounds each reply.

    `max_tokens` bounds an episode, and is the model's context by default. Past it, every reply
    counts as cut off. `prefill` gives the start of a reply, and a reply ends at any text in `stop`.
    """

    max_tokens: int | None = None
    prefill: Callable[[TextStep], str] | None = None
    stop: Sequence[str] = ()

    def __call__(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """TRL repeats each row for its group, and the same row gives the same episode."""
        limit = self.max_tokens or trainer.model.config.get_text_config().max_position_embeddings
        room = limit - trainer.args.max_completion_length
        sequences = [self._begin(row, trainer) for row in prompts]
        if (longest := max(len(each.context) for each in sequences)) > room:
            raise InputError(
                f"A first prompt of {longest} tokens and its reply do not fit in {limit}. "
                "Raise max_tokens, or lower max_completion_length."
            )
        sampled = False
        while live := [each for each in sequences if not each.step.done]:
            for each in live:
                while len(each.context) > room and not each.step.done:
                    _play(each, "", truncated=True)
            if live := [each for each in live if not each.step.done]:
                # TRL has no public call for this. It is the one that its own tool loop makes.
                contexts = [each.context for each in live]
                replies, logprobs, *_ = trainer._generate_single_turn(contexts, None, {}, 1)
                sampled = logprobs is not None
                for place, each in enumerate(live):
                    self._take(each, replies[place], logprobs[place] if sampled else None, trainer)
        return {
            "prompt_ids": [each.prompt_ids for each in sequences],
            "completion_ids": [each.ids for each in sequences],
            "env_mask": [each.mask for each in sequences],
            "logprobs": [each.logprobs for each in sequences] if sampled else None,
            "episode_return": [each.total for each in sequences],
            "grade": [each.step.grade for each in sequences],
        }

    def _begin(self, row: str, trainer: Any) -> _Sequence:
        try:
            settings = json.loads(row)
            seed = settings.pop("seed")
        except (TypeError, ValueError, KeyError, AttributeError):
            raise InputError("The dataset's rows must come from comity.rl.grpo.episodes.") from None
        env = text_env(**settings)
        step = env.reset(seed)
        opening = self._opening(step)
        ids = _encode(trainer, _rendered(trainer, env.messages) + opening)
        return _Sequence(env, step, ids, opening=opening)

    def _take(
        self, sequence: _Sequence, ids: list[int], logprobs: list[float] | None, trainer: Any
    ) -> None:
        def decoded(count: int) -> str:
            return str(trainer.processing_class.decode(ids[:count]))

        stops = (n for n in range(len(ids) + 1) if any(each in decoded(n) for each in self.stop))
        stopped_at = next(stops, None)
        ids = ids[:stopped_at]
        ended = ids[-1] in trainer.eos_token_ids
        sequence.ids += sequence.waiting + ids
        sequence.mask += [0] * len(sequence.waiting) + [1] * len(ids)
        sequence.logprobs += [0.0] * len(sequence.waiting) + (logprobs or [])[: len(ids)]
        # With its special tokens, since some models mark their reasoning with them.
        _play(sequence, sequence.opening + decoded(len(ids) - ended), not (ended or stopped_at))
        if not sequence.step.done:
            sequence.opening = self._opening(sequence.step)
            following = _encode(trainer, _after_reply(trainer, sequence.step) + sequence.opening)
            # The template ends the model's turn, which the model may have done itself.
            sequence.waiting = following[ended and following[0] in trainer.eos_token_ids :]

    def _opening(self, step: TextStep) -> str:
        return self.prefill(step) if self.prefill else ""


def _play(sequence: _Sequence, reply: str, truncated: bool) -> None:
    sequence.step = sequence.env.step(reply, truncated=truncated)
    sequence.total += sequence.step.reward


def _after_reply(trainer: Any, step: TextStep) -> str:
    """Rendered alone: a template may rewrite earlier replies, whose tokens must stay as sampled."""
    turns = (("user", "-"), ("assistant", _PLACEHOLDER), ("user", step.prompt))
    text = _rendered(trainer, [{"role": role, "content": content} for role, content in turns])
    return text.split(_PLACEHOLDER, 1)[1]


def _rendered(trainer: Any, messages: list[dict[str, str]]) -> str:
    text: str = trainer.processing_class.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, **trainer.chat_template_kwargs
    )
    return text


def _encode(trainer: Any, text: str) -> list[int]:
    return list(trainer.processing_class.encode(text, add_special_tokens=False))
