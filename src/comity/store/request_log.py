"""Writes a run's requests and their replies.

A request is entered as unanswered before it is sent, and moves to `calls` when its reply is
written. So whatever was in flight when a run was killed stays on the books.
"""

import asyncio
import itertools
import json
import time

from comity.providers.call import NO_WORDS, Call, Failure
from comity.safe_text import storable
from comity.store.calls import MAX_REASON_CHARS, SeatKey
from comity.store.folder import RunFolder
from comity.store.usage import RESPONSE, Terms
from comity.text.completion import MAX_REPLY_CHARS

# One character past the limit, so that a replay refuses the reply just the same.
_MOST_CHARS = MAX_REPLY_CHARS + 1
_NO_TERMS = Terms(RESPONSE, None, None, None)
_INSERT_CALL = (
    "INSERT INTO calls (job, attempt, seat, agent, number, text, reasoning, truncated,"
    " input_tokens, cached_tokens, output_tokens, cost, settings, listed, digest, reasoning_items,"
    " kind, round, turn, seconds, prompt, outline, model, most_input, most_output, reserved)"
    f" VALUES ({', '.join('?' * 26)})"
)

_Statement = tuple[str, tuple[object, ...]]
_Write = tuple[tuple[_Statement, ...], asyncio.Future[None]]


class RequestLog:
    """Each method returns once its rows are committed.

    The writes of one pass of the event loop share a transaction, since a commit costs as much as
    they do. They are made in the order of their calls, and even if a caller is cancelled.
    """

    def __init__(self, folder: RunFolder) -> None:
        self._db = folder.db
        (last,) = folder.db.execute("SELECT coalesce(max(id), 0) FROM unanswered").fetchone()
        self.ids = itertools.count(last + 1)
        self._pending: list[_Write] = []

    async def add_request(self, request: int, seat: SeatKey, terms: Terms) -> None:
        """Enters a request as unanswered, under an id from `ids`."""
        insert = (
            "INSERT INTO unanswered (id, job, agent, sent, model, most_input, most_output,"
            " reserved) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        )
        await self._write((insert, (request, seat.job, seat.agent, time.time(), *terms)))

    async def add_reply(
        self, request: int, seat: SeatKey, terms: Terms, number: int, call: Call
    ) -> None:
        delete = "DELETE FROM unanswered WHERE id = ?"
        await self._write(_call_row(seat, terms, number, call), (delete, (request,)))

    async def add_response(self, seat: SeatKey, number: int, response: Call) -> None:
        """Stores a text agent's words among its seat's calls, marked as having taken no request."""
        await self._write(_call_row(seat, _NO_TERMS, number, response))

    def add_failure(self, request: int, failure: Failure) -> None:
        """Commits at once, since its caller may be cancelled, and a failure is rare."""
        reason = storable(failure.reason, MAX_REASON_CHARS)
        call = failure.call or Call(NO_WORDS)
        update = (
            "UPDATE unanswered SET reason = ?, billed = ?, input_tokens = ?, cached_tokens = ?,"
            " output_tokens = ?, cost = ?, listed = ?, reserved = CASE WHEN ? THEN reserved END"
            " WHERE id = ?"
        )
        values = (reason, failure.billed, *_usage(call), call.listed, call.cost is None, request)
        self._flush()
        with self._db:
            self._db.execute(update, values)

    def _write(self, *statements: _Statement) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._pending:
            loop.call_soon(self._flush)
        self._pending.append((statements, done := loop.create_future()))
        return done

    def _flush(self) -> None:
        writes, self._pending = self._pending, []
        self._commit(writes)

    def _commit(self, writes: list[_Write]) -> None:
        try:
            with self._db:
                for statements, _ in writes:
                    for statement in statements:
                        self._db.execute(*statement)
        except Exception as error:
            if len(writes) > 1:  # one write's fault must not lose the others' replies
                for write in writes:
                    self._commit([write])
            elif not writes[0][1].cancelled():
                writes[0][1].set_exception(error)
        else:
            for _, done in writes:
                if not done.cancelled():
                    done.set_result(None)


def _call_row(seat: SeatKey, terms: Terms, number: int, call: Call) -> _Statement:
    said = call.completion
    text, reasoning = storable(said.text, _MOST_CHARS), storable(said.reasoning, _MOST_CHARS)
    prompt = (call.prompt.text, json.dumps(call.prompt.outline)) if call.prompt else (None, None)
    return _INSERT_CALL, (
        *(*seat, number, text, reasoning, said.truncated, *_usage(call), json.dumps(call.settings)),
        *(call.listed, call.digest, call.reasoning_items, *call.topic, call.seconds, *prompt),
        *(terms.model, terms.most_input, terms.most_output),
        terms.reserved if call.cost is None else None,
    )


def _usage(call: Call) -> tuple[float | None, ...]:
    return call.input_tokens, call.cached_tokens, call.output_tokens, call.cost
