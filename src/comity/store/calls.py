"""Reads the stored calls, which request_log.py writes. A job is a match or a market episode."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from comity.providers.call import Call
from comity.providers.prompt import Message, Prompt, with_reply, without_system_role
from comity.safe_text import storable
from comity.store.folder import RunFolder, selected
from comity.store.usage import IS_REQUEST, RESPONSE
from comity.text.completion import Completion

MAX_REASON_CHARS = 2_000


class SeatKey(NamedTuple):
    """`attempt` rises when a seat starts afresh, so that calls already paid for stay on record."""

    job: str
    attempt: int
    seat: int
    agent: str


def refuse_reply(folder: RunFolder, seat: SeatKey, number: int, reason: str) -> bool:
    """Stores why a call's reply was refused, or returns False if an earlier run has done so."""
    with folder.db:
        cursor = folder.db.execute(
            "UPDATE calls SET error = ?"
            " WHERE job = ? AND attempt = ? AND seat = ? AND number = ? AND error IS NULL",
            (storable(reason, MAX_REASON_CHARS), seat.job, seat.attempt, seat.seat, number),
        )
    return cursor.rowcount == 1


def refused_by_agent(folder: RunFolder) -> Counter[str]:
    query = "SELECT agent, count(*) FROM calls WHERE error IS NOT NULL GROUP BY 1"
    return Counter(dict(folder.db.execute(query)))


def calls_of(folder: RunFolder, job: str, columns: Iterable[str]) -> list[dict[str, Any]]:
    """Some columns of a job's calls, in the order in which their replies came."""
    names = list(columns)
    query = f"SELECT {selected(folder, 'calls', names)} FROM calls WHERE job = ? ORDER BY rowid"
    return [dict(zip(names, row, strict=True)) for row in folder.db.execute(query, (job,))]


def call_id(job: str, attempt: int, seat: int, number: int) -> str:
    return f"{job}.{seat}.{attempt}.{number}"


def whole_prompt(folder: RunFolder, seat: SeatKey, number: int) -> list[Message] | None:
    """The messages that a call sent, or None if it builds on any that were not recorded."""
    columns = selected(folder, "calls", ["number", "prompt", "outline", "text", "settings"])
    query = f"SELECT {columns} FROM calls WHERE job = ? AND attempt = ? AND seat = ?"
    rows = {row[0]: row[1:] for row in folder.db.execute(query, seat[:3])}
    chain: list[tuple[Prompt, str]] = []
    link: int | None = number
    while link is not None:
        text, outline, reply, _ = rows.get(link, (None,) * 4)
        if outline is None or len(chain) == len(rows):
            return None
        chain.append((prompt := Prompt(text, json.loads(outline)), reply))
        link = prompt.builds_on(link)
    earlier: list[Message] = []
    for prompt, reply in reversed(chain):
        sent = prompt.messages(earlier)
        earlier = with_reply(sent, reply)
    is_folded = "no_system_role" in json.loads(rows[number][-1]).get("adapted", ())
    return without_system_role(sent) if is_folded else sent


def last_attempts(folder: RunFolder, job: str) -> dict[int, int]:
    """The latest attempt of each seat that has a stored call."""
    query = "SELECT seat, max(attempt) FROM calls WHERE job = ? GROUP BY seat"
    return dict(folder.db.execute(query, (job,)))


def journalled(
    folder: RunFolder, seat: SeatKey, before_round: int | None = None
) -> dict[int, Call]:
    """The stored calls of one attempt of a seat, by number."""
    rows = folder.db.execute(
        "SELECT number, text, reasoning, truncated, settings, digest, reasoning_items, model,"
        " input_tokens, cached_tokens, output_tokens, cost FROM calls"
        " WHERE job = ? AND attempt = ? AND seat = ? AND (? OR round < ?)",
        (seat.job, seat.attempt, seat.seat, before_round is None, before_round),
    )
    calls: dict[int, Call] = {}
    for number, text, reasoning, truncated, settings, digest, items, model, *usage in rows:
        call = calls[number] = Call(Completion(text, reasoning, bool(truncated)), *usage)
        call.settings, call.digest, call.reasoning_items = json.loads(settings), digest, items
        call.is_response = model == RESPONSE
    return calls


def served_models(folder: RunFolder, leave_out: str) -> dict[tuple[str, str], list[str]]:
    """By agent and `Terms.model`, the names served. Jobs that begin `leave_out` are skipped."""
    rows = folder.db.execute(
        "SELECT agent, model, json_extract(settings, '$.served') AS served FROM calls"
        " WHERE served IS NOT NULL AND instr(job, ?) != 1 GROUP BY 1, 2, 3 ORDER BY min(rowid)",
        (leave_out,),
    )
    served = defaultdict(list)
    for agent, model, name in rows:
        served[agent, model].append(name)
    return dict(served)


def request_count(folder: RunFolder) -> int:
    answered = f"SELECT count(*) FROM calls WHERE {IS_REQUEST}"
    query = f"SELECT ({answered}) + (SELECT count(*) FROM unanswered)"
    count: int = folder.db.execute(query).fetchone()[0]
    return count
