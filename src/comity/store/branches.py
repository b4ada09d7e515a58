"""Stores branches: rounds of stored matches that were played again.

They have a run folder of their own inside the run's, so that their calls, outages and spending
are no part of the run.
"""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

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


def load_branch(run: Path, job: str) -> Branch:
    """The finished branch of this id, among those of the run folder at `run`."""
    with glancing(run / BRANCHES) as own:
        (packed,) = own.db.execute("SELECT record FROM branches WHERE id = ?", (job,)).fetchone()
    return unpack(Branch, packed, f"{job} in {own.path}")


def _selected(folder: RunFolder, columns: str) -> list[Any]:
    """Rows of the folder's finished branches. There are none until it has been branched."""
    if os.path.isfile(folder.path / BRANCHES / DATABASE):  # noqa: PTH113 (it never raises)
        with suppress(EmptyFolder), glancing(folder.path / BRANCHES) as own:
            return own.db.execute(f"SELECT {columns} FROM branches").fetchall()
    return []


def count_branches(folder: RunFolder) -> int:
    return sum(count for (count,) in _selected(folder, "count(*)"))


class StoredBranches:
    """The finished branches of a run folder's matches. Each is unpacked when it is asked for."""

    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.path / BRANCHES
        self._packed: defaultdict[str, list[bytes]] = defaultdict(list)
        for match, packed in _selected(folder, "match, record"):
            self._packed[match].append(packed)

    def __bool__(self) -> bool:
        return bool(self._packed)

    def of(self, match: StoredMatch) -> list[Branch]:
        label = f"a branch of match {match.id} in {self._path}"
        found = (unpack(Branch, packed, label) for packed in self._packed.get(match.id, ()))
        return [each for each in found if each.fork.finished == match.finished]

    def probes(self, match: StoredMatch) -> list[InfluenceProbe]:
        """The probes of a match that have both their branches."""
        found: defaultdict[tuple[int, str], dict[bool, RoundRecord]] = defaultdict(dict)
        for branch in self.of(match):
            if (fork := branch.fork).speaker is not None:
                found[fork.round, fork.speaker][bool(fork.says)] = branch.played
        return [
            InfluenceProbe(*place, by_silence[False], by_silence[True])
            for place, by_silence in sorted(found.items())
            if len(by_silence) == 2
        ]
