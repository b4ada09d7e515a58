"""A Dask worker's side of a run. It plays jobs, and asks the driver before every request.

The driver reaches it through the scheduler with `join`, `deliver`, `collect` and `dismiss`, so no
worker needs a route to the driver, nor the run folder.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from comity.errors import InputError
from comity.market import RULES
from comity.match.request import RunKind
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Failure, Outage, PlannedCall
from comity.providers.journal import Journal
from comity.runs.executors.local import check_all, make_players
from comity.runs.jobs import Playable, played
from comity.runs.signals import leave_stopping_to_the_driver

POLL_SECONDS = 2.0
# A worker forgets a run whose driver has been silent for this long.
LEASE_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Note:
    """One message about the job with this ticket.

    To a worker go play, cancel and answer. Back come admit, write, release and end.
    """

    kind: str
    ticket: int
    seat: int = 0
    value: Any = None


def fingerprint(players: Sequence[PlayerConfig]) -> dict[str, object]:
    """What must be the same on every machine for a job to end the same."""
    return {
        "Comity": version("comity"),
        "the market": [rules.id for rules in RULES.values()],
        **{f"the player {config.name}": config.identity for config in players},
    }


class _WorkerRun:
    def __init__(self, configs: Sequence[PlayerConfig], part: RunKind) -> None:
        self.players = make_players(configs, part)
        self.heard = time.monotonic()
        self._outbox: list[Note] = []
        self._has_mail = asyncio.Event()
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._answers: dict[tuple[int, int], asyncio.Future[Any]] = {}
        self.lease: asyncio.Task[None] | None = None

    def post(self, note: Note) -> None:
        self._outbox.append(note)
        self._has_mail.set()

    async def ask(self, note: Note) -> Any:
        key = (note.ticket, note.seat)
        answer = self._answers[key] = asyncio.get_running_loop().create_future()
        self.post(note)
        try:
            return await answer
        finally:
            del self._answers[key]

    def take(self, note: Note) -> None:
        if note.kind == "play":
            self._jobs[note.ticket] = asyncio.create_task(self._play(note.ticket, *note.value))
        elif note.kind == "cancel":
            if task := self._jobs.pop(note.ticket, None):
                task.cancel()
        elif (answer := self._answers.get((note.ticket, note.seat))) and not answer.done():
            settle(answer, note.value)

    async def mail(self) -> list[Note]:
        self.heard = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_mail.wait(), POLL_SECONDS)
        self._has_mail.clear()
        notes, self._outbox = self._outbox, []
        return notes

    async def close(self) -> None:
        jobs = list(self._jobs.values())
        for task in jobs:
            task.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        await asyncio.gather(*(player.close() for player in self.players.values()))

    async def _play(self, ticket: int, job: Playable, paid: Sequence[Mapping[int, Call]]) -> None:
        journals = [_DriversJournal(self, ticket, seat, calls) for seat, calls in enumerate(paid)]
        try:
            self.post(Note("end", ticket, value=await played(job, self.players, journals)))
        except Exception as error:
            self.post(Note("end", ticket, value=error))
        finally:
            self._jobs.pop(ticket, None)


class _DriversJournal(Journal):
    def __init__(
        self, session: _WorkerRun, ticket: int, seat: int, paid: Mapping[int, Call]
    ) -> None:
        super().__init__()
        self._session, self._place, self._paid = session, (ticket, seat), paid

    def recall(self, number: int) -> Call | None:
        return self._paid.get(number)

    async def admit(self, planned: PlannedCall) -> int | None:
        allowed: int | None = await self._session.ask(Note("admit", *self._place, planned))
        return allowed

    async def write(self, number: int, call: Call) -> None:
        await self._session.ask(Note("write", *self._place, (number, call)))

    def release(self, failure: Failure | None = None) -> None:
        if failure is not None:  # the driver releases a call as it writes it
            self._session.post(Note("release", *self._place, failure))


def settle(future: asyncio.Future[Any], outcome: object) -> None:
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)


_sessions: dict[str, _WorkerRun] = {}


async def join(
    key: str, players: Sequence[str], part: RunKind, expected: Mapping[str, object], is_local: bool
) -> Exception | None:
    """Returns what keeps this worker from playing, if anything does."""
    if is_local:
        leave_stopping_to_the_driver()
    logging.getLogger("distributed.worker").addFilter(_is_not_mail)
    try:
        configs = [PlayerConfig.model_validate_json(player) for player in players]
        session = _sessions[key] = _WorkerRun(configs, part)
        session.lease = asyncio.create_task(_expire(key))
        for what, found in fingerprint(configs).items():
            if found != expected.get(what):
                raise InputError(f"It has another version of {what}. Install the driver's there.")
        await check_all(session.players.values())
    except (InputError, Outage) as error:
        return error
    return None


async def deliver(key: str, notes: Sequence[Note]) -> None:
    for note in notes:
        _sessions[key].take(note)


async def collect(key: str) -> list[Note]:
    return await _sessions[key].mail()


async def dismiss(key: str) -> None:
    if session := _sessions.pop(key, None):
        await session.close()


def _is_not_mail(record: logging.LogRecord) -> bool:
    """Dask logs each function that it is asked to run, which would be several lines a call."""
    return record.args not in (("deliver",), ("collect",))


async def _expire(key: str) -> None:
    while key in _sessions and time.monotonic() - _sessions[key].heard < LEASE_SECONDS:
        await asyncio.sleep(POLL_SECONDS)
    await dismiss(key)
