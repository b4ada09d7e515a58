"""Stores branches: rounds of stored matches that were played again.

They have a run folder of their own inside the run's, so that their calls, outages and spending
are no part of the run.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from comity.match.record import Branch, RoundRecord
from comity.store.folder import DATABASE, EmptyFolder, RunFolder, glancing
from comity.store.records import StoredMatch, unpack

BRANCHES = "branches"


class InfluenceProbe(NamedTuple):
    """One round played twice more: `again` as it was, and with `speaker` `silent`."""

    round: int
    speaker: str
    again: RoundRecord
    silent: RoundRecord


def branches_of(folder: RunFolder) -> Iterator[tuple[str, Branch]]:
    """Each finished branch of a run folder's matches, with its id."""
    path = folder.path / BRANCHES
    if not os.path.isfile(path / DATABASE):  # noqa: PTH113 (it never raises)
        return
    with suppress(EmptyFolder), glancing(path) as own:
        for job, blob in own.db.execute("SELECT id, record FROM branches ORDER BY id").fetchall():
            yield job, unpack(Branch, blob, f"{job} in {path}")


@dataclass(frozen=True)
class StoredProbes:
    """The branches that `comity influence` played in a run folder, by their match."""

    _by_match: dict[tuple[str, float | None], list[Branch]]

    @classmethod
    def of(cls, folder: RunFolder) -> "StoredProbes":
        found = defaultdict(list)
        for _, branch in branches_of(folder):
            if branch.fork.speaker is not None:
                found[branch.fork.match, branch.fork.finished].append(branch)
        return cls(dict(found))

    def begun(self, match: StoredMatch) -> dict[tuple[int, str], dict[bool, RoundRecord]]:
        """By round and speaker, the branches that are finished, by whether it was silent."""
        found: dict[tuple[int, str], dict[bool, RoundRecord]] = {}
        for branch in self._by_match.get((match.id, match.finished), ()):
            place = branch.fork.round, branch.fork.speaker or ""
            found.setdefault(place, {})[bool(branch.fork.says)] = branch.played
        return found

    def finished(self, match: StoredMatch) -> list[InfluenceProbe]:
        """The probes of a match that have both their branches."""
        return [
            InfluenceProbe(*place, played[False], played[True])
            for place, played in sorted(self.begun(match).items())
            if len(played) == 2
        ]
