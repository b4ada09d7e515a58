"""Decides which job starts when, and when a player with outages is given up.

A job starts once every address that it calls has room, so a slow address holds up only its own
jobs. Under a limit, it also waits until what is left should finish the started jobs and itself.
Jobs start in the plan's order, so that a run cut short is a fair sample. With no limit, the last
ones start longest first: a job's calls follow one another, so a long one would end the run alone.
"""

import asyncio
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass

from comity.errors import InputError
from comity.players.config import endpoint_of
from comity.providers.call import Fatal, Filtered, Halted, JournalMismatch, Outage
from comity.runs.executors import LocalExecutor, WorkerLost
from comity.runs.jobs import Job, Work
from comity.runs.journal import RunJournal, SeatJournal
from comity.runs.rehearsal import Load, Rehearsals
from comity.runs.signals import GRACE_SECONDS
from comity.store.outages import add_outage, broken_jobs
from comity.store.records import add_record, has_record
from comity.store.runs import remove_replies

# How far the plan is read past the jobs that must wait: in jobs, and in sets of addresses.
MAX_BACKLOG, MAX_QUEUES = 50_000, 500
_TICK = 0.02
# The last jobs are this many for each call in flight. The longest has about four times the calls
# of the mean, and must start that many jobs before the end.
_LAST_JOBS = 6
# They are at most this share of the plan, since an interrupt or an outage may cut any run short.
_LAST_SHARE = 0.25

# What a job waits for: its addresses, and its `py:` players and person. Bots wait for nothing.
Needs = tuple[frozenset[str], frozenset[str]]
_NOTHING: Needs = (frozenset(), frozenset())


@dataclass(slots=True)
class _Running:
    job: Job
    order: int
    needs: Needs
    seats: list[tuple[SeatJournal, Load]]


@dataclass(slots=True)
class _Use:
    """What a `py:` player's finished seats took, which stands in for a rehearsal."""

    seats: int = 0
    calls: int = 0
    cost: float = 0


class JobScheduler:
    """Reads the plan lazily, starts its unfinished jobs, and stores their records."""

    def __init__(
        self, work: Work, executor: LocalExecutor, run_journal: RunJournal, concurrency: int
    ) -> None:
        self._executor, self._run_journal, self._concurrency = executor, run_journal, concurrency
        self._progress = run_journal.progress
        self._plan = enumerate(work.jobs())
        self._unread = work.total
        self._addresses = {c.name: url for c in work.players if (url := endpoint_of(c))}
        self._classes = {config.name for config in work.players if config.kind == "py"}
        self._people = {config.name for config in work.players if config.kind == "human"}
        self._used: dict[str, _Use] = {}
        self._backlog: dict[Needs, deque[tuple[int, Job]]] = {}
        self._waiting = self._skipped = 0
        # With few jobs left and no limit, all of them start, whatever the queues hold.
        self._is_ending = self._is_sorted = False
        # A player that remembers could tell from a sorted order whom it faces in the exam.
        remembers = any(config.remembers for config in work.players)
        keeps_order = run_journal.budget.is_limited or remembers or not self._addresses
        last_jobs = min(_LAST_JOBS * (concurrency - 1), _LAST_SHARE * work.total)
        self._last_jobs = 0 if keeps_order else last_jobs
        self._running: dict[asyncio.Task[None], _Running] = {}
        self._busy: Counter[str | None] = Counter()
        self._rehearsals = Rehearsals()
        self._mismatched: set[str] = set()
        self._stateful = {name for name, player in executor.players.items() if player.stateful}
        self._ended = asyncio.Event()
        self._failure: BaseException | None = None
        # Why jobs were left unfinished, and whether one of them met a limit.
        self.reasons: dict[str, None] = {}
        self._at_limit = False
        self._outages = OutageTally(run_journal, self.reasons)

    async def has_work(self) -> bool:
        """Reads the plan as far as its first unfinished job, and says whether there is one."""
        while self._unread and not self._waiting and not self._run_journal.halted:
            self._read()
            await asyncio.sleep(0)
        return bool(self._waiting or self._unread)

    async def run(self) -> None:
        try:
            while not self._run_journal.halted and self._failure is None:
                self._ended.clear()
                await self._order_last_jobs()
                started = await self._start_jobs()
                if self._should_read():
                    self._read()
                    await asyncio.sleep(0)
                elif self._running:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_TICK):
                            await self._ended.wait()
                elif not started:
                    break
            await self._let_calls_land()
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)
        if self._failure is not None:
            raise self._failure

    def part_done(self) -> float:
        """Sums, over the jobs being played, the share of its expected calls that each has made."""
        done = 0.0
        for running in self._running.values():
            expected = sum(load.calls for _, load in running.seats)
            made = sum(journal.calls_made for journal, _ in running.seats)
            done += min(1, made / expected) if expected else 0
        return done

    async def _order_last_jobs(self) -> None:
        """Near the end of the plan, reads the rest and sorts it by each job's expected calls."""
        if not 0 < self._unread + self._waiting <= self._last_jobs:
            return
        self._last_jobs, self._is_sorted = 0, True
        while self._unread:
            self._read()
            await asyncio.sleep(0)
        queued = [each for queue in self._backlog.values() for each in queue]
        calls = {job.id: sum(load.calls for load in await self._loads(job)) for _, job in queued}
        orders = sorted(order for order, _ in queued)
        queued.sort(key=lambda each: (-calls[each[1].id], each[0]))
        self._backlog.clear()
        for order, (_, job) in zip(orders, queued, strict=True):
            self._backlog.setdefault(self._needs(job.agents), deque()).append((order, job))

    def _should_read(self) -> bool:
        is_full = self._waiting + self._skipped >= MAX_BACKLOG or len(self._backlog) >= MAX_QUEUES
        if not self._unread or is_full:
            return False
        if self._waiting < self._executor.width:
            return True
        # Further on there may be a job that need not wait, if its players are idle.
        idle = [name for name in self._executor.players if self._has_room(self._needs((name,)))]
        return bool(idle) and self._has_room(_NOTHING)

    def _read(self) -> None:
        folder = self._run_journal.folder
        for _ in range(min(self._unread, 32)):
            order, job = next(self._plan)
            self._unread -= 1
            if has_record(folder, job.id):
                self._progress.finished += 1
                self._progress.found += 1
            else:
                self._backlog.setdefault(self._needs(job.agents), deque()).append((order, job))
                self._waiting += 1

    def _needs(self, agents: tuple[str, ...]) -> Needs:
        addresses = frozenset(self._addresses[name] for name in agents if name in self._addresses)
        return addresses, frozenset((self._classes | self._people).intersection(agents))

    def _has_room(self, needs: Needs) -> bool:
        (addresses, classes), cap = needs, self._concurrency
        if needs == _NOTHING:
            return self._busy[None] < self._executor.width
        # A short queue at each address, so that it never waits for a match to think.
        short = (self._run_journal.wanted[address] < cap + cap // 2 for address in addresses)
        is_open = self._is_ending or all(short)
        return is_open and all(self._busy[name] < self._places_of(name) for name in classes)

    def _places_of(self, name: str) -> int:
        """How many jobs a class or a person may play at once.

        Under a limit, a class plays its first job alone, since nothing else tells what it costs.
        """
        is_unknown = self._run_journal.budget.is_limited and name not in self._used
        return 1 if is_unknown or name in self._people else self._concurrency

    def _makes_calls(self, needs: Needs) -> bool:
        return bool(needs[0] or needs[1] & self._run_journal.accounts.keys())

    async def _start_jobs(self) -> bool:
        """Starts the jobs that have room, in their order. False if none could start."""
        run_journal, started, is_short = self._run_journal, False, False
        few_left = self._unread + self._waiting < self._concurrency
        self._is_ending = few_left and not run_journal.budget.is_limited
        # Starting the longest first gains nothing while their calls queue behind all older jobs'.
        run_journal.longest_first = self._is_ending or self._is_sorted
        while not run_journal.halted and self._failure is None:
            may_call = not (self._at_limit or is_short)
            open_ = (each for each in self._backlog if may_call or not self._makes_calls(each))
            if not (ready := list(filter(self._has_room, open_))):
                break
            needs = self._next_of(ready)
            order, job = self._take(needs)
            if self._outages.rules_out(job):
                self._skipped += 1
            elif not await self._start(job, order, needs):
                self._put_back(job, order, needs)
                is_short = True
                continue
            elif needs[0]:  # its first request goes out while the next job is set up
                await asyncio.sleep(0)
            started = True
        return started

    def _next_of(self, ready: list[Needs]) -> Needs:
        """Picks the queue whose first job is earliest in the plan.

        A `py:` player's queues share its places evenly, or a slow address would come to hold all.
        """
        in_order = sorted(ready, key=lambda needs: self._backlog[needs][0][0])
        first = in_order[0]
        if rivals := [needs for needs in in_order if needs[1] & first[1]]:
            playing = Counter(running.needs for running in self._running.values())
            return min(rivals, key=playing.__getitem__)
        return first

    def _take(self, needs: Needs) -> tuple[int, Job]:
        first = self._backlog[needs].popleft()
        self._waiting -= 1
        if not self._backlog[needs]:
            del self._backlog[needs]
        return first

    def _put_back(self, job: Job, order: int, needs: Needs) -> None:
        self._backlog.setdefault(needs, deque()).appendleft((order, job))
        self._waiting += 1

    async def _loads(self, job: Job) -> list[Load]:
        """What each seat is likely to use at its address."""
        players = (self._executor.players[name] for name in job.agents)
        return [
            await self._rehearsals.load(job, p.config) if p.name in self._addresses else Load()
            for p in players
        ]

    async def _start(self, job: Job, order: int, needs: Needs) -> bool:
        loads = await self._loads(job)
        is_mismatched = job.id in self._mismatched
        # A `py:` player's calls are to models, so they can be replayed.
        afresh = job.agents if is_mismatched else self._stateful - self._classes
        journals = self._run_journal.journals(job, afresh)
        running = _Running(job, order, needs, list(zip(journals, loads, strict=True)))
        if self._makes_calls(needs) and not self._can_finish(running):
            return False
        self._mismatched.discard(job.id)
        place = journals[0].place
        place.order = order
        place.calls_left = sum(load.calls - journal.calls_made for journal, load in running.seats)
        place.expect(needs[0])
        self._busy.update(needs[1] or ([] if needs[0] else [None]))
        task = asyncio.create_task(self._play(job, journals))
        self._running[task] = running
        task.add_done_callback(self._end)
        return True

    def _can_finish(self, new: _Running) -> bool:
        """Whether the limits are likely to cover the rest of the running jobs, and this one."""
        budget = self._run_journal.budget
        if not budget.is_limited:
            return True
        others = [each for each in self._running.values() if self._makes_calls(each.needs)]
        if not others:
            return True
        calls = cost = 0.0
        for journal, load in (seat for each in (*others, new) for seat in each.seats):
            if load.calls:
                done = min(1, journal.calls_made / load.calls)
                calls += load.calls * (1 - done)
                # A conversation grows, so its later calls are the expensive ones.
                tokens = load.input_tokens, load.output_tokens
                cost += budget.likely_cost(journal.agent, load.calls, *tokens) * (1 - done**2)
            elif used := self._used.get(journal.agent):
                calls += max(0, used.calls / used.seats - journal.calls_made)
                cost += max(0, used.cost / used.seats - journal.spent)
        return budget.covers(calls, cost)

    async def _play(self, job: Job, journals: list[SeatJournal]) -> None:
        row = await self._executor.play(job, journals)
        assert row is not None
        add_record(self._run_journal.folder, row)
        if not self._stateful.isdisjoint(job.agents):
            remove_replies(self._run_journal.folder, job.id)
        for journal in journals:
            if journal.agent in self._classes:
                used = self._used.setdefault(journal.agent, _Use())
                used.seats, used.calls = used.seats + 1, used.calls + journal.calls_made
                used.cost += journal.spent
        self._progress.finished += 1
        if self._addresses or self._classes:
            self._progress.among_bots += self._needs(job.agents) == _NOTHING
        self._outages.note_finished(job)

    def _end(self, task: asyncio.Task[None]) -> None:
        running = self._running.pop(task)
        addresses, classes = running.needs
        self._busy.subtract(classes or ([] if addresses else [None]))
        self._ended.set()
        try:
            for journal, _ in running.seats:
                journal.close()
            if not task.cancelled() and (error := task.exception()):
                self._broke_off(running, error)
        except BaseException as error:
            self._failure = self._failure or error

    def _broke_off(self, running: _Running, error: BaseException) -> None:
        """Records why a job ended unfinished, or queues it again, or raises a fault of our own."""
        if isinstance(error, Outage):
            self._outages.note_outage(running.job, error, error.player in self._stateful)
        elif isinstance(error, Halted):
            self.reasons[str(error)] = None
            self._at_limit |= str(error) not in self._run_journal.down.values()
            if not self._makes_calls(running.needs):  # so it is the executor that cannot go on
                self._run_journal.halt(str(error))
        elif isinstance(error, WorkerLost):
            self._put_back(running.job, running.order, running.needs)
        elif isinstance(error, JournalMismatch):
            self._progress.note(
                f"{error}: some prompts have changed since their replies were stored, so those "
                "matches or episodes start again."
            )
            self._mismatched.add(running.job.id)
            remove_replies(self._run_journal.folder, running.job.id)
            self._put_back(running.job, running.order, running.needs)
        else:
            self._run_journal.halt(str(error))
            raise error

    async def _let_calls_land(self) -> None:
        """Waits for the paid calls in flight, and cancels jobs whose calls cannot be replayed."""
        if not isinstance(self._failure, InputError | None):
            return
        replayed = (self._addresses.keys() - self._stateful) | self._run_journal.accounts.keys()
        for task, running in self._running.items():
            if replayed.isdisjoint(running.job.agents):
                task.cancel()
        deadline = time.monotonic() + GRACE_SECONDS
        while self._running and self._run_journal.budget.in_flight and time.monotonic() < deadline:
            await asyncio.sleep(_TICK)


# A player that breaks off this many jobs in a row is given up.
MAX_OUTAGES = 5


class OutageTally:
    """Counts outages and gives up players. It adds to `reasons` why jobs were left unfinished."""

    def __init__(self, run_journal: RunJournal, reasons: dict[str, None]) -> None:
        self._run_journal, self._reasons = run_journal, reasons
        self._broken_before = broken_jobs(run_journal.folder)
        self._in_a_row: Counter[str] = Counter()
        # For each player and game, the jobs in a row that a content filter broke off.
        self._filtered: Counter[tuple[str, str]] = Counter()

    def rules_out(self, job: Job) -> bool:
        """Whether one of its players has been given up, altogether or in this game."""
        down, game = self._run_journal.down, _game_of(job)
        return any(name in down or self._filtered[name, game] >= MAX_OUTAGES for name in job.agents)

    def note_finished(self, job: Job) -> None:
        game = _game_of(job)
        for name in job.agents:
            self._in_a_row.pop(name, None)
            self._filtered.pop((name, game), None)

    def note_outage(self, job: Job, outage: Outage, is_agent: bool) -> None:
        """Stores an outage. A model's fatal one stops the run, and an agent's only its own jobs."""
        run_journal, name = self._run_journal, outage.player
        add_outage(run_journal.folder, job.id, outage)
        run_journal.progress.unrated += 1
        run_journal.progress.last_error = str(outage)
        # A job that fails every time must not keep a resumed run from reaching the others.
        is_new = job.id not in self._broken_before
        if isinstance(outage, Filtered):
            self._filtered[name, _game_of(job)] += is_new
            self._give_reason(f"{name} in {_game_of(job)}", outage)
            return
        self._in_a_row[name] += is_new
        if isinstance(outage, Fatal) and is_agent:
            run_journal.down.setdefault(name, str(outage))
        elif isinstance(outage, Fatal):
            run_journal.halt(str(outage))
        elif self._in_a_row[name] >= MAX_OUTAGES:
            run_journal.down.setdefault(
                name, f"{name} was given up after {MAX_OUTAGES} outages in a row"
            )
            self._reasons[run_journal.down[name]] = None
        self._give_reason(name, outage)

    def _give_reason(self, about: str, outage: Outage) -> None:
        if not any(reason.startswith(f"{about}: ") for reason in self._reasons):
            self._reasons[f"{about}: {outage.reason}"] = None


def _game_of(job: Job) -> str:
    return str(job.shape[0] if isinstance(job.shape, tuple) else job.shape)
