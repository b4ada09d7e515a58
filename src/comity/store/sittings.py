"""Who sits the exam in a run folder, and how long a paper each was set."""

from collections.abc import Iterable

from comity.store.folder import RunFolder, has_table


def set_paper_length(folder: RunFolder, agents: Iterable[str], matches: int) -> None:
    with folder.db:
        rows = [(agent, matches) for agent in agents]
        folder.db.executemany("INSERT OR REPLACE INTO sittings VALUES (?, ?)", rows)


def paper_lengths(folder: RunFolder) -> dict[str, int]:
    if not has_table(folder, "sittings"):
        return {}
    return dict(folder.db.execute("SELECT agent, matches FROM sittings ORDER BY agent"))
