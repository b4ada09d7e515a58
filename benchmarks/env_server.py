"""The environment server: many sessions, a long pause, speed over /ws, and memory.

Run it as `python -m benchmarks.env_server [--quick]`. It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import comity.serve.env  # noqa: F401  (turns telemetry off before openenv is imported)

# isort: split
import psutil
from openenv.core import GenericEnvClient
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from comity.bots.market import make_market_bot
from comity.games import DEFAULT_GAMES
from comity.market import TASKS, Market, to_json
from comity.serve.guard import Guard
from comity.serve.listener import serve
from comity.serve.sockets import listen

SESSIONS = 256
LEAST_SPEED = 0.6
MOST_GROWTH = 1.02


class DoNothing(Environment):
    """As fast as an OpenEnv environment gets: empty observations, and no thread per step."""

    state = State()

    def reset(self, seed=None, episode_id=None):
        return Observation()

    def step(self, action):
        return Observation(reward=0)

    async def step_async(self, action):
        return self.step(action)


@contextmanager
def server(*arguments):
    """Yields the address and the process."""
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as child:
        try:
            line = next(line for line in child.stderr if line.startswith("Serving on"))
            yield line.split()[-1], psutil.Process(child.pid)
        finally:
            child.terminate()


def script(number, bot_name):
    """The reset, the bot's actions, and what the engine shows after each."""
    task_id = list(TASKS)[number % len(TASKS)]
    market, actions, shown = Market(task_id), [], []
    seen = market.reset(number)
    bot = make_market_bot(bot_name, market)
    while not market.done:
        actions.append(bot.act(seen))
        seen = market.step(actions[-1]).observation
        shown.append(to_json(seen))
    return {"task_id": task_id, "seed": number}, [to_json(action) for action in actions], shown


async def mixed_up_sessions(url):
    """All are open before any takes a step, and each step is compared with the engine's own."""
    together = asyncio.Barrier(SESSIONS)

    async def one(settings, actions, shown):
        async with GenericEnvClient(base_url=url, connect_timeout_s=60) as env:
            await env.reset(**settings)
            await together.wait()
            got = [(await env.step(action)).observation for action in actions]
            await together.wait()
        return any(seen | expected != seen for seen, expected in zip(got, shown, strict=True))

    scripts = [script(number, "detective") for number in range(SESSIONS)]
    return sum(await asyncio.gather(*(one(*each) for each in scripts)))


async def survives_pause(url, seconds):
    """The pause blocks the client's event loop, as generating does, so no ping is answered."""
    async with GenericEnvClient(base_url=url) as env:
        await env.reset(seed=1)
        await env.step({"action_type": "OBSERVE"})
        time.sleep(seconds)
        return (await env.step({"action_type": "OBSERVE"})).observation["step_number"] == 2


def timed_steps(env, process, scripts):
    """Steps per second by the clock, and by the CPU time of client and server together.

    Resets take their time too, and count as no step.
    """

    def clocks():
        return time.perf_counter(), time.process_time() + sum(process.cpu_times()[:2])

    before = clocks()
    for settings, actions in scripts:
        env.reset(**settings)
        for action in actions:
            env.step(action)
    steps = sum(len(actions) for _, actions in scripts)
    return [steps / (end - start) for start, end in zip(before, clocks(), strict=True)]


def fast_enough(ours, nothing, rounds):
    """The three take turns, and the first round warms them up."""
    scripts = [script(number, "heuristic")[:2] for number in range(12)]
    with (
        GenericEnvClient(base_url=ours[0]).sync() as market,
        GenericEnvClient(base_url=nothing[0]).sync() as idle,
    ):
        entrants = {
            "do-nothing": (idle, nothing[1], [({}, [{}] * len(moves)) for _, moves in scripts]),
            "market": (market, ours[1], scripts),
            "market, text=false": (market, ours[1], [(s | {"text": False}, a) for s, a in scripts]),
        }
        laps = [
            {name: timed_steps(*entrant) for name, entrant in entrants.items()}
            for _ in range(rounds + 1)
        ][1:]
    ratios = {}
    for name in entrants:
        wall, cpu = ratios[name] = [
            median(lap[name][clock] / lap["do-nothing"][clock] for lap in laps) for clock in (0, 1)
        ]
        rate = median(lap[name][0] for lap in laps)
        print(f"{name}: {rate:,.0f} steps/s, ratio {wall:.2f} (by CPU time {cpu:.2f})", flush=True)
    return ratios["market"][0] >= LEAST_SPEED


async def memory_is_flat(url, process, episodes):
    """Each tenth is played by ten new sessions. One episode in ten is a match."""
    scripts = [script(number, "oracle")[:2] for number in range(200)]

    async def session(numbers):
        async with GenericEnvClient(base_url=url) as env:
            for number in numbers:
                settings, actions = scripts[number % len(scripts)]
                if number % 10 == 0:
                    game = DEFAULT_GAMES[number // 10 % len(DEFAULT_GAMES)]
                    settings, actions = {"task_id": game, "seed": number, "chat": 0}, []
                result, moves = await env.reset(**settings), iter(actions)
                while not result.done:
                    result = await env.step(next(moves, {}))

    readings, tenth, share = [], episodes // 10, episodes // 100
    for first in range(0, episodes, tenth):
        starts = range(first, first + tenth, share)
        await asyncio.gather(*(session(range(start, start + share)) for start in starts))
        readings.append(round(process.memory_info().rss / 2**20, 1))
    growth = readings[-1] / readings[0]
    print(f"MiB after each {tenth:,} episodes: {readings}, last / first {growth:.3f}", flush=True)
    return growth <= MOST_GROWTH


def main(quick):
    rounds, episodes, pause = (5, 500, 2) if quick else (15, 10_000, 90)
    with (
        server("-m", "comity", "serve", "env", "--port", "0") as ours,
        ThreadPoolExecutor() as pool,
    ):
        paused = pool.submit(asyncio.run, survives_pause(ours[0], pause))
        with server(__file__, "--serve-nothing") as nothing:
            fast = fast_enough(ours, nothing, rounds)
        # Before the crowd of sessions, whose freed memory would hide a leak.
        flat = asyncio.run(memory_is_flat(*ours, episodes))
        mixed = asyncio.run(mixed_up_sessions(ours[0]))
        print(f"{SESSIONS} sessions at once: {mixed} mixed up")
        print(f"a session that paused {pause} s went on: {paused.result()}")
    return fast and flat and not mixed and paused.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--serve-nothing", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve_nothing:
        app = Guard(create_fastapi_app(DoNothing, Action, Observation))
        serve(app, listen("127.0.0.1", 0), "127.0.0.1")
    else:
        sys.exit(not main(options.quick))
