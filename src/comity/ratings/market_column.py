"""The market on the leaderboard: one score a player under each version of the rules."""

from collections import defaultdict

import numpy as np

from comity.market import TASKS
from comity.ratings.intervals import Estimate, estimate
from comity.ratings.market import mean_interval
from comity.ratings.results import Results
from comity.store.records import EpisodeScore


def rules_of(episode: EpisodeScore) -> str:
    return f"{episode.rules}-v{episode.version}"


def market_scores(results: Results) -> tuple[dict[str, dict[str, Estimate]], list[str]]:
    """By agent and rules, the mean over tasks; and notes on who lacks one.

    Tasks differ in difficulty, so a seed counts only if the agent played on it every task that
    anyone played under these rules.
    """
    scores: defaultdict[tuple[str, str], dict[int, dict[str, list[float]]]] = defaultdict(dict)
    tasks: defaultdict[str, set[str]] = defaultdict(set)
    for episode in results.episodes:
        rules = rules_of(episode)
        on_seed = scores[rules, episode.agent].setdefault(episode.seed, {})
        on_seed.setdefault(episode.task_id, []).append(episode.score)
        tasks[rules].add(episode.task_id)
    means: dict[str, dict[str, Estimate]] = {}
    notes = [
        f"The market score under {rules} covers only {', '.join(sorted(played))}."
        for rules, played in sorted(tasks.items())
        if played != set(TASKS)
    ]
    for (rules, agent), seeds in sorted(scores.items()):
        own = means.setdefault(agent, {})
        whole = [
            float(np.mean([np.mean(repeats) for repeats in on_seed.values()]))
            for on_seed in seeds.values()
            if set(on_seed) == tasks[rules]
        ]
        if not whole:
            notes.append(f"{agent} has no market score under {rules}: it lacks some of the tasks.")
            continue
        if agent in results.unfinished_episodes:
            # The episodes that it broke off may be those that it was losing.
            notes.append(f"{agent} has no market score under {rules} until its run is resumed.")
            continue
        own[rules] = estimate(float(np.mean(whole)), np.inf, *mean_interval(whole))
    return means, notes
