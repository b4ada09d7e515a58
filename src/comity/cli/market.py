"""comity market"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    table = "table"
    json = "json"


def command(
    config: Annotated[Path | None, Argument(help="A TOML file. Flags override it.")] = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Default: bots.")] = None,
    task: Annotated[list[str] | None, Option(help="Repeat it. Default: all four.")] = None,
    rules: Annotated[str | None, Option(help="standard (the default) or classic.")] = None,
    seed: Annotated[int | None, Option(help="The first seed. Default: 0.")] = None,
    episodes: Annotated[int | None, Option(help="Seeds per task and player. Default: 20.")] = None,
    out: Annotated[Path | None, Option(help="The run folder to keep the episodes in.")] = None,
    format: Annotated[Format, Option(help="How to print the results.")] = Format.table,
    concurrency: Annotated[int | None, Option(help="Calls in flight per address.")] = None,
) -> None:
    """Play the market's tasks, on the same seeds for every player. Run it again to resume."""
    flags = {name: value for name, value in locals().items() if value not in (None, [])}

    import asyncio
    from tempfile import TemporaryDirectory

    from comity.cli.market_table import show_market
    from comity.tournament.config_file import read_config, validated
    from comity.tournament.market import MarketRun, market_work
    from comity.tournament.runner import Limits, run

    known = [*MarketRun.model_fields, *Limits.model_fields, "out"]
    values = (read_config(config, known) if config else {}) | flags
    values["players"] = [*values.get("players", []), *(player or [])]
    if task:
        values["tasks"] = task
    settings = validated(MarketRun, values)
    with TemporaryDirectory() as scratch:
        folder = Path(values.get("out") or scratch)
        asyncio.run(run(market_work(settings), folder, validated(Limits, values)))
        show_market(settings, folder, format is Format.json)
