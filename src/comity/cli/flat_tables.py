"""The tables of `comity sql` and `comity export`: the folder's own, and one that is computed."""

from dataclasses import astuple

from comity.store.folder import RunFolder
from comity.store.tables import TABLES, FlatTable, Rows


def _barter_figures(folder: RunFolder) -> Rows:
    if folder.db.execute("SELECT 1 FROM matches WHERE game = 'Barter'").fetchone() is None:
        return
    from comity.ratings import leaderboard, read_results
    from comity.ratings.barter import BARTER_FIGURES

    for row in leaderboard(read_results(folder.path).only(games="Barter")).ranked:
        for name in ("payoff", "honesty", *BARTER_FIGURES):
            if figure := getattr(row, name):
                yield row.agent, name, *astuple(figure)


ALL_TABLES = TABLES | {
    "barter_figures": FlatTable(
        "agent TEXT, figure TEXT, value DOUBLE, low DOUBLE, high DOUBLE", _barter_figures
    )
}
