"""The journal of calls, unanswered requests and outages. A job is a match or a market episode.

A request is entered as unanswered before it is sent, and moves to `calls` when its reply is
written. So whatever was in flight when a run was killed stays on the books.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from comity.players.base import Call, Failure, Outage
from comity.safe_text import storable
from comity.store.folder import RunFolder
from comity.store.usage import PAID
from comity.text.completion import MAX_REPLY_CHARS, Completion

MAX_REASON_CHARS = 2_000
_BLANK = Completion("")


class Seat(NamedTuple):
    """`attempt` rises when a job starts afresh, so that calls already paid for stay on record."""

    job: str
    attempt: int
    seat: int
    agent: str


def add_request(folder: RunFolder, seat: Seat, reserved: float | None) -> int:
    with folder.db:
        query = "INSERT INTO unanswered (job, agent, sent, reserved) VALUES (?, ?, ?, ?)"
        cursor = folder.db.execute(query, (seat.job, seat.agent, time.time(), reserved))
    return cursor.lastrowid or 0


def answer_request(
    folder: RunFolder, request: int, seat: Seat, number: int, call: Call, most: float | None
) -> None:
    """`most` is the most that it can have cost, if there is a sure limit."""
    said = call.completion
    # One character past the limit, so that a replay refuses the reply just the same.
    text, reasoning = (storable(t, MAX_REPLY_CHARS + 1) for t in (said.text, said.reasoning))
    with folder.db:
        folder.db.execute(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(seat.job, seat.attempt, seat.seat, number, seat.agent),
                *(text, reasoning, said.truncated, *_usage(call), json.dumps(call.settings)),
                *(most, call.listed),
            ),
        )
        folder.db.execute("DELETE FROM unanswered WHERE id = ?", (request,))


def fail_request(folder: RunFolder, request: int, failure: Failure) -> None:
    reason, call = storable(failure.reason, MAX_REASON_CHARS), failure.call
    with folder.db:
        folder.db.execute(
            "UPDATE unanswered SET reason = ?, billed = ?, input_tokens = ?, cached_tokens = ?,"
            " output_tokens = ?, cost = ?, listed = ? WHERE id = ?",
            (reason, failure.billed, *_usage(call), call is not None and call.listed, request),
        )


def reprice(folder: RunFolder, agent: str, priced: Callable[[Call], Call]) -> None:
    """Gives a new cost to every paid reply whose provider reported none."""
    with folder.db:
        for table, is_paid in (("calls", "TRUE"), ("unanswered", "output_tokens IS NOT NULL")):
            rows = folder.db.execute(
                f"SELECT rowid, cost, input_tokens, cached_tokens, output_tokens FROM {table}"
                f" WHERE agent = ? AND (listed OR cost IS NULL) AND {is_paid}",
                (agent,),
            )
            changed = [
                (call.cost, call.listed, row)
                for row, cost, *tokens in rows
                if (call := priced(Call(_BLANK, *tokens))).cost != cost
            ]
            update = f"UPDATE {table} SET cost = ?, listed = ? WHERE rowid = ?"
            folder.db.executemany(update, changed)


def fix_costs(folder: RunFolder, agent: str) -> None:
    """They were another player's under this name, so its prices never apply. The caller commits."""
    for table in ("calls", "unanswered"):
        folder.db.execute(f"UPDATE {table} SET listed = FALSE WHERE agent = ?", (agent,))


def last_attempt(folder: RunFolder, job: str) -> int | None:
    query = "SELECT max(attempt) FROM calls WHERE job = ?"
    attempt: int | None = folder.db.execute(query, (job,)).fetchone()[0]
    return attempt


def journalled(folder: RunFolder, job: str, attempt: int) -> dict[int, dict[int, Call]]:
    """Seat -> number -> call."""
    rows = folder.db.execute(
        "SELECT seat, number, text, reasoning, truncated, input_tokens, cached_tokens,"
        " output_tokens, cost, settings FROM calls WHERE job = ? AND attempt = ?",
        (job, attempt),
    )
    calls: dict[int, dict[int, Call]] = defaultdict(dict)
    for row in rows:
        completion = Completion(row[2], row[3], bool(row[4]))
        calls[row[0]][row[1]] = Call(completion, row[5], row[6], row[7], row[8], json.loads(row[9]))
    return calls


def paid_calls(folder: RunFolder) -> Iterator[tuple[str, float | None, Call]]:
    """For every reply that was paid for: its agent, the most it can have cost, and its usage."""
    for agent, reserved, *usage in folder.db.execute(f"SELECT * FROM {PAID}"):
        yield agent, reserved, Call(_BLANK, *usage)


def unconfirmed_requests(folder: RunFolder) -> Iterator[tuple[str, float | None]]:
    """The agent and the most it can have cost, for each request that may have been billed."""
    return folder.db.execute(
        "SELECT agent, reserved FROM unanswered"
        " WHERE billed AND coalesce(output_tokens, cost) IS NULL"
    )


def request_count(folder: RunFolder) -> int:
    query = "SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM unanswered)"
    count: int = folder.db.execute(query).fetchone()[0]
    return count


def add_outage(folder: RunFolder, job: str, outage: Outage) -> None:
    with folder.db:
        row = (job, outage.player, storable(outage.reason, MAX_REASON_CHARS), time.time())
        folder.db.execute("INSERT INTO outages VALUES (?, ?, ?, ?)", row)


def broken_jobs(folder: RunFolder) -> set[str]:
    return {job for (job,) in folder.db.execute("SELECT job FROM outages")}


def add_imported_outage(folder: RunFolder, job: str, agent: str, reason: str) -> None:
    """Once, however often its file is imported. The caller commits."""
    folder.db.execute(
        "INSERT INTO outages SELECT :job, :agent, :reason, :now"
        " WHERE NOT EXISTS (SELECT 1 FROM outages WHERE job = :job AND agent = :agent)",
        {"job": job, "agent": agent, "reason": reason[:MAX_REASON_CHARS], "now": time.time()},
    )


def _usage(call: Call | None) -> tuple[float | None, ...]:
    if call is None:
        return (None,) * 4
    return call.input_tokens, call.cached_tokens, call.output_tokens, call.cost
