"""The servers: their CPU time until they answer, their speed under load, and their memory."""

import asyncio
import json
import time
from functools import partial
from itertools import cycle

import httpx

from benchmarks.speed.environments import market_script
from benchmarks.speed.harness import NOW, THEN, median_lap
from benchmarks.speed.table import NO_SLOWER, Row, require
from comity.games import DEFAULT_GAMES
from comity.market import TASKS

SERVE = ("-m", "comity", "serve")
AGENTS = {"green": ["green"], "purple": ["purple", "--player", "bot:strategist"]}


def env_start(bench):
    def ours():
        with bench.server(*SERVE, "env") as server:
            httpx.post(f"{server.url}/reset", json={"seed": 1}, timeout=60).raise_for_status()
            return server.cpu()

    def importing():
        # It leaves at once, since the server's time has no shutdown in it either.
        return bench.python("-c", "import os, openenv.core.env_server; os._exit(0)").cpu

    started, imported = bench.least(ours, importing, rounds=2)
    yield Row("CPU until it answers, over importing OpenEnv plus 1 s", started, imported + 1, 1)


def agent_start(name, bench):
    def cpu(side):
        with bench.server(*SERVE, *AGENTS[name], side=side) as server:
            httpx.get(f"{server.url}/.well-known/agent-card.json", timeout=60).raise_for_status()
            return server.cpu()

    ours, theirs = bench.least(partial(cpu, NOW), partial(cpu, THEN), rounds=2)
    what = "CPU until it shows its card, over the release's"
    yield Row(what, ours, theirs, NO_SLOWER)


def assessment(bench):
    """The green agent plays every group of four participants, all served by one purple agent."""

    def cpu(side):
        with (
            bench.server(*SERVE, *AGENTS["green"], side=side) as green,
            bench.server(*SERVE, *AGENTS["purple"], side=side) as purple,
        ):
            config = {"games": ["HUPI"], "chat": 0 if bench.quick else 1, "seed": 1}
            text = json.dumps({"participants": dict.fromkeys("abcd", purple.url), "config": config})
            message = {"role": "user", "messageId": "m", "parts": [{"kind": "text", "text": text}]}
            params = {"message": message, "configuration": {"blocking": True}}
            call = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params}
            reply = httpx.post(green.url, json=call, timeout=600)
            require(reply.json()["result"]["status"]["state"] == "completed", reply.text[:999])
            require(reply.text.count('"GameID"') == 22, "matches are missing")
            return green.cpu(), purple.cpu()

    laps = bench.laps(partial(cpu, NOW), partial(cpu, THEN), rounds=2)
    for part, name in enumerate(AGENTS):
        ours, theirs = (min(lap[side][part] for lap in laps) for side in (0, 1))
        what = f"CPU of `serve {name}` in an assessment of 22 matches, over the release's"
        yield Row(what, ours, theirs, NO_SLOWER)


def _client(url):
    import comity.serve.env  # noqa: F401  (turns telemetry off before OpenEnv is imported)

    # isort: split
    from openenv.core import GenericEnvClient

    return GenericEnvClient(base_url=url)


def _scripts(count, bot):
    settings = [{"task_id": t, "seed": n} for n, t in zip(range(count), cycle(TASKS), strict=False)]
    return [(each, market_script(*each.values(), bot)) for each in settings]


def websocket(bench):
    """By the clock, through OpenEnv's client. Resets take their time too, and count as no step."""

    def rate(env, scripts, ends):
        began = time.perf_counter()
        for settings, actions in scripts:
            env.reset(**settings)
            for action in actions:
                result = env.step(action)
            require(result.done == ends, "the episode went otherwise")
        return sum(len(actions) for _, actions in scripts) / (time.perf_counter() - began)

    scripts = _scripts(12, "heuristic")
    empty = [({}, [{}] * len(actions)) for _, actions in scripts]
    with (
        bench.server(*SERVE, "env") as ours,
        bench.server("-m", "benchmarks.speed.idle_env") as theirs,
        _client(ours.url).sync() as market,
        _client(theirs.url).sync() as idle,
    ):
        sides = partial(rate, market, scripts, True), partial(rate, idle, empty, False)
        for warm_up in sides:
            warm_up()
        rates = median_lap(bench.laps(*sides, rounds=15, most=25))
    what = "market steps over `/ws`, over an environment that does nothing"
    yield Row(what, *rates, 0.6, "/s", at_least=True)


def env_memory(bench):
    """Each batch of episodes is played by ten new sessions. One episode in ten is a match."""
    scripts, batch = _scripts(100, "oracle"), max(100, bench.sized(300))

    async def session(url, numbers):
        async with _client(url) as env:
            for number in numbers:
                settings, actions = scripts[number % len(scripts)]
                if number % 10 == 0:
                    game = DEFAULT_GAMES[number // 10 % len(DEFAULT_GAMES)]
                    settings, actions = {"task_id": game, "seed": number, "chat": 0}, []
                result, moves = await env.reset(**settings), iter(actions)
                while not result.done:
                    result = await env.step(next(moves, {}))

    async def memory_after(server, first):
        shares = (range(first + offset, first + batch, 10) for offset in range(10))
        await asyncio.gather(*(session(server.url, numbers) for numbers in shares))
        return server.process.memory_info().rss / 2**20

    with bench.server(*SERVE, "env") as server:
        readings = [asyncio.run(memory_after(server, n * batch)) for n in range(10)]
    what = f"memory of `serve env` after {10 * batch:,} episodes, over {batch:,}"
    yield Row(what, readings[-1], readings[0], 1.02, "MiB")


CHECKS = {
    "serve/env": env_start,
    **{f"serve/{name}": partial(agent_start, name) for name in AGENTS},
    "serve/assessment": assessment,
    "serve/ws": websocket,
    "serve/memory": env_memory,
}
