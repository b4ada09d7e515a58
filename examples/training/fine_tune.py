"""Fine-tunes a small model on a bot's play, and tests it against the model that it started from.

    pip install torch trl llguidance
    python examples/training/fine_tune.py --out runs/fine-tune

It needs only a CPU. Each step is an ordinary `comity` command, printed as it is run, but for the
training and a small server for the two models. Run it again to resume after a stop.
That keeps the weights and the test's matches, so give another --out to train anew.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import takewhile
from pathlib import Path

import llguidance.hf
import torch
from datasets import load_dataset
from llguidance import LLMatcher
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache
from trl import SFTConfig, SFTTrainer

from comity.rl.splits import OPPONENTS
from comity.seeds import FIRST_TRAINING_SEED

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Two seats and no chat keep a conversation near a thousand tokens.
GAMES = ["--game", "HUPI", "--game", "TragedyOfCommons", "--max-size", 2, "--chat", 0]
TEACHER = "cooperator"
TRAINED_LAYERS = 8
MAX_REPLY_TOKENS = 96
# Spaced as the exported replies are. A small model that may choose its spaces can write no end.
SPACING = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}


def comity(*arguments):
    words = list(map(str, arguments))
    print("$ comity", shlex.join(words), flush=True)
    subprocess.run([sys.executable, "-m", "comity", *words], check=True)


def against(split):
    return [word for bot in OPPONENTS[split] for word in ("--against", f"bot:{bot}")]


def collect(out, matches):
    """Plays the teacher against the training bots, and exports its seats."""
    played, data = out / "teacher", out / "teacher.jsonl"
    players = ["--player", f"teacher=bot:{TEACHER}", *against("train")]
    length = ["--seed", FIRST_TRAINING_SEED, "--matches", matches]
    comity("run", *players, *GAMES, *length, "--out", played)
    kept = ["--player", "teacher", "--min-payoff", 0.25]
    comity("export", played, "--format", "messages", "--structured", *kept, "--out", data)
    return data


def train(data, tuned):
    """One pass over the data, with the loss on the replies. Only the top layers learn."""
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model.requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    settings = SFTConfig(
        output_dir=str(tuned.parent / "trainer"),
        assistant_only_loss=True,
        max_length=None,
        num_train_epochs=1,
        per_device_train_batch_size=1,
        learning_rate=1e-3,
        warmup_steps=3,
        gradient_checkpointing=False,
        use_cpu=True,
        bf16=False,
        logging_steps=5,
        save_strategy="no",
        report_to="none",
    )
    dataset = load_dataset("json", data_files=str(data), split="train")
    trainer = SFTTrainer(model=model, args=settings, train_dataset=dataset)
    trainer.train()
    trainer.save_model(str(tuned))


class Sampler:
    """Samples replies that fit a JSON schema, at temperature 1."""

    def __init__(self, path):
        self.model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.vocabulary = llguidance.hf.from_tokenizer(self.tokenizer)
        self.cache, self.cached = DynamicCache(), []
        self.random = torch.Generator().manual_seed(0)

    def reply(self, messages, schema):
        """The reply's text, whether it is whole, and the tokens of the prompt and of the reply."""
        prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True)
        prompt, reply = prompt["input_ids"], []
        grammar = LLMatcher(self.vocabulary, LLMatcher.grammar_from_json_schema(schema, SPACING))
        while not grammar.is_stopped() and len(reply) < MAX_REPLY_TOKENS:
            tokens = grammar.compute_ff_tokens()  # those that the schema leaves no choice about
            if not tokens:
                allowed = torch.frombuffer(
                    bytearray(grammar.compute_logit_bias()), dtype=torch.uint8
                )
                logits = self.logits(prompt + reply).masked_fill(allowed == 0, -torch.inf)
                tokens = torch.multinomial(logits.softmax(0), 1, generator=self.random).tolist()
            grammar.consume_tokens(tokens)
            reply += tokens
        text = self.tokenizer.decode(reply, skip_special_tokens=True)
        return text, grammar.is_stopped(), len(prompt), len(reply)

    @torch.inference_mode()
    def logits(self, tokens):
        """The next token's logits. Only what differs from the last call is computed."""
        pairs = zip(self.cached, tokens[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if stale := len(self.cached) - shared:
            self.cache.crop(-stale)
        new, self.cached = torch.tensor([tokens[shared:]]), tokens
        return self.model(new, past_key_values=self.cache, logits_to_keep=1).logits[0, -1]


@contextmanager
def served(samplers, port):
    """Serves the models on loopback, as far as `structured = true` needs OpenAI's protocol."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send({"data": [{"id": name} for name in samplers]})

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            schema = asked["response_format"]["json_schema"]["schema"]
            text, is_whole, read, wrote = samplers[asked["model"]].reply(asked["messages"], schema)
            choice = {
                "message": {"role": "assistant", "content": text},
                "finish_reason": "stop" if is_whole else "length",
            }
            usage = {"prompt_tokens": read, "completion_tokens": wrote}
            self.send({"model": asked["model"], "choices": [choice], "usage": usage})

        def send(self, body):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{port}/v1"
        server.shutdown()


def evaluate(out, tuned, matches, port):
    """Both models meet the test bots on the same test seeds, each held to the same schema."""
    samplers = {"base": Sampler(MODEL), "tuned": Sampler(tuned)}
    config, played = out / "test.toml", out / "test"
    with served(samplers, port) as url:
        player = '[[players]]\nspec = "{0}=openai:{0}@{1}"\nstructured = true\n'
        config.write_text("\n".join(player.format(name, url) for name in samplers))
        length = ["--seed", 0, "--matches", matches, "--concurrency", 1]
        for_scale = ["--player", f"teacher=bot:{TEACHER}", "--player", "bot:random"]
        comity("run", config, *for_scale, *against("test"), *GAMES, *length, "--out", played)
    comity("compare", played, "--player", "tuned", "--player", "base")


@contextmanager
def timed(step):
    wall, cpu = time.monotonic(), sum(os.times()[:4])
    yield
    wall, cpu = time.monotonic() - wall, sum(os.times()[:4]) - cpu
    print(f"{step} took {wall:.0f} s, and {cpu:.0f} s of CPU time.", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/fine-tune"))
    parser.add_argument("--train-matches", type=int, default=72)
    parser.add_argument("--test-matches", type=int, default=48, help="for each model")
    parser.add_argument("--port", type=int, default=8135)
    given = parser.parse_args()
    tuned, noted = given.out / "tuned", given.out / "train-matches.txt"
    if (tuned / "model.safetensors").exists():
        if noted.read_text() != str(given.train_matches):
            parser.error(f"{tuned} learnt from {noted.read_text()} matches. Pick another --out.")
    else:
        given.out.mkdir(parents=True, exist_ok=True)
        noted.write_text(str(given.train_matches))
        with timed("Training"):
            train(collect(given.out, given.train_matches), tuned)
    with timed("Testing"):
        evaluate(given.out, tuned, given.test_matches, given.port)


if __name__ == "__main__":
    main()
