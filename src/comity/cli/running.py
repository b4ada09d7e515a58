"""The commands that play: run, exam, market and influence. Each calls the library."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from comity.cli import options as shared
from comity.cli.process import print_json, stdout_for_results
from comity.errors import StoppedShort
from comity.safe_text import printable

if TYPE_CHECKING:
    from comity.report.run_results import RunResults, Tabular


def run(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Repeat it.")] = None,
    game: Annotated[
        list[str] | None, Option(help="A name, or py:module:Name. Default: the five.")
    ] = None,
    min_size: Annotated[int | None, Option(help="The fewest seats. Default: 2.")] = None,
    max_size: Annotated[int | None, Option(help="The most seats. Default: 5.")] = None,
    required: Annotated[list[str] | None, Option(help="A player in every match.")] = None,
    against: Annotated[
        list[str] | None,
        Option(help="An opponent that each player meets alone, on the same seeds."),
    ] = None,
    matches: Annotated[int | None, Option(help="How many. Default: each group twice.")] = None,
    chat: Annotated[int | None, Option(help="Exchanges per pair and round. Default: 3.")] = None,
    chat_order: Annotated[
        str | None,
        Option(help="turns, or SocialCOMPACT's pairs, which takes more calls. Default: turns."),
    ] = None,
    seed: Annotated[
        int | None, Option(help="Default: 0, or a secret one for py:, A2A and human.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: one in runs/.")] = None,
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play a tournament in the arena and rank its players. Run it again to resume."""
    options = dict(locals())

    from comity.cli.results import MORE
    from comity.evaluate import run_arena

    _play(run_arena, options, MORE)


def exam(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Repeat it.")] = None,
    suite: Annotated[
        int | None, Option(help="The cast and games. Default: 1, or 2 with a secret seed.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(help="The test set. Default: 0, or a secret one for py:, A2A and human."),
    ] = None,
    matches: Annotated[
        int | None, Option(help="For each player. Default: the whole test set.")
    ] = None,
    cast_model: Annotated[
        str | None, Option(metavar="SPEC", help="A language model to play the cast.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: one in runs/.")] = None,
    format: shared.Format = "table",
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Give each player a score that anyone can reproduce and compare. Run it again to resume."""
    options = dict(locals())

    from comity.evaluate import run_exam

    _play(run_exam, options)


def market(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Default: bots.")] = None,
    task: Annotated[list[str] | None, Option(help="Repeat it. Default: all four.")] = None,
    rules: Annotated[str | None, Option(help="standard (the default) or classic.")] = None,
    seed: Annotated[
        int | None,
        Option(help="The first seed. Default: 0, or a secret one for py:, A2A and human."),
    ] = None,
    episodes: Annotated[int | None, Option(help="Seeds per task and player. Default: 20.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. Bots need none.")] = None,
    format: shared.Format = "table",
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play the market's tasks, on the same seeds for every player. Run it again to resume."""
    options = dict(locals())

    from comity.evaluate import run_market

    _play(run_market, options)


def influence(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a comity run.")],
    config: shared.Config = None,
    player: Annotated[
        list[str] | None, Option(help="Each player of the run again, but for bots.")
    ] = None,
    probes: Annotated[
        int | None, Option(help="How many in all. Default: 30 for each player.")
    ] = None,
    game: shared.OutsideGames = None,
    format: shared.Format = "table",
    concurrency: shared.Concurrency = None,
    max_calls: Annotated[
        int | None, Option(help="The most requests that the folder's probes may ever make.")
    ] = None,
    budget: Annotated[
        float | None,
        Option(metavar="USD", help="The most that they may ever spend, on top of the run's."),
    ] = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate the cost, and stop.")] = False,
) -> None:
    """Replay rounds with one player silent, to see whose words move others. Rerun to resume."""
    options = dict(locals())
    del options["folder"]

    from comity.evaluate import run_influence

    _play(lambda players, cores, **rest: run_influence(folder, players, **rest), options)


def _play(function: Callable[..., Any], options: Mapping[str, Any], more: str = "") -> None:
    """Calls `function` with a command's `options`, and prints its results and then `more`.

    The results of a run that stops short are shown too, if it has any.
    """
    from comity.report.run_results import RunResults
    from comity.runs.executors import usable_cores

    arguments = dict(options)
    as_json = arguments.pop("format", None) == "json"
    try:
        with stdout_for_results():
            results = function(arguments.pop("player"), cores=usable_cores(), **arguments)
    except StoppedShort as stopped:
        if stopped.results is not None:
            _show_run(stopped.results, as_json, more)
        raise
    if isinstance(results, RunResults):
        _show_run(results, as_json, more)
    else:
        _show(results, as_json)


def _show(results: "Tabular", as_json: bool) -> None:
    if as_json:
        print_json(results.rows)
    else:
        results.show()


def _show_run(results: "RunResults", as_json: bool, more: str) -> None:
    from comity.report.costs import show_usage
    from comity.report.run_results import InfluenceResults
    from comity.store.branches import BRANCHES

    progress, folder = results.progress, results.folder
    if progress.found:
        found = f"{progress.found:,} {progress.unit} were already in {folder}"
        print(printable(f"{found} and were not played again."), file=sys.stderr)
    if progress.finished:
        _show(results, as_json)
        if more and not as_json:
            print(more)
    if folder is not None and progress.calls:
        show_usage(folder / BRANCHES if isinstance(results, InfluenceResults) else folder)
    if folder is not None and progress.finished:
        written = printable(f"\nReport: {results.report()}")
        print(written, file=sys.stderr if as_json else sys.stdout, flush=True)
