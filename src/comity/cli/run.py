"""comity run"""

from pathlib import Path
from typing import Annotated

from typer import Option

from comity.cli import options as shared


def command(
    config: shared.Config = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Repeat it.")] = None,
    game: Annotated[
        list[str] | None, Option(help="A name, or py:module:Name. Default: the five.")
    ] = None,
    min_size: Annotated[int | None, Option(help="The smallest table. Default: 2.")] = None,
    max_size: Annotated[int | None, Option(help="The largest table. Default: 5.")] = None,
    required: Annotated[list[str] | None, Option(help="A player in every match.")] = None,
    against: Annotated[
        list[str] | None,
        Option(help="An opponent that each player meets alone, on the same deals."),
    ] = None,
    matches: Annotated[int | None, Option(help="How many. Default: each table once.")] = None,
    chat: Annotated[int | None, Option(help="Exchanges per pair and round. Default: 3.")] = None,
    seed: Annotated[
        int | None, Option(help="Default: 0, or a secret one for py: and A2A players.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: one in runs/.")] = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play a tournament in the arena and rank its players. Run it again to resume."""
    options = dict(locals())

    from comity.cli import running
    from comity.cli.leaderboard_output import MORE
    from comity.evaluate import run_arena

    running.play(run_arena, options, MORE)
