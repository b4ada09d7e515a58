"""Trains a language model on whole episodes with TRL's GRPOTrainer.

    pip install . 'trl>=1.21'
    python examples/training/grpo.py Qwen/Qwen2.5-1.5B-Instruct --task HUPI --task Scheduler

Add --settings '{"self_play": true}' for self-play, or '{"opponents": ["ollama:qwen3"]}' for a model
as the opponent. On a CPU, --tiny takes five steps on episodes of a few turns.
It shows the plumbing, and no more:

    python examples/training/grpo.py HuggingFaceTB/SmolLM2-135M-Instruct --tiny
"""

import argparse
import json
import re

from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from comity.rl import grpo


def up_to_the_number(step):
    """Begins a move for a model that is too small to follow the format, or it would never score."""
    template = re.search(r"^ACTION is (.*?)<", step.prompt, re.MULTILINE)
    return f"<decision>{template[1]}" if step.kind == "act" and template else ""


def make_trainer(options):
    settings, rollout = options.settings, grpo.Rollout()
    sizes = {"num_generations": 8, "max_completion_length": 256, "max_steps": options.steps or 200}
    if options.tiny:
        settings = {"size": 2, "chat": 0, "chat_order": "pairs", "predict_in": 4} | settings
        rollout = grpo.Rollout(max_tokens=560, prefill=up_to_the_number, stop="]")
        sizes = {"num_generations": 2, "max_completion_length": 6, "max_steps": options.steps or 5}
        sizes |= {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "top_k": 10}
    config = GRPOConfig(
        output_dir=options.out,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=sizes["num_generations"],
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        **sizes,
    )
    # Both refuse what cannot work, before the model is loaded.
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    grpo.check_template(tokenizer)
    rows = grpo.episodes(options.task or ["HUPI"], config.max_steps, **settings)
    return GRPOTrainer(
        model=options.model,
        processing_class=tokenizer,
        args=config,
        train_dataset=Dataset.from_list(rows),
        rollout_func=rollout,
        reward_funcs=grpo.episode_reward,
    )


def read_options(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("--task", action="append", help="a game or a market task; repeat it")
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"chat": 1}')
    parser.add_argument("--steps", type=int)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--out", default="runs/grpo")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    trainer = make_trainer(read_options())
    trainer.train()
    trainer.save_model()
