"""What the commands that play do alike: call the library, and print what came of it."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from comity.cli.quiet import stdout_for_results
from comity.cli.streams import print_json
from comity.cli.usage_table import show_usage
from comity.errors import StoppedShort
from comity.report.run_results import RunResults, Tabular
from comity.runs.executors.processes import usable_cores
from comity.safe_text import printable


def play(function: Callable[..., Any], options: Mapping[str, Any], more: str = "") -> None:
    """`options` are a command's arguments by name. `more` follows a printed table.

    The results of a run that stops short are shown too, if it has any.
    """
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


def _show(results: Tabular, as_json: bool) -> None:
    if as_json:
        print_json(results.rows)
    else:
        results.show()


def _show_run(results: RunResults, as_json: bool, more: str) -> None:
    progress, folder = results.progress, results.folder
    if progress.found:
        found = f"{progress.found:,} {progress.unit} were already in {folder}"
        print(printable(f"{found} and were not played again."), file=sys.stderr)
    if progress.finished:
        _show(results, as_json)
        if more and not as_json:
            print(more)
    if folder is not None and progress.calls:
        show_usage(folder)
    if folder is not None and progress.finished:
        written = printable(f"\nReport: {results.report()}")
        print(written, file=sys.stderr if as_json else sys.stdout, flush=True)
