"""What a run folder's requests have used and cost. None means unknown, never 0."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from comity.providers.call import NO_WORDS, Call
from comity.store.folder import RunFolder

# The `model` of a row of `calls` that holds a text agent's words. It stands for no request.
RESPONSE = "respond"
IS_REQUEST = f"model IS NOT '{RESPONSE}'"
# The most that a row of `unanswered` may add to the known cost, or NULL if nothing bounds it.
AT_RISK = "CASE WHEN billed AND cost IS NULL THEN reserved ELSE 0.0 END"
# Replies that were used, and replies that were paid for and set aside.
_PAID = f"""(
    SELECT job, agent, 1 AS used, input_tokens, cached_tokens, output_tokens, cost FROM calls
    WHERE {IS_REQUEST} UNION ALL
    SELECT job, agent, 0, input_tokens, cached_tokens, output_tokens, cost FROM unanswered
    WHERE coalesce(output_tokens, cost) IS NOT NULL
)"""


@dataclass(frozen=True, slots=True)
class Usage:
    """A sum is unknown if any of its parts is. Cached tokens are part of the input tokens.

    `failed` counts requests that brought no usable reply or are still in flight. Those that may
    have been billed all the same can add up to `unconfirmed` USD to the cost.
    """

    calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    failed: int = 0
    unconfirmed: float | None = 0.0


def usage_by_agent(folder: RunFolder, jobs: Sequence[str] | None = None) -> dict[str, Usage]:
    """Bots have used nothing. Imported agents are left out, as their use is unknown.

    So are people, and `py:` agents that have not called `comity.model`. With `jobs`, only the
    calls of those count.
    """
    db = folder.db

    def by_agent(columns: str, table: str) -> dict[str, Any]:
        among = "" if jobs is None else "WHERE job IN (SELECT value FROM json_each(:jobs))"
        query = f"SELECT agent, {columns} FROM {table} {among} GROUP BY 1"
        return {row[0]: row[1:] for row in db.execute(query, {"jobs": json.dumps(jobs)})}

    sums = ", ".join(map(_sum, ("input_tokens", "cached_tokens", "output_tokens", "cost")))
    paid = by_agent(f"sum(used), {sums}", _PAID)
    lost = by_agent(f"count(*), {_sum(AT_RISK)}", "unanswered")
    named = {
        row[0] for row in db.execute("SELECT name FROM players WHERE kind NOT IN ('py', 'human')")
    }
    return {
        name: Usage(*paid.get(name, (0, 0, 0, 0, 0.0)), *lost.get(name, ()))
        for name in sorted({*named, *paid, *lost})
    }


def tokens_in_round(
    folder: RunFolder, job: str, seat: int, number: int, chars_per_token: float
) -> list[tuple[str, float, float]]:
    """The kind, input and output of a seat's calls in a round. Untold tokens go by the text.

    A text agent's call has the kind of the response that it led to.
    """
    own = "job = :job AND seat = :seat"
    rows = folder.db.execute(
        f"SELECT {IS_REQUEST}, kind, sent, made FROM"
        " (SELECT number, model, round, kind, coalesce(input_tokens,"
        " total(length(prompt) + length(text)) OVER (ORDER BY number) / :chars) AS sent,"
        " coalesce(output_tokens, length(text || reasoning) / :chars) AS made FROM calls"
        f" WHERE {own} AND attempt = (SELECT max(attempt) FROM calls WHERE {own}))"
        " WHERE round = :round ORDER BY number DESC",
        {"job": job, "seat": seat, "round": number, "chars": chars_per_token},
    )
    calls, led_to = [], None
    for is_request, kind, sent, made in rows:
        if is_request:
            calls.append((led_to or kind, sent, made))
        else:
            led_to = kind
    return calls[::-1]


def _sum(value: str) -> str:
    return f"CASE WHEN count({value}) = count(*) THEN sum({value}) END"


_COLUMNS = (
    "rowid, job, agent, model, most_input, most_output, reserved, listed,"
    " input_tokens, cached_tokens, output_tokens, cost"
)


class Terms(NamedTuple):
    """What a request was sent under. None is no known limit.

    `model` tells apart those that have played under one name. `reserved` is the most that the
    request can have cost, and is kept only while its cost is unknown.
    """

    model: str | None
    most_input: int | None
    most_output: int | None
    reserved: float | None


class Bill(NamedTuple):
    table: str
    row: int
    job: str
    agent: str
    terms: Terms
    usage: Call

    @property
    def is_lost(self) -> bool:
        """Nothing came back, not even the usage of a reply that was set aside."""
        told = self.usage.output_tokens is not None or self.usage.cost is not None
        return self.table == "unanswered" and not told


def bills(folder: RunFolder) -> Iterator[Bill]:
    for table, settings, which in (
        ("calls", "settings", f"WHERE {IS_REQUEST}"),
        ("unanswered", "'{}'", "WHERE billed"),
    ):
        for row in folder.db.execute(f"SELECT {_COLUMNS}, {settings} FROM {table} {which}"):
            usage = Call(
                NO_WORDS, row[8], row[9], row[10], row[11], json.loads(row[12]), bool(row[7])
            )
            yield Bill(table, row[0], row[1], row[2], Terms(*row[3:7]), usage)


def amend(folder: RunFolder, amended: Iterable[Bill]) -> None:
    """Stores these bills' costs and reservations in place of the old ones."""
    with folder.db:
        for bill in list(amended):  # they may be still being read
            folder.db.execute(
                f"UPDATE {bill.table} SET cost = ?, listed = ?, reserved = ? WHERE rowid = ?",
                (bill.usage.cost, bill.usage.listed, bill.terms.reserved, bill.row),
            )
            if bill.table == "calls":  # they say whose prices those were
                settings = json.dumps(bill.usage.settings)
                folder.db.execute(
                    "UPDATE calls SET settings = ? WHERE rowid = ?", (settings, bill.row)
                )
