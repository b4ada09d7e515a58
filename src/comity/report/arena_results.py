"""The results of a tournament: its leaderboard."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from comity.ratings import Results, leaderboard, read_results
from comity.ratings.standings import Leaderboard
from comity.report.rows import Row, flat_rows
from comity.report.run_results import RunResults
from comity.report.tables import Sheet, standard_sheets
from comity.runs.progress import Progress


class ArenaResults(RunResults):
    """The leaderboard of the whole folder, as it stood when the run ended."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        self._results: Results = read_results(folder)

    @cached_property
    def _board(self) -> Leaderboard:
        return leaderboard(self._results)

    @cached_property
    def rows(self) -> list[Row]:
        return flat_rows(self._results, self._board)

    @property
    def sheets(self) -> Sequence[Sheet]:
        return list(standard_sheets(self._results, self._board, everything=False))

    @property
    def notes(self) -> Sequence[str]:
        return self._board.notes
