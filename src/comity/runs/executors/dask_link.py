"""The driver's end of the exchange with one Dask worker."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from comity.providers.outages import Halted
from comity.runs.executors import dask_worker as remote
from comity.runs.executors.dask_notes import Note, Outbox, settle
from comity.runs.journal import SeatJournal
from comity.store.records import RecordRow

# A worker that is silent for this long is lost.
_SILENCE_SECONDS = 60.0


@dataclass
class Assignment:
    journals: Sequence[SeatJournal]
    result: asyncio.Future[RecordRow | None]
    admissions: set[asyncio.Task[None]] = field(default_factory=set)


class WorkerLink:
    """Passes the worker's requests and replies to the journals of its `jobs`, kept by ticket."""

    def __init__(self, client: Any, worker: str) -> None:
        self._client, self._worker, self._key = client, worker, uuid4().hex
        self.jobs: dict[int, Assignment] = {}
        self.outbox = Outbox()

    async def call(self, function: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
        async with asyncio.timeout(_SILENCE_SECONDS):
            results = await self._client.run(
                function, self._key, *arguments, workers=[self._worker]
            )
        return results[self._worker]

    async def exchange(self) -> None:
        """Sends and receives notes until the worker is lost."""
        with suppress(ExceptionGroup):
            async with asyncio.TaskGroup() as both:
                both.create_task(self._send())
                both.create_task(self._receive())

    async def _send(self) -> None:
        while await self.outbox.has_mail.wait():
            await self.call(remote.deliver, self.outbox.take_all())

    async def _receive(self) -> None:
        while True:
            for note in await self.call(remote.collect):
                if (job := self.jobs.get(note.ticket)) and not job.result.done():
                    try:
                        await self._take(job, note)
                    except Exception as error:  # the folder's fault, not the worker's
                        job.result.set_exception(error)

    async def _take(self, job: Assignment, note: Note) -> None:
        journal = job.journals[note.seat]
        if note.kind == "end":
            settle(job.result, note.value)
        elif note.kind == "release":
            journal.release(note.value)
        elif note.kind == "keep":
            await journal.keep(*note.value)
            self.outbox.post(Note("answer", note.ticket, note.seat))
        elif note.kind == "write":
            await journal.write(*note.value)
            journal.release()
            self.outbox.post(Note("answer", note.ticket, note.seat))
        else:
            job.admissions.add(task := asyncio.create_task(self._admit(job, note)))
            task.add_done_callback(job.admissions.discard)

    async def _admit(self, job: Assignment, note: Note) -> None:
        answer: object
        try:
            answer = await job.journals[note.seat].admit(note.value)
        except Halted as halted:
            answer = halted
        except Exception as error:
            if not job.result.done():
                job.result.set_exception(error)
            return
        self.outbox.post(Note("answer", note.ticket, note.seat, answer))
