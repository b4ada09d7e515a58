"""comity market"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from comity.cli import run_options as shared


class MarketFormat(StrEnum):
    table = "table"
    json = "json"


def command(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Default: bots.")] = None,
    task: Annotated[list[str] | None, Option(help="Repeat it. Default: all four.")] = None,
    rules: Annotated[str | None, Option(help="standard (the default) or classic.")] = None,
    seed: Annotated[int | None, Option(help="The first seed. Default: 0.")] = None,
    episodes: Annotated[int | None, Option(help="Seeds per task and player. Default: 20.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. Bots need none.")] = None,
    format: Annotated[MarketFormat, Option(help="How to print the results.")] = MarketFormat.table,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play the market's tasks, on the same seeds for every player. Run it again to resume."""
    options = dict(locals())

    from functools import partial
    from tempfile import TemporaryDirectory

    from comity.cli import running
    from comity.cli.market_table import show_market
    from comity.runs.market import MarketRun, market_work

    request, as_json = running.read_request(MarketRun, options), format is MarketFormat.json
    work, show = market_work(request.plan), partial(show_market, request.plan, as_json=as_json)
    if dry_run:
        running.dry_run(work, request.limits, as_json)
    elif request.out or any(each.kind != "bot" for each in work.players):
        folder = request.out or running.default_folder(work)
        report_to = sys.stderr if as_json else sys.stdout
        running.play(work, request, folder, partial(show, folder), report_to)
    else:  # bots cost nothing to play again
        with TemporaryDirectory() as scratch:
            running.play(work, request, Path(scratch), partial(show, Path(scratch)), None)
