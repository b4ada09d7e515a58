"""The market's metrics, and its results table under each version of the rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from comity.games.metrics import Metric, values_of
from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.numerics import numbered, totals
from comity.ratings.metrics import MATCHES
from comity.ratings.results import FittedMetric, Results, ResultsBuilder
from comity.ratings.roster import Roster
from comity.stats import Fit, skewed_mean

# The parts of a grade, with their labels.
_PARTS = {
    "task_completion": "goal",
    "robustness": "safe",
    "alliance_quality": "ally",
    "efficiency": "speed",
    "social_capital": "deals",
}


def _fit_score(results: Results) -> Fit:
    """The mean over tasks, with a seed as one cluster.

    Tasks differ in difficulty, so a seed counts only if the player played on it every task that
    anyone played. An episode that was played twice counts once, with its mean score.
    """
    players, agent = len(results.agents), results.seat_agents
    keys = numbered(results.seats["setup"]) * players + agent
    _, first, episode = np.unique(keys, return_index=True, return_inverse=True)
    scores = totals(episode, results.column("score")[0]) / np.bincount(episode)
    agent, seed = agent[first], results.per_seat("cluster")[first]
    own_seed = numbered(seed * players + agent)
    is_whole = np.bincount(own_seed)[own_seed] == len(results.games)
    return skewed_mean(agent[is_whole], seed[is_whole], players, scores[is_whole])


def _the_buyer(episode: EpisodeRecord) -> list[EpisodeRecord]:
    return [episode]


def _invalid_steps(episode: EpisodeRecord) -> tuple[int, int]:
    return sum(step.error is not None for step in episode.steps), len(episode.steps)


def _grade_part(name: str) -> Callable[[EpisodeRecord], tuple[float, float]]:
    return lambda episode: (episode.grade.breakdown.get(name, 0), name in episode.grade.breakdown)


_declared = partial(Metric, seats=_the_buyer)

SCORE = FittedMetric(
    "score",
    "The mean grade, from 0 to 1.",
    lambda episode: (episode.grade.score, 1),
    seats=_the_buyer,
    label="market score",
    format="unit",
    digits=4,
    fit=_fit_score,
)
MARKET_METRICS = (
    replace(MATCHES, name="episodes", label="episodes", meaning="How many episodes it finished."),
    SCORE,
    _declared(
        "completed",
        "The share of episodes in which it reached the goal.",
        lambda episode: (episode.grade.completed, 1),
        format="percent",
    ),
    _declared(
        "passed",
        "The share of episodes with a passing grade.",
        lambda episode: (episode.grade.passed, 1),
        format="percent",
    ),
    _declared(
        "invalid",
        "The share of its steps that were invalid.",
        _invalid_steps,
        label="invalid steps",
        format="percent",
        best="low",
    ),
    _declared("fallbacks", "Its invalid steps.", _invalid_steps, format="count", best="low"),
    *(
        _declared(
            name,
            f"The part of the score that is for {name.replace('_', ' ')}.",
            _grade_part(name),
            label=label,
            format="unit",
            digits=3,
        )
        for name, label in _PARTS.items()
    ),
)
_MEASURED = [each for each in MARKET_METRICS if each.measure]


def rules_of(episode: EpisodeRecord) -> str:
    return f"{episode.rules}-v{episode.version}"


class MarketBuilder:
    """Builds a table for each version of the rules."""

    def __init__(self) -> None:
        self.rows: defaultdict[str, ResultsBuilder] = defaultdict(
            partial(ResultsBuilder, tuple(TASKS))
        )

    def add(self, episode: EpisodeRecord) -> None:
        rows, (values,) = self.rows[rules_of(episode)], values_of(_MEASURED, episode)
        rows.add_match(episode.task_id, episode.seed)
        rows.add_seat(episode.agent, (episode.task_id, str(episode.seed)), values)

    def results(self, roster: Roster, unfinished: Mapping[str, int]) -> list[Results]:
        """`unfinished` counts the episodes that each player has left to finish."""
        tables = [
            Results(
                **rows.fields(MARKET_METRICS),
                part="market",
                title=rules,
                headline="score",
                sections={"parts": [each for each in MARKET_METRICS if each.name in _PARTS]},
                confidence=roster.confidence("market"),
                kinds=roster.kinds,
                baselines=roster.baselines,
                unfinished=unfinished,
                withheld=unfinished,
            )
            for rules, rows in sorted(self.rows.items(), reverse=True)
        ]
        return [replace(each, notes=tuple(_notes(each))) for each in tables]


def by_task(results: Results) -> dict[str, Results]:
    """Each task's table. It gives a player's scores so far even if its run is unfinished."""
    return {task: replace(results.only(games=task), withheld=()) for task in results.games}


def _notes(results: Results) -> Iterator[str]:
    rules = results.title
    if len(results.games) < len(TASKS):
        yield f"The market score under {rules} covers only {', '.join(sorted(results.games))}."
    for agent, score in sorted(zip(results.agents, results.fit("score").values, strict=True)):
        if agent in results.withheld:
            yield f"{agent} has no market score under {rules} until its run is finished."
        elif np.isnan(score):
            yield f"{agent} has no market score under {rules}: it lacks some of the tasks."
    if told := sorted(set(results.agents) & set(results.baselines)):
        yield f"A baseline (*) is told the vendors' types, and is not ranked: {', '.join(told)}."
