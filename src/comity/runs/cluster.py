"""Plays a run's jobs on Dask workers.

The driver, which is the process that the user started, keeps the folder, the limits and the budget.

A job is not a Dask task: it waits for calls nearly all the time, so it must not take up a thread,
and Dask must not run it again unasked, which would pay for its calls twice.

The driver asks a worker to `play` a job. For each request the worker asks the driver to `call`, and
the driver's journal then asks the worker to `send` it. Dask's actors cannot do this, since they
live only on workers, and its queues tell neither end when the other is lost. So the messages go in
batches through `Client.run`, and no worker needs a route to the driver.
"""

import asyncio
import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from importlib.metadata import version
from typing import Any, Literal
from uuid import uuid4

import dask
from distributed import Client, LocalCluster

from comity.errors import InputError
from comity.games.registry import GameSource, resolve_game
from comity.market import RULES
from comity.match.request import RunKind
from comity.players.base import Player
from comity.players.caller import Journal, Send
from comity.players.config import PlayerConfig
from comity.providers.call import Call, Halted, Outage, PlannedCall
from comity.runs.arena import MatchJob
from comity.runs.executors import Cards, LocalExecutor, WorkerLost, check_all, make_players
from comity.runs.jobs import Playable, played
from comity.runs.journal import SeatJournal
from comity.runs.progress import Progress
from comity.runs.signals import children_deaf_to_ctrl_c, leave_stopping_to_the_driver
from comity.safe_text import excerpt
from comity.store.records import RecordRow, packed_so_far

CONNECT_SECONDS = 10
# How long a run waits when there is no worker.
PATIENCE_SECONDS = 60.0
# A run ends rather than go on feeding workers a job that kills them.
MAX_LOSSES_OF_A_JOB = 3
_JOBS_PER_WORKER = 64
# A daemon may start no process, and a `py:` agent may want to.
_DASK_SETTINGS = {"distributed.comm.timeouts.connect": "10s", "distributed.worker.daemon": False}
_POLL_SECONDS = 2.0
# A worker that is silent for this long is lost, and a worker forgets a driver that is.
_SILENCE_SECONDS = 60.0

# A question, its answer or its withdrawal, with the question's number.
_Message = tuple[Literal["ask", "answer", "cancel"], int, Any]
# A job's number on its link, and a seat's number in that job.
_Place = tuple[int, int]
# What the folder holds of one seat: its paid calls, and a stateful player's replies.
_Stored = tuple[Mapping[int, Call], Sequence[str]]


class _Peer:
    """One end of a link between the driver and a worker. Each end calls the other's methods."""

    def __init__(self) -> None:
        self._outbox: list[_Message] = []
        self._has_mail = asyncio.Event()
        self._numbers = itertools.count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}

    async def ask(self, method: str, *arguments: Any) -> Any:
        """Runs a method of the other end. Its errors are raised here, and cancelling cancels it."""
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        self._post("ask", number, (method, arguments))
        try:
            outcome = await answer
        except asyncio.CancelledError:
            self._post("cancel", number, None)
            raise
        finally:
            del self._asked[number]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def outgoing(self) -> list[_Message]:
        """Waits for messages to the other end, and takes them all."""
        await self._has_mail.wait()
        self._has_mail.clear()
        messages, self._outbox = self._outbox, []
        return messages

    def receive(self, messages: Iterable[_Message]) -> None:
        for kind, number, value in messages:
            if kind == "ask":
                task = self._answering[number] = asyncio.create_task(self._answer(number, *value))
                task.add_done_callback(partial(self._answering.pop, number))
            elif kind == "cancel":
                if number in self._answering:
                    self._answering[number].cancel()
            elif number in self._asked and not self._asked[number].done():
                self._asked[number].set_result(value)

    async def _answer(self, number: int, method: str, arguments: Sequence[Any]) -> None:
        try:
            outcome = await getattr(self, method)(*arguments)
        except Exception as error:
            outcome = error
        self._post("answer", number, outcome)

    def _post(self, kind: Literal["ask", "answer", "cancel"], number: int, value: Any) -> None:
        self._outbox.append((kind, number, value))
        self._has_mail.set()


class _Link(_Peer):
    """The driver's end. It passes a worker's requests to the journals of that worker's jobs."""

    def __init__(self, client: Any, worker: str) -> None:
        super().__init__()
        self._client, self._worker, self._key = client, worker, uuid4().hex
        self._tickets = itertools.count()
        # Each job's journals, and the tasks that are making its calls.
        self.jobs: dict[int, tuple[Sequence[SeatJournal], set[asyncio.Task[Any]]]] = {}

    async def play(self, job: Playable, journals: Sequence[SeatJournal]) -> RecordRow | None:
        ticket = next(self._tickets)
        self.jobs[ticket] = journals, set()
        stored = [(journal.paid, journal.replies) for journal in journals]
        try:
            row: RecordRow | None = await self.ask("play", ticket, job, stored)
            return row
        finally:
            await _cancelled(self.jobs.pop(ticket)[1])

    async def call(self, place: _Place, number: int, planned: PlannedCall) -> Call:
        journals, calling = self.jobs[place[0]]
        if task := asyncio.current_task():
            calling.add(task)
            task.add_done_callback(calling.discard)
        send = partial(self.ask, "send", place, number)
        return await journals[place[1]].call(number, planned, send)

    async def store(self, place: _Place, method: str, *arguments: Any) -> None:
        """Calls one of the methods by which a seat's journal stores what is no call."""
        await getattr(self.jobs[place[0]][0][place[1]], method)(*arguments)

    async def show(self, place: _Place, kind: str, packed: bytes) -> None:
        self.jobs[place[0]][0][place[1]].show_packed(kind, packed)

    async def run(self, function: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
        """Runs a function on the worker."""
        async with asyncio.timeout(_SILENCE_SECONDS):
            results = await self._client.run(
                function, self._key, *arguments, workers=[self._worker]
            )
        return results[self._worker]

    async def exchange(self) -> None:
        """Carries messages both ways until the worker is lost, and then breaks off its jobs."""

        async def deliver() -> None:
            while True:
                await self.run(_deliver, await self.outgoing())

        async def collect() -> None:
            while True:
                self.receive(await self.run(_collect))

        with suppress(ExceptionGroup):
            async with asyncio.TaskGroup() as both:
                both.create_task(deliver())
                both.create_task(collect())
        self.receive([("answer", number, WorkerLost()) for number in self._asked])


class DaskExecutor(LocalExecutor):
    """Hands each job to the least busy worker. Workers may join and leave while it plays."""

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
        self._links: dict[str, _Link] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._losses: Counter[str] = Counter()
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
        if self._losses[job.id] >= MAX_LOSSES_OF_A_JOB:
            raise Halted(f"{MAX_LOSSES_OF_A_JOB} workers were lost while playing {job.id}")
        try:
            return await min(self._links.values(), key=lambda link: len(link.jobs)).play(
                job, journals
            )
        except WorkerLost:
            self._losses[job.id] += 1
            raise

    async def close(self) -> None:
        links = list(self._links.values())
        await _cancelled(self._tasks)
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await asyncio.gather(*(k.run(_dismiss) for k in links), return_exceptions=True)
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
        link, configs = _Link(self._client, worker), [p.config for p in self.players.values()]
        players = [config.model_dump_json() for config in configs]
        expected, is_local = _fingerprint(configs), self._address == "local"
        try:
            refusal = await link.run(_join, players, self._part, expected, is_local)
        except (OSError, KeyError):  # it has gone, or will be tried again
            self._known.discard(worker)
            return
        except Exception as error:
            refusal = InputError(f"{excerpt(error, 200)}. Install this version of Comity there.")
        if isinstance(refusal, dict):  # it has joined, and these are the cards that it read
            self._cards = self._cards or refusal
            is_same = refusal == self._cards
            refusal = None if is_same else InputError("It finds another agent at an A2A address.")
        if isinstance(refusal, InputError) and not is_local:
            refusal = InputError(f"On the worker {worker}: {refusal}")
        if refusal is not None:
            self._refusal = refusal
            return
        self._links[worker] = link
        self.width = _JOBS_PER_WORKER * len(self._links)
        self._start(self._exchange(worker, link))

    async def _exchange(self, worker: str, link: _Link) -> None:
        await link.exchange()
        del self._links[worker]
        self._known.discard(worker)
        self._alone_since = time.monotonic()
        self._progress.note(f"The worker {worker} was lost. Others take over its jobs.")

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


async def _cancelled(tasks: Iterable[asyncio.Task[Any]]) -> None:
    for task in (pending := list(tasks)):
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)


class _Worker(_Peer):
    """A worker's end. It plays jobs, and sends each request when the driver says so."""

    def __init__(self, configs: Sequence[PlayerConfig], part: RunKind) -> None:
        super().__init__()
        self.players = make_players(configs, part)
        self.heard = time.monotonic()
        # The task that ends this run here if the driver falls silent.
        self.lease: asyncio.Task[None] | None = None
        # For each call that a seat has asked the driver for, the function that sends its request.
        self.senders: dict[tuple[_Place, int], Send] = {}
        self._same_games: set[GameSource] = set()

    async def play(self, ticket: int, job: Playable, stored: Sequence[_Stored]) -> RecordRow | None:
        if isinstance(job, MatchJob) and job.game_source:
            self._require_same(job.game_source)
        journals = [_RemoteJournal(self, (ticket, seat), each) for seat, each in enumerate(stored)]
        return await played(job, self.players, journals)

    async def send(self, place: _Place, number: int, output_tokens: int | None) -> Call:
        return await self.senders[place, number](output_tokens)

    async def close(self) -> None:
        await _cancelled(self._answering.values())
        await asyncio.gather(*(player.close() for player in self.players.values()))

    def _require_same(self, game: GameSource) -> None:
        """Refuses a `py:` game whose code differs here, since its matches could end otherwise."""
        if game not in self._same_games and resolve_game(game.spec)[1] != game:
            raise InputError(
                f"A worker has other code for the game {game.spec}. Copy this machine's to every "
                "worker, and restart them."
            )
        self._same_games.add(game)


class _RemoteJournal(Journal):
    """A seat's journal on a worker. It passes everything on to the real one, on the driver."""

    def __init__(self, worker: _Worker, place: _Place, stored: _Stored) -> None:
        super().__init__()
        self._worker, self._place = worker, place
        self.paid, self.replies = stored

    async def call(self, number: int, planned: PlannedCall, send: Send) -> Call:
        self._worker.senders[self._place, number] = send
        try:
            call: Call = await self._worker.ask("call", self._place, number, planned)
            return call
        finally:
            del self._worker.senders[self._place, number]

    async def responded(self, number: int, response: Call) -> None:
        await self._worker.ask("store", self._place, "responded", number, response)

    async def keep(self, number: int, reply: str) -> None:
        await self._worker.ask("store", self._place, "keep", number, reply)

    async def refused(self, number: int | None, reason: str) -> None:
        await self._worker.ask("store", self._place, "refused", number, reason)

    async def show(self, record: Callable[[], object]) -> None:
        await self._worker.ask("show", self._place, *packed_so_far(record()))


# The runs that this worker takes part in, by their links' keys.
_runs: dict[str, _Worker] = {}


async def _join(
    key: str, players: Sequence[str], part: RunKind, expected: Mapping[str, object], is_local: bool
) -> Exception | Cards:
    """Returns what keeps this worker from playing, or else the cards that it has read."""
    if is_local:
        leave_stopping_to_the_driver()
    logging.getLogger("distributed.worker").addFilter(_is_not_mail)
    try:
        configs = [PlayerConfig.model_validate_json(player) for player in players]
        run = _runs[key] = _Worker(configs, part)
        run.lease = asyncio.create_task(_expire(key))
        for what, found in _fingerprint(configs).items():
            if found != expected.get(what):
                raise InputError(
                    f"It has another version of {what}. Install the one that this run uses."
                )
        return await check_all(run.players.values())
    except (InputError, Outage) as error:
        return error


async def _deliver(key: str, messages: Sequence[_Message]) -> None:
    _runs[key].receive(messages)


async def _collect(key: str) -> list[_Message]:
    _runs[key].heard = time.monotonic()
    with suppress(TimeoutError):
        async with asyncio.timeout(_POLL_SECONDS):
            return await _runs[key].outgoing()
    return []


async def _dismiss(key: str) -> None:
    if run := _runs.pop(key, None):
        await run.close()


def _is_not_mail(record: logging.LogRecord) -> bool:
    """Filters out Dask's log line for each batch of messages, of which a call takes several."""
    return record.args not in (("_deliver",), ("_collect",))


async def _expire(key: str) -> None:
    """Leaves the run once its driver has been silent for too long."""
    while key in _runs and time.monotonic() - _runs[key].heard < _SILENCE_SECONDS:
        await asyncio.sleep(_POLL_SECONDS)
    await _dismiss(key)


def _fingerprint(players: Sequence[PlayerConfig]) -> dict[str, object]:
    """What must be the same on every machine for a job to end the same."""
    return {
        "Comity": version("comity"),
        "the market": [rules.id for rules in RULES.values()],
        **{f"the player {config.name}": config.identity for config in players},
    }
