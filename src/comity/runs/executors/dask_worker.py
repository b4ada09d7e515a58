"""A Dask worker's side of a run. It plays jobs, and asks the driver before every request.

The driver reaches it through the scheduler with `join`, `deliver`, `collect` and `dismiss`, so no
worker needs a route to the driver, nor the run folder.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from comity.errors import InputError
from comity.market import RULES
from comity.match.request import RunKind
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Failure, PlannedCall
from comity.providers.journal import Journal
from comity.providers.outages import Outage
from comity.runs.executors.dask_notes import Note, Outbox, settle
from comity.runs.executors.local import Cards, check_all, make_players
from comity.runs.jobs import Playable, played
from comity.runs.signals import leave_stopping_to_the_driver

POLL_SECONDS = 2.0
# A worker forgets a run whose driver has been silent for this long.
LEASE_SECONDS = 60.0

# What the folder holds of one seat: its paid calls, and a stateful player's replies.
_Stored = tuple[Mapping[int, Call], Sequence[str]]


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
        self.outbox = Outbox()
        self._jobs: dict[int, asyncio.Task[None]] = {}
        self._answers: dict[tuple[int, int], asyncio.Future[Any]] = {}
        self.lease: asyncio.Task[None] | None = None

    async def ask(self, note: Note) -> Any:
        key = (note.ticket, note.seat)
        answer = self._answers[key] = asyncio.get_running_loop().create_future()
        self.outbox.post(note)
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
            await asyncio.wait_for(self.outbox.has_mail.wait(), POLL_SECONDS)
        return self.outbox.take_all()

    async def close(self) -> None:
        jobs = list(self._jobs.values())
        for task in jobs:
            task.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        await asyncio.gather(*(player.close() for player in self.players.values()))

    async def _play(self, ticket: int, job: Playable, stored: Sequence[_Stored]) -> None:
        journals = [_DriversJournal(self, ticket, seat, each) for seat, each in enumerate(stored)]
        try:
            self.outbox.post(Note("end", ticket, value=await played(job, self.players, journals)))
        except Exception as error:
            self.outbox.post(Note("end", ticket, value=error))
        finally:
            self._jobs.pop(ticket, None)


class _DriversJournal(Journal):
    def __init__(self, run: _WorkerRun, ticket: int, seat: int, stored: _Stored) -> None:
        super().__init__()
        self._run, self._place = run, (ticket, seat)
        self._paid, self.replies = stored

    def recall(self, number: int) -> Call | None:
        return self._paid.get(number)

    async def admit(self, planned: PlannedCall) -> int | None:
        allowed: int | None = await self._run.ask(Note("admit", *self._place, planned))
        return allowed

    async def write(self, number: int, call: Call) -> None:
        await self._run.ask(Note("write", *self._place, (number, call)))

    async def keep(self, number: int, reply: str) -> None:
        await self._run.ask(Note("keep", *self._place, (number, reply)))

    def release(self, failure: Failure | None = None) -> None:
        if failure is not None:  # the driver releases a call as it writes it
            self._run.outbox.post(Note("release", *self._place, failure))


_runs: dict[str, _WorkerRun] = {}


async def join(
    key: str, players: Sequence[str], part: RunKind, expected: Mapping[str, object], is_local: bool
) -> Exception | Cards:
    """Returns what keeps this worker from playing, or else the cards that it has read."""
    if is_local:
        leave_stopping_to_the_driver()
    logging.getLogger("distributed.worker").addFilter(_is_not_mail)
    try:
        configs = [PlayerConfig.model_validate_json(player) for player in players]
        run = _runs[key] = _WorkerRun(configs, part)
        run.lease = asyncio.create_task(_expire(key))
        for what, found in fingerprint(configs).items():
            if found != expected.get(what):
                raise InputError(f"It has another version of {what}. Install the driver's there.")
        return await check_all(run.players.values())
    except (InputError, Outage) as error:
        return error


async def deliver(key: str, notes: Sequence[Note]) -> None:
    for note in notes:
        _runs[key].take(note)


async def collect(key: str) -> list[Note]:
    return await _runs[key].mail()


async def dismiss(key: str) -> None:
    if run := _runs.pop(key, None):
        await run.close()


def _is_not_mail(record: logging.LogRecord) -> bool:
    """Dask logs each function that it is asked to run, which would be several lines a call."""
    return record.args not in (("deliver",), ("collect",))


async def _expire(key: str) -> None:
    while key in _runs and time.monotonic() - _runs[key].heard < LEASE_SECONDS:
        await asyncio.sleep(POLL_SECONDS)
    await dismiss(key)
