"""Stores the batches of a run that is planned as it goes, and what ratings must know of them."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from comity.store.folder import RunFolder, has_table
from comity.store.outages import broken_jobs
from comity.store.provenance import imported_files
from comity.store.records import record_ids


class StoredBatch(NamedTuple):
    """`plan` says what is played, as JSON. `settling` is whether the run stops by its results."""

    players: tuple[str, ...]
    plan: Any
    settling: bool


def stored_batches(folder: RunFolder, part: str) -> list[StoredBatch]:
    if not has_table(folder, "batches"):
        return []
    query = "SELECT players, plan, settling FROM batches WHERE part = ? ORDER BY number"
    return [
        StoredBatch(tuple(json.loads(players)), json.loads(plan), bool(settling))
        for players, plan, settling in folder.db.execute(query, (part,))
    ]


def store_batches(
    folder: RunFolder,
    part: str,
    batches: Iterable[StoredBatch],
    weights: Mapping[tuple[str, ...], float],
) -> None:
    """Replaces a run's batches, and the weights of these groups, in one transaction."""
    with folder.db:
        folder.db.executemany(
            "INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?)",
            [
                (part, number, each.settling, json.dumps(each.players), json.dumps(each.plan))
                for number, each in enumerate(batches)
            ],
        )
        folder.db.executemany(
            "INSERT OR REPLACE INTO weights VALUES (?, ?)",
            [(json.dumps(group), weight) for group, weight in weights.items()],
        )


class MatchWeights:
    """The weights in payoff that undo a run's playing some groups more often than others.

    `name` gives the name by which a stored player will be asked for. A run's weights change as it
    grows, so of several copies of a run, that with the greatest `run_length` has the right ones.
    """

    def __init__(self, folder: RunFolder, name: Callable[[str], str] = str) -> None:
        rows = folder.db.execute("SELECT * FROM weights") if has_table(folder, "weights") else ()
        self._by_group = {frozenset(map(name, json.loads(group))): w for group, w in rows}
        files = sorted(imported_files(folder), key=lambda file: len(file.weights))
        self._by_match = {key: weight for file in files for key, weight in file.weights.items()}
        (own,) = folder.db.execute("SELECT count(*) FROM matches WHERE source IS NULL").fetchone()
        self.run_length: int = max(own, len(self._by_match))

    def of(self, match_id: str, agents: Iterable[str]) -> float | None:
        """None where the match has none, and so weighs 1."""
        return self._by_match.get(match_id, self._by_group.get(frozenset(agents)))


def settled_among(folder: RunFolder, part: str) -> int:
    """The most players that a run, here or imported, compared to decide when to stop, or 0."""
    imported = max((file.settled.get(part, 0) for file in imported_files(folder)), default=0)
    if not has_table(folder, "batches"):
        return imported
    query = "SELECT players FROM batches WHERE part = ? AND settling"
    return max([imported, *(len(json.loads(row)) for (row,) in folder.db.execute(query, (part,)))])


def touched_jobs(folder: RunFolder) -> set[str]:
    """The jobs that are finished, paid for in part, or were broken off."""
    begun = {job for (job,) in folder.db.execute("SELECT DISTINCT job FROM calls")}
    return record_ids(folder) | begun | broken_jobs(folder)
