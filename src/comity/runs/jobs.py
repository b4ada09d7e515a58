"""A job is one match or one market episode. This module describes jobs, and plays one."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from comity.match import AnyRequest, Reply, Request
from comity.match.referee import Referee
from comity.match.request import RunKind
from comity.players.base import BotSeat, Player, Seat
from comity.players.caller import Journal
from comity.players.config import PlayerConfig
from comity.providers.call import Halted, Outage, Topic
from comity.seeds import identify
from comity.store.folder import RunFolder
from comity.store.records import RecordRow, record_row

PROBE_PREFIX = "probe-"
# The record of a match in play is stored after a round, but no more often than this.
SHOW_SECONDS = 0.5
# The planned length of a run that has yet to settle.
OPEN_ENDED = 2**62


class Playable(Protocol):
    """A job or a probe. It is plain data, so that it can be sent to another process."""

    @property
    def id(self) -> str:
        """A hash of all that decides the outcome, and so not of concurrency, keys or timeouts."""

    @property
    def agents(self) -> tuple[str, ...]:
        """The players' names in seat order, which is that of the arguments of `play` too."""

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> object:
        """Plays it and returns its record, or None if it has no result but its calls."""


class Job(Playable, Protocol):
    @property
    def shape(self) -> Hashable:
        """A key shared by jobs of about as many calls and tokens. The game or task is first."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A player's first call. It is journalled like any other, so a folder pays for it once."""

    id: str
    agents: tuple[str, ...]

    @classmethod
    def of(cls, config: PlayerConfig) -> "Probe":
        return cls(f"{PROBE_PREFIX}{identify(config.name, config.identity)}", (config.name,))

    async def play(self, players: Sequence[Player], journals: Sequence[Journal]) -> None:
        journals[0].topic = Topic("probe")
        await players[0].probe(journals[0])


# A job of some shape, and how many seats each agent takes in all the jobs of that shape.
Census = Iterable[tuple[Job, Mapping[str, float]]]


# For each player, the part of a series of setups that it is to play.
Stretches = Mapping[str, range]


def _record_nothing(folder: RunFolder) -> None:
    """Writes nothing. It is not a lambda, so that `Work` can be pickled."""


@dataclass(frozen=True)
class Work:
    """All the jobs of a run, and who plays them.

    `settings` is what a resumed run may not change; the folder keeps it under `name`. `census` is
    for a plan whose first jobs are no fair sample of it.
    """

    part: RunKind
    settings: Mapping[str, Any]
    players: Sequence[PlayerConfig]
    jobs: Callable[[], Iterable[Job]]
    total: int
    census: Callable[[], Census] | None = None
    is_exam: bool = False
    # Writes what else the folder must know of the run, once it is sure to begin.
    record_plan: Callable[[RunFolder], None] = _record_nothing
    # For a run that plays until it is settled: its margin, and what gives the next batch once
    # these jobs are finished. That gives None if the run is settled, or raises `StoppedShort`.
    margin: float | None = None
    following: "Callable[[RunFolder], Work | None] | None" = None
    # Also for such a run: its jobs so far, and about as many more as level players would take.
    foreseen: "Callable[[], Work] | None" = None
    # For jobs that play rounds of stored matches again: the folder of those matches.
    branches_of: Path | None = None

    @property
    def name(self) -> str:
        return "branches" if self.branches_of else "exam" if self.is_exam else self.part

    @property
    def unit(self) -> str:
        return {"market": "episodes", "branches": "branches"}.get(self.name, "matches")


async def played(
    job: Playable, players: Mapping[str, Player], journals: Sequence[Journal]
) -> RecordRow | None:
    """Plays a job and returns its row for the folder. Every executor calls this."""
    started = time.monotonic()
    record = await job.play([players[name] for name in job.agents], journals)
    return None if record is None else record_row(job.id, record, time.monotonic() - started)


class MatchLog:
    """Tells each seat's journal what it is asked and why a reply is refused, and shows the match.

    `journals` are in seat order, and `record` gives the record so far.
    """

    def __init__(
        self, match: Referee[Any], journals: Sequence[Journal], record: Callable[[], object]
    ) -> None:
        self._journals, self._record = dict(zip(match.players, journals, strict=True)), record
        self._asked: Counter[str] = Counter()
        self._shown_round, self._next_showing = 0, 0.0

    async def asking(self, name: str, request: AnyRequest) -> None:
        journal = self._journals[name]
        if isinstance(request, Request):
            number, turn = request.view.played + 1, request.turn
        else:
            number, turn = request.observation.step_number + 1, self._asked[name]
        # On a later try, a stateful player's earlier replies are played in place of its new ones.
        is_used = self._asked[name] >= len(journal.replies)
        journal.topic = Topic(request.kind, number, turn if is_used else None)
        journal.last_call = None
        self._asked[name] += 1
        if number > self._shown_round and (now := time.monotonic()) >= self._next_showing:
            self._shown_round, self._next_showing = number, now + SHOW_SECONDS
            await journal.show(self._record)

    async def broken_off(self) -> None:
        await self._journals[next(iter(self._asked))].show(self._record)

    async def refused(self, name: str, reasons: Sequence[str]) -> None:
        journal = self._journals[name]
        if journal.topic.turn is not None:
            await journal.refused(journal.last_call, " ".join(reasons))


async def play_match(
    match: Referee[Any],
    seats: Sequence[Seat | None],
    log: MatchLog | None = None,
    until: Callable[[], bool] = lambda: False,
) -> None:
    """Asks the seats until the match ends, waits only for seats given as None, or `until` holds.

    When a seat fails, calls in flight are allowed to land first, since they are paid for.
    """
    seated = {name: seat for name, seat in zip(match.players, seats, strict=True) if seat}
    bots = {name: seat for name, seat in seated.items() if isinstance(seat, BotSeat)}
    remote = [name for name in seated if name not in bots]
    asking: dict[str, asyncio.Task[Reply]] = {}

    async def ask(name: str, request: AnyRequest) -> Reply:
        if log:
            await log.asking(name, request)
        return await seated[name].reply(request)

    async def submit(name: str, reply: Reply) -> None:
        before = len(match.reasons_refused)
        match.submit(name, reply)
        if log and (reasons := match.reasons_refused[before:]):
            await log.refused(name, reasons)

    try:
        while True:
            while not until() and (
                idle := [n for n in match.pending if n in seated and n not in asking]
            ):
                for name in idle:
                    request = match.pending[name]
                    if name in bots:  # a task would cost more than the bot does
                        match.submit(name, bots[name].answer(request))
                    elif len(remote) == 1 or (len(idle) == 1 and not asking):  # nothing to overlap
                        await submit(name, await ask(name, request))
                    else:
                        asking[name] = asyncio.create_task(ask(name, request))
            if not asking:
                break
            await asyncio.wait(asking.values(), return_when=asyncio.FIRST_COMPLETED)
            for name in [name for name, task in asking.items() if task.done()]:
                await submit(name, asking.pop(name).result())
    except asyncio.CancelledError:
        for task in asking.values():
            task.cancel()
        raise
    except (Outage, Halted):
        if log:
            await log.broken_off()
        raise
    finally:
        await asyncio.gather(*asking.values(), return_exceptions=True)
    if match.done:
        await asyncio.gather(*(seated[name].leave(match.situation(name)) for name in remote))
