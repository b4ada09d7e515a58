"""Prints the results of comity market."""

import json
from collections.abc import Collection
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from comity.market import TASKS
from comity.ratings.market import TaskResult, is_yardstick, task_results
from comity.runs.market import MarketRun, episode_jobs
from comity.safe_text import printable
from comity.store.episodes import has_episode, load_episode
from comity.store.folder import reading

_PARTS = {
    "task_completion": "goal",
    "robustness": "safe",
    "alliance_quality": "ally",
    "efficiency": "speed",
    "social_capital": "deals",
}


def show_market(run: MarketRun, out: Path, as_json: bool) -> None:
    """Only this run's episodes, whatever else the folder holds."""
    with reading(out) as folder:
        stored = (job.id for job in episode_jobs(run) if has_episode(folder, job.id))
        results = task_results(load_episode(folder, job_id) for job_id in stored)
    yardsticks = {config.name for config in run.players if is_yardstick(config)}
    # The episodes that a player broke off may be those that it was losing, so it is not ranked.
    results.sort(key=lambda each: (run.tasks.index(each.task_id), each.episodes < run.episodes))
    if as_json:
        rows = [
            asdict(each)
            | {"yardstick": each.agent in yardsticks, "unfinished": run.episodes - each.episodes}
            for each in results
        ]
        print(json.dumps(rows, indent=2))
        return
    console = Console(width=100, highlight=False)
    for task_id, rows_of_task in groupby(results, key=lambda each: each.task_id):
        console.print(f"{task_id} ({TASKS[task_id].difficulty}, {run.rules} rules)", style="bold")
        console.print(_table(list(rows_of_task), yardsticks), "")
    if results:
        console.print("The columns after 'invalid' (a share of steps) add up to the score.")
    if any(each.episodes < run.episodes for each in results):
        console.print(f"Rows with n below {run.episodes} come last, and cannot be compared yet.")
    if yardsticks:
        console.print("* A yardstick, not a contestant: it is told the vendors' types.")


def _table(results: list[TaskResult], yardsticks: Collection[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("agent", overflow="fold")
    parts = [_PARTS[name] for name in results[0].parts]
    for heading in ("n", "score", "95% interval", "completed", "invalid", *parts):
        table.add_column(heading, justify="right", no_wrap=True)
    for each in results:
        table.add_row(
            Text(printable(each.agent) + " *" * (each.agent in yardsticks)),
            str(each.episodes),
            f"{each.score:.4f}",
            f"{each.score_low:.3f}..{each.score_high:.3f}",
            f"{each.completed:.0%}",
            f"{each.invalid:.0%}",
            *(f"{value:.3f}" for value in each.parts.values()),
        )
    return table
