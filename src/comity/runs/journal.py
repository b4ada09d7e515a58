"""The journal of a run: it queues each call, sets money aside for it, and stores its reply."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from comity.players.conversation import DROPS_SILENTLY
from comity.providers.call import Call, Failure, PlannedCall
from comity.providers.journal import Journal
from comity.providers.outages import Fatal, Halted
from comity.providers.rate_limit import Endpoints
from comity.providers.request import ADAPTATIONS
from comity.runs.budget import Budget, Hold
from comity.runs.jobs import Playable
from comity.runs.progress import Progress
from comity.runs.served_models import ServedModels
from comity.store import calls
from comity.store.calls import SeatKey
from comity.store.folder import RunFolder
from comity.store.runs import add_reply, replies_in

_EXPECT_SECONDS = 0.5


@dataclass
class RunJournal:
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

    def journals(self, job: Playable, afresh: Collection[str] = ()) -> list["SeatJournal"]:
        """One for each seat. Those of the agents in `afresh` replay none of their stored calls."""
        earlier = calls.last_attempts(self.folder, job.id)
        replies = replies_in(self.folder, job.id) if afresh else {}
        journals = []
        for seat, agent in enumerate(job.agents):
            attempt = earlier[seat] + (agent in afresh) if seat in earlier else 0
            key = SeatKey(job.id, attempt, seat, agent)
            paid = calls.journalled(self.folder, key) if seat in earlier else {}
            journals.append(journal := SeatJournal(self, key, paid))
            journal.replies = replies.get(seat, ())
        return journals

    def halt(self, reason: str) -> None:
        self.halted = self.halted or reason


class SeatJournal(Journal):
    def __init__(self, run_journal: RunJournal, seat: SeatKey, paid: Mapping[int, Call]) -> None:
        super().__init__(run_journal.endpoints)
        self.paid, self.agent = paid, seat.agent
        self._run_journal, self._seat = run_journal, seat
        self.calls_made = len(paid)
        # Set by the scheduler: the job's place in the plan, and what this seat is likely to take.
        self.order, self.calls_expected = 0, 0.0
        self._wants: str | None = None
        self._has_asked = False
        self._request: tuple[int, Hold] | None = None

    def recall(self, number: int) -> Call | None:
        return self.paid.get(number)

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

    async def admit(self, planned: PlannedCall) -> int | None:
        run_journal = self._run_journal
        self._refuse_if_halted()
        self._has_asked = True
        self.want(planned.address)
        # Calls that queued before the order changed still go first, or they would go last.
        calls_left = self.calls_expected - self.calls_made
        self.rank = (1, -calls_left) if run_journal.longest_first else (0, self.order)
        try:
            while True:
                await super().admit(planned)
                self._refuse_if_halted()
                if (hold := run_journal.budget.hold(self.agent, planned)) is not None:
                    break
                # It queues again after waiting for money, or it would escape the rate limit.
                super().release()
                await run_journal.budget.next_settlement()
                self._refuse_if_halted()
            self._request = calls.add_request(run_journal.folder, self._seat, hold.terms), hold
        except BaseException:
            super().release()
            raise
        return hold.output_tokens

    async def write(self, number: int, call: Call) -> None:
        assert self._request is not None
        run_journal, (request, hold) = self._run_journal, self._request
        try:
            if run_journal.served is not None:
                run_journal.served.check(self.agent, self._seat.job, call)
        except Fatal as change:
            self.release(Failure(change.reason, call=call, fatal=True))
            raise
        call = run_journal.budget.pricings[self.agent].priced(call)
        calls.answer_request(run_journal.folder, request, self._seat, number, call)
        self._request = None
        run_journal.budget.settle(hold, call)
        self.calls_made += 1
        self.want(None)
        for note in _notes_on(call):
            run_journal.progress.note(f"{self.agent}: {note}.")

    async def keep(self, number: int, reply: str) -> None:
        add_reply(self._run_journal.folder, self._seat.job, self._seat.seat, number, reply)

    def release(self, failure: Failure | None = None) -> None:
        run_journal, unanswered, self._request = self._run_journal, self._request, None
        if failure is not None and failure.fatal:
            run_journal.halt(f"{self.agent}: {failure.reason}")
        super().release(failure)
        if unanswered is None or failure is None:
            return
        call = failure.call and run_journal.budget.pricings[self.agent].priced(failure.call)
        if call and call.cost is None and call.output_tokens is None:
            call = None
        if failure.needs_room:
            run_journal.budget.give_more_room(unanswered[1])
        run_journal.budget.settle(unanswered[1], call, failure.billed)
        run_journal.progress.errors += 1
        run_journal.progress.last_error = f"{self.agent}: {failure.reason}"
        calls.fail_request(run_journal.folder, unanswered[0], replace(failure, call=call))

    def close(self) -> None:
        """The job has ended, perhaps on a worker that was lost with a request in flight."""
        self.want(None)
        self.release(Failure("abandoned"))

    def _stop_expecting(self) -> None:
        if not self._has_asked:
            self.want(None)

    def _refuse_if_halted(self) -> None:
        if reason := self._run_journal.halted or self._run_journal.down.get(self.agent):
            raise Halted(reason)


def _notes_on(call: Call) -> list[str]:
    """What the user should be told about how this call was made."""
    settings = call.settings
    notes = [ADAPTATIONS[name] for name in settings.get("adapted", ())]
    if "dropped" in settings:
        notes.append("its context overflows, so old talk is dropped")
    if "silent_overflow" in settings:
        notes.append(DROPS_SILENTLY)
    if "list_prices" in settings:
        notes.append(f"its cost is worked out from {settings['list_prices']}")
    return notes
