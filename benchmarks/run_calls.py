"""What each call of a run costs: its CPU time, and the part of its prompt that a cache can serve.

The CPU time of a run, with its games, prompts and journal, stands against loops that only send the
same requests. Rounds are interleaved, and the endpoint is in another process.
Run it from the checkout: python -m benchmarks.run_calls
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
import openai

from benchmarks.endpoint import endpoint, specs
from comity.runs.arena import arena_work
from comity.runs.config import Tournament
from comity.runs.market import MarketRun, market_work
from tests.fake_provider import FakeProvider
from tests.running import play

CONCURRENCY = 32
CPU_TARGET, PREFIX_TARGET = 1.5, 0.8


def run(work):
    with tempfile.TemporaryDirectory() as out:
        play(work, Path(out), concurrency=CONCURRENCY)


def requests_of(plan):
    with FakeProvider() as provider:
        run(plan(provider.url))
    return provider.requests


def repeated_share(requests):
    """A request repeats its seat's last one only if, less a reply and a prompt, it equals it."""
    seen, repeated, total = set(), 0, 0
    for request in requests:
        texts = tuple(message["content"] for message in request.messages)
        if (request.model, texts[:-2]) in seen:
            repeated += sum(map(len, texts[:-2]))
        total += sum(map(len, texts))
        seen.add((request.model, texts))
    return repeated / total


async def typed(client, request):
    (await client.chat.completions.create(**request.body)).choices[0].message.content  # noqa: B018


async def untyped(client, request):
    sent = client.post("/chat/completions", cast_to=httpx2.Response, content=request.raw)
    json.loads((await sent).content)


async def bare_loop(send, url, requests):
    waiting = iter(requests)
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

        async def sender():
            for request in waiting:
                await send(client, request)

        await asyncio.gather(*(sender() for _ in range(CONCURRENCY)))


def main(matches, rounds):
    def tournament(url):
        return arena_work(Tournament(players=specs(url), matches=matches))

    def episodes(url):
        return market_work(MarketRun(players=specs(url)[:1], episodes=1))

    requests = requests_of(tournament)
    arena, market = repeated_share(requests), repeated_share(requests_of(episodes))
    print(
        f"prompt characters that repeat the seat's last request: arena {arena:.1%}, "
        f"market {market:.1%} (target: {PREFIX_TARGET:.0%} or more)"
    )
    with endpoint(0) as url:
        loops = {
            "comity": partial(run, tournament(url)),
            "the SDK's create()": lambda: asyncio.run(bare_loop(typed, url, requests)),
            "the SDK's post() of ready bytes": lambda: asyncio.run(
                bare_loop(untyped, url, requests)
            ),
        }
        times = {name: [] for name in loops}
        for _ in range(rounds):
            for name, loop in loops.items():
                started = time.process_time()
                loop()
                times[name].append((time.process_time() - started) / len(requests) * 1000)
    ours = median(times.pop("comity"))
    print(f"comity: {ours:.2f} ms of CPU a call, over {len(requests)} calls")
    for name, each in times.items():
        print(f"a loop of {name}: {median(each):.2f} ms; comity takes {ours / median(each):.2f}x")
    print(f"target against create(): {CPU_TARGET}x or less")
    is_cheap = ours <= CPU_TARGET * median(times["the SDK's create()"])
    sys.exit(not is_cheap or min(arena, market) < PREFIX_TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    main(*((6, 1) if parser.parse_args().quick else (20, 3)))
