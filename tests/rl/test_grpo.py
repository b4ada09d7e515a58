"""The rollout's bookkeeping, with a character for a token. test_grpo_trainer.py runs TRL."""

from types import SimpleNamespace

import pytest

from comity import rl
from comity.errors import InputError
from comity.rl import grpo

END = "\x03"
QUICK = {
    "scenario": 1,
    "chat": 0,
    "chat_order": "pairs",
    "predict_in": 1,
    "opponents": ["stubborn"],
}
MOVE = '[{"Price": 7}]'


class Characters:
    def encode(self, text, add_special_tokens):
        return list(map(ord, text))

    def decode(self, ids):
        return "".join(map(chr, ids))

    def apply_chat_template(self, messages, tokenize, add_generation_prompt):
        turns = "".join(f"[{each['role']}]{each['content']}{END}\n" for each in messages)
        return turns + "[assistant]" * add_generation_prompt


class Trainer:
    def __init__(self, reply):
        self.reply, self.shown = reply, []
        self.processing_class, self.chat_template_kwargs = Characters(), {}
        self.eos_token_ids, self.args = [ord(END)], SimpleNamespace(max_completion_length=40)

    def _generate_single_turn(self, contexts, images, fields, generations):
        self.shown.append(contexts[0])
        replies = [list(map(ord, self.reply))] * len(contexts)
        return replies, [[-1.0] * len(each) for each in replies], None


def rolled_out(reply, max_tokens=10**6, **options):
    trainer, rows = Trainer(reply), grpo.episodes("HUPI", 2, **QUICK)
    batch = grpo.Rollout(max_tokens, **options)([row["prompt"] for row in rows], trainer)
    assert {len(column) for column in batch.values()} == {2}
    return {key: column[0] for key, column in batch.items()}, trainer


def own_text(row):
    pairs = zip(row["completion_ids"], row["env_mask"], row["logprobs"], strict=True)
    assert all(logprob == -own for _, own, logprob in pairs)
    return "".join(
        chr(i) for i, own in zip(row["completion_ids"], row["env_mask"], strict=True) if own
    )


def test_the_tokens_are_the_conversation_and_only_the_models_own_are_unmasked():
    row, trainer = rolled_out(MOVE + END)
    env = rl.text_env("HUPI", **QUICK)
    step = env.reset(0)
    while not step.done:
        step = env.step(MOVE)
    ids = row["prompt_ids"] + row["completion_ids"]
    whole = Characters().apply_chat_template(env.messages, False, False)
    assert Characters().decode(ids) + "\n" == whole
    assert own_text(row) == (MOVE + END) * 5
    assert all(ids[: len(context)] == context for context in trainer.shown)
    assert grpo.episode_reward([row["episode_return"]], prompts=[]) == [step.reward]
    assert row["grade"] == step.grade


def test_a_reply_with_no_end_is_cut_off_and_the_turn_is_closed_for_it():
    row, _ = rolled_out(MOVE)
    assert (row["episode_return"], END in own_text(row)) == (-1, False)
    assert f"{MOVE}{END}\n[user]" in Characters().decode(row["completion_ids"])


def test_a_prefill_is_masked_and_a_stop_ends_the_reply():
    row, _ = rolled_out("7}] and so on", prefill=lambda step: '[{"Price": ', stop=["]"])
    assert own_text(row) == "7}]" * 5
    assert row["episode_return"] == rolled_out(MOVE + END)[0]["episode_return"]


def test_outgrowing_the_context_is_no_way_out_of_an_episode():
    whole, _ = rolled_out(MOVE + END)
    limit = len(whole["prompt_ids"]) + 400
    row, _ = rolled_out(MOVE + END, limit)
    assert len(row["prompt_ids"] + row["completion_ids"]) <= limit
    assert row["grade"]["fallbacks"] == 3
    assert row["episode_return"] < 0 <= whole["episode_return"]


def test_what_cannot_work_is_refused_with_its_cause():
    with pytest.raises(InputError, match="do not fit in 100"):
        rolled_out(MOVE, 100)
    with pytest.raises(InputError, match="must come from"):
        grpo.Rollout(100)([[{"role": "user", "content": "Hi"}]], Trainer(MOVE))
    with pytest.raises(InputError, match="no task"):
        grpo.episodes(["HUPI", "Chess"], 1)
