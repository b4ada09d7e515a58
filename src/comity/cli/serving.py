"""The commands that serve: comity view, comity serve env, green and purple, and stage-space."""

import os
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from comity.cli.options import OutsideGames, PoolVersions
from comity.errors import InputError, require_extra
from comity.safe_text import excerpt, printable

if TYPE_CHECKING:
    from comity.players.base import Player
    from comity.players.config import PlayerConfig
    from comity.serve.green.agent import GreenAgent
    from comity.serve.purple import PurpleAgent

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(help="0 takes any free port.")]
Open = Annotated[bool, Option("--open", help="Allow serving beyond loopback with no COMITY_TOKEN.")]
CardUrl = Annotated[
    str | None, Option(help="The address on the agent card. Default: the one the caller used.")
]

_OUT = Path("runs/green")
_PLATFORMS = ("OPENAI", "OPENROUTER")
# AgentBeats gives all of its agents 30 s to start.
CHECK_SECONDS = 3


def view(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders, shown together.")],
    port: Port = 7878,
    game: OutsideGames = None,
    pool_versions: PoolVersions = False,
) -> None:
    """Serve the report on loopback, live while a run writes, with every match and call."""
    from comity.serve.sockets import listen
    from comity.serve.viewer import serve, viewer_app

    app = viewer_app(folders, game or (), pool_versions)
    with listen("127.0.0.1", port, "--port") as listener:
        serve(app, listener)


def env(
    config: Annotated[Path | None, Argument(help="A TOML file. Flags override it.")] = None,
    host: Host = "127.0.0.1",
    port: Port = 7860,
    is_open: Open = False,
    player: Annotated[
        list[str] | None, Option(help="[NAME=]KIND:DETAIL, for clients to choose as an opponent.")
    ] = None,
    concurrency: Annotated[
        int | None, Option(help="Calls to opponents in flight per address. Default: 8.")
    ] = None,
    max_sessions: Annotated[
        int | None, Option(help="Over WebSocket, and as many over HTTP. Default: 512.")
    ] = None,
    idle_seconds: Annotated[
        float | None, Option(help="A session ends after this long idle. Default: 900.")
    ] = None,
) -> None:
    """Serve the market and the arena over OpenEnv and HTTP. COMITY_TOKEN sets a bearer token."""
    require_extra("openenv")

    import asyncio

    from comity.rl.opponents import Opponents
    from comity.runs.settings import joined, validated
    from comity.serve.env.models import ServerSettings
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
    out: Annotated[Path, Option(help="Gets a run folder for each assessment.")] = _OUT,
    allow_host: Annotated[
        list[str] | None, Option(help="HOST or HOST:PORT that may be called. Default: any.")
    ] = None,
    max_matches: Annotated[int, Option(min=1, help="In one request, over all its shards.")] = 2000,
    max_sessions: Annotated[int, Option(min=1, help="Assessments at once.")] = 8,
    idle_seconds: Annotated[
        int | None, Option(min=1, help="How long a result can be fetched. Default: no limit.")
    ] = None,
    concurrency: Annotated[int, Option(min=1, max=4096, help="Calls in flight per address.")] = 8,
    timeout: Annotated[float, Option(min=0.001, help="Seconds for a participant's reply.")] = 300,
) -> None:
    """Serve the exam and the arena as an AgentBeats assessor. COMITY_TOKEN sets a bearer token."""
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
    config: Annotated[Path | None, Argument(help="A TOML file with the player's settings.")] = None,
    player: Annotated[
        str | None,
        Option(help="[NAME=]KIND:DETAIL, or a name in CONFIG. Default: $PLATFORM and $MODEL."),
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 9019,
    card_url: CardUrl = None,
    is_open: Open = False,
    max_sessions: Annotated[int, Option(min=1, help="Contexts open at once.")] = 4096,
    idle_seconds: Annotated[int, Option(min=1, help="A context ends after this long idle.")] = 3600,
    concurrency: Annotated[int, Option(min=1, help="Model calls in flight.")] = 32,
) -> None:
    """Serve one player as an A2A agent. COMITY_TOKEN sets a bearer token."""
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


def stage_space(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Stage a Hugging Face Space for openenv push. It uploads nothing."""
    from comity.serve import space

    space.stage_space(folder)
    print(printable(f"Staged. To publish it: openenv push {shlex.quote(str(folder))}"))
