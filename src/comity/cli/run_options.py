"""The options that the commands that play have in common."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class ResultFormat(StrEnum):
    table = "table"
    json = "json"


Format = Annotated[ResultFormat, Option(help="How to print the results.")]
Config = Annotated[Path | None, Argument(help="A TOML file. Flags override it; --player adds.")]
Concurrency = Annotated[int | None, Option(help="Calls in flight per address. Default: 8.")]
MaxCalls = Annotated[int | None, Option(help="The most requests that the folder may ever make.")]
Budget = Annotated[float | None, Option(metavar="USD", help="The most that it may ever spend.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls, tokens and cost, and stop.")]
Cluster = Annotated[str | None, Option(metavar="local|ADDRESS", help="Play on a Dask cluster.")]
AllowModelChange = Annotated[
    bool | None, Option("--allow-model-change", help="Go on if another model starts to answer.")
]
