"""Collects grouped text rollouts over OpenEnv, as JSON lines for a GRPO trainer.

    comity serve env &
    python examples/grouped_rollouts.py --model NAME --base-url http://127.0.0.1:8000/v1 > out.jsonl

A group is several rollouts from one start. A line is one rollout: the `prompt` that its group
shares, the `completion` (the model's turns and the environment's answers), its `reward`, and its
`advantage` within the group. Train on the assistant messages alone.
"""

import argparse
import json
import os
import sys
from statistics import fmean, pstdev

from openai import OpenAI

from comity.serve.env.client import ComityEnv, TextAction


class Policy:
    """The model under training, held to each request's JSON schema."""

    def __init__(self, options):
        key = os.environ.get("POLICY_API_KEY", "none")
        self.client, self.options = OpenAI(base_url=options.base_url, api_key=key), options

    def __call__(self, messages, schema):
        # Without a bound, a small model spends all its tokens inside the first string.
        bound_strings(schema, self.options.text_chars)
        choice = self.client.chat.completions.create(
            model=self.options.model,
            messages=messages,
            temperature=1,
            max_tokens=self.options.max_tokens,
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
        ).choices[0]
        text = choice.message.content or ""
        return TextAction(text=text, truncated=choice.finish_reason == "length")


def bound_strings(schema, chars):
    if schema.get("type") == "string":
        schema["maxLength"] = chars
    for field in schema.get("properties", {}).values():
        bound_strings(field, chars)


def rollout(env, start, policy):
    """Plays one episode. An outage raises, and so never becomes a reward."""
    result = env.reset(**start)
    seen = result.observation
    prompt = [
        {"role": "system", "content": seen.briefing},
        {"role": "user", "content": seen.prompt},
    ]
    completion, reward = [], 0
    while not result.done:
        action = policy(prompt + completion, result.observation.reply_schema)
        result = env.step(action)
        reward += result.reward
        completion.append({"role": "assistant", "content": action.text})
        if not result.done:
            completion.append({"role": "user", "content": result.observation.prompt})
    return {"prompt": prompt, "completion": completion, "reward": reward}


def with_advantages(group):
    rewards = [each["reward"] for each in group]
    mean, spread = fmean(rewards), pstdev(rewards)
    return [each | {"advantage": (each["reward"] - mean) / (spread + 1e-4)} for each in group]


def main(options):
    policy = Policy(options)
    token = os.environ.get("COMITY_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else None
    with ComityEnv(options.env, headers=headers).sync() as env:
        for seed in range(options.groups):
            # One seed gives the whole group the same secrets, opponents and luck.
            start = {"task_id": options.task, "split": "train", "seed": seed, "structured": True}
            start |= options.settings
            group = [rollout(env, start, policy) for _ in range(options.group_size)]
            for each in with_advantages(group):
                print(json.dumps({"group": seed, "task_id": options.task, **each}), flush=True)
            rewards = ", ".join(f"{each['reward']:.3f}" for each in group)
            print(f"Group {seed}: rewards {rewards}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", required=True, help="its key, if any, is in POLICY_API_KEY")
    parser.add_argument("--env", default="http://127.0.0.1:7860")
    parser.add_argument("--task", default="TragedyOfCommons", help="a game or a market task")
    parser.add_argument("--settings", type=json.loads, default={}, help='such as {"chat": 0}')
    parser.add_argument("--groups", type=int, default=2)
    parser.add_argument("--group-size", type=int, default=4)
    parser.add_argument("--max-tokens", type=int, default=400)
    parser.add_argument("--text-chars", type=int, default=200, help="per message")
    main(parser.parse_args())
