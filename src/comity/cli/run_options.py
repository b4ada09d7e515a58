"""The options that comity run and comity market share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Config = Annotated[Path | None, Argument(help="A TOML file. Flags override it; --player adds.")]
Concurrency = Annotated[int | None, Option(help="Calls in flight per address. Default: 8.")]
MaxCalls = Annotated[int | None, Option(help="The most requests that the folder may ever make.")]
Budget = Annotated[float | None, Option(metavar="USD", help="The most that it may ever spend.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls, tokens and cost, and stop.")]
Cluster = Annotated[str | None, Option(metavar="local|ADDRESS", help="Play on a Dask cluster.")]
