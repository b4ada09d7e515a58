"""comity market"""

from pathlib import Path
from typing import Annotated

from typer import Option

from comity.cli import options as shared


def command(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Default: bots.")] = None,
    task: Annotated[list[str] | None, Option(help="Repeat it. Default: all four.")] = None,
    rules: Annotated[str | None, Option(help="standard (the default) or classic.")] = None,
    seed: Annotated[
        int | None,
        Option(help="The first seed. Default: 0, or a secret one for py: and A2A players."),
    ] = None,
    episodes: Annotated[int | None, Option(help="Seeds per task and player. Default: 20.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. Bots need none.")] = None,
    format: shared.Format = "table",
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play the market's tasks, on the same seeds for every player. Run it again to resume."""
    options = dict(locals())

    from comity.cli import running
    from comity.evaluate import run_market

    running.play(run_market, options)
