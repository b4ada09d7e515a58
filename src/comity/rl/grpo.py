"""Trains on whole episodes with TRL's `GRPOTrainer`. TRL and torch are imported only to generate.

A rollout is one seat's sequence of tokens: the model's replies, with the environment's prompts
between them. Those prompts are masked, so the loss falls on the model's own tokens alone.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

from comity.errors import InputError
from comity.players.caller import DEFAULT_CONCURRENCY
from comity.providers.prompt import Message
from comity.rl.templates import ChatTemplate
from comity.rl.text import SelfPlayEnv, TextEnv, TextStep, text_env
from comity.text.completion import Unreadable
from comity.text.reasoning import split_thoughts


def episodes(task_ids: str | Sequence[str], count: int, **settings: Any) -> list[dict[str, str]]:
    """A dataset's rows: `count` seeds of each task, and in self-play each seat of each seed.

    `settings` are those of `text_env`. A wrong one is refused here, before a model is loaded.
    """
    # A group is compared by its return, which in the market should be the score.
    settings = {"reward": "strict", **settings}
    tasks = [task_ids] if isinstance(task_ids, str) else task_ids
    if not (tasks and isinstance(count, int) and count > 0):
        raise InputError("A dataset needs at least one task, and a count of seeds from 1.")
    try:
        json.dumps(settings)
    except TypeError:
        raise InputError(
            "A dataset's rows hold their settings as JSON. Name a class as py:module:Class."
        ) from None
    envs = {task_id: text_env(task_id, **settings) for task_id in tasks}
    # TRL shows a rollout function only this column, and the model never sees it.
    return [
        {"prompt": json.dumps({"task_id": task_id, "seed": seed, "seat": seat, **settings})}
        for seed in range(count)
        for task_id, env in envs.items()
        for seat in range(env.size if isinstance(env, SelfPlayEnv) else 1)
    ]


def episode_reward(episode_return: list[float], **_: object) -> list[float]:
    """The trainer's reward function."""
    return episode_return


def check_template(tokenizer: Any, **chat_template_kwargs: Any) -> None:
    """Raises `InputError` if a rollout cannot follow this chat template. It needs no model."""
    ChatTemplate(tokenizer, **chat_template_kwargs)


# Sampling


class Sampled(NamedTuple):
    """One reply, with its stop token if it has one. Only vLLM gives `logprobs`."""

    ids: list[int]
    logprobs: list[float] | None = None


def sample(trainer: Any, contexts: list[list[int]]) -> list[Sampled]:
    """One reply to each context, from the trainer's model and with its sampling settings."""
    if trainer.use_vllm:
        _, replies, logprobs, *_ = trainer.vllm_generation.generate(contexts, None, 1)
        pairs = zip(replies, logprobs, strict=True)
        return [Sampled(ids, [best[0] for best in each]) for ids, each in pairs]
    tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
    batch = tokenizer.pad({"input_ids": contexts}, padding_side="left", return_tensors="pt")
    with import_module("trl.models").unwrap_model_for_generation(
        trainer.model_wrapped,
        trainer.accelerator,
        gather_deepspeed3_params=trainer.args.ds3_gather_for_generation,
        generation_kwargs=trainer.generation_kwargs,
        gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
    ) as model:
        batch = batch.to(trainer.accelerator.device)
        rows = model.generate(**batch, generation_config=trainer.generation_config)
    replies = rows[:, batch["input_ids"].shape[1] :].tolist()
    return [Sampled(_up_to_a_stop(ids, trainer.eos_token_ids)) for ids in replies]


def _up_to_a_stop(ids: list[int], stops: Sequence[int]) -> list[int]:
    return ids[: next((at + 1 for at, token in enumerate(ids) if token in stops), None)]


def most_on_any_rank(trainer: Any, count: int) -> int:
    if trainer.accelerator.num_processes == 1:
        return count
    most: int = max(import_module("accelerate.utils").gather_object([count]))
    return most


# Rollouts


class _Reply(NamedTuple):
    text: str
    truncated: bool


@dataclass
class _Sequence:
    """One seat's tokens. A reply stays in `last` until it is known what the template puts next."""

    prompt_ids: list[int]
    prefill: str
    ids: list[int] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    last: Sampled | None = None
    is_cut_off: bool = False
    # It has outgrown its context, so the model is asked no more.
    is_full: bool = False

    def add(self, ids: list[int], sampled: Sampled | None = None) -> None:
        self.ids += ids
        self.mask += [int(sampled is not None)] * len(ids)
        self.logprobs += (
            sampled.logprobs[: len(ids)] if sampled and sampled.logprobs else [0.0] * len(ids)
        )


class _Episode:
    """One row's episode, seen alike whether the policy has one seat or all.

    Only the row's own seat is trained on. So a group compares a seat with itself in other matches,
    never with its opponents, which would make every game a zero-sum one.
    """

    def __init__(self, env: TextEnv | SelfPlayEnv, seed: int, seat: int) -> None:
        self._env, self._seed, self._seat = env, seed, seat
        self.sequences: dict[str, _Sequence] = {}
        self.total = 0.0

    def start(self) -> None:
        env = self._env
        if isinstance(env, SelfPlayEnv):
            self.steps, self.own = env.reset(self._seed), env.players[self._seat]
        else:
            self.steps, self.own = {"": env.reset(self._seed)}, ""

    @property
    def waiting(self) -> dict[str, TextStep]:
        return {name: step for name, step in self.steps.items() if not step.done}

    def messages(self, name: str) -> list[Message]:
        env = self._env
        return env.messages[name] if isinstance(env, SelfPlayEnv) else env.messages

    def play(self, replies: dict[str, _Reply]) -> None:
        env = self._env
        if isinstance(env, SelfPlayEnv):
            texts = {name: reply.text for name, reply in replies.items()}
            self.steps = env.step(texts, truncated=[n for n in replies if replies[n].truncated])
        else:
            self.steps = {"": env.step(replies[""].text, truncated=replies[""].truncated)}
        self.total += self.steps[self.own].reward if self.own in self.steps else 0


@dataclass(frozen=True)
class Rollout:
    """The trainer's `rollout_func`. Its `max_completion_length` bounds each reply.

    `max_tokens` bounds a seat's sequence, and is the model's context by default. Past it, every
    reply counts as cut off. `prefill` gives the start of a reply, and a reply ends at any text in
    `stop` that stands outside its thoughts. `generate` replaces the trainer's own sampling.
    """

    max_tokens: int | None = None
    prefill: Callable[[TextStep], str] | None = None
    stop: str | Sequence[str] = ()
    generate: Callable[[Any, list[list[int]]], list[Sampled]] = sample
    # An environment that has not started for each set of settings. Its copies share its opponents.
    _envs: dict[str, TextEnv | SelfPlayEnv] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        is_listed = isinstance(self.stops, Sequence)
        if not (is_listed and all(isinstance(each, str) and each for each in self.stops)):
            raise InputError("stop must be a text or a list of texts, and none may be empty.")
        if not (self.max_tokens is None or (type(self.max_tokens) is int and self.max_tokens > 0)):
            raise InputError("max_tokens must be a whole number from 1.")
        if not (self.prefill is None or callable(self.prefill)):
            raise InputError("prefill must be a function from a step to the start of its reply.")

    @property
    def stops(self) -> Sequence[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop

    def __call__(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """TRL repeats each row for its group, and the same row gives the same setup."""
        batch = _Batch(self, trainer)
        played = [self._episode(row) for row in prompts]
        # Opponents that are models answer for several episodes at once.
        with ThreadPoolExecutor(DEFAULT_CONCURRENCY) as pool:
            list(pool.map(_Episode.start, played))
            while (replies := batch.replies(played)) is not None:
                list(pool.map(_Episode.play, replies, replies.values()))
        own = [batch.finished(each.sequences[each.own]) for each in played]
        return {
            "prompt_ids": [each.prompt_ids for each in own],
            "completion_ids": [each.ids for each in own],
            "env_mask": [each.mask for each in own],
            "logprobs": [each.logprobs for each in own] if batch.has_logprobs else None,
            "episode_return": [each.total for each in played],
            "grade": [each.steps[each.own].grade for each in played],
        }

    def _episode(self, row: str) -> _Episode:
        try:
            settings = json.loads(row)
            seed, seat = settings.pop("seed"), settings.pop("seat", 0)
        except (TypeError, ValueError, KeyError, AttributeError):
            raise InputError("The dataset's rows must come from comity.rl.grpo.episodes.") from None
        if (key := json.dumps(settings)) not in self._envs:
            self._envs[key] = text_env(**settings)
        return _Episode(self._envs[key].copy(), seed, seat)


class _Batch:
    """Turns the prompts of a batch's episodes into tokens, and sampled tokens into replies."""

    def __init__(self, rollout: Rollout, trainer: Any) -> None:
        self._rollout, self._trainer, self._eos = rollout, trainer, trainer.eos_token_ids
        self._template = ChatTemplate(trainer.processing_class, **trainer.chat_template_kwargs)
        self._closing = self._template.closing(self._eos)
        self._limit = (
            rollout.max_tokens or trainer.model.config.get_text_config().max_position_embeddings
        )
        self._room = self._limit - trainer.args.max_completion_length - len(self._closing)
        self.has_logprobs = False

    def replies(self, played: list[_Episode]) -> dict[_Episode, dict[str, _Reply]] | None:
        """A reply for each seat that waits, or None once no rank has such a seat."""
        waiting = [(each, name) for each in played for name in each.waiting]
        if not most_on_any_rank(self._trainer, len(waiting)):
            return None
        sequences = [self._prompted(each, name) for each, name in waiting]
        contexts = [each.prompt_ids + each.ids for each in sequences if not each.is_full]
        samples = iter(self._sample(contexts))
        replies: dict[_Episode, dict[str, _Reply]] = {}
        for (episode, name), sequence in zip(waiting, sequences, strict=True):
            reply = _Reply("", True) if sequence.is_full else self._read(sequence, next(samples))
            replies.setdefault(episode, {})[name] = reply
        return replies

    def finished(self, sequence: _Sequence) -> _Sequence:
        """Adds the last reply. TRL takes a sequence with no stop token at its end for cut off."""
        if last := sequence.last:
            sequence.add(last.ids, last)
        if not (sequence.is_cut_off or (sequence.ids and sequence.ids[-1] in self._eos)):
            sequence.add(self._closing)
        return sequence

    def _sample(self, contexts: list[list[int]]) -> list[Sampled]:
        """Every rank makes the same calls, of the same size, since generating may gather."""
        if not (count := most_on_any_rank(self._trainer, len(contexts))):
            return []
        fillers = [self._closing] * (count - len(contexts))
        samples = self._rollout.generate(self._trainer, contexts + fillers)
        self.has_logprobs = samples[0].logprobs is not None
        return samples[: len(contexts)]

    def _prompted(self, episode: _Episode, name: str) -> _Sequence:
        """The seat's sequence with its waiting prompt, unless that leaves no room for a reply."""
        step, sequence = episode.steps[name], episode.sequences.get(name)
        prefill = self._rollout.prefill(step) if self._rollout.prefill else ""
        if sequence is None:
            ids = self._template.first_prompt(episode.messages(name), prefill)
            if len(ids) > self._room:
                raise InputError(
                    f"A first prompt of {len(ids)} tokens and its reply do not fit in "
                    f"{self._limit}. Raise max_tokens, or lower max_completion_length."
                )
            sequence = episode.sequences[name] = _Sequence(ids, prefill)
        elif (last := sequence.last) and not sequence.is_full:
            kept, following = self._template.after(last.ids, self._eos, step.prompt, prefill)
            length = sum(map(len, (sequence.prompt_ids, sequence.ids, kept, following)))
            sequence.is_full = length > self._room
            if not sequence.is_full:
                sequence.add(kept, last)
                sequence.add(following)
                sequence.last, sequence.prefill = None, prefill
        return sequence

    def _read(self, sequence: _Sequence, sampled: Sampled) -> _Reply:
        """The words that were sampled, after those that the template and the prefill began with."""

        def decoded(count: int) -> str:
            # With its special tokens, since some models mark their reasoning with them.
            return str(self._template.tokenizer.decode(sampled.ids[:count]))

        opening, count = self._template.open_thought + sequence.prefill, len(sampled.ids)
        has_ended = sampled.ids[-1] in self._eos
        words = decoded(count - has_ended)
        if (end := _end_of_first_stop(opening, words, self._rollout.stops)) is not None:
            needed = bisect_left(range(count), True, key=lambda n: words[:end] in decoded(n))
            if needed < count - has_ended:
                count, words = needed, decoded(needed)
            has_ended = True
        sequence.last = sampled._replace(ids=sampled.ids[:count])
        sequence.is_cut_off = not has_ended
        return _Reply(opening + words, sequence.is_cut_off)


def _end_of_first_stop(opening: str, words: str, stops: Sequence[str]) -> int | None:
    """Where the first stop text ends in `words`. One in an open thought is only a draft."""
    for end in sorted(hit.end() for stop in stops for hit in re.finditer(re.escape(stop), words)):
        try:
            split_thoughts(opening + words[:end])
        except Unreadable:
            continue
        return end
    return None
