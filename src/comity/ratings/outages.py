"""Counts each player's outages across run folders, and what they have left unfinished."""

from collections import Counter
from collections.abc import Sequence

from comity.ratings.roster import Roster
from comity.store.folder import RunFolder
from comity.store.outages import is_settled, outages_in, parts_of_outages
from comity.store.provenance import agents_with_known_outages


class OutageCount:
    """A job that one player broke off counts once, in however many folders it is found."""

    def __init__(self, folders: Sequence[RunFolder], roster: Roster) -> None:
        parts_of: dict[tuple[str, str], set[str]] = {}
        for folder in folders:
            parts = parts_of_outages(folder)
            for outage in outages_in(folder):
                key = roster.name(folder, outage.agent), outage.job
                parts_of.setdefault(key, set()).update(parts)
        still_open = [
            (agent, parts)
            for (agent, job), parts in sorted(parts_of.items())
            if not any(is_settled(folder, job) for folder in folders)
        ]
        self.known = {
            roster.name(folder, agent)
            for folder in folders
            for agent in agents_with_known_outages(folder)
        }
        self.total = Counter(sorted(agent for agent, _ in parts_of))
        self.unfinished_matches = Counter(a for a, parts in still_open if "arena" in parts)
        self.unfinished_episodes = Counter(a for a, parts in still_open if "market" in parts)
