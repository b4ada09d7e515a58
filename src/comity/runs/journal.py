"""The journal of a run: it queues each call, sets money aside for it, and stores its reply."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from uuid import uuid4

from comity.players.caller import Endpoints, Journal, Rank, Send
from comity.players.config import PlayerConfig
from comity.players.conversation import DROPS_SILENTLY
from comity.providers.call import Call, Failure, Fatal, Halted, Outage, PlannedCall, Retry, Unpriced
from comity.providers.request import ADAPTATIONS
from comity.runs.budget import Budget, Hold
from comity.runs.jobs import PROBE_PREFIX, Playable
from comity.runs.prices import may_report_costs
from comity.runs.progress import PlayerProgress, Progress
from comity.runs.served_models import ServedModels
from comity.store import calls
from comity.store.calls import SeatKey
from comity.store.folder import RunFolder
from comity.store.records import packed_so_far, set_unfinished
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
    served: ServedModels | None = None
    # Why no more requests go out at all, once that is so, and the players to whom none do.
    halted: str | None = None
    down: dict[str, str] = field(default_factory=dict)
    # For each address, the calls that are queued, in flight, or waiting to be tried again.
    wanted: Counter[str] = field(default_factory=Counter)
    # Near the end of a run the longest seats go first, or they would end it one call at a time.
    longest_first: bool = False
    # For each `py:` agent that calls models, the budget's name for each, by its settings.
    accounts: dict[str, dict[str, str]] = field(default_factory=dict)
    probed: set[str] = field(default_factory=set)
    # Raises if the run may not call such a model.
    vet: Callable[[PlayerConfig], None] | None = None

    def __post_init__(self) -> None:
        refused = calls.refused_by_agent(self.folder)
        for name, used in usage_by_agent(self.folder).items():
            if used.calls:
                self.progress.players[name] = PlayerProgress(used.calls, refused[name], used.cost)

    def journals(self, job: Playable, afresh: Collection[str] = ()) -> list["SeatJournal"]:
        """One for each seat. Those of the agents in `afresh` replay none of their stored calls."""
        earlier = calls.last_attempts(self.folder, job.id)
        replies = replies_in(self.folder, job.id)
        journals = []
        for seat, agent in enumerate(job.agents):
            attempt = earlier[seat] + (agent in afresh) if seat in earlier else 0
            key = SeatKey(job.id, attempt, seat, agent)
            paid = calls.journalled(self.folder, key) if seat in earlier else {}
            journals.append(journal := SeatJournal(self, key, paid))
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
            if self.served is not None:
                self.served.watch(accounts[settings], agent, config)
        account = accounts[settings]
        if budget.lacks_a_price(account) and not planned.is_probe:
            if account not in self.probed and may_report_costs(budget.pricings[account].config):
                raise Unpriced
            budget.refuse_unpriced([account])
        return account

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason


class SeatJournal(Journal):
    """One seat's calls in a run: those that the folder holds already, and each new one."""

    def __init__(self, run_journal: RunJournal, seat: SeatKey, paid: Mapping[int, Call]) -> None:
        super().__init__(run_journal.endpoints)
        self.paid, self.agent = paid, seat.agent
        self._run_journal, self._seat = run_journal, seat
        made = [call for call in paid.values() if not call.is_response]
        self.calls_made, self.spent = len(made), sum(call.cost or 0 for call in made)
        # Set by the scheduler: the job's place in the plan, and what this seat is likely to take.
        self.order, self.calls_expected = 0, 0.0
        self._wants: str | None = None
        self._has_asked = False

    def want(self, address: str | None) -> None:
        """The address where this seat has a call open, if any."""
        if self._wants is not None:
            self._run_journal.wanted[self._wants] -= 1
        if address is not None:
            self._run_journal.wanted[address] += 1
        self._wants = address

    def expect(self, address: str) -> None:
        """Counts its first call ahead, or a thousand jobs would start before any had made one.

        Not for long: the seat may be waiting for a slow player, and must not keep others out.
        """
        self.want(address)
        asyncio.get_running_loop().call_later(_EXPECT_SECONDS, self._stop_expecting)

    async def call(self, number: int, planned: PlannedCall, send: Send) -> Call:
        """Checks the limits, sets money aside, sends one request, prices it and records it."""
        run, budget, folder = self._run_journal, self._run_journal.budget, self._run_journal.folder
        self._refuse_if_halted()
        account, seat = run.account_of(self.agent, planned), self._seat
        if planned.is_probe:  # it is part of no match
            seat = SeatKey(f"{PROBE_PREFIX}{uuid4().hex}", 0, 0, self.agent)
        self._has_asked = True
        self.want(planned.address)
        endpoint, rank = run.endpoints[planned.address], self._rank()
        while True:
            async with endpoint.slot(planned.requests_per_minute, rank):
                self._refuse_if_halted()
                if hold := budget.hold(account, planned):
                    # Stored before it is sent, so that its hold outlives a kill.
                    request = calls.add_request(folder, seat, hold.terms)
                    try:
                        call = await send(hold.output_tokens)
                        if run.served is not None:
                            run.served.check(account, seat.job, call)
                        call = budget.pricings[account].priced(call)
                        calls.answer_request(folder, request, seat, number, call)
                    except BaseException as error:
                        self._record_failure(request, hold, _failure(error, planned))
                        raise
                    budget.settle(hold, call)
                    self._note_reply(call)
                    if planned.is_probe:
                        run.probed.add(account)
                    return call
            # Requests in flight hold the money. It then queues again, to keep to the rate limit.
            await budget.next_settlement()
            self._refuse_if_halted()

    async def keep(self, number: int, reply: str) -> None:
        add_reply(self._run_journal.folder, self._seat.job, self._seat.seat, number, reply)

    async def responded(self, number: int, response: Call) -> None:
        calls.add_response(self._run_journal.folder, self._seat, number, response)

    async def refused(self, number: int | None, reason: str) -> None:
        run = self._run_journal
        if number is None or calls.refuse_reply(run.folder, self._seat, number, reason):
            run.progress.of(self.agent).invalid += 1

    async def show(self, record: Callable[[], object]) -> None:
        self.show_packed(*packed_so_far(record()))

    def show_packed(self, kind: str, packed: bytes) -> None:
        set_unfinished(self._run_journal.folder, self._seat.job, kind, packed)

    def close(self) -> None:
        """The job has ended, so the seat wants no more calls."""
        self.want(None)

    def _rank(self) -> Rank:
        """Its place in the queue. Calls that queued before the order changed still go first."""
        if self._run_journal.longest_first:
            return 1, self.calls_made - self.calls_expected
        return 0, self.order

    def _note_reply(self, call: Call) -> None:
        self.calls_made, self.spent = self.calls_made + 1, self.spent + (call.cost or 0)
        self._run_journal.progress.of(self.agent).add(1, call.cost)
        self.want(None)
        for note in _notes_on(call):
            self._run_journal.progress.note(f"{self.agent}: {note}.")

    def _record_failure(self, request: int, hold: Hold, failure: Failure) -> None:
        """Prices and stores a request that brought no usable reply."""
        run, said = self._run_journal, f"{self.agent}: {failure.reason}"
        if failure.fatal:
            run.halt(said)
        call = failure.call and run.budget.pricings[hold.agent].priced(failure.call)
        if call and call.cost is None and call.output_tokens is None:
            call = None
        if failure.needs_room:
            run.budget.give_more_room(hold)
        run.budget.settle(hold, call, failure.billed)
        if call:
            run.progress.of(self.agent).add(0, call.cost)
        run.progress.errors += 1
        run.progress.last_error = said
        calls.fail_request(run.folder, request, replace(failure, call=call))

    def _stop_expecting(self) -> None:
        if not self._has_asked:
            self.want(None)

    def _refuse_if_halted(self) -> None:
        if reason := self._run_journal.halted or self._run_journal.down.get(self.agent):
            raise Halted(reason)


def _failure(error: BaseException, planned: PlannedCall) -> Failure:
    """Says what an error means for the bill and for the run."""
    if isinstance(error, Retry):
        return error.failure
    if isinstance(error, Outage):
        is_fatal = isinstance(error, Fatal) and not planned.stateful
        return Failure(error.reason, error.call is not None, call=error.call, fatal=is_fatal)
    return Failure("abandoned")


def _notes_on(call: Call) -> list[str]:
    """What the user should be told about how this call was made."""
    settings = call.settings
    notes = [ADAPTATIONS[name].note for name in settings.get("adapted", ())]
    if "dropped" in settings:
        notes.append("its context overflows, so old talk is dropped")
    if "silent_overflow" in settings:
        notes.append(DROPS_SILENTLY)
    if "list_prices" in settings:
        notes.append(f"its cost is worked out from {settings['list_prices']}")
    return notes
