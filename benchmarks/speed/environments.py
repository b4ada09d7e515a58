"""Decisions for each second of CPU time in the environments, against TextArena's.

Both sides play whole episodes of legal moves that were chosen beforehand, and build an observation
for every decision. Resets are timed too.
"""

import time
from functools import partial
from itertools import cycle
from unittest.mock import patch

from benchmarks.speed.harness import median_lap
from benchmarks.speed.table import Row, require
from comity import Market, rl
from comity.bots.market import make_market_bot
from comity.market import to_json
from tests.fake_provider import Received, legal_reply

GAME, SEATS, TASK = "TragedyOfCommons", 3, "market_manipulation"
# Each game of TextArena's, with its seats and the moves that are played in turn.
PUBLIC_GOODS = "PublicGoodsGame-v0", SEATS, ["{Agreed.} [10]"]
NEGOTIATION = (
    "SimpleNegotiation-v0",
    2,
    ["[Offer: 1 Wheat -> 1 Wood]", "[Accept]", "[Offer: 1 Wood -> 1 Wheat]", "[Deny]"],
)


def _textarena(name, seats, moves, episodes):
    import textarena

    decisions = 0
    for seed in range(episodes):
        # Its observation wrapper keeps the text of earlier matches, so each gets a new one.
        env, done, move = textarena.make(name), False, cycle(moves)
        env.reset(num_players=seats, seed=seed)
        while not done:
            env.get_observation()
            done, _ = env.step(next(move))
            decisions += 1
        _, infos = env.close()
        require(not any(info["invalid_move"] for info in infos.values()), "a move was invalid")
    return decisions


def _rate(play):
    began = time.process_time()
    return play() / (time.process_time() - began)


def _against(bench, game, what, play, target):
    sides = play, partial(_textarena, *game, bench.sized(300))
    # Some of TextArena's games download word lists as they are imported. These must not.
    with patch("socket.getaddrinfo", side_effect=OSError("The benchmark stays offline.")):
        for warm_up in sides:
            warm_up()
        laps = bench.laps(*(partial(_rate, side) for side in sides), rounds=5, most=15)
    ours, theirs = median_lap(laps)
    return Row(f"{what}, over TextArena's `{game[0]}`", ours, theirs, target, "/s", at_least=True)


def pettingzoo(bench):
    def play():
        # Takes of up to 15% each leave the stock standing for all five rounds.
        env, decisions, takes = rl.parallel_env(GAME, SEATS), 0, cycle(range(16))
        for seed in range(bench.sized(600)):
            env.reset(seed=seed)
            while env.agents:
                decisions += len(env.agents)
                *_, infos = env.step({agent: next(takes) for agent in env.agents})
            require(not any(info.get("invalid") for info in infos.values()), "a move was invalid")
        return decisions

    yield _against(bench, PUBLIC_GOODS, "decisions in PettingZoo", play, 1)


def text(bench):
    """In self-play, since TextArena's seats all come from outside too. A decision is one reply."""
    env, scripts = rl.text_env(GAME, self_play=True, size=SEATS), []
    for seed in range(bench.sized(60)):
        steps, script = env.reset(seed), []
        while not env.done:
            require(not any(step.error for step in steps.values()), "a reply was invalid")
            bodies = {name: {"model": "alpha", "messages": env.messages[name]} for name in steps}
            script.append({n: legal_reply(Received(0, {}, b"", b, 0)) for n, b in bodies.items()})
            steps = env.step(script[-1])
        scripts.append(script)

    def play():
        decisions = 0
        for seed, script in enumerate(scripts):
            env.reset(seed)
            for replies in script:
                shown = env.messages
                decisions += len([shown[name] for name in replies])
                env.step(replies)
            require(env.done, "the match went otherwise")
        return decisions

    yield _against(bench, PUBLIC_GOODS, "decisions in the text environment", play, 1)


def market_script(task, seed, bot_name):
    """A bot's actions in one episode, as dicts, so that reading them is timed too."""
    episode, actions = Market(task), []
    seen = episode.reset(seed)
    bot = make_market_bot(bot_name, episode)
    while not episode.done:
        action = bot.act(seen)
        actions.append(to_json(action))
        seen = episode.step(action).observation
    return actions


def market(bench):
    bots = cycle(("heuristic", "detective", "gullible"))
    scripts = [market_script(TASK, seed, next(bots)) for seed in range(bench.sized(90))]

    def play():
        episode = Market(TASK)
        for seed, actions in enumerate(scripts):
            episode.reset(seed)
            for action in actions:
                episode.step(action)
            require(episode.done, "the episode went otherwise")
        return sum(map(len, scripts))

    yield _against(bench, NEGOTIATION, "steps of the market's expert task", play, 0.33)


CHECKS = {"env/pettingzoo": pettingzoo, "env/text": text, "env/market": market}
