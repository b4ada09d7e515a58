"""The tables of `comity sql`, `comity export` and `to_pandas`: the store's, and one of ratings."""

from dataclasses import astuple

from comity.errors import InputError
from comity.safe_text import excerpt
from comity.store.folder import Rows, RunFolder
from comity.store.tables import FlatTable, flat_tables


def _barter_figures(folder: RunFolder) -> Rows:
    if folder.db.execute("SELECT 1 FROM matches WHERE game = 'Barter'").fetchone() is None:
        return
    from comity.ratings import leaderboard, read_results
    from comity.ratings.barter import BARTER_FIGURES

    for row in leaderboard(read_results(folder.path).only(games="Barter")).ranked:
        for name in ("payoff", "honesty", *BARTER_FIGURES):
            if figure := getattr(row, name):
                yield row.agent, name, *astuple(figure)


def all_tables() -> dict[str, FlatTable]:
    columns = "agent TEXT, figure TEXT, value DOUBLE, low DOUBLE, high DOUBLE"
    return flat_tables() | {"barter_figures": FlatTable(columns, _barter_figures)}


def find_table(name: str) -> FlatTable:
    if name not in (tables := all_tables()):
        raise InputError(f"There is no table {excerpt(name)}. Choose from {', '.join(tables)}.")
    return tables[name]
