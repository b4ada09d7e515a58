"""The options that several commands have in common."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Format = Annotated[Literal["table", "json"], Option(help="How to print the results.")]
Config = Annotated[Path | None, Argument(help="A TOML file. Flags override it; --player adds.")]
Concurrency = Annotated[int | None, Option(help="Calls in flight per address. Default: 8.")]
MaxCalls = Annotated[int | None, Option(help="The most requests that the run may ever make.")]
Budget = Annotated[float | None, Option(metavar="USD", help="The most that it may ever spend.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate the cost and the intervals, and stop.")]
Cluster = Annotated[str | None, Option(metavar="local|ADDRESS", help="Play on a Dask cluster.")]
UntilSettled = Annotated[
    bool | None,
    Option("--until-settled", help="Play until neighbours are told apart or within the margin."),
]
Margin = Annotated[
    float | None, Option(help="A difference too small to matter. Default: 0.05, or 10 exam points.")
]
Gate = Annotated[
    str | None,
    Option(metavar="NAME", help="Settle once compare --gate can pass or fail this one of two."),
]
AllowModelChange = Annotated[
    bool | None, Option("--allow-model-change", help="Go on if another model starts to answer.")
]

PoolVersions = Annotated[
    bool, Option("--pool-versions", help="Rank different versions of a game together.")
]

OutsideGames = Annotated[
    list[str] | None, Option(metavar="py:module:Name", help="A game that is not installed.")
]
