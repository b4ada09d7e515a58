"""The results of a market run: a table for each task."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from comity.market import TASKS
from comity.ratings.market import TaskResult, is_yardstick, task_results
from comity.report.formatting import FIGURES, percent
from comity.report.rows import Row
from comity.report.run_results import RunResults
from comity.report.tables import Sheet
from comity.runs.market import MarketRun, episode_jobs
from comity.runs.progress import Progress
from comity.store.folder import reading
from comity.store.records import has_episode, load_episode

_PARTS = {
    "task_completion": "goal",
    "robustness": "safe",
    "alliance_quality": "ally",
    "efficiency": "speed",
    "social_capital": "deals",
}


class MarketResults(RunResults):
    """Only this run's episodes, whatever else the folder holds."""

    def __init__(self, run: MarketRun, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        with reading(folder) as opened:
            stored = (job.id for job in episode_jobs(run) if has_episode(opened, job.id))
            results = task_results(load_episode(opened, job_id) for job_id in stored)
        # The episodes that a player broke off may be those that it was losing, so it is not ranked.
        results.sort(key=lambda each: (run.tasks.index(each.task_id), each.episodes < run.episodes))
        self._run, self._results = run, results
        self._yardsticks = {config.name for config in run.players if is_yardstick(config)}

    @property
    def rows(self) -> list[Row]:
        return [
            asdict(each)
            | {
                "yardstick": each.agent in self._yardsticks,
                "unfinished": self._run.episodes - each.episodes,
            }
            for each in self._results
        ]

    @property
    def sheets(self) -> Sequence[Sheet]:
        by_task = groupby(self._results, key=lambda each: each.task_id)
        return [self._sheet(task_id, list(results)) for task_id, results in by_task]

    @property
    def notes(self) -> Sequence[str]:
        episodes = self._run.episodes
        notes = ["The columns after 'invalid' (a share of steps) add up to the score."]
        if any(each.episodes < episodes for each in self._results):
            notes.append(f"Rows with n below {episodes} come last, and cannot be compared yet.")
        if self._yardsticks:
            notes.append("A yardstick (*) is no contestant: it is told the vendors' types.")
        return notes

    def _sheet(self, task_id: str, results: list[TaskResult]) -> Sheet:
        score = FIGURES["task_score"]
        parts = [_PARTS[name] for name in results[0].parts]
        rows = [
            [
                each.agent + " *" * (each.agent in self._yardsticks),
                str(each.episodes),
                score.number(each.score),
                score.interval(each.estimate),
                percent(each.completed),
                percent(each.invalid),
                *(f"{value:.3f}" for value in each.parts.values()),
            ]
            for each in results
        ]
        title = f"{task_id} ({TASKS[task_id].difficulty}, {self._run.rules} rules)"
        headings = ["agent", "n", "score", "95% interval", "completed", "invalid", *parts]
        return Sheet(title, headings, rows)
