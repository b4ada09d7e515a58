"""Plays a player over many seeds."""

from dataclasses import dataclass
from functools import cache
from statistics import fmean

from comity.bots.market import make_market_bot
from comity.market import STANDARD, TASKS, Market

EASY, MEDIUM, HARD, EXPERT = TASKS


@dataclass(frozen=True)
class Means:
    score: float
    completed: float
    reward: float


def play(make_player, task_id, seeds, rules=STANDARD):
    """`make_player(market)` gives an object with `act`, for one episode."""
    market, results = Market(task_id, rules), []
    for seed in seeds:
        observation = market.reset(seed)
        player = make_player(market)
        while not market.done:
            step = market.step(player.act(observation))
            observation = step.observation
        grade = market.grade()
        results.append((grade.score, grade.completed, step.info.cumulative_reward))
    return Means(*map(fmean, zip(*results, strict=True)))


@cache
def play_bot(name, task_id, seeds, rules=STANDARD):
    return play(lambda market: make_market_bot(name, market), task_id, seeds, rules)
