"""The real TRL, with the chat templates that it ships and a tiny random model. It needs no network.

These are skipped unless TRL is installed: pip install torch trl
"""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from comity import rl
from comity.errors import InputError
from comity.rl import grpo
from comity.rl.templates import ChatTemplate
from comity.seeds import FIRST_TRAINING_SEED
from tests.commands import comity, players

trl = pytest.importorskip("trl")
datasets = pytest.importorskip("datasets")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

TEMPLATES = Path(trl.__file__).parent / "chat_templates"
QUICK = {"scenario": 1, "chat": 0, "chat_order": "pairs", "predict_in": 1, "size": 2}
MOVE = '<decision>[{"Price": 7}]</decision>'
THOUGHT = 'Perhaps <decision>[{"Price": 1}]</decision>? No.'
MARKER = re.compile(
    r"<[|\uff5c][^<>\s]+>|<[^<>\s]+\|>|<(?:start|end)_of_turn>|</?think>|\[/?INST\]"
)

# What a model of the family writes for a move, and its stop token.
FAMILIES = {
    "smollm2": (MOVE, "<|im_end|>"),
    "qwen2_5": (MOVE, "<|im_end|>"),
    "qwen3": (MOVE, "<|im_end|>"),
    "qwen3_5_nothink": (MOVE, "<|im_end|>"),
    "qwen3_5_think": (f"{THOUGHT}\n</think>\n\n{MOVE}", "<|im_end|>"),
    "llama3_1": (MOVE, "<|eot_id|>"),
    "gemma": (MOVE, "<end_of_turn>"),
    "gemma3": (MOVE, "<end_of_turn>"),
    "gemma4": (MOVE, "<turn|>"),
    "phi3": (MOVE, "<|end|>"),
    "phi4": (MOVE, "<|im_end|>"),
    "olmo3_instruct": (MOVE, "<|im_end|>"),
    "glm4moe": (f"\n<think></think>\n{MOVE}", "<|user|>"),
    "cohere": (MOVE, "<|END_OF_TURN_TOKEN|>"),
    "cohere2": (f"{MOVE}<|END_RESPONSE|>", "<|END_OF_TURN_TOKEN|>"),
    "gptoss": (f"<|channel|>final<|message|>{MOVE}", "<|return|>"),
}


def tokenizer_of(name):
    """A byte for a token, but for the template's markers, which are special tokens."""
    source = (TEMPLATES / f"{name}.jinja").read_text(encoding="utf-8")
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    vocabulary = {char: at for at, char in enumerate(sorted(byte_level.alphabet()))}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    backend.pre_tokenizer = byte_level(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_special_tokens(sorted(set(MARKER.findall(source))))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        chat_template=source,
    )


def rolled_out(tokenizer, words, stop_token, **options):
    def generate(trainer, contexts):
        return [grpo.Sampled(tokenizer.encode(words + stop_token))] * len(contexts)

    trainer = SimpleNamespace(
        processing_class=tokenizer,
        chat_template_kwargs={},
        eos_token_ids=[tokenizer.eos_token_id, *tokenizer.encode(stop_token)],
        args=SimpleNamespace(max_completion_length=200),
        accelerator=SimpleNamespace(num_processes=1),
    )
    (row,) = grpo.episodes("HUPI", 1, opponents=["random"], **QUICK)
    batch = grpo.Rollout(10**5, generate=generate, **options)([row["prompt"]], trainer)
    return {key: column and column[0] for key, column in batch.items()}


@pytest.mark.parametrize("stop", [(), "</decision>"])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_rollouts_tokens_are_the_templates_own_rendering(name, stop):
    tokenizer, (words, stop_token) = tokenizer_of(name), FAMILIES[name]
    row = rolled_out(tokenizer, words, stop_token, stop=stop)

    env = rl.text_env("HUPI", opponents=["random"], **QUICK)
    step = env.reset(0)
    while not step.done:
        step = env.step(MOVE)
    messages, source = env.messages[:-1], tokenizer.chat_template
    if name == "gemma":
        system, first, *rest = messages
        messages = [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]
    if name.startswith("qwen3_5"):  # its own template drops the thought that it opened
        source = trl.get_training_chat_template(tokenizer)
        thought = {"reasoning_content": THOUGHT if THOUGHT in words else ""}
        messages = [each | thought if each["role"] == "assistant" else each for each in messages]
    text = tokenizer.apply_chat_template(
        messages, chat_template=source, add_generation_prompt=True, tokenize=False
    )
    assert row["prompt_ids"] + row["completion_ids"] == tokenizer.encode(text + words + stop_token)
    assert row["episode_return"] == step.reward > -1


# A move after a thought, in families whose templates drop the thoughts of earlier turns.
THINKING = {
    "qwen3": f"<think>\n{THOUGHT}\n</think>\n\n{MOVE}",
    "glm4moe": f"\n<think>{THOUGHT}</think>\n{MOVE}",
    "gptoss": f"<|channel|>analysis<|message|>{THOUGHT}<|end|><|start|>assistant"
    + FAMILIES["gptoss"][0],
}


@pytest.mark.parametrize("name", THINKING)
def test_earlier_thoughts_are_all_that_a_rollout_adds_to_the_templates_rendering(name):
    tokenizer, (words, stop_token) = tokenizer_of(name), FAMILIES[name]
    plain, thinking = (
        rolled_out(tokenizer, each, stop_token, stop="</decision>")
        for each in (words, THINKING[name])
    )
    expected = tokenizer.decode(plain["completion_ids"]).replace(words, THINKING[name])
    assert expected.count(THOUGHT) == 5
    assert thinking["completion_ids"] == tokenizer.encode(expected)
    assert thinking["episode_return"] == plain["episode_return"]


def test_a_thought_that_qwen_3_5_never_closes_is_cut_off():
    row = rolled_out(tokenizer_of("qwen3_5_think"), THOUGHT, "<|im_end|>", stop="</decision>")
    assert row["episode_return"] == -1


def test_a_template_that_drops_earlier_thoughts_is_refused_until_it_is_told_to_keep_them():
    with pytest.raises(InputError, match=r"rewrites earlier turns.*chat_template_kwargs"):
        grpo.check_template(tokenizer_of("glm5"))
    assert ChatTemplate(tokenizer_of("glm5"), clear_thinking=False).open_thought == "<think>"


def tiny_model(tokenizer):
    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=8192,
        eos_token_id=tokenizer.encode("<|im_end|>"),
    )
    return transformers.LlamaForCausalLM(config)


def on_a_cpu(tmp_path):
    return {
        "output_dir": tmp_path / "out",
        "use_cpu": True,
        "bf16": False,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
    }


@pytest.mark.parametrize("settings", [{"opponents": ["random"]}, {"self_play": True}])
def test_the_trainer_steps_on_whole_episodes_that_end_at_a_stop_text(tmp_path, settings):
    tokenizer = tokenizer_of("smollm2")
    model = tiny_model(tokenizer)
    before = model.lm_head.weight.detach().clone()
    # A random model is steered to a digit and then to the end of a move, so that it scores.
    digits, ending = tokenizer.encode("123456789"), tokenizer.encode("}]")
    bias = [[[digit], 20.0] for digit in digits] + [[ending, 60.0]]
    bias += [[[digit, ending[0]], 40.0] for digit in digits]
    config = trl.GRPOConfig(
        max_steps=3,
        num_generations=4,
        per_device_train_batch_size=4,
        max_completion_length=4,
        mask_truncated_completions=True,
        generation_kwargs={"sequence_bias": bias},
        learning_rate=1e-3,
        **on_a_cpu(tmp_path),
    )
    trainer = trl.GRPOTrainer(
        model=model,
        processing_class=tokenizer,
        args=config,
        train_dataset=datasets.Dataset.from_list(grpo.episodes("HUPI", 3, **QUICK, **settings)),
        rollout_func=grpo.Rollout(prefill=lambda step: '[{"Price": ', stop="}]"),
        reward_funcs=grpo.episode_reward,
    )
    trainer.train()
    steps = [entry for entry in trainer.state.log_history if "grad_norm" in entry]
    assert len(steps) == 3
    for step in steps:
        assert (step["completions/clipped_ratio"], step["completions/mean_length"]) == (0, 5 * 3)
        assert step["reward"] >= 0
    assert any(step["grad_norm"] > 0 for step in steps)
    assert not model.lm_head.weight.equal(before)


def test_the_sft_trainer_reads_an_export_as_it_is(tmp_path):
    bots = players("bot:liar", "bot:cooperator", "bot:random")
    games = ("--game", "HUPI", "--chat", 1, "--max-size", 2)
    comity("run", *bots, *games, "--seed", FIRST_TRAINING_SEED, "--out", tmp_path / "run")
    file = tmp_path / "messages.jsonl"
    comity("export", tmp_path / "run", "--format", "messages", "--out", file)
    dataset = datasets.load_dataset("json", data_files=str(file), cache_dir=tmp_path)["train"]
    tokenizer = tokenizer_of("smollm2")
    config = trl.SFTConfig(
        max_steps=2,
        per_device_train_batch_size=1,
        max_length=None,
        assistant_only_loss=True,
        **on_a_cpu(tmp_path),
    )
    trainer = trl.SFTTrainer(
        tiny_model(tokenizer), config, train_dataset=dataset, processing_class=tokenizer
    )
    assert trainer.train().training_loss > 0
    learnt = tokenizer.decode([each for each in trainer.train_dataset[0]["labels"] if each >= 0])
    first = json.loads(file.read_text().splitlines()[0])["messages"]
    replies = [each["content"] for each in first if each["role"] == "assistant"]
    assert learnt.split() == "<|im_end|>\n".join([*replies, ""]).split()
