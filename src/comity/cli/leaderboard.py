"""comity leaderboard"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.cli import options as shared
from comity.errors import InputError

LeaderboardFormat = Literal["table", "json", "csv", "markdown", "latex"]


def command(
    folders: Annotated[list[Path], Argument(help="Run folders, ranked together.")],
    everything: Annotated[bool, Option("--all", help="Every figure, with its interval.")] = False,
    by: Annotated[Literal["game", "size"] | None, Option(help="A leaderboard for each.")] = None,
    game: Annotated[list[str] | None, Option(help="Only this game. Repeat it.")] = None,
    size: Annotated[list[int] | None, Option(help="Only this table size. Repeat it.")] = None,
    among: Annotated[
        Literal["bots", "text"] | None, Option(help="Only tables with a bot, or with none.")
    ] = None,
    classic: Annotated[bool, Option("--classic", help="The published formulas.")] = False,
    pool_versions: shared.PoolVersions = False,
    format: Annotated[LeaderboardFormat, Option(help="How to print it.")] = "table",
    rank_by: Annotated[
        str | None,
        Option(metavar="FIGURE", help="Order by this figure, named as in JSON. Default: payoff."),
    ] = None,
) -> None:
    """Rank the players of one or more run folders."""
    from comity.cli.leaderboard_output import print_leaderboard
    from comity.ratings import read_results

    results = read_results(folders, pool_versions=pool_versions)
    chosen = results.only(game, size, among)
    if (game or size or among or by or classic) and not chosen.match_count:
        held = f"{', '.join(results.games)} at sizes {', '.join(map(str, results.sizes))}"
        raise InputError(
            f"No match fits these flags. There are matches of {held}: loosen the flags."
            if results.match_count
            else "There is no finished match for these flags to work on. Leave them out."
        )
    print_leaderboard(
        chosen, format, by=by, classic=classic, everything=everything, rank_by=rank_by
    )
