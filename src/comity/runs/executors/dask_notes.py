"""The messages between a run's driver and its Dask workers."""

import asyncio
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Note:
    """One message about the job with this ticket.

    To a worker go play, cancel and answer. Back come admit, write, keep, release and end.
    """

    kind: str
    ticket: int
    seat: int = 0
    value: Any = None


class Outbox:
    """Notes wait here, to be sent many at a time."""

    def __init__(self) -> None:
        self._notes: list[Note] = []
        self.has_mail = asyncio.Event()

    def post(self, note: Note) -> None:
        self._notes.append(note)
        self.has_mail.set()

    def take_all(self) -> list[Note]:
        self.has_mail.clear()
        notes, self._notes = self._notes, []
        return notes


def settle(future: asyncio.Future[Any], outcome: object) -> None:
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
