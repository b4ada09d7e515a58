"""The commands that serve: comity view, comity serve env, green and purple, and stage-space."""

import os
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from comity.cli.options import Folders, OutsideGames, PoolVersions
from comity.errors import InputError, require_extra
from comity.safe_text import excerpt, printable

if TYPE_CHECKING:
    from comity.players.base import Player
    from comity.players.config import PlayerConfig
    from comity.serve.green.agent import GreenAgent
    from comity.serve.purple import PurpleAgent

Host = Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")]
Port = Annotated[int, Option(metavar="N", help="The port to listen on. 0 takes any free one.")]
Open = Annotated[
    bool, Option("--open", help="Let other machines connect although COMITY_TOKEN is not set.")
]
CardUrl = Annotated[
    str | None,
    Option(
        metavar="URL", help="The address on the agent card. Default: the one that the caller used."
    ),
]

_OUT = Path("runs/green")
_PLATFORMS = ("OPENAI", "OPENROUTER")
# AgentBeats gives all of its agents 30 s to start.
CHECK_SECONDS = 3


def view(
    folders: Folders,
    port: Port = 7878,
    game: OutsideGames = None,
    pool_versions: PoolVersions = False,
) -> None:
    """Browse run folders in a web page, live during a run.

    The page is the report, with every match and the prompt and reply of every call. Only this
    machine can reach it.
    """
    from comity.serve.sockets import listen
    from comity.serve.viewer import serve, viewer_app

    app = viewer_app(folders, game or (), pool_versions)
    with listen("127.0.0.1", port, "--port") as listener:
        serve(app, listener)


def env(
    config: Annotated[
        Path | None, Argument(metavar="CONFIG", help="A TOML file of settings. Flags override it.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 7860,
    is_open: Open = False,
    player: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="An opponent that clients may choose, as [NAME=]KIND:DETAIL. Repeat it for "
            "several.",
        ),
    ] = None,
    concurrency: Annotated[
        int | None,
        Option(metavar="N", help="The most calls at once to an opponent's endpoint. Default: 8."),
    ] = None,
    max_sessions: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The most sessions at once over WebSocket, and as many over HTTP. Default: 512.",
        ),
    ] = None,
    idle_seconds: Annotated[
        float | None,
        Option(metavar="SECONDS", help="End a session that is idle this long. Default: 900."),
    ] = None,
) -> None:
    """Serve the market and the arena for training, over OpenEnv and HTTP.

    If COMITY_TOKEN is set, clients must send it as a bearer token.
    """
    require_extra("openenv")

    import asyncio

    from comity.rl.opponents import Opponents
    from comity.runs.settings import joined, validated
    from comity.serve.env.settings import ServerSettings
    from comity.serve.guard import token_from_environment
    from comity.serve.listener import require_loopback_if_paid, serve
    from comity.serve.sockets import listen

    flags = {"concurrency": concurrency, "max_sessions": max_sessions, "idle_seconds": idle_seconds}
    given = {name: value for name, value in flags.items() if value is not None}
    values = joined(config, ServerSettings.model_fields, {**given, "players": player or []})
    settings, token = validated(ServerSettings, values), token_from_environment()
    if not (token or is_open):
        require_loopback_if_paid(host, port, settings.players)
    asyncio.run(Opponents(settings.players, settings.concurrency).check())
    with listen(host, port) as listener:
        from comity.serve.env.app import env_app  # takes seconds, so bad input is refused first

        serve(env_app(settings, token), listener, host)


def green(
    host: Host = "127.0.0.1",
    port: Port = 9009,
    card_url: CardUrl = None,
    is_open: Open = False,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where to keep the run folder of each assessment.")
    ] = _OUT,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="HOST[:PORT]",
            help="Call participants only at this host. Repeat it for several. Default: any host.",
        ),
    ] = None,
    max_matches: Annotated[
        int,
        Option(metavar="N", min=1, help="The most matches in one assessment, over all its shards."),
    ] = 2000,
    max_sessions: Annotated[
        int, Option(metavar="N", min=1, help="The most assessments at once.")
    ] = 8,
    idle_seconds: Annotated[
        int | None,
        Option(
            metavar="SECONDS",
            min=1,
            help="How long a finished result can be fetched. Default: no limit.",
        ),
    ] = None,
    concurrency: Annotated[
        int,
        Option(
            metavar="N",
            min=1,
            max=4096,
            help="The most calls at once to each participant's address.",
        ),
    ] = 8,
    timeout: Annotated[
        float,
        Option(metavar="SECONDS", min=0.001, help="How long to wait for a participant's reply."),
    ] = 300,
) -> None:
    """Serve an AgentBeats assessor, which tests other A2A agents.

    It gives them the exam or a tournament. If COMITY_TOKEN is set, clients must send it as a
    bearer token.
    """
    require_extra("a2a")

    from comity.players.a2a.http import AllowedHosts
    from comity.serve.a2a_app import agent_app, green_card
    from comity.serve.guard import token_from_environment
    from comity.serve.listener import require_loopback, serve
    from comity.serve.sockets import listen

    allowed = AllowedHosts(allow_host or ())

    def make_agent() -> "GreenAgent":
        from comity.serve.green.agent import GreenAgent
        from comity.serve.green.assessment import GreenSettings

        limits = (max_matches, max_sessions, idle_seconds, concurrency, timeout)
        return GreenAgent(GreenSettings(out, allowed, *limits))

    token = token_from_environment()
    if not (token or is_open):
        require_loopback(host, port, "make it call any address")
    app = agent_app(green_card(), make_agent, card_url, token)
    _require_writable(out)
    with listen(host, port) as listener:
        serve(app, listener, host)


def _require_writable(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Cannot use {out}: {error.strerror}. Pick another --out.") from None


def purple(
    config: Annotated[
        Path | None, Argument(metavar="CONFIG", help="A TOML file with the player's settings.")
    ] = None,
    player: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="The player, as [NAME=]KIND:DETAIL or by its name in CONFIG. Default: the "
            "model that the environment variables PLATFORM and MODEL name.",
        ),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 9019,
    card_url: CardUrl = None,
    is_open: Open = False,
    max_sessions: Annotated[
        int, Option(metavar="N", min=1, help="The most conversations (A2A contexts) at once.")
    ] = 4096,
    idle_seconds: Annotated[
        int, Option(metavar="SECONDS", min=1, help="End a conversation that is idle this long.")
    ] = 3600,
    concurrency: Annotated[
        int, Option(metavar="N", min=1, help="The most calls at once to the model.")
    ] = 32,
) -> None:
    """Serve one player as an A2A agent.

    If COMITY_TOKEN is set, clients must send it as a bearer token.
    """
    require_extra("a2a")

    import asyncio

    from comity.players import make_player
    from comity.serve.a2a_app import agent_app, purple_card
    from comity.serve.guard import token_from_environment
    from comity.serve.listener import require_loopback_if_paid, serve
    from comity.serve.sockets import listen

    chosen = _chosen(config, player)
    token = token_from_environment()
    if not (token or is_open):
        require_loopback_if_paid(host, port, [chosen])
    served = make_player(chosen)
    _require_servable(served)

    def make_agent() -> "PurpleAgent":
        from comity.serve.purple import PurpleAgent

        return PurpleAgent(served, max_sessions, idle_seconds, concurrency)

    app = agent_app(purple_card(chosen), make_agent, card_url, token)
    asyncio.run(_check(chosen))
    with listen(host, port) as listener:
        serve(app, listener, host)


def _chosen(config: Path | None, player: str | None) -> "PlayerConfig":
    from comity.players.config import PlayerConfig
    from comity.runs.settings import players_in, validated

    if config is None:
        return validated(PlayerConfig, {"spec": player} if player else _from_environment())
    listed = players_in(config)
    found = [each for each in listed if player is None or each.name.casefold() == player.casefold()]
    if len(found) != 1:
        names = ", ".join(each.name for each in listed) or "none"
        raise InputError(f"Pick one player of {config} with --player NAME. It lists {names}.")
    return found[0]


def _from_environment() -> dict[str, str | None]:
    platform, model, key = (os.environ.get(v, "").strip() for v in ("PLATFORM", "MODEL", "API_KEY"))
    if not (platform and model):
        raise InputError(
            f"Name a player with --player, or set PLATFORM ({' or '.join(_PLATFORMS)}), MODEL "
            "and API_KEY in the environment."
        )
    if platform.upper() not in _PLATFORMS:
        raise InputError(f"PLATFORM must be {' or '.join(_PLATFORMS)}, not {excerpt(platform)}.")
    return {"spec": f"{platform}:{model}", "key_env": "API_KEY" if key else None}


def _require_servable(player: "Player") -> None:
    """Raises `InputError` unless the player can play in the arena or the market over A2A."""
    from comity.bots.market import MARKET_BOTS

    config = player.config
    if config.kind == "bot" and config.detail in MARKET_BOTS:
        if MARKET_BOTS[config.detail].is_baseline:
            raise InputError(
                f"{config.spec} needs the market's secrets, which no purple agent is sent. "
                "Play it with comity market."
            )
        return
    try:
        player.require("arena")
    except InputError as unfit:
        try:
            player.require("market")
        except InputError:
            raise InputError(f"{unfit} Nor can it play in the market.") from None


async def _check(config: "PlayerConfig") -> None:
    """Checks that the player answers, on a copy whose connections end with this event loop."""
    import asyncio

    from comity.players import make_player
    from comity.providers.call import Misconfigured, Outage

    player = make_player(config)
    try:
        await asyncio.wait_for(player.check(), CHECK_SECONDS)
    except TimeoutError:
        print(f"Warning: {printable(config.name)} has not answered yet.", file=sys.stderr)
    except Misconfigured as error:
        raise InputError(str(error)) from None
    except Outage as error:
        # Containers start in any order, so its provider may be up by the first task.
        print(f"Warning: {printable(str(error))}", file=sys.stderr)
    finally:
        await player.close()


def stage_space(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write the files of a Hugging Face Space for comity serve env.

    Nothing is uploaded. To publish the folder, run openenv push on it.
    """
    from comity.serve import space

    space.stage_space(folder)
    print(
        printable(
            f"The Space is ready. To publish it, run: openenv push {shlex.quote(str(folder))}"
        )
    )
