"""What comity run and comity market do alike: gather settings, play, and show what came of it."""

import asyncio
import gc
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TextIO, TypeVar

from pydantic import BaseModel, Field

from comity.cli.progress import ProgressDisplay
from comity.cli.quiet import stdout_for_results
from comity.cli.usage_table import show_estimate, show_usage
from comity.errors import StoppedShort
from comity.runs.config_file import read_config, validated
from comity.runs.costs.estimate import estimate
from comity.runs.executors.local import make_players
from comity.runs.executors.processes import usable_cores
from comity.runs.jobs import Work
from comity.runs.runner import Limits, Run
from comity.runs.signals import on_stop_signal
from comity.safe_text import printable
from comity.seeds import identify

M = TypeVar("M", bound=BaseModel)

_LISTED = {"game": "games", "task": "tasks"}


class _Places(BaseModel):
    out: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    cluster: Annotated[str, Field(min_length=1)] | None = None


@dataclass(frozen=True)
class RunSettings(Generic[M]):
    plan: M
    limits: Limits
    out: Path | None
    cluster: str | None


def read_request(plan: type[M], options: Mapping[str, Any]) -> RunSettings[M]:
    """`options` are a command's arguments by name. Those that were given override its config."""
    known = [*plan.model_fields, *Limits.model_fields, *_Places.model_fields]
    values = read_config(options["config"], known) if options["config"] else {}
    values["players"] = [*values.get("players", []), *(options["player"] or [])]
    for name, value in options.items():
        if value not in (None, []):
            values[_LISTED.get(name, name)] = str(value) if isinstance(value, Path) else value
    places = validated(_Places, values, strict=True)
    return RunSettings(
        validated(plan, values, strict=True),
        validated(Limits, values, strict=True),
        Path(os.path.expanduser(places.out)) if places.out else None,  # noqa: PTH111
        places.cluster,
    )


def default_folder(work: Work) -> Path:
    """The same for the same run, so that its command resumes it."""
    identities = sorted((config.name, config.identity) for config in work.players)
    return Path("runs", identify(work.settings, identities)[:8])


def dry_run(work: Work, limits: Limits, as_json: bool = False) -> None:
    with stdout_for_results(work):
        make_players(work.players, work.part)
    show_estimate(work, asyncio.run(estimate(work)), limits, as_json)


def play(
    work: Work,
    request: RunSettings[M],
    folder: Path,
    show: Callable[[], None],
    report_to: TextIO | None,
) -> None:
    """`show` prints the results. Those of a run that stops short are shown too, if it has any.

    The report's path goes to `report_to`. Without that, no report is written.
    """
    stopped: StoppedShort | None = None
    with stdout_for_results(work), _rare_collections():
        run = Run(work, folder, request.limits, request.cluster, usable_cores())
        try:
            with ProgressDisplay(work.unit) as display:
                asyncio.run(_interruptible(run, display))
        except StoppedShort as error:
            stopped = error
    progress = run.progress
    if progress.found:
        _tell(f"{progress.found:,} {work.unit} were already in {folder} and were not played again.")
    if progress.finished:
        show()
    if progress.calls:
        show_usage(folder)
    if report_to is not None and progress.finished:
        from comity.report import write_report

        print(printable(f"\nReport: {write_report(folder)}"), file=report_to, flush=True)
    if stopped is not None:
        raise stopped


async def _interruptible(run: Run, display: ProgressDisplay) -> None:
    loop = asyncio.get_running_loop()
    with on_stop_signal(lambda *_: loop.call_soon_threadsafe(run.interrupt)):
        await run.play(display.update)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Each pass of the garbage collector over the SDKs' many objects holds up every call."""
    before = gc.get_threshold()
    gc.set_threshold(20_000, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _tell(text: str) -> None:
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)
