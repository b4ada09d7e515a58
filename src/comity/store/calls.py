"""The journal of calls and outages. A job is a match or a market episode."""

import json
import time

from comity.players.base import Call, Journal, Outage
from comity.safe_text import storable
from comity.store.folder import RunFolder
from comity.text.completion import MAX_REPLY_CHARS, Completion


class FolderJournal(Journal):
    """`attempt` rises when a job starts afresh, so that calls already paid for stay on record."""

    def __init__(self, folder: RunFolder, job: str, attempt: int, seat: int, agent: str) -> None:
        self._db, self._key, self._agent = folder.db, (job, attempt, seat), agent

    def recall(self, number: int) -> Call | None:
        row = self._db.execute(
            "SELECT text, reasoning, truncated, input_tokens, cached_tokens, output_tokens, cost,"
            " settings FROM calls WHERE job = ? AND attempt = ? AND seat = ? AND number = ?",
            (*self._key, number),
        ).fetchone()
        if row is None:
            return None
        completion = Completion(row[0], row[1], bool(row[2]))
        return Call(completion, row[3], row[4], row[5], row[6], json.loads(row[7]))

    async def write(self, number: int, call: Call) -> None:
        said = call.completion
        # One character past the limit, so that a replay refuses the reply just the same.
        text, reasoning = (storable(t, MAX_REPLY_CHARS + 1) for t in (said.text, said.reasoning))
        with self._db:
            self._db.execute(
                "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(*self._key, number, self._agent, text, reasoning, said.truncated),
                    *(call.input_tokens, call.cached_tokens, call.output_tokens, call.cost),
                    json.dumps(call.settings),
                ),
            )


def last_attempt(folder: RunFolder, job: str) -> int | None:
    query = "SELECT max(attempt) FROM calls WHERE job = ?"
    attempt: int | None = folder.db.execute(query, (job,)).fetchone()[0]
    return attempt


def add_outage(folder: RunFolder, job: str, outage: Outage) -> None:
    with folder.db:
        row = (job, outage.player, storable(outage.reason, 2_000), time.time())
        folder.db.execute("INSERT INTO outages VALUES (?, ?, ?, ?)", row)


def outage_counts(folder: RunFolder) -> dict[str, int]:
    """How many jobs each agent has broken off, whether or not they were finished later."""
    return dict(folder.db.execute("SELECT agent, count(DISTINCT job) FROM outages GROUP BY agent"))
