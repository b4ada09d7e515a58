"""What `comity.run_arena` and its kin return: rows for programs, and tables for people."""

import io
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from comity.errors import InputError, require_extra
from comity.ratings import leaderboard, read_results
from comity.ratings.exam import exam_tables, exams_in
from comity.ratings.market import MarketBuilder
from comity.ratings.roster import OutageCount, opened_together
from comity.ratings.standings import summarize
from comity.report import leaderboards as layout
from comity.report.page import write_report
from comity.report.render import notebook_html, print_tables
from comity.report.tables import Json, Table
from comity.runs.batches import stretches_in
from comity.runs.exam import ExamRun
from comity.runs.market import MarketRun, episode_jobs
from comity.runs.progress import Progress
from comity.sql_tables import find_table
from comity.store.folder import reading
from comity.store.records import has_episode, load_episode


class Tabular:
    """It prints as its tables, and a notebook draws them. `rows` are those of `--format json`."""

    # Only these are kept of a results table, or writing the report would hold that twice.
    rows: list[Json]
    tables: Sequence[Table]
    notes: Sequence[str]

    def to_pandas(self) -> Any:
        return _pandas().DataFrame(self.rows)

    def show(self, file: TextIO | None = None) -> None:
        print_tables(self.tables, self.notes, file=file)

    def __repr__(self) -> str:
        self.show(text := io.StringIO())
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return notebook_html(self.tables, self.notes)


class RunResults(Tabular):
    """`folder` is None for a run that was not kept. `progress` says how the run went."""

    def __init__(self, folder: Path | None, progress: Progress) -> None:
        self.folder, self.progress = folder, progress

    def to_pandas(self, table: str | None = None) -> Any:
        """The `rows`, or one of the folder's SQL tables."""
        if table is None:
            return super().to_pandas()
        found = find_table(table)
        with reading(self._kept()) as folder:
            rows = list(found.rows(folder))
        return _pandas().DataFrame(rows, columns=list(found.columns))

    def report(self, out: Path | str | None = None) -> Path:
        """Writes the HTML report, by default into the folder, and returns its path."""
        return write_report(self._kept(), out)

    def _kept(self) -> Path:
        if self.folder is None:
            raise InputError("This run was not kept. Play it again with out=FOLDER.")
        return self.folder


def _pandas() -> Any:
    require_extra("pandas")
    return import_module("pandas")


class ArenaResults(RunResults):
    """The leaderboard of the whole folder, as it stood when the run ended."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        board = leaderboard(read_results(folder))
        self.rows, self.notes = layout.program_rows(board), board.notes
        self.tables = list(layout.tables_of(board))


class InfluenceResults(RunResults):
    """What all the probes in the folder have measured."""

    def __init__(self, folder: Path, progress: Progress, notes: Sequence[str]) -> None:
        super().__init__(folder, progress)
        board = leaderboard(read_results(folder))
        self.rows, self.notes = layout.influence_rows(board), notes
        self.tables = layout.influence_tables(board)


class ExamResults(RunResults):
    """Only this run's players and matches, whatever else the folder holds."""

    def __init__(self, run: ExamRun, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        with opened_together(folder) as roster:
            (opened,) = roster.folders
            lengths = {name: len(each) for name, each in stretches_in(opened, run).items()}
            (results,) = exam_tables(roster, exams_in(roster, opened, lengths))
        board = summarize(results)
        self.is_whole = not results.withheld
        self._board, self.notes = board, board.notes
        self.tables = [each for each in layout.exam_tables(board)[:2] if each.columns]

    @cached_property
    def rows(self) -> list[Json]:  # type: ignore[override]
        """They take a replay of every match, which the tables do not."""
        return layout.program_rows(self._board)


class MarketResults(RunResults):
    """Only this run's episodes, whatever else the folder holds."""

    def __init__(self, run: MarketRun, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        self.rows, self.tables, self.notes = [], [], []
        with opened_together(folder) as roster:
            (opened,) = roster.folders
            jobs = episode_jobs(run, stretches_in(opened, run))
            builder, played = MarketBuilder(), Counter[str]()
            for job in jobs:
                if has_episode(opened, job.id):
                    builder.add(episode := load_episode(opened, job.id))
                    played[episode.agent] += 1
            planned = run.episodes * len(run.tasks)
            unfinished = {agent: planned - n for agent, n in played.items() if n < planned}
            if run.until_settled:  # it has no set length, so only what was broken off is missing
                unfinished = dict(OutageCount(roster).unfinished_episodes)
            tables = builder.results(roster, unfinished)
        for results in tables:
            board = summarize(results)
            by_task = layout.task_boards(results, None if run.until_settled else run.episodes)
            by_task = {task: by_task[task] for task in run.tasks if task in by_task}
            self.rows, self.notes = layout.task_rows(by_task), board.notes
            # With one task, the table of all tasks would say the same again.
            self.tables = list(layout.market_tables(board, by_task))[len(run.tasks) == 1 :]
