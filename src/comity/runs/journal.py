"""The journal of a run: it queues each call, sets money aside for it, and stores its reply.

players/caller.py lists the whole path of a call.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from uuid import uuid4

from comity.players.caller import Endpoints, Journal, Send
from comity.players.config import PlayerConfig
from comity.providers.call import (
    DROPS_SILENTLY,
    Call,
    Failure,
    Fatal,
    Halted,
    PlannedCall,
    Retry,
    Unpriced,
)
from comity.runs.budget import Budget, Hold
from comity.runs.jobs import PROBE_PREFIX, Playable
from comity.runs.prices import may_report_costs
from comity.runs.progress import PlayerProgress, Progress
from comity.runs.served_models import ServedModels
from comity.store import calls
from comity.store.calls import SeatKey
from comity.store.folder import RunFolder
from comity.store.records import packed_so_far, set_unfinished
from comity.store.request_log import RequestLog
from comity.store.runs import add_reply, replies_in
from comity.store.usage import usage_by_agent

_EXPECT_SECONDS = 0.5


@dataclass
class RunJournal:
    """What all the seats of a run share: its folder, its budget and its queues."""

    folder: RunFolder
    budget: Budget
    endpoints: Endpoints
    progress: Progress
    served: ServedModels
    # Why no more requests go out at all, once that is so, and the players to whom none do.
    halted: str | None = None
    down: dict[str, str] = field(default_factory=dict)
    # For each address, the calls that are queued, in flight, or waiting to be tried again.
    wanted: Counter[str] = field(default_factory=Counter)
    # Near the end of a run the longest jobs go first, or they would end it one call at a time.
    longest_first: bool = False
    # For each `py:` agent that calls models, the budget's name for each, by its settings.
    accounts: dict[str, dict[str, str]] = field(default_factory=dict)
    probed: set[str] = field(default_factory=set)
    # Is given each model that a `py:` agent calls, and raises if the run may not call it.
    vet: Callable[[PlayerConfig], None] | None = None

    def __post_init__(self) -> None:
        self.log = RequestLog(self.folder)
        refused = calls.refused_by_agent(self.folder)
        for name, used in usage_by_agent(self.folder).items():
            if used.calls:
                self.progress.players[name] = PlayerProgress(used.calls, refused[name], used.cost)

    def journals(self, job: Playable, afresh: Collection[str] = ()) -> list["SeatJournal"]:
        """Makes a journal for each seat. Agents in `afresh` replay none of their stored calls."""
        earlier = calls.last_attempts(self.folder, job.id)
        replies = replies_in(self.folder, job.id)
        journals, place = [], QueuePlace(self.wanted)
        for seat, agent in enumerate(job.agents):
            attempt = earlier[seat] + (agent in afresh) if seat in earlier else 0
            key = SeatKey(job.id, attempt, seat, agent)
            paid = calls.journalled(self.folder, key) if seat in earlier else {}
            journals.append(journal := SeatJournal(self, key, paid, place))
            journal.replies = replies.get(seat, ())
        return journals

    def account_of(self, agent: str, planned: PlannedCall) -> str:
        """The name under which the budget prices a call. Raises if the budget cannot hold it."""
        if (settings := planned.agents_model) is None:
            return agent
        accounts, budget = self.accounts.setdefault(agent, {}), self.budget
        if settings not in accounts:
            config = PlayerConfig.model_validate_json(settings)
            if self.vet is not None:
                self.vet(config)
            name = f"{config.name} in {agent}"
            accounts[settings] = f"{name} ({len(accounts)})" if name in budget.pricings else name
            budget.open_account(accounts[settings], agent, config)
            self.served.watch(accounts[settings], agent, config)
        account = accounts[settings]
        if budget.lacks_a_price(account) and not planned.is_probe:
            if account not in self.probed and may_report_costs(budget.pricings[account].config):
                raise Unpriced
            budget.refuse_unpriced([account])
        return account

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason


@dataclass
class QueuePlace:
    """What ranks a job's calls in the queues. Its seats share it, and the scheduler sets it."""

    wanted: Counter[str]
    order: int = 0
    calls_left: float = 0
    expected: set[str] = field(default_factory=set)

    def expect(self, addresses: Collection[str]) -> None:
        """Counts a first call ahead, or a thousand jobs would start before any had made one.

        Not for long: the job may be waiting for a slow player, and must not keep others out.
        """
        self.expected.update(addresses)
        self.wanted.update(addresses)
        for address in addresses:
            asyncio.get_running_loop().call_later(_EXPECT_SECONDS, self.stop_expecting, address)

    def stop_expecting(self, address: str) -> None:
        if address in self.expected:
            self.expected.remove(address)
            self.wanted[address] -= 1


class SeatJournal(Journal):
    """One seat's calls in a run: those that the folder holds already, and each new one."""

    def __init__(
        self, run_journal: RunJournal, seat: SeatKey, paid: Mapping[int, Call], place: QueuePlace
    ) -> None:
        super().__init__(run_journal.endpoints)
        self.paid, self.agent, self.place = paid, seat.agent, place
        self._run_journal, self._seat = run_journal, seat
        made = [call for call in paid.values() if not call.is_response]
        self.calls_made, self.spent = len(made), sum(call.cost or 0 for call in made)
        self._wants: str | None = None

    async def call(self, number: int, planned: PlannedCall, send: Send) -> Call:
        """Checks the limits, sets money aside, sends one request, prices it and stores it."""
        run, budget = self._run_journal, self._run_journal.budget
        self._refuse_if_halted()
        account, seat = run.account_of(self.agent, planned), self._seat
        if planned.is_probe:  # it is part of no match
            seat = SeatKey(f"{PROBE_PREFIX}{uuid4().hex}", 0, 0, self.agent)
        self._want(planned.address)
        # Calls that queued before the order changed still go first.
        rank = (1, -self.place.calls_left) if run.longest_first else (0, self.place.order)
        request = next(run.log.ids)
        while True:
            async with run.endpoints[planned.address].slot(planned.requests_per_minute, rank):
                self._refuse_if_halted()
                if hold := budget.hold(account, planned):
                    call = await self._send(request, seat, hold, planned, send)
                    break
            # Requests in flight hold the money. It then queues again, to keep to the rate limit.
            await budget.next_settlement()
            self._refuse_if_halted()
        # The slot is free by now, so this shares its commit with the request that takes it over.
        budget.settle(hold, call)
        self._note_reply(call)
        if planned.is_probe:
            run.probed.add(account)
        await run.log.add_reply(request, seat, hold.terms, number, call)
        # Only now, or the address would look idle during the commit, and another job would start.
        self._want(None)
        return call

    async def keep(self, number: int, reply: str) -> None:
        add_reply(self._run_journal.folder, self._seat.job, self._seat.seat, number, reply)

    async def responded(self, number: int, response: Call) -> None:
        await self._run_journal.log.add_response(self._seat, number, response)

    async def refused(self, number: int | None, reason: str) -> None:
        run = self._run_journal
        if number is None or calls.refuse_reply(run.folder, self._seat, number, reason):
            run.progress.of(self.agent).invalid += 1

    async def show(self, record: Callable[[], object]) -> None:
        self.show_packed(*packed_so_far(record()))

    def show_packed(self, kind: str, packed: bytes) -> None:
        set_unfinished(self._run_journal.folder, self._seat.job, kind, packed)

    def close(self) -> None:
        """Stops counting the seat at any address, once its job has ended."""
        for address in tuple(self.place.expected):
            self.place.stop_expecting(address)
        self._want(None)

    async def _send(
        self, request: int, seat: SeatKey, hold: Hold, planned: PlannedCall, send: Send
    ) -> Call:
        """Sends a request and prices its reply, or else settles and stores its failure."""
        run, is_sent = self._run_journal, False
        try:
            # Stored before it is sent, so that its hold outlives a kill.
            await run.log.add_request(request, seat, hold.terms)
            is_sent = True
            call = await send(hold.output_tokens)
            run.served.check(hold.agent, seat.job, call)
            return run.budget.pricings[hold.agent].priced(call)
        except Failure as failure:
            if isinstance(failure, Fatal) and not planned.stateful:
                run.halt(f"{self.agent}: {failure.reason}")
            self._record_failure(request, hold, failure)
            raise
        except BaseException:
            self._record_failure(request, hold, Failure("abandoned", billed=is_sent))
            raise

    def _want(self, address: str | None) -> None:
        """Notes the address where this seat has a call open, if any."""
        if self._wants is not None:
            self._run_journal.wanted[self._wants] -= 1
        if address is not None:
            self._run_journal.wanted[address] += 1
            self.place.stop_expecting(address)
        self._wants = address

    def _note_reply(self, call: Call) -> None:
        self.calls_made, self.spent = self.calls_made + 1, self.spent + (call.cost or 0)
        self._run_journal.progress.of(self.agent).add(1, call.cost)
        self.place.calls_left -= 1
        for note in _notes_on(call):
            self._run_journal.progress.note(f"{self.agent}: {note}.")

    def _record_failure(self, request: int, hold: Hold, failure: Failure) -> None:
        """Prices and stores a request that brought no usable reply."""
        run = self._run_journal
        call = failure.call and run.budget.pricings[hold.agent].priced(failure.call)
        if call and call.cost is None and call.output_tokens is None:
            call = None
        if isinstance(failure, Retry) and failure.needs_room:
            run.budget.give_more_room(hold)
        run.budget.settle(hold, call, failure.billed)
        if call:
            run.progress.of(self.agent).add(0, call.cost)
        run.progress.errors += 1
        run.progress.last_error = f"{self.agent}: {failure.reason}"
        run.log.add_failure(request, Failure(failure.reason, failure.billed, call))

    def _refuse_if_halted(self) -> None:
        if reason := self._run_journal.halted or self._run_journal.down.get(self.agent):
            raise Halted(reason)


def _notes_on(call: Call) -> list[str]:
    """What the user should be told about how this call was made."""
    settings = call.settings
    notes = []
    if "adapted" in settings:
        from comity.providers.request import ADAPTATIONS  # a run among bots spares the import

        notes += [ADAPTATIONS[name].note for name in settings["adapted"]]
    if "dropped" in settings:
        notes.append("its context is full, so the oldest turns of its conversation are left out")
    if "silent_overflow" in settings:
        notes.append(DROPS_SILENTLY)
    if "list_prices" in settings:
        notes.append(f"its cost is worked out from {settings['list_prices']}")
    return notes
