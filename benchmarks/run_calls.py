"""What each call of a run costs: its CPU time, and the part of its prompt that a cache can serve.

The CPU time of the whole command stands against that of the last release, in interleaved rounds.
Run it from the checkout: python -m benchmarks.run_calls
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.endpoint import specs, timed_run
from benchmarks.release import environments
from comity.runs.arena import arena_work
from comity.runs.config import Tournament
from comity.runs.market import MarketRun, market_work
from tests.fake_provider import FakeProvider
from tests.running import play

CONCURRENCY, LATENCY = 256, 0.2
CPU_TARGET, PREFIX_TARGET = 1.1, 0.8


def requests_of(plan):
    with FakeProvider() as provider, tempfile.TemporaryDirectory() as out:
        play(plan(provider.url), Path(out), concurrency=CONCURRENCY)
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


def cached_shares(matches):
    def tournament(url):
        return arena_work(Tournament(players=specs(url), matches=matches))

    def episodes(url):
        return market_work(MarketRun(players=specs(url)[:1], episodes=1))

    arena, market = (repeated_share(requests_of(plan)) for plan in (tournament, episodes))
    print(
        f"prompt characters that repeat the seat's last request: arena {arena:.1%}, "
        f"market {market:.1%} (target: {PREFIX_TARGET:.0%} or more)"
    )
    return min(arena, market)


def cpu_ratio(matches, rounds, latency):
    ratios = []
    with environments() as sources:
        for _ in range(rounds):
            each = {}
            for name, env in sources.items():
                calls, _, cpu = timed_run(latency, CONCURRENCY, matches, env)
                each[name] = cpu / calls * 1000
                print(f"{name}: {each[name]:.2f} ms of CPU a call, over {calls} calls", flush=True)
            ratios.append(each["now"] / each["release"])
    print(f"now against the release: {median(ratios):.2f}x (target: {CPU_TARGET}x or less)")
    return median(ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="start-up outweighs the calls")
    options = parser.parse_args()
    if options.quick:
        cpu_ratio(6, 1, 0)
        sys.exit(cached_shares(6) < PREFIX_TARGET)
    is_cheap = cpu_ratio(options.matches, options.rounds, LATENCY) <= CPU_TARGET
    sys.exit(cached_shares(20) < PREFIX_TARGET or not is_cheap)
