"""The arguments and options that several commands have in common."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from comity.errors import InputError
from comity.safe_text import excerpt

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Folders = Annotated[
    list[Path], Argument(metavar="DIR", help="One or more run folders, which are read together.")
]
Format = Annotated[Literal["table", "json"], Option(help="How to print the results.")]

Config = Annotated[
    Path | None,
    Argument(
        metavar="CONFIG",
        help="A TOML file of settings. Flags override it, but --player adds to its players.",
    ),
]
ON_PLAYER = (
    "A player, as [NAME=]KIND:DETAIL: for example openai:MODEL, openai:MODEL@BASE_URL, "
    "anthropic:MODEL, py:module:Class, a2a:URL or bot:NAME. The word human gives you a seat. "
    "Repeat it for each player."
)
Players = Annotated[list[str] | None, Option(metavar="SPEC", help=ON_PLAYER)]
ON_DEFAULT_SEED = "Default: 0, or a secret random one if a py:, a2a: or human player takes part."
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="The run folder, which keeps every reply and result. Default: a folder in runs/ that "
        "is named after the settings and players.",
    ),
]
UntilSettled = Annotated[
    bool | None,
    Option(
        "--until-settled",
        help="Keep playing until every two neighbours in the ranking are either told apart or "
        "shown to be within the margin. Paid players also need a limit, such as --budget.",
    ),
]
Margin = Annotated[
    float | None,
    Option(
        metavar="X",
        help="With --until-settled: the largest difference that is too small to matter. Default: "
        "0.05 in payoff or market score, or 10 exam points.",
    ),
]
Gate = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="With --until-settled and two players: stop as soon as comity compare --gate can "
        "pass or fail this player against the other.",
    ),
]
Concurrency = Annotated[
    int | None, Option(metavar="N", help="The most calls at once to each endpoint. Default: 8.")
]
MaxCalls = Annotated[
    int | None,
    Option(metavar="N", help="The most calls that the run may make, over all its resumptions."),
]
Budget = Annotated[
    float | None,
    Option(metavar="USD", help="The most that the run may spend, over all its resumptions."),
]
AllowModelChange = Annotated[
    bool | None,
    Option(
        "--allow-model-change",
        help="Keep playing if a provider starts to answer with a different model than before.",
    ),
]
DryRun = Annotated[
    bool,
    Option(
        "--dry-run",
        help="Estimate the calls, the cost and the width of the intervals. Nothing is played, and "
        "no key is needed.",
    ),
]
Cluster = Annotated[
    str | None,
    Option(
        metavar="local|ADDRESS",
        help="Play on a Dask cluster: a new one on this machine, or the scheduler at this address.",
    ),
]

PoolVersions = Annotated[
    bool,
    Option(
        "--pool-versions", help="Rank matches together even if they are of different game versions."
    ),
]
OutsideGames = Annotated[
    list[str] | None,
    Option(
        metavar="py:module:Name",
        help="Load a game of your own that the folder holds and that is not installed.",
    ),
]


# Printed under the default leaderboard.
MORE = (
    "More: comity leaderboard DIR --all shows every metric, such as prediction, transparency\n"
    "and participation. comity leaderboard DIR --by game ranks each game separately."
)


def game_names(games: list[str] | None) -> list[str]:
    """The games' names. One that is given as py:module:Name is loaded first."""
    from comity.games.registry import resolve_game

    return [resolve_game(name)[0] if ":" in name else name for name in games or ()]


def load_games(games: list[str] | None) -> None:
    """Loads `OutsideGames`. A plain name is refused, since it would be taken for a filter."""
    if plain := [name for name in games or () if ":" not in name]:
        raise InputError(
            f"--game {excerpt(plain[0])} would filter nothing here. For this command, --game only "
            "loads a game of your own, as py:module:Name."
        )
    game_names(games)
