"""What a run is doing, by queries that stay short however large its folder is.

The viewer repeats them while a run writes, and a long read would hold up the writer's checkpoints.
"""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from comity.store.folder import RunFolder, has_table, is_being_written, selected
from comity.store.records import FINISHED_JOBS
from comity.store.usage import AT_RISK, IS_REQUEST

Row = dict[str, Any]

RECORD_TABLES = {"match": "matches", "episode": "episodes"}
# How many calls one statement sums.
_CHUNK = 20_000
# A match's agents come before its secrets and rounds, well within this many bytes of its JSON.
_HEAD_BYTES = 8_192
_LOST = "the run was killed before a reply was stored"


@dataclass
class Totals:
    """One player's requests. The failed ones may add up to `unconfirmed` USD. None is unknown."""

    calls: int = 0
    invalid: int = 0
    failed: int = 0
    cost: float | None = 0.0
    timed_calls: int = 0
    seconds: float = 0.0
    unconfirmed: float | None = 0.0

    def __add__(self, other: "Totals") -> "Totals":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        sums: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Totals(*sums)


class CallTotals:
    """Sums a folder's requests by player, and reads each call only once."""

    def __init__(self) -> None:
        self._players: list[Any] = []
        self._read = 0
        self._sums: defaultdict[str, Totals] = defaultdict(Totals)

    def totals(self, folder: RunFolder) -> dict[str, Totals]:
        db = folder.db
        players = db.execute("SELECT name, settings FROM players ORDER BY 1").fetchall()
        (last,) = db.execute("SELECT coalesce(max(rowid), 0) FROM calls").fetchone()
        # New settings may have repriced the old calls, and fewer calls are another run's.
        if players != self._players or last < self._read:
            self._players, self._read, self._sums = players, 0, defaultdict(Totals)
        seconds, error = (selected(folder, "calls", [name]) for name in ("seconds", "error"))
        while self._read < last:
            end = min(last, self._read + _CHUNK)
            for agent, calls, *rest in db.execute(
                "SELECT agent, count(*), iif(count(cost) = count(*), total(cost), NULL),"
                f" count({seconds}), total({seconds}) FROM calls"
                f" WHERE rowid > ? AND rowid <= ? AND {IS_REQUEST} GROUP BY 1",
                (self._read, end),
            ):
                self._sums[agent] += Totals(calls, 0, 0, *rest)
            self._read = end
        totals = self._sums.copy()
        refused = f"SELECT agent, count(*) FROM calls WHERE {error} IS NOT NULL GROUP BY 1"
        for agent, count in db.execute(refused):
            totals[agent] += Totals(invalid=count)
        for agent, count, cost, at_risk in db.execute(
            "SELECT agent, sum(failed),"
            " iif(max(cost IS NULL AND output_tokens IS NOT NULL), NULL, total(cost)),"
            " iif(count(at_risk) = count(*), total(at_risk), NULL)"
            f" FROM (SELECT *, iif(failed, {AT_RISK}, 0) AS at_risk"
            f" FROM (SELECT *, {_has_failed(folder)} AS failed FROM unanswered)) GROUP BY 1"
        ):
            totals[agent] += Totals(failed=count, cost=cost, unconfirmed=at_risk)
        return totals


def _has_failed(folder: RunFolder) -> str:
    """A condition on `unanswered`. A row with no reason is in flight only if a run is writing."""
    return "reason IS NOT NULL" if is_being_written(folder.path) else "1"


def records_errors(folder: RunFolder) -> bool:
    """Whether the folder's format stores each call's prompt, and why its reply was refused."""
    return selected(folder, "calls", ["error"]) == "error"


def planned_by_part(folder: RunFolder) -> dict[str, int | None]:
    """How many jobs each of its runs last planned. Formats 1 and 2 do not say."""
    return dict(
        folder.db.execute(f"SELECT {selected(folder, 'runs', ['part', 'planned'])} FROM runs")
    )


def finished_count(folder: RunFolder, kind: str) -> int:
    count: int = folder.db.execute(f"SELECT count(*) FROM {RECORD_TABLES[kind]}").fetchone()[0]
    return count


def last_rows(folder: RunFolder) -> list[int]:
    """Numbers that change whenever anything that the ratings rest on is added."""
    tables = ("matches", "episodes", "calls", "outages", "players", "runs")
    return [folder.db.execute(f"SELECT max(rowid) FROM {each}").fetchone()[0] for each in tables]


def unfinished_jobs(folder: RunFolder) -> list[str]:
    """The jobs that have begun and may still end, the one with the latest round first."""
    if has_table(folder, "unfinished"):
        query = "SELECT job FROM unfinished WHERE job NOT IN settled_jobs ORDER BY rowid DESC"
    else:
        query = f"SELECT DISTINCT job FROM calls WHERE job NOT IN ({FINISHED_JOBS})"
    return [job for (job,) in folder.db.execute(query)]


def ids_from(folder: RunFolder, start: str) -> set[str]:
    """Up to two ids from each table that begin with `start`, which tells whether it is unique."""
    places = [("matches", "id"), ("episodes", "id"), ("calls", "job"), ("unfinished", "job")]
    found: set[str] = set()
    for table, key in places:
        if has_table(folder, table):
            query = f"SELECT DISTINCT {key} FROM {table} WHERE {key} BETWEEN ? AND ? LIMIT 2"
            found.update(job for (job,) in folder.db.execute(query, (start, f"{start}\U0010ffff")))
    return found


def refused_calls(folder: RunFolder, agent: str | None, most: int) -> list[Row]:
    """The latest calls whose replies were refused, of one agent or of all."""
    if not records_errors(folder):
        return []
    return _rows(
        folder,
        "SELECT job, attempt, seat, number, agent, kind, round, error FROM calls WHERE rowid IN"
        " (SELECT rowid FROM calls WHERE error IS NOT NULL"
        " AND agent = coalesce(?, agent) ORDER BY rowid DESC LIMIT ?) ORDER BY rowid DESC",
        agent,
        most,
    )


def failed_requests(folder: RunFolder, most: int) -> list[Row]:
    query = (
        "SELECT job, agent, sent, coalesce(reason, ?) AS reason FROM unanswered"
        f" WHERE {_has_failed(folder)} ORDER BY id DESC LIMIT ?"
    )
    return _rows(folder, query, _LOST, most)


def unanswered_in(folder: RunFolder, job: str) -> list[Row]:
    """A job's failed requests, and with no reason those in flight or lost to a kill."""
    return _rows(folder, "SELECT agent, sent, reason FROM unanswered WHERE job = ?", job)


def outages_of(folder: RunFolder, job: str) -> list[Row]:
    return _rows(folder, "SELECT agent, reason, happened FROM outages WHERE job = ?", job)


def listed(folder: RunFolder, kind: str, after: int) -> list[Row]:
    """The columns that lists are filtered by, for the finished jobs after the row `after`."""
    columns = "game, size" if kind == "match" else "task, agent"
    query = f"SELECT rowid, id, {columns} FROM {RECORD_TABLES[kind]} WHERE rowid > ? ORDER BY rowid"
    return _rows(folder, query, after)


def agents_in(folder: RunFolder, match_id: str) -> list[str]:
    """A match's agents, at a small part of the cost of unpacking it. A damaged one has none."""
    query = "SELECT record FROM matches WHERE id = ?"
    try:
        (blob,) = folder.db.execute(query, (match_id,)).fetchone()
        head = zlib.decompressobj().decompress(blob, _HEAD_BYTES)
        return list(from_json(head.partition(b',"secrets":')[0], allow_partial=True)["agents"])
    except (zlib.error, ValueError, LookupError, TypeError):
        return []


def _rows(folder: RunFolder, query: str, *values: object) -> list[Row]:
    cursor = folder.db.execute(query, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
