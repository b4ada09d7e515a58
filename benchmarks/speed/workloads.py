"""Programs that use the public Python API, under today's source or the release's.

Each takes a size, and returns how many matches, episodes or calls it finished, which must be that
size. Each imports what it needs, so that imports are timed. Run as
`python -m benchmarks.speed.workloads NAME SIZE [URL]`, this prints the CPU time of the process up
to the end of a tiny input, and then that of SIZE alone.
"""

import sys
import time
from functools import cache
from itertools import count
from pathlib import Path

GAME, TASK, BOTS = "TragedyOfCommons", "market_manipulation", ["bot:liar", "bot:strategist"]
TINY = 2
_folders = (f"out{number}" for number in count())


def _pairs():
    """The release's only chat order, so that both sides play as many requests."""
    from inspect import signature

    from comity import MatchSpec

    return {"chat_order": "pairs"} if "chat_order" in signature(MatchSpec).parameters else {}


def _rows_in(folder, table):
    import sqlite3

    query = f"SELECT count(*) FROM {table}"
    return sqlite3.connect(Path(folder, "run.sqlite")).execute(query).fetchone()[0]


def run_arena(size):
    import comity

    results = comity.run_arena(BOTS, matches=size, out=next(_folders), progress=False, **_pairs())
    return results.rows and _rows_in(results.folder, "matches")


def run_exam(size):
    import comity

    results = comity.run_exam(BOTS[:1], matches=size, out=next(_folders), progress=False)
    return results.rows and _rows_in(results.folder, "matches")


def run_market(size):
    import comity

    settings = {"tasks": [TASK], "episodes": size, "out": next(_folders), "progress": False}
    results = comity.run_market(["bot:detective"], **settings)
    return results.rows and _rows_in(results.folder, "episodes")


def _copy_of_input():
    import shutil

    return Path(shutil.copytree("in0", next(_folders)))


def run_influence(size):
    import comity

    results = comity.run_influence(folder := _copy_of_input(), probes=size, progress=False)
    return results.rows and _rows_in(folder / "branches", "branches") // 2


def branch(size):
    import sqlite3

    import comity

    folder = _copy_of_input()
    (match,) = sqlite3.connect(folder / "run.sqlite").execute("SELECT max(id) FROM matches")
    return sum(bool(comity.branch(folder, match[0], 1, draw=draw).moves) for draw in range(size))


def leaderboard(size):
    from comity.ratings import leaderboard, read_results

    return sum(bool(leaderboard(read_results([Path("in0")])).rows) for _ in range(size))


def match(size):
    import comity

    bot, order, finished = comity.bot("strategist"), _pairs(), 0
    for seed in range(size):
        played = comity.Match(comity.MatchSpec(GAME, 3, seed, **order))
        while not played.done:
            player, request = next(iter(played.pending.items()))
            played.submit(player, bot.reply(request))
        finished += len(played.scores) == 3
    return finished


def market(size):
    import comity

    episode, finished = comity.Market(TASK), 0
    for seed in range(size):
        episode.reset(seed)
        while not episode.done:
            seen = episode.step(comity.MarketAction(action_type="OBSERVE")).observation
        finished += seen.step_number > 1
    return finished


def check_game(size):
    import comity

    comity.check_game(GAME, size)
    return size


def model(size):
    import comity

    alpha = comity.model(f"openai:alpha@{sys.argv[3]}")
    asked = [{"role": "user", "content": "Decide."}]
    return sum("OBSERVE" in alpha.complete(asked) for _ in range(size))


def openai_sdk(size):
    from openai import OpenAI

    ask = OpenAI(base_url=sys.argv[3], api_key="none").chat.completions.create
    asked = [{"role": "user", "content": "Decide."}]
    replies = (ask(model="alpha", messages=asked).choices[0] for _ in range(size))
    return sum("OBSERVE" in reply.message.content for reply in replies)


@cache
def _legal_reply(briefing, prompt):
    """Cached, so that the second and timed pass over the same seeds leaves it out."""
    from tests.fake_provider import Received, legal_reply

    messages = [{"content": briefing}, {"content": prompt}]
    return legal_reply(Received(0, {}, b"", {"model": "alpha", "messages": messages}, 0))


def text_env(size):
    from comity import rl

    env, finished = rl.text_env(GAME, opponents=["liar", "cooperator"], **_pairs()), 0
    for seed in range(size):
        step = env.reset(seed)
        while not step.done:
            step = env.step(_legal_reply(env.messages[0]["content"], step.prompt))
        finished += step.reward > -1
    return finished


class _Characters:
    """A tokenizer with a token for each character, and a template with no surprises."""

    chat_template, end = "plain", "\x03"

    def encode(self, text, **_):
        return list(map(ord, text))

    def decode(self, ids, **_):
        return "".join(map(chr, ids))

    def apply_chat_template(self, messages, add_generation_prompt=False, **_):
        turns = "".join(f"[{each['role']}]{each['content']}{self.end}" for each in messages)
        return turns + "[assistant]" * add_generation_prompt


def grpo(size):
    from types import SimpleNamespace

    from comity.rl import grpo

    grpo.check_template(tokenizer := _Characters())
    trainer = SimpleNamespace(
        processing_class=tokenizer,
        chat_template_kwargs={},
        eos_token_ids=tokenizer.encode(tokenizer.end),
        args=SimpleNamespace(max_completion_length=40),
        accelerator=SimpleNamespace(num_processes=1),
    )
    reply = grpo.Sampled(tokenizer.encode(f'[{{"Amount": 5}}]{tokenizer.end}'))
    rollout = grpo.Rollout(10**6, generate=lambda _, contexts: [reply] * len(contexts))
    rows = [row["prompt"] for row in grpo.episodes(GAME, size, chat=0)]
    return len(grpo.episode_reward(**rollout(rows, trainer)))


def _first_open(mask):
    return [each.argmax() for each in mask] if isinstance(mask, tuple) else mask.argmax()


def parallel_env(size):
    from comity import rl

    env, finished = rl.parallel_env(GAME, 3), 0
    for seed in range(size):
        _, infos = env.reset(seed=seed)
        while env.agents:
            actions = {agent: _first_open(infos[agent]["action_mask"]) for agent in env.agents}
            _, _, ended, _, infos = env.step(actions)
        finished += all(ended.values())
    return finished


def _episodes(env, size):
    finished = 0
    for seed in range(size):
        (_, info), done = env.reset(seed=seed), False
        while not done:
            _, _, done, _, info = env.step(_first_open(info["action_mask"]))
        finished += not info.get("invalid")
    return finished


def arena_env(size):
    from comity import rl

    return _episodes(rl.arena_env(GAME, 3), size)


def market_env(size):
    from comity import rl

    return _episodes(rl.market_env(TASK), size)


def encode(size):
    import comity
    from comity import rl

    view = next(iter(comity.Match(comity.MatchSpec(GAME, 3, 0, chat=0)).pending.values())).view
    return sum(
        len(rl.encode(view)) > 0 and rl.decode(view, _first_open(rl.action_mask(view))) is not None
        for _ in range(size)
    )


def client(size):
    from comity.serve.env.client import ComityEnv, MarketAction

    finished = 0
    with ComityEnv(sys.argv[3]).sync() as env:
        for seed in range(size):
            result = env.reset(task_id=TASK, seed=seed)
            while not result.done:
                result = env.step(MarketAction(action_type="OBSERVE"))
            finished += result.observation.grade is not None
    return finished


def _timed(workload, size):
    began = time.process_time()
    if (finished := workload(size)) != size:
        sys.exit(f"{workload.__name__} finished {finished} of {size}.")
    return time.process_time() - began


if __name__ == "__main__":
    chosen = globals()[sys.argv[1]]
    _timed(chosen, TINY)
    print(time.process_time(), min(_timed(chosen, int(sys.argv[2])) for _ in range(2)))
