"""Runs the exam, a tournament or the market from Python. The command line calls these too.

What only an estimate or a branch needs is imported there, so that a plain run starts sooner.
"""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from comity.errors import InputError, StoppedShort
from comity.garbage import rare_collections
from comity.match.record import RoundRecord
from comity.players.config import ClassConfig
from comity.report.run_results import (
    ArenaResults,
    ExamResults,
    InfluenceResults,
    MarketResults,
    RunResults,
    Tabular,
)
from comity.runs.arena import arena_work
from comity.runs.batches import work_in
from comity.runs.config import Tournament
from comity.runs.exam import ExamRun, exam_work
from comity.runs.jobs import Work
from comity.runs.live_cast import CAST_FIX
from comity.runs.market import MarketRun, market_work
from comity.runs.progress import REFRESH_SECONDS, Progress, ProgressDisplay
from comity.runs.resume import P, has_class, place
from comity.runs.runner import Run
from comity.runs.settings import RunSettings, read_settings
from comity.runs.settling import on_margin_reached, refuse_endless
from comity.runs.signals import on_stop_signal
from comity.safe_text import excerpt
from comity.store.branches import BRANCHES, load_branch
from comity.store.folder import reading
from comity.user_code import note_play

if TYPE_CHECKING:
    from comity.players.human import HumanPlayer

# Each a spec such as "bot:liar", a dict of a player's settings, or an agent's class.
Players = Sequence[str | dict[str, Any] | type]


def run_exam(
    players: Players = (),
    *,
    config: Path | str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    cores: int = 1,
    **settings: Any,
) -> Any:
    """Has each player take the exam against the scripted cast, and returns the scores."""
    run = read_settings(ExamRun, config, {"players": players, **settings}, "run_exam")
    results = _evaluate(run, exam_work, ExamResults, dry_run, progress, cores)
    if isinstance(results, ExamResults) and not results.is_whole:
        stopped = StoppedShort(f"The cast's model made too few of its own moves. {CAST_FIX}.")
        stopped.results = results
        raise stopped
    return results


def run_arena(
    players: Players = (),
    *,
    config: Path | str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    cores: int = 1,
    **settings: Any,
) -> Any:
    """Plays a tournament and returns its leaderboard. `settings` are those of a config file.

    With more `cores`, bots play in further processes, which import the calling script again.
    """
    run = read_settings(Tournament, config, {"players": players, **settings}, "run_arena")
    if any(source.spec is None for source in run.plan.game_sources.values()):
        if run.cluster is not None:
            raise InputError("A cluster's workers cannot load that game. Name it py:module:Name.")
        cores = 1
    return _evaluate(
        run, arena_work, lambda _, *where: ArenaResults(*where), dry_run, progress, cores
    )


def run_market(
    players: Players = (),
    *,
    config: Path | str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    cores: int = 1,
    **settings: Any,
) -> Any:
    """Plays the market's tasks, on the same seeds for every player, and returns the scores."""
    run = read_settings(MarketRun, config, {"players": players, **settings}, "run_market")
    if run.out or dry_run or any(each.kind != "bot" for each in run.plan.players):
        return _evaluate(run, market_work, MarketResults, dry_run, progress, cores)

    def unkept(plan: MarketRun, folder: Path, state: Progress) -> MarketResults:
        results = MarketResults(plan, folder, state)
        results.folder = None
        return results

    with TemporaryDirectory() as scratch:  # bots cost nothing to play again
        return _evaluate(
            replace(run, out=Path(scratch)), market_work, unkept, False, progress, cores
        )


def run_influence(
    folder: Path | str,
    players: Players = (),
    *,
    config: Path | str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Any:
    """Probes a stored tournament, and returns each player's influence and persuadability."""
    from comity.report.costs import DryRun
    from comity.runs.estimate import CostForecast
    from comity.runs.influence import Brancher, done_of, read_branching

    given, limits = read_branching(config, {"players": players, **settings}, "run_influence")
    with reading(Path(folder)) as opened:
        brancher = Brancher(opened, given)
        work, notes = brancher.probes(given.probes), list(brancher.notes())
    if given.probes and work.total < 2 * given.probes:
        notes.append(f"The folder allows {work.total // 2:,} probes. Play more matches for more.")
    run = Run(work, opened.path.absolute() / BRANCHES, limits)
    if dry_run:
        return DryRun(run_aside(CostForecast.of(work, done_of(opened.path, work))), limits, notes)
    try:
        _play(run, work, progress)
    except StoppedShort as stopped:
        if run.progress.finished or run.progress.calls:
            stopped.results = InfluenceResults(opened.path, run.progress, notes)
        raise
    return InfluenceResults(opened.path, run.progress, notes)


def branch(
    folder: Path | str,
    match: str,
    round: int,
    players: Players = (),
    *,
    says: Mapping[str, str] | None = None,
    draw: int = 0,
    config: Path | str | None = None,
    **settings: Any,
) -> RoundRecord:
    """Plays one round of a stored match again, and returns that round.

    `says` maps a name in the match to the one message that it sends each listener in place of its
    own, or to "" for silence. A branch is stored and paid for once; another `draw` plays it anew.
    """
    from comity.runs.influence import Brancher, read_branching

    if "probes" in settings:
        raise InputError("branch plays one round, and takes no probes. Give them to run_influence.")
    given, limits = read_branching(config, {"players": players, **settings}, "branch")
    with reading(Path(folder)) as opened:
        work = Brancher(opened, given).one_branch(match, round, says or {}, draw)
    _play(Run(work, opened.path.absolute() / BRANCHES, limits), work, shows_progress=False)
    (job,) = work.jobs()
    return load_branch(opened.path, job.id).played


def _play(run: Run, work: Work, shows_progress: bool) -> None:
    with ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        for config in work.players:
            if isinstance(config, ClassConfig):
                stack.callback(note_play, config.agent_class, config.source)
        is_live = run.person is None
        display = stack.enter_context(ProgressDisplay(is_live)) if shows_progress else None
        play_in_foreground(run, display.update if display else lambda _: None)


def _evaluate(
    settings: RunSettings[P],
    work_of: Callable[[P], Work],
    results_of: Callable[[P, Path, Progress], RunResults],
    dry_run: bool,
    shows_progress: bool,
    cores: int,
) -> Tabular:
    # Users' code may change the working folder at any time, from its import on.
    home = settings.working_folder
    plan, folder, note = place(settings.plan, work_of, settings.out, home)
    work = work_of(plan)
    if plan.until_settled:
        refuse_endless(plan, work.players, None if dry_run else settings.limits)
    _refuse_unplayable(work, settings.cluster)
    if type(cores) is not int or cores < 1:
        raise InputError(f"cores must be a whole number from 1, not {excerpt(cores)}.")
    try:
        with ExitStack() as stack:
            stack.callback(os.chdir, home)
            work = work_in(home / folder, plan, work, dry_run)
            run = Run(work, home / folder, settings.limits, settings.cluster, cores)
            if plan.until_settled:
                run.vet = lambda model: refuse_endless(plan, [model], settings.limits)
            if dry_run or settings.limits.budget is not None:
                from comity.report.costs import DryRun
                from comity.runs.estimate import CostForecast, done_in

                forecast = run_aside(CostForecast.of(work, done_in(home / folder, work)))
                if dry_run:
                    return DryRun(forecast, settings.limits)
                if refusal := forecast.too_small(settings.limits.budget):
                    raise InputError(refusal)
            if note:
                run.progress.note(note)
            _play(run, work, shows_progress)
    except StoppedShort as stopped:
        if run.progress.finished or run.progress.calls:
            stopped.results = results_of(plan, folder, run.progress)
        if plan.until_settled and run.progress.finished:
            with reading(home / folder) as opened:
                stopped.args = (f"{stopped} {on_margin_reached(opened, plan)}",)
        if settings.out is None and has_class(work):
            stopped.args = (f"{stopped} To resume with an agent class, add out={str(folder)!r}.",)
        raise
    return results_of(plan, folder, run.progress)


def _refuse_unplayable(work: Work, cluster: str | None) -> None:
    """Raises if these players cannot play together, or not on a cluster."""
    classes = [config.name for config in work.players if isinstance(config, ClassConfig)]
    if classes and cluster is not None:
        raise InputError(
            f"A cluster's workers cannot be handed the class {classes[0]}. Put it in a module, "
            "and name it py:module:Class."
        )
    people = [config.name for config in work.players if config.kind == "human"]
    if len(people) > 1:
        raise InputError(
            f"{people[0]} and {people[1]} would share one terminal, and see each other's secrets. "
            "Give each person a run; comity report and leaderboard read several folders."
        )
    if people and cluster is not None:
        raise InputError(f"A cluster's workers have no terminal for {people[0]}. Drop --cluster.")


T = TypeVar("T")


def run_aside(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, which a notebook's own loop would forbid."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def play_in_foreground(run: Run, watch: Callable[[Progress], object]) -> None:
    """Plays a run on a thread of its own, while this one shows progress and passes on Ctrl-C.

    A person's questions are asked here too.
    """
    loop, interrupted = asyncio.new_event_loop(), threading.Event()

    def play() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(run.play())

    def interrupt(*_: object) -> None:
        interrupted.set()
        with suppress(RuntimeError):  # the run has just ended
            loop.call_soon_threadsafe(run.interrupt)

    with rare_collections(), on_stop_signal(interrupt), ThreadPoolExecutor(1) as thread:
        playing = thread.submit(play)
        try:
            while not playing.done():
                if run.person is None or interrupted.is_set():
                    wait([playing], REFRESH_SECONDS)
                elif not _attend(run.person, run.progress):
                    interrupt()
                watch(run.progress)
        finally:
            interrupt()  # or a failure here would wait for the whole run
    playing.result()


def _attend(person: "HumanPlayer", progress: Progress) -> bool:
    """Asks the person's next question, if there is one. Returns False if they have left."""
    from comity.players.human import Quit

    def heading() -> str:
        return f"Finished so far: {progress.finished:,} of {progress.total:,} {progress.unit}."

    try:
        with on_stop_signal(signal.default_int_handler):
            person.attend(REFRESH_SECONDS, heading)
    except (Quit, KeyboardInterrupt):
        print("\nYour replies so far are stored.")
        return False
    return True
