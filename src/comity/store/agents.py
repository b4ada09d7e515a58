"""What a folder keeps of `py:` and A2A players: their replies in unfinished jobs, and cards."""

from collections import defaultdict
from collections.abc import Mapping

from comity.store.folder import RunFolder


def add_reply(folder: RunFolder, job: str, seat: int, number: int, reply: str) -> None:
    with folder.db:
        folder.db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", (job, seat, number, reply))


def replies_in(folder: RunFolder, job: str) -> dict[int, list[str]]:
    """The JSON of each seat's replies, in the order that they were given."""
    replies = defaultdict(list)
    query = "SELECT seat, reply FROM replies WHERE job = ? ORDER BY seat, number"
    for seat, reply in folder.db.execute(query, (job,)):
        replies[seat].append(reply)
    return replies


def remove_replies(folder: RunFolder, job: str) -> None:
    with folder.db:
        folder.db.execute("DELETE FROM replies WHERE job = ?", (job,))


def stored_cards(folder: RunFolder) -> dict[str, str]:
    """The digest of each A2A player's agent card, by the player's name."""
    return dict(folder.db.execute("SELECT agent, digest FROM cards"))


def store_cards(folder: RunFolder, cards: Mapping[str, str]) -> None:
    with folder.db:
        folder.db.executemany("INSERT OR REPLACE INTO cards VALUES (?, ?)", cards.items())
