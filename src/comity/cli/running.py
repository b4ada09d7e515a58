"""The commands that play: run, exam, market, influence and play."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from secrets import randbelow
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from comity.cli import options as shared
from comity.cli.process import print_json, stdout_for_results
from comity.errors import InputError, StoppedShort, no_such
from comity.safe_text import printable

if TYPE_CHECKING:
    from comity.players.config import PlayerConfig
    from comity.report.run_results import RunResults, Tabular

_ON_CHAT = "How many exchanges of messages two players may have in a round. 0 turns chat off."
_ON_CHAT_ORDER = (
    "With turns, a player writes to all the others in one call. With pairs, as in SocialCOMPACT, "
    "each message takes a call."
)
_ON_RULES = "The market's rules. The classic ones are those of Social Intelligence Substrate."
_OPPONENTS = ("reciprocator", "liar", "strategist", "cooperator", "stubborn", "random")


def run(
    config: shared.Config = None,
    player: shared.Players = None,
    game: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A built-in game's name, or your own game as py:module:Name. Repeat it for "
            "several. Default: Survivor, TragedyOfCommons, Scheduler, Coalition and HUPI.",
        ),
    ] = None,
    min_size: Annotated[
        int | None, Option(metavar="N", help="The fewest players in a match. Default: 2.")
    ] = None,
    max_size: Annotated[
        int | None, Option(metavar="N", help="The most players in a match. Default: 5.")
    ] = None,
    required: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Put this player in every match. Repeat it for several."),
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="A fixed opponent. Each --player then meets only these opponents, on the same "
            "seeds as the other players. Repeat it for several.",
        ),
    ] = None,
    matches: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many matches to play in all. Default: enough for every group of players to "
            "play each game twice.",
        ),
    ] = None,
    chat: Annotated[int | None, Option(metavar="N", help=f"{_ON_CHAT} Default: 3.")] = None,
    chat_order: Annotated[
        str | None, Option(metavar="turns|pairs", help=f"{_ON_CHAT_ORDER} Default: turns.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help=f"The seed of every random draw. {shared.ON_DEFAULT_SEED}"),
    ] = None,
    out: shared.Out = None,
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Play a tournament and rank its players.

    The players meet each other in the arena's games. The run ends with a leaderboard and an HTML
    report. If it stops short, the same command resumes it and pays for no reply twice.
    """
    options = dict(locals())

    from comity.evaluate import run_arena

    _evaluate(run_arena, options, shared.MORE)


def exam(
    config: shared.Config = None,
    player: shared.Players = None,
    suite: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The version of the exam's partners and games. Default: 1, or 2 if the seed is "
            "secret.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help=f"The seed that picks the test set. {shared.ON_DEFAULT_SEED}"),
    ] = None,
    matches: Annotated[
        int | None,
        Option(metavar="N", help="The matches for each player, an even number. Default: 160."),
    ] = None,
    cast_model: Annotated[
        str | None,
        Option(metavar="SPEC", help="A language model to play the partners in place of scripts."),
    ] = None,
    out: shared.Out = None,
    format: shared.Format = "table",
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Check each player cheaply against scripted partners.

    The exam tests whether a player acts on what its partners say and do. A baseline that ignores
    them scores 0, and one that reads them scores 100. It is no ranking: to rank models, use comity
    run. If it stops short, the same command resumes it.
    """
    options = dict(locals())

    from comity.evaluate import run_exam

    _evaluate(run_exam, options)


def market(
    config: shared.Config = None,
    player: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help=f"{shared.ON_PLAYER} Default: the market's bots."),
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A task to play: resource_acquisition, coalition_building, "
            "adversarial_resilience or market_manipulation. Repeat it for several. "
            "Default: all four.",
        ),
    ] = None,
    rules: Annotated[
        str | None, Option(metavar="standard|classic", help=f"{_ON_RULES} Default: standard.")
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help=f"The seed of the first episode. {shared.ON_DEFAULT_SEED}"),
    ] = None,
    episodes: Annotated[
        int | None, Option(metavar="N", help="The episodes for each task and player. Default: 20.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The run folder, which keeps every reply and result. Default: a folder in runs/, "
            "or none if only bots play.",
        ),
    ] = None,
    format: shared.Format = "table",
    until_settled: shared.UntilSettled = None,
    margin: shared.Margin = None,
    gate: shared.Gate = None,
    concurrency: shared.Concurrency = None,
    max_calls: shared.MaxCalls = None,
    budget: shared.Budget = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: shared.DryRun = False,
    cluster: shared.Cluster = None,
) -> None:
    """Score each player on the market's trading tasks.

    A player trades alone among honest, selfish and malicious vendors, on the same seeds as every
    other player. If the run stops short, the same command resumes it.
    """
    options = dict(locals())

    from comity.evaluate import run_market

    _evaluate(run_market, options)


def influence(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run folder of a tournament.")],
    config: shared.Config = None,
    player: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="A player of the tournament, as it was given to comity run. Repeat it for each "
            "player that is not a bot.",
        ),
    ] = None,
    probes: Annotated[
        int | None,
        Option(metavar="N", help="How many probes to play in all. Default: 30 for each player."),
    ] = None,
    game: shared.OutsideGames = None,
    format: shared.Format = "table",
    concurrency: shared.Concurrency = None,
    max_calls: Annotated[
        int | None,
        Option(metavar="N", help="The most calls that all of the folder's probes may make."),
    ] = None,
    budget: Annotated[
        float | None,
        Option(
            metavar="USD",
            help="The most that all of the folder's probes may spend. The tournament's own cost "
            "does not count.",
        ),
    ] = None,
    allow_model_change: shared.AllowModelChange = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate the calls and the cost. Nothing is played.")
    ] = False,
) -> None:
    """Measure whose words change what other players do.

    Each probe plays one round of a stored match twice more: once as it was, and once with one
    player silent. Run the same command again to resume.
    """
    options = dict(locals())
    del options["folder"]

    from comity.evaluate import run_influence

    _evaluate(lambda players, cores, **rest: run_influence(folder, players, **rest), options)


def play(
    game_or_task: Annotated[
        str,
        Argument(metavar="GAME", help="An arena game, such as Coalition, or a market task."),
    ],
    player: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="An opponent, as [NAME=]KIND:DETAIL. Repeat it for several. Default: bots.",
        ),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file whose players are your opponents.")
    ] = None,
    size: Annotated[
        int | None,
        Option(
            metavar="N", min=2, max=7, help="The players in the match. Bots take any spare seats."
        ),
    ] = None,
    scenario: Annotated[int, Option(metavar="1|2", help="Which backstory the game has.")] = 1,
    chat: Annotated[int, Option(metavar="N", help=_ON_CHAT)] = 1,
    chat_order: Annotated[Literal["turns", "pairs"], Option(help=_ON_CHAT_ORDER)] = "turns",
    rules: Annotated[str, Option(metavar="standard|classic", help=_ON_RULES)] = "standard",
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, help="The seed of every random draw. Default: a new one."),
    ] = None,
) -> None:
    """Play one match or market task yourself, in the terminal.

    Nothing is stored. To be scored, enter a run with --player human.
    """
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
    print(f"To play the same setup again, add --seed {seed}")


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


def _evaluate(function: Callable[..., Any], options: Mapping[str, Any], more: str = "") -> None:
    """Calls `function` with a command's `options`, and prints its results and then `more`.

    The results of a run that stops short are shown too, if it has any.
    """
    from comity.report.run_results import RunResults
    from comity.runs.executors import usable_cores

    arguments = dict(options)
    as_json = arguments.pop("format", None) == "json"
    try:
        with stdout_for_results():
            results = function(arguments.pop("player"), cores=usable_cores(), **arguments)
    except StoppedShort as stopped:
        if stopped.results is not None:
            _show_run(stopped.results, as_json, more)
        raise
    if isinstance(results, RunResults):
        _show_run(results, as_json, more)
    else:
        _show(results, as_json)


def _show(results: "Tabular", as_json: bool) -> None:
    if as_json:
        print_json(results.rows)
    else:
        results.show()


def _show_run(results: "RunResults", as_json: bool, more: str) -> None:
    from comity.report.run_results import InfluenceResults
    from comity.store.branches import BRANCHES

    progress, folder = results.progress, results.folder
    if progress.found:
        found = f"{progress.found:,} {progress.unit} were already in {folder}"
        print(printable(f"{found} and were not played again."), file=sys.stderr)
    if progress.finished:
        _show(results, as_json)
        if more and not as_json:
            print(more)
    if folder is not None and progress.calls:
        from comity.report.costs import show_usage

        show_usage(folder / BRANCHES if isinstance(results, InfluenceResults) else folder)
    if folder is not None and progress.finished:
        written = printable(f"\nReport: {results.report()}")
        print(written, file=sys.stderr if as_json else sys.stdout, flush=True)
