"""Reads the matches and episodes that players broke off, and whether each is still open."""

from typing import NamedTuple

from comity.store.episodes import has_episode
from comity.store.folder import RunFolder
from comity.store.matches import has_match


class StoredOutage(NamedTuple):
    job: str
    agent: str
    reason: str


def outages_in(folder: RunFolder) -> list[StoredOutage]:
    """One for each job and agent, with the first reason that was given."""
    query = "SELECT job, agent, reason, min(happened) FROM outages GROUP BY 1, 2 ORDER BY 1, 2"
    return [StoredOutage(*row[:3]) for row in folder.db.execute(query)]


def parts_of_outages(folder: RunFolder) -> set[str]:
    """The kinds of run that this folder's outages may belong to. Imports are the arena's."""
    return {part for (part,) in folder.db.execute("SELECT part FROM runs")} or {"arena"}


def is_settled(folder: RunFolder, job: str) -> bool:
    """Whether nothing is left to finish of this job."""
    return has_match(folder, job) or has_episode(folder, job)
