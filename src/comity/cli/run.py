"""comity run"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    config: Annotated[Path | None, Argument(help="A TOML file. Flags override it.")] = None,
    player: Annotated[list[str] | None, Option(help="[NAME=]KIND:DETAIL. Repeat it.")] = None,
    game: Annotated[list[str] | None, Option(help="Repeat it. Default: every game.")] = None,
    min_size: Annotated[int | None, Option(help="The smallest table. Default: 2.")] = None,
    max_size: Annotated[int | None, Option(help="The largest table. Default: 5.")] = None,
    required: Annotated[list[str] | None, Option(help="A player in every match.")] = None,
    matches: Annotated[int | None, Option(help="How many. Default: each table once.")] = None,
    chat: Annotated[int | None, Option(help="Exchanges per pair and round. Default: 3.")] = None,
    seed: Annotated[int | None, Option(help="Default: 0.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: one in runs/.")] = None,
    concurrency: Annotated[int | None, Option(help="Calls in flight per address.")] = None,
) -> None:
    """Play a tournament in the arena and rank its players. Run it again to resume."""
    flags = {name: value for name, value in locals().items() if value not in (None, [])}

    import asyncio

    from comity.tournament.arena import arena_work
    from comity.tournament.config_file import read_config, validated
    from comity.tournament.jobs import identify
    from comity.tournament.runner import Limits, run
    from comity.tournament.settings import Tournament

    known = [*Tournament.model_fields, *Limits.model_fields, "out"]
    values = (read_config(config, known) if config else {}) | flags
    values["players"] = [*values.get("players", []), *(player or [])]
    if game:
        values["games"] = game
    work = arena_work(validated(Tournament, values))
    identities = [each.identity for each in work.players]
    folder = Path(values.get("out") or f"runs/{identify(work.settings, identities)[:8]}")
    asyncio.run(run(work, folder, validated(Limits, values)))
    print(f"Results are in {folder}", file=sys.stderr)
