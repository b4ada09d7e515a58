"""Stores the batches of a run that is planned as it goes, and what ratings must know of them."""

import json
from collections.abc import Iterable, Mapping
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


def group_weights(folder: RunFolder) -> dict[frozenset[str], float]:
    """The weight of each group's matches in payoff. A group that is missing has the weight 1."""
    rows = folder.db.execute("SELECT * FROM weights") if has_table(folder, "weights") else ()
    return {frozenset(json.loads(agents)): weight for agents, weight in rows}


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
