"""What each player has used across run folders: in all, or for the results behind one figure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

from comity.ratings.roster import Roster
from comity.store.folder import RunFolder
from comity.store.usage import Usage, usage_by_agent


class PlayedJobs:
    """The matches or episodes behind one figure, and how many of them each player was in."""

    def __init__(self) -> None:
        self.ids: defaultdict[RunFolder, list[str]] = defaultdict(list)
        self.played: Counter[str] = Counter()

    def add(self, folder: RunFolder, job: str, agents: Iterable[str]) -> None:
        self.ids[folder].append(job)
        self.played.update(agents)


def total_usage(
    roster: Roster, jobs: Mapping[RunFolder, Sequence[str]] | None = None
) -> dict[str, Usage]:
    """Summed over the folders, or over only these `jobs`. A sum is unknown if any part of it is."""
    parts = defaultdict(list)
    for folder in roster.folders if jobs is None else jobs:
        for agent, used in usage_by_agent(folder, None if jobs is None else jobs[folder]).items():
            parts[roster.name(folder, agent)].append(astuple(used))

    def total(column: tuple[Any, ...]) -> Any:
        return None if None in column else sum(column)

    return {name: Usage(*map(total, zip(*rows, strict=True))) for name, rows in parts.items()}
