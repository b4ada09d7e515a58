"""Plays a run's jobs on Dask workers. The driver keeps the folder, the caps and the budget.

A job is not a Dask task: it waits for calls nearly all the time, so it must not take up a thread,
and Dask must not run it again unasked, which would pay for its calls twice.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

import dask
from distributed import Client, LocalCluster

from comity.errors import InputError
from comity.match.request import RunKind
from comity.players.base import Player
from comity.providers.outages import Halted
from comity.runs.executors import dask_worker as remote
from comity.runs.executors.dask_link import Assignment, WorkerLink
from comity.runs.executors.dask_notes import Note
from comity.runs.executors.local import Cards, LocalExecutor, WorkerLost
from comity.runs.jobs import Playable
from comity.runs.journal import SeatJournal
from comity.runs.progress import Progress
from comity.runs.signals import children_deaf_to_ctrl_c
from comity.safe_text import excerpt
from comity.store.records import RecordRow

CONNECT_SECONDS = 10
# How long a run waits when there is no worker.
PATIENCE_SECONDS = 60.0
# A run ends rather than go on feeding workers a job that kills them.
MAX_LOSSES_OF_A_JOB = 3
_JOBS_PER_WORKER = 64
# A daemon may start no process, and a `py:` agent may want to.
_DASK_SETTINGS = {"distributed.comm.timeouts.connect": "10s", "distributed.worker.daemon": False}


class DaskExecutor(LocalExecutor):
    """Workers may join and leave while it plays."""

    def __init__(
        self,
        players: Mapping[str, Player],
        part: RunKind,
        address: str,
        cores: int,
        progress: Progress,
    ) -> None:
        super().__init__(players)
        self._part, self._address, self._cores, self._progress = part, address, cores, progress
        self._stack = AsyncExitStack()
        self._client: Any = None
        self._links: dict[str, WorkerLink] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._tickets = itertools.count()
        self._losses: dict[str, int] = {}
        # The workers that are taking part or have been turned down, and why the last one was.
        self._known: set[str] = set()
        self._refusal: Exception | None = None
        self._cards: Cards | None = None
        self._alone_since = time.monotonic()

    async def check(self) -> Cards:
        await self._connect()
        self._alone_since = time.monotonic()
        while not self._links:
            await self._enlist_new_workers()
            if self._refusal is not None:
                raise self._refusal
            await self._wait_for_a_worker()
        self._start(self._keep_enlisting())
        return self._cards or {}

    async def play(self, job: Playable, journals: Sequence[SeatJournal]) -> RecordRow | None:
        while not self._links:
            await self._wait_for_a_worker()
        if self._losses.get(job.id, 0) >= MAX_LOSSES_OF_A_JOB:
            raise Halted(f"{MAX_LOSSES_OF_A_JOB} workers were lost while playing {job.id}")
        link = min(self._links.values(), key=lambda each: len(each.jobs))
        ticket = next(self._tickets)
        assigned = link.jobs[ticket] = Assignment(journals, asyncio.Future())
        stored = [(journal.paid, journal.replies) for journal in journals]
        link.outbox.post(Note("play", ticket, value=(job, stored)))
        try:
            return await assigned.result
        except WorkerLost:
            self._losses[job.id] = self._losses.get(job.id, 0) + 1
            raise
        except asyncio.CancelledError:
            link.outbox.post(Note("cancel", ticket))
            raise
        finally:
            del link.jobs[ticket]
            await _cancelled(assigned.admissions)

    async def close(self) -> None:
        links = list(self._links.values())
        await _cancelled(self._tasks)
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await asyncio.gather(
                    *(k.call(remote.dismiss) for k in links), return_exceptions=True
                )
        await self._stack.aclose()
        await super().close()

    async def _connect(self) -> None:
        # A lost worker is reported in one line of ours, not in Dask's tracebacks.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._stack.enter_context(dask.config.set(_DASK_SETTINGS))
        target: Any = self._address
        if target == "local":
            with children_deaf_to_ctrl_c():
                target = await self._stack.enter_async_context(_local_cluster(max(2, self._cores)))
        try:
            client = Client(  # type: ignore[no-untyped-call]
                target, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False
            )
            self._stack.push_async_callback(client.close)
            self._client = await client
        except OSError:
            raise Halted(f"no Dask scheduler answers at {self._address}. Start it") from None
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot use the cluster {excerpt(self._address)}: {error}. Give local, or a "
                "scheduler's address such as tcp://10.0.0.1:8786."
            ) from None

    async def _wait_for_a_worker(self) -> None:
        if self._links:
            return
        if self._client.status == "closed":
            raise Halted(f"the Dask scheduler at {self._address} was lost. Start it again")
        waited = time.monotonic() - self._alone_since
        if waited > PATIENCE_SECONDS:
            raise Halted(f"the cluster has had no worker for {PATIENCE_SECONDS:g} s. Start one")
        if waited > CONNECT_SECONDS:
            self._progress.note("Waiting for a worker to join the cluster.")
        await asyncio.sleep(0.2)

    async def _keep_enlisting(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self._enlist_new_workers()
            if self._refusal is not None:
                self._progress.note(f"A worker was left out. {self._refusal}")

    async def _enlist_new_workers(self) -> None:
        if self._client.status != "running":
            return
        with suppress(OSError):  # the scheduler is being lost
            new = set(await self._client.nthreads()) - self._known
            self._known |= new
            await asyncio.gather(*map(self._enlist, new))

    async def _enlist(self, worker: str) -> None:
        link, configs = WorkerLink(self._client, worker), [p.config for p in self.players.values()]
        players = [config.model_dump_json() for config in configs]
        expected, is_local = remote.fingerprint(configs), self._address == "local"
        try:
            refusal = await link.call(remote.join, players, self._part, expected, is_local)
        except (OSError, KeyError):  # it has gone, or will be tried again
            self._known.discard(worker)
            return
        except Exception as error:
            refusal = InputError(f"{excerpt(error, 200)}. Install this version of Comity there.")
        if isinstance(refusal, dict):  # it has joined, and these are the cards that it read
            self._cards = self._cards or refusal
            is_same = refusal == self._cards
            refusal = None if is_same else InputError("It reads another card for an A2A player.")
        if isinstance(refusal, InputError) and not is_local:
            refusal = InputError(f"On the worker {worker}: {refusal}")
        if refusal is not None:
            self._refusal = refusal
            return
        self._links[worker] = link
        self.width = _JOBS_PER_WORKER * len(self._links)
        self._start(self._exchange(worker, link))

    async def _exchange(self, worker: str, link: WorkerLink) -> None:
        await link.exchange()
        del self._links[worker]
        self._known.discard(worker)
        self._alone_since = time.monotonic()
        self._progress.note(f"The worker {worker} was lost. Others take over its jobs.")
        for job in link.jobs.values():
            if not job.result.done():
                job.result.set_exception(WorkerLost())

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)


def _local_cluster(workers: int) -> Any:
    return LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        # Even with no dashboard the scheduler serves HTTP, and by default on every interface.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        worker_dashboard_address=None,
        memory_limit=None,
        silence_logs=logging.CRITICAL,
        asynchronous=True,
    )


async def _cancelled(tasks: set[asyncio.Task[None]]) -> None:
    for task in (pending := list(tasks)):
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
