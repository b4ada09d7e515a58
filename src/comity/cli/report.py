"""comity report"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli import options as shared


def command(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders, shown together.")],
    out: Annotated[
        Path | None,
        Option(help="The file to write. Default: DIR/report.html, or for several ./report.html."),
    ] = None,
    replay: Annotated[
        list[str] | None, Option(metavar="ID", help="Embed this match or episode whole. Repeat it.")
    ] = None,
    player: Annotated[list[str] | None, Option(help="Only this player's replays.")] = None,
    game: Annotated[list[str] | None, Option(help="Only this game's or task's replays.")] = None,
    max_replays: Annotated[int | None, Option(help="How many to embed. Default: 300.")] = None,
    max_mb: Annotated[float | None, Option(help="The file size to stop at. Default: 10.")] = None,
    pool_versions: shared.PoolVersions = False,
) -> None:
    """Write one HTML file with the leaderboard, profiles and replays, and print its path."""
    from comity.report import ReplayChoice, write_report

    choice = ReplayChoice(
        ids=tuple(replay or ()),
        players=tuple(player or ()),
        games=tuple(game or ()),
        max_replays=ReplayChoice.max_replays if max_replays is None else max_replays,
        max_mb=ReplayChoice.max_mb if max_mb is None else max_mb,
    )
    print(write_report(folders, out, choice, pool_versions=pool_versions))
