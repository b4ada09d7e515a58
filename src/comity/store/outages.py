"""The matches and episodes that players broke off, and whether each is still open."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from comity.providers.call import Outage
from comity.safe_text import folded, storable
from comity.store.calls import MAX_REASON_CHARS
from comity.store.folder import RunFolder, has_table
from comity.store.records import has_record

# What follows an address may repeat its host, as a library's own words or as advice.
_FROM_AN_ADDRESS_ON = re.compile(r"(\b\w+://|(?<=through the proxy )).*", re.DOTALL)


class StoredOutage(NamedTuple):
    job: str
    agent: str
    reason: str


def add_outage(folder: RunFolder, job: str, outage: Outage) -> None:
    with folder.db:
        row = (job, outage.player, storable(outage.reason, MAX_REASON_CHARS), time.time())
        folder.db.execute("INSERT INTO outages VALUES (?, ?, ?, ?)", row)
        folder.db.execute("DELETE FROM settled_jobs WHERE job = ?", (job,))


def broken_jobs(folder: RunFolder) -> set[str]:
    return {job for (job,) in folder.db.execute("SELECT job FROM outages")}


def outages_in(folder: RunFolder) -> list[StoredOutage]:
    """One for each job and agent, with its first reason, cut at any address so as to be shared."""
    query = "SELECT job, agent, reason, min(happened) FROM outages GROUP BY 1, 2 ORDER BY 1, 2"
    return [
        StoredOutage(job, agent, _FROM_AN_ADDRESS_ON.sub("[address]", reason))
        for job, agent, reason, _ in folder.db.execute(query)
    ]


def parts_of_outages(folder: RunFolder) -> set[str]:
    """The kinds of run that this folder's outages may belong to. Imports are the arena's."""
    return {part for (part,) in folder.db.execute("SELECT part FROM runs")} or {"arena"}


def is_settled(folder: RunFolder, job: str) -> bool:
    """Whether nothing is left to finish of this job."""
    if has_record(folder, job):
        return True
    query = "SELECT 1 FROM settled_jobs WHERE job = ?"
    return has_table(folder, "settled_jobs") and bool(folder.db.execute(query, (job,)).fetchone())


def add_imported_outage(
    folder: RunFolder, jobs: Sequence[str], agent: str, reason: str, settled: bool
) -> bool:
    """Adds an outage, or returns False if any id in `jobs` has it already. The caller commits."""
    job, query = jobs[0], "SELECT rowid, agent FROM outages WHERE job = ?"
    held = [
        row
        for each in jobs
        for row, name in folder.db.execute(query, (each,)).fetchall()
        if folded(name) == folded(agent)
    ]
    # Under the right id, so that it is settled when its match arrives.
    folder.db.executemany("UPDATE outages SET job = ? WHERE rowid = ?", [(job, n) for n in held])
    if not held:
        folder.db.execute(
            "INSERT INTO outages (job, agent, reason, happened) VALUES (?, ?, ?, ?)",
            (job, agent, reason[:MAX_REASON_CHARS], time.time()),
        )
    if settled:
        folder.db.execute("INSERT OR IGNORE INTO settled_jobs VALUES (?)", (job,))
    return not held
