"""comity play"""

from pathlib import Path
from secrets import randbelow
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from comity.errors import InputError, StoppedShort, no_such

if TYPE_CHECKING:
    from comity.players.config import PlayerConfig

_OPPONENTS = ("reciprocator", "liar", "strategist", "cooperator", "stubborn", "random")


def command(
    game_or_task: Annotated[str, Argument(help="An arena game or a market task.")],
    player: Annotated[list[str] | None, Option(help="An opponent. Default: bots.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file whose players you face.")] = None,
    size: Annotated[int | None, Option(min=2, max=7, help="Seats, filled up with bots.")] = None,
    scenario: Annotated[int, Option(help="The backstory, 1 or 2.")] = 1,
    chat: Annotated[int, Option(help="Exchanges per pair and round.")] = 1,
    chat_order: Annotated[Literal["turns", "pairs"], Option(help="How seats talk.")] = "turns",
    rules: Annotated[str, Option(help="The market's rules: standard or classic.")] = "standard",
    seed: Annotated[int | None, Option(min=0, help="Default: a new one.")] = None,
) -> None:
    """Take a seat yourself, in an arena game or a market task."""
    from comity.games import GAMES, find_game
    from comity.games.registry import resolve_game
    from comity.market import TASKS, Market
    from comity.match import MatchSpec
    from comity.players.human import Quit
    from comity.providers.call import Outage
    from comity.terminal import play_arena, play_market

    seed = randbelow(10**6) if seed is None else seed
    try:
        if (task_id := game_or_task.strip().lower()) in TASKS:
            if player or config or size:
                raise InputError("The market has no opponents. Drop --player, --config and --size.")
            market = Market(task_id, rules)
            market.reset(seed)
            play_market(market)
        else:
            try:
                game, _ = resolve_game(game_or_task)
            except InputError:
                if game_or_task in GAMES or ":" in game_or_task:
                    raise
                raise no_such("game or task", game_or_task, [*GAMES, *TASKS]) from None
            opponents = _opponents(player or [], config, size, find_game(game).sizes)
            spec = MatchSpec(game, len(opponents) + 1, seed, scenario, chat, chat_order=chat_order)
            play_arena(spec, opponents)
    except Quit:
        print("\nYou left before the end.")
    except Outage as outage:
        raise StoppedShort(f"An opponent dropped out ({outage}).") from outage
    print(f"For the same setup again, add --seed {seed}")


def _opponents(
    specs: list[str], config: Path | None, size: int | None, sizes: range
) -> "list[PlayerConfig]":
    from comity.players.config import PlayerConfig
    from comity.runs.settings import players_in

    named = [*(players_in(config) if config else []), *map(PlayerConfig.parse, specs)]
    missing = (
        (size or min(max(sizes[0], len(named) + 1 if named else 3), sizes[-1])) - 1 - len(named)
    )
    if missing < 0:
        raise InputError(f"You and {len(named)} opponents need --size {len(named) + 1}.")
    return named + [PlayerConfig.parse(f"bot:{bot}") for bot in _OPPONENTS[:missing]]
