"""The tables of `comity sql`, `comity export` and `to_pandas`: the store's, and the metrics."""

import json
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

from comity.errors import no_such
from comity.games import find_bundle
from comity.games.registry import built_in_games
from comity.store.branches import StoredBranches
from comity.store.folder import Rows, RunFolder
from comity.store.records import load_matches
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


def _game_metrics(game: str, folder: RunFolder) -> Rows:
    """The payoff in one game, and the metrics with an interval that it declares."""
    if folder.db.execute("SELECT 1 FROM matches WHERE game = ?", (game,)).fetchone() is None:
        return
    from comity.ratings import read_results

    results = read_results(folder.path).only(games=game)
    own = {"payoff", *(m.name for m in results.sections.get(game, ()) if m.format != "count")}
    yield from (row for row in _measured(results) if row[1] in own)


def _probes(folder: RunFolder) -> Rows:
    from comity.ratings.influence import changes, help_from_talk

    branches = StoredBranches(folder)
    for stored in load_matches(folder) if branches else ():
        record, agent_of = stored.record, stored.record.agent_of
        for probe in branches.probes(stored):
            rounds = record.rounds[probe.round - 1], probe.again, probe.silent
            for listener, change in changes(record, probe).items():
                moves = (json.dumps(r.moves[listener].action, ensure_ascii=False) for r in rounds)
                who = agent_of[probe.speaker], agent_of[listener]
                yield stored.id, probe.round, *who, *moves, change, help_from_talk(probe)


def all_tables() -> dict[str, FlatTable]:
    columns = f"part TEXT, setting TEXT, task TEXT, agent TEXT, metric TEXT, {_ESTIMATE}"
    tables = flat_tables() | {"metrics": FlatTable(columns, _metrics)}
    tables["probes"] = FlatTable(
        "match_id TEXT, round INT, speaker TEXT, listener TEXT, action TEXT, action_again TEXT,"
        " action_silent TEXT, change DOUBLE, talk_helped INT",
        _probes,
    )
    for game in built_in_games():
        if find_bundle(game).metrics:
            rows = partial(_game_metrics, game)
            tables[f"{game.lower()}_figures"] = FlatTable(
                f"agent TEXT, figure TEXT, {_ESTIMATE}", rows
            )
    return tables


def find_table(name: str) -> FlatTable:
    if name not in (tables := all_tables()):
        raise no_such("table", name, tables)
    return tables[name]
