"""comity exam"""

from pathlib import Path
from typing import Annotated

from typer import Option

from comity.cli import options as shared


def command(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Repeat it.")] = None,
    suite: Annotated[
        int | None, Option(help="The cast and games. Default: 1, or 2 with a secret seed.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(help="The test set. Default: 0, or a secret one for py: and A2A players."),
    ] = None,
    matches: Annotated[
        int | None, Option(help="For each player. Default: the whole test set.")
    ] = None,
    cast_model: Annotated[
        str | None, Option(metavar="SPEC", help="A language model to play the cast.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: one in runs/.")] = None,
    format: shared.Format = "table",
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Give each player a score that anyone can reproduce and compare. Run it again to resume."""
    options = dict(locals())

    from comity.cli import running
    from comity.evaluate import run_exam

    running.play(run_exam, options)
