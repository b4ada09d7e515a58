"""The results of a tournament: its leaderboard."""

from collections.abc import Sequence
from pathlib import Path

from comity.ratings import leaderboard, read_results
from comity.report.rows import Row, flat_rows
from comity.report.run_results import RunResults
from comity.report.tables import Sheet, standard_sheets
from comity.runs.progress import Progress


class ArenaResults(RunResults):
    """The leaderboard of the whole folder, as it stood when the run ended."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        # Every seat's figures are not kept, or writing the report would hold them twice.
        results = read_results(folder)
        board = leaderboard(results)
        self._rows, self._notes = flat_rows(results, board), board.notes
        self._sheets = list(standard_sheets(results, board, everything=False))

    @property
    def rows(self) -> list[Row]:
        return self._rows

    @property
    def sheets(self) -> Sequence[Sheet]:
        return self._sheets

    @property
    def notes(self) -> Sequence[str]:
        return self._notes
