"""What each player of a run folder has used. None means unknown, never 0."""

from dataclasses import dataclass

from comity.store.folder import RunFolder

# Replies that were used, and replies that were paid for and set aside.
_PAID = """(
    SELECT agent, input_tokens, cached_tokens, output_tokens, cost FROM calls UNION ALL
    SELECT agent, input_tokens, cached_tokens, output_tokens, cost FROM unanswered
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


def usage_by_agent(folder: RunFolder) -> dict[str, Usage]:
    """Bots have used nothing. Imported and `py:` agents are left out: their use is unknown."""
    db = folder.db
    sums = ", ".join(map(_sum, ("input_tokens", "cached_tokens", "output_tokens", "cost")))
    paid = {row[0]: row[1:] for row in db.execute(f"SELECT agent, {sums} FROM {_PAID} GROUP BY 1")}
    calls = dict(db.execute("SELECT agent, count(*) FROM calls GROUP BY 1"))
    at_risk = _sum("CASE WHEN billed AND cost IS NULL THEN reserved ELSE 0.0 END")
    query = f"SELECT agent, count(*), {at_risk} FROM unanswered GROUP BY 1"
    lost = {row[0]: row[1:] for row in db.execute(query)}
    named = {row[0] for row in db.execute("SELECT name FROM players WHERE kind != 'py'")}
    return {
        name: Usage(calls.get(name, 0), *paid.get(name, (0, 0, 0, 0.0)), *lost.get(name, ()))
        for name in sorted({*named, *paid, *lost})
    }


def _sum(value: str) -> str:
    return f"CASE WHEN count({value}) = count(*) THEN sum({value}) END"
