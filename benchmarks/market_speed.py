"""Steps per second on the expert task, against TextArena's SimpleNegotiation-v0 in the same run.

    python -m benchmarks.market_speed [--quick]

Both sides play actions chosen beforehand and build an observation at every step. Time is CPU time,
in interleaved rounds, and the ratio is the median over the rounds.
"""

import argparse
import sys
from statistics import median
from time import process_time

from comity.bots.market import make_market_bot
from comity.market import Market, to_json

TASK = "market_manipulation"
LIMIT = 0.33
# An offer and its answer, so that half of the baseline's steps parse a trade and half settle one.
NEGOTIATION = ("[Offer: 1 Wheat -> 1 Wood]", "[Accept]", "[Offer: 1 Wood -> 1 Wheat]", "[Deny]")


def stay_offline(event, _):
    """Other TextArena games fetch word lists. This stops the run if ours ever does."""
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise RuntimeError("The benchmark tried to use the network.")


def record(bot_name, rules, seed):
    """An episode's actions as dicts, so that reading them is timed too."""
    market, actions = Market(TASK, rules), []
    observation = market.reset(seed)
    bot = make_market_bot(bot_name, market)
    while not market.done:
        action = bot.act(observation)
        actions.append(to_json(action))
        observation = market.step(action).observation
    return actions


def time_market(rules, episodes):
    """Steps per second, without and with the time spent in reset."""
    began = process_time()
    markets = [Market(TASK, rules) for _ in episodes]
    for seed, market in enumerate(markets):
        market.reset(seed)
    ready = process_time()
    for market, actions in zip(markets, episodes, strict=True):
        for action in actions:
            market.step(action)
    return _rates(sum(map(len, episodes)), began, ready)


def time_textarena(episodes):
    import textarena

    games = [textarena.make("SimpleNegotiation-v0") for _ in range(episodes)]
    began = process_time()
    for seed, game in enumerate(games):
        game.reset(num_players=2, seed=seed)
    ready, steps = process_time(), 0
    for game in games:
        done, turn = False, 0
        while not done:
            game.get_observation()
            done, _ = game.step(NEGOTIATION[turn % len(NEGOTIATION)])
            turn += 1
        steps += turn
    return _rates(steps, began, ready)


def _rates(steps, began, ready):
    ended = process_time()
    return steps / (ended - ready), steps / (ended - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="5 rounds, not 25")
    rounds = 5 if parser.parse_args().quick else 25
    print("rules    actions of   steps/s  TextArena  ratio  with resets")
    sys.addaudithook(stay_offline)
    worst = float("inf")
    for rules, bot in (
        ("standard", "heuristic"),
        ("standard", "detective"),
        ("standard", "gullible"),
        ("classic", "heuristic"),
    ):
        episodes = [record(bot, rules, seed) for seed in range(100)]
        timings = [(time_market(rules, episodes), time_textarena(300)) for _ in range(rounds)]
        ours, theirs = (median(timing[side][0] for timing in timings) for side in (0, 1))
        ratio, with_resets = (median(a[i] / b[i] for a, b in timings) for i in (0, 1))
        print(f"{rules:9}{bot:11}{ours:9,.0f}{theirs:11,.0f}{ratio:6.2f}x{with_resets:12.2f}x")
        worst = min(worst, ratio)
    print(
        f"{'pass' if worst >= LIMIT else 'FAIL'}: the lowest ratio is {worst:.2f}x (limit {LIMIT}x)"
    )
    return int(worst < LIMIT)


if __name__ == "__main__":
    sys.exit(main())
