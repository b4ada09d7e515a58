"""The tables of `comity sql`, `comity export` and `to_pandas`: the store's, and the metrics."""

from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from comity.errors import InputError
from comity.games import find_bundle
from comity.games.registry import built_in_games
from comity.safe_text import excerpt
from comity.store.folder import Rows, RunFolder
from comity.store.tables import FlatTable, flat_tables

if TYPE_CHECKING:
    from comity.ratings.results import Results

_ESTIMATE = "value DOUBLE, low DOUBLE, high DOUBLE"


def _measured(results: "Results") -> Rows:
    """Each player's metrics, best player first. A count has no interval."""
    from comity.ratings.standings import summarize

    for row in summarize(results).rows:
        for metric in results.metrics:
            if (found := row[metric.name]) is not None:
                ends = (found, None, None) if metric.format == "count" else astuple(found)
                yield row.agent, metric.name, *ends


def _metrics(folder: RunFolder) -> Rows:
    from comity.ratings import read_results

    arena = read_results(folder.path, pool_versions=True)
    for whole in (arena, *arena.others):
        setting = "several versions of a game" if whole.pooled_games else whole.title or None
        # The exam's scores by game are metrics of its whole table.
        tasks = () if whole.part == "exam" else whole.games
        for task in (None, *tasks):
            for row in _measured(whole.only(games=task)):
                yield whole.part, setting, task, *row


def _game_figures(game: str, folder: RunFolder) -> Rows:
    """The payoff in one game, and the metrics with an interval that it declares."""
    if folder.db.execute("SELECT 1 FROM matches WHERE game = ?", (game,)).fetchone() is None:
        return
    from comity.ratings import read_results

    results = read_results(folder.path).only(games=game)
    own = {"payoff", *(m.name for m in results.sections.get(game, ()) if m.format != "count")}
    yield from (row for row in _measured(results) if row[1] in own)


def all_tables() -> dict[str, FlatTable]:
    columns = f"part TEXT, setting TEXT, task TEXT, agent TEXT, metric TEXT, {_ESTIMATE}"
    tables = flat_tables() | {"metrics": FlatTable(columns, _metrics)}
    for game in built_in_games():
        if find_bundle(game).metrics:
            rows = partial(_game_figures, game)
            tables[f"{game.lower()}_figures"] = FlatTable(
                f"agent TEXT, figure TEXT, {_ESTIMATE}", rows
            )
    return tables


def find_table(name: str) -> FlatTable:
    if name not in (tables := all_tables()):
        raise InputError(f"There is no table {excerpt(name)}. Choose from {', '.join(tables)}.")
    return tables[name]
