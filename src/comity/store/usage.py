"""What each player of a run folder has used. None means unknown, never 0."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from comity.store.folder import RunFolder

# Replies that were used, and replies that were paid for and set aside.
_PAID = """(
    SELECT job, agent, input_tokens, cached_tokens, output_tokens, cost FROM calls UNION ALL
    SELECT job, agent, input_tokens, cached_tokens, output_tokens, cost FROM unanswered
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
    """Bots have used nothing. Imported and `py:` agents are left out: their use is unknown.

    With `jobs`, only the calls of those count.
    """
    db = folder.db

    def by_agent(columns: str, table: str) -> dict[str, Any]:
        among = "" if jobs is None else "WHERE job IN (SELECT value FROM json_each(:jobs))"
        query = f"SELECT agent, {columns} FROM {table} {among} GROUP BY 1"
        return {row[0]: row[1:] for row in db.execute(query, {"jobs": json.dumps(jobs)})}

    sums = ", ".join(map(_sum, ("input_tokens", "cached_tokens", "output_tokens", "cost")))
    paid = by_agent(sums, _PAID)
    calls = by_agent("count(*)", "calls")
    at_risk = _sum("CASE WHEN billed AND cost IS NULL THEN reserved ELSE 0.0 END")
    lost = by_agent(f"count(*), {at_risk}", "unanswered")
    named = {row[0] for row in db.execute("SELECT name FROM players WHERE kind != 'py'")}
    return {
        name: Usage(*calls.get(name, (0,)), *paid.get(name, (0, 0, 0, 0.0)), *lost.get(name, ()))
        for name in sorted({*named, *paid, *lost})
    }


def _sum(value: str) -> str:
    return f"CASE WHEN count({value}) = count(*) THEN sum({value}) END"
