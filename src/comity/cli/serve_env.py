"""comity serve env"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.cli import options as shared
from comity.errors import require_extra


def command(
    config: Annotated[Path | None, Argument(help="A TOML file. Flags override it.")] = None,
    host: shared.Host = "127.0.0.1",
    port: shared.Port = 7860,
    is_open: shared.Open = False,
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

    from comity.runs.settings import read_config, validated
    from comity.serve.env.environment import Opponents
    from comity.serve.env.models import ServerSettings
    from comity.serve.guard import token_from_environment
    from comity.serve.listener import listen, require_loopback_if_paid, serve

    values = read_config(config, ServerSettings.model_fields) if config else {}
    flags = {"concurrency": concurrency, "max_sessions": max_sessions, "idle_seconds": idle_seconds}
    values |= {name: value for name, value in flags.items() if value is not None}
    values["players"] = [*values.get("players", []), *(player or [])]
    settings, token = validated(ServerSettings, values), token_from_environment()
    if not (token or is_open):
        require_loopback_if_paid(host, port, settings.players)
    asyncio.run(Opponents(settings).check())
    with listen(host, port) as listener:
        from comity.serve.env.app import env_app  # takes seconds, so bad input is refused first

        serve(env_app(settings, token), listener, host)
