"""Plans a run batch by batch, from what its folder holds: to settle it, or to take in a player.

A batch is stored before it is played, and the next is planned only once all its jobs are finished.
It then depends on nothing but the settings and the earlier results, so a run gives the same matches
at any concurrency, and after a kill.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any, Self

from comity.errors import InputError, StoppedShort
from comity.exam import find_suite
from comity.exam.suites import MAX_MATCHES as MAX_EXAM_MATCHES
from comity.ratings.reading import RepeatedReader
from comity.runs.arena import MatchJob, MatchJobs, arena_work, fixed_settings
from comity.runs.board import FIRST_BLOCKS, Board, BoardBatch, Slot
from comity.runs.config import MAX_MATCHES, Plan, Tournament
from comity.runs.exam import ExamRun, exam_work
from comity.runs.jobs import Census, Stretches, Work
from comity.runs.market import MAX_EPISODES, MarketRun, market_work
from comity.runs.plan import (
    Block,
    matches_by_size,
    matches_of_block,
    planned_blocks,
)
from comity.runs.resume import own_folder
from comity.runs.settling import GROWTH, margin_of, margins_in, results_to_settle
from comity.store.batches import StoredBatch, store_batches, stored_batches, touched_jobs
from comity.store.folder import RunFolder, reading
from comity.store.runs import exam_lengths, set_planned, settings_of, stored_runs

# A dry run counts no further than this many jobs beyond those that are planned.
MOST_FORESEEN = 20_000
# The search for a folder's jobs ends this many blocks, or first batches, past the last one found.
_BLOCKS_AHEAD, _STEPS_AHEAD = 5_000, 5
_FIRST_EPISODES = 10


@dataclass(frozen=True)
class _HeldRun:
    """What a folder holds of a run. `touched` are the ids of its finished and begun jobs."""

    has_run: bool = False
    batches: Sequence[StoredBatch] = ()
    touched: Collection[str] = ()


def work_in(path: Path, plan: Plan, work: Work, dry_run: bool = False) -> Work:
    """The plan's jobs in this folder: `work` itself, unless the run goes in batches.

    For a dry run of a plan that settles, they are about as many as equal players would take.
    """
    batches: _Batches
    if isinstance(plan, Tournament) and not plan.against:
        first = _first_tournament(path, plan)
        if not (plan.until_settled or first.names != plan.names or _has_batches(path)):
            return work
        held = _held_in(path, replace(work, settings=fixed_settings(first)))
        batches = _BoardBatches.resumed(plan, first, held)
    elif plan.until_settled:
        batches = _Series.resumed(plan, _held_in(path, work))
    else:
        return work
    if not plan.until_settled:
        return batches.work()
    return batches.expected() if dry_run else batches.settling()


def stretches_in(folder: RunFolder, plan: ExamRun | MarketRun) -> Stretches:
    """The part of the exam or the market that is the result of this plan's run."""
    if not plan.until_settled:
        return plan.stretches()
    kind = "exam" if isinstance(plan, ExamRun) else "market"
    series = _Series.resumed(plan, _HeldRun(batches=stored_batches(folder, kind)))
    lengths = series.lengths_in_limit()
    if isinstance(plan, ExamRun):  # only whole batches count
        whole = min(exam_lengths(folder).get(name, series.first) for name in plan.names)
        lengths = {name: min(length, whole) for name, length in lengths.items()}
    return {name: range(length) for name, length in lengths.items()}


def _first_tournament(path: Path, plan: Tournament) -> Tournament:
    """The plan with only those of its players with whom the folder began, at its default length."""
    stored = stored_runs(path).get("arena")
    names = stored.settings["players"] if stored else plan.names
    players = tuple(each for each in plan.players if each.name in names)
    is_joined = len(players) == len(names) and not (stored and stored.settings.get("against"))
    return plan.model_copy(
        update={"players": players if is_joined else plan.players, "matches": None}
    )


def _has_batches(path: Path) -> bool:
    """A folder that cannot be read has none: writing to it says why."""
    with suppress(InputError, OSError), reading(path) as folder:
        return bool(stored_batches(folder, "arena"))
    return False


def _held_in(path: Path, work: Work) -> _HeldRun:
    with own_folder(path, work) as folder:
        if folder is None:
            return _HeldRun()
        has_run = settings_of(folder, work.name) is not None
        return _HeldRun(has_run, stored_batches(folder, work.name), touched_jobs(folder))


class _Batches(ABC):
    """The batches of a run so far."""

    plan: Plan

    @abstractmethod
    def work(self, after: Self | None = None) -> Work:
        """The jobs within the run's limit: all, or those that were added `after` earlier ones."""

    @abstractmethod
    def extended(self, unsure: Collection[str]) -> Self:
        """These and one more batch, for the players whose place is not settled."""

    @abstractmethod
    def lengthened(self, results: int) -> Self:
        """These and enough more to give each player about so many results."""

    def finish(self, folder: RunFolder) -> None:  # noqa: B027
        """Called once all the jobs so far are finished, to store what only then is true."""

    def settling(
        self, after: Self | None = None, before: int = 0, reader: RepeatedReader | None = None
    ) -> Work:
        """`work`, with the rule that plans the next batch. `before` counts the earlier jobs."""
        work = self.work(after)
        following = partial(self._following, work, before + work.total, reader or RepeatedReader())
        margin = margin_of(self.plan)
        return replace(work, margin=margin, following=following, foreseen=self.expected)

    def expected(self) -> Work:
        """These jobs, and about as many more as equal players would take to settle."""
        margin = margin_of(self.plan)
        results = results_to_settle(self.work().name, len(self.plan.players), margin)
        return replace(self.lengthened(results).work(), margin=margin)

    def _following(
        self, work: Work, total: int, reader: RepeatedReader, folder: RunFolder
    ) -> Work | None:
        self.finish(folder)
        margins = margins_in(reader.read(folder), self.plan)
        unsure = [name for name, reached in margins.items() if reached > margin_of(self.plan)]
        if unsure and (later := self.extended(unsure).settling(self, total, reader)).total:
            return later
        work.record_plan(folder)
        if unsure:
            raise StoppedShort(f"it has played all that --{work.unit} allows. Raise that to go on.")
        set_planned(folder, work.name, total)
        return None


@dataclass(frozen=True)
class _BoardBatches(_Batches):
    """A tournament's batches. `limit` is the most matches that the folder may hold."""

    plan: Tournament
    board: Board
    settings: Mapping[str, Any]
    limit: int

    @classmethod
    def resumed(cls, plan: Tournament, first: Tournament, held: _HeldRun) -> Self:
        """The stored batches, and those after them that depend on no result."""
        if held.batches and (missing := sorted({*held.batches[-1].players} - {*plan.names})):
            raise InputError(
                f"This run folder's tournament has the player {missing[0]}, who is not named now. "
                "Name all its players again, and any new ones, or pick another --out."
            )
        board, limit = _stored_board(plan, first, held), plan.limit or MAX_MATCHES
        was_full = limit <= board.before_last_join.match_count
        if plan.until_settled:
            is_changed = not board.batches[-1].blocks
            if is_changed and was_full:
                raise InputError(
                    f"This run folder already holds {board.match_count:,} matches, so none are "
                    "left for a new player. Raise --matches, which counts the whole folder."
                )
            if not board.match_count or (is_changed and board.has_newcomer):
                board = board.toward_settled(plan.names)
            return cls(plan, board, fixed_settings(first), limit)
        board = board.caught_up()
        if plan.matches is None:
            seats = sum(size * n for size, n in matches_by_size(first).items())
            short = board.matches_short_of(seats / len(first.players))
        else:
            short = plan.matches - board.match_count
        board = board.lengthened(short) if short > 0 else board
        # The same command with one more player means that it should play.
        return cls(plan, board, fixed_settings(first), MAX_MATCHES if was_full else limit)

    def work(self, after: Self | None = None) -> Work:
        start = min(after.board.match_count, self.limit) if after else 0
        total = min(self.board.match_count, self.limit) - start
        batches = self.board.batches[len(after.board.batches) if after else 0 :]
        jobs = partial(self._jobs, batches, total)
        work = Work("arena", self.settings, self.plan.players, jobs, total)
        return replace(work, census=partial(self._census, batches, total), record_plan=self._store)

    def extended(self, unsure: Collection[str]) -> Self:
        return replace(self, board=self.board.toward_settled(unsure))

    def lengthened(self, results: int) -> Self:
        board = self.board.caught_up()
        short = min(board.matches_short_of(results), self.limit - board.match_count, MOST_FORESEEN)
        return replace(self, board=board.lengthened(short) if short > 0 else board)

    def _jobs(self, batches: Sequence[BoardBatch], total: int) -> Iterator[MatchJob]:
        jobs_of = _block_jobs(self.plan)
        jobs = (job for batch in batches for block in batch.blocks for job in jobs_of(block))
        return islice(jobs, total)

    def _census(self, batches: Sequence[BoardBatch], total: int) -> Census:
        """Counts every match, since the first ones are no sample of a new player's."""
        blocks = (b for batch in batches for b in batch.blocks for _ in range(b.match_count))
        examples: dict[Slot, Block] = {}
        seats: defaultdict[Slot, Counter[str]] = defaultdict(Counter)
        for block in islice(blocks, total):
            examples[block.game, len(block.agents)] = block
            seats[block.game, len(block.agents)].update(block.agents)
        jobs_of = _block_jobs(self.plan)
        return [(jobs_of(block)[0], seats[slot]) for slot, block in examples.items()]

    def _store(self, folder: RunFolder) -> None:
        stored = (StoredBatch(*batch) for batch in self.board.batches)
        store_batches(folder, "arena", stored, self.board.weights())


def _block_jobs(plan: Tournament) -> Callable[[Block], list[MatchJob]]:
    jobs = MatchJobs(plan.players, plan.game_sources)
    return lambda block: [jobs.job(m.spec, m.agents) for m in matches_of_block(block, plan)]


def _stored_board(plan: Tournament, first: Tournament, held: _HeldRun) -> Board:
    """The folder's board. What was played of the fixed plan of the `first` players is a batch.

    If the players have changed, or whether the run settles, the blocks that were not begun are
    dropped, and an empty batch records the change.
    """
    jobs_of = _block_jobs(plan)

    def is_touched(block: Block) -> bool:
        return any(job.id in held.touched for job in jobs_of(block))

    batches = [BoardBatch.from_stored(*each) for each in held.batches]
    if held.has_run and not batches:
        blocks: list[Block] = []
        last = 0
        for place, block in enumerate(planned_blocks(first)):
            if len(blocks) == len(held.touched) or place - last > _BLOCKS_AHEAD:
                break
            if is_touched(block):
                blocks.append(block)
                last = place
        batches = [BoardBatch(first.names, blocks, False)]
    board = Board.of(plan, first, batches)
    if batches and (batches[-1].players, batches[-1].settling) == (plan.names, plan.until_settled):
        return board
    kept = board.keeping(is_touched).batches
    return replace(board, batches=(*kept, BoardBatch(plan.names, [], plan.until_settled)))


@dataclass(frozen=True)
class _Series(_Batches):
    """The batches of the exam, the market or `against`, where all play one series of setups.

    A batch says how far along the series each player goes. `first` is the length of the first
    batch, and every length is a multiple of `step`.
    """

    plan: Plan
    work_of: Callable[[Stretches], Work]
    first: int
    step: int
    limit: int
    batches: tuple[StoredBatch, ...] = ()

    @classmethod
    def resumed(cls, plan: Plan, held: _HeldRun) -> Self:
        if isinstance(plan, ExamRun):
            lap = 2 * len(find_suite(plan.suite).pairings)
            series = cls(plan, partial(exam_work, plan), lap, lap, plan.limit or MAX_EXAM_MATCHES)
        elif isinstance(plan, MarketRun):
            limit = plan.limit or MAX_EPISODES
            series = cls(plan, partial(market_work, plan), _FIRST_EPISODES, 1, limit)
        else:
            assert isinstance(plan, Tournament)
            series = cls(
                plan, partial(arena_work, plan), FIRST_BLOCKS, 1, plan.limit or MAX_MATCHES
            )
        series = replace(series, batches=tuple(held.batches))
        return series._reaching({n: series._touched(n, held.touched) for n in plan.names})

    @property
    def _lengths(self) -> dict[str, int]:
        return {name: n for batch in self.batches for name, n in batch.plan.items()}

    def _touched(self, name: str, touched: Collection[str]) -> int:
        """How far a player has come, also in runs of a fixed length. At least the first batch."""
        length = end = self._lengths.get(name, 0)
        while touched and end < min(length + _STEPS_AHEAD * self.first, self.limit):
            stretch = range(end, min(end + self.first, self.limit))
            if any(job.id in touched for job in self.work_of({name: stretch}).jobs()):
                length = stretch.stop
            end = stretch.stop
        return max(length, self.first)

    def _reaching(self, lengths: Mapping[str, int]) -> Self:
        """Adds a batch that takes the players to these lengths, unless they are there already."""
        if isinstance(self.plan, ExamRun):  # the scale depends on the length, so all share one
            lengths = dict.fromkeys(self.plan.names, max(lengths.values()))
        further = {name: n for name, n in lengths.items() if n > self._lengths.get(name, 0)}
        if not further and self.batches[-1].players == self.plan.names:
            return self
        return replace(self, batches=(*self.batches, StoredBatch(self.plan.names, further, True)))

    def lengths_in_limit(self) -> dict[str, int]:
        return {name: min(self._lengths[name], self.limit) for name in self.plan.names}

    def work(self, after: Self | None = None) -> Work:
        starts = after.lengths_in_limit() if after else dict.fromkeys(self.plan.names, 0)
        work = self.work_of(
            {n: range(starts[n], end) for n, end in self.lengths_in_limit().items()}
        )
        return replace(work, record_plan=partial(self._store, work.name))

    def extended(self, unsure: Collection[str]) -> Self:
        # Those who are furthest behind go first, since a pair is compared on what both have played.
        least = min(self._lengths[name] for name in unsure)
        return self._reaching(dict.fromkeys(unsure, self._whole(least * (1 + GROWTH))))

    def lengthened(self, results: int) -> Self:
        each = len(self.plan.tasks) if isinstance(self.plan, MarketRun) else 1
        length = min(results, MOST_FORESEEN / len(self.plan.players)) / each
        return self._reaching(dict.fromkeys(self.plan.names, self._whole(length)))

    def _whole(self, length: float) -> int:
        return self.step * ceil(length / self.step)

    def _store(self, part: str, folder: RunFolder) -> None:
        store_batches(folder, part, self.batches, {})

    def finish(self, folder: RunFolder) -> None:
        # An exam that stops within a batch thus keeps the result of the batches before.
        whole = {name: range(end) for name, end in self.lengths_in_limit().items()}
        self.work_of(whole).record_plan(folder)
