"""Who sits the exam in a run folder, and how long a paper each was set."""

from collections import Counter
from collections.abc import Iterable, Mapping

from comity.store.folder import RunFolder, has_table
from comity.store.matches import load_matches


def set_paper_length(folder: RunFolder, agents: Iterable[str], matches: int) -> None:
    """A shorter paper replaces an unfinished one, but never hides one that has a result."""
    longer = {agent: n for agent, n in paper_lengths(folder).items() if n > matches}
    kept = _have_finished(folder, longer) if longer else set()
    with folder.db:
        rows = [(agent, matches) for agent in agents if agent not in kept]
        folder.db.executemany("INSERT OR REPLACE INTO sittings VALUES (?, ?)", rows)


def paper_lengths(folder: RunFolder) -> dict[str, int]:
    if not has_table(folder, "sittings"):
        return {}
    return dict(folder.db.execute("SELECT agent, matches FROM sittings ORDER BY agent"))


def _have_finished(folder: RunFolder, lengths: Mapping[str, int]) -> set[str]:
    played = Counter(
        agent
        for stored in load_matches(folder)
        if (exam := stored.record.exam) is not None
        for agent in stored.record.agents
        if exam.place < lengths.get(agent, 0)
    )
    return {agent for agent, matches in lengths.items() if played[agent] == matches}
