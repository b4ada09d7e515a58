"""comity serve purple"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from comity.cli import options as shared
from comity.errors import InputError, require_extra
from comity.safe_text import excerpt, printable

if TYPE_CHECKING:
    from comity.players.config import PlayerConfig
    from comity.serve.purple.agent import PurpleAgent

_PLATFORMS = ("OPENAI", "OPENROUTER")
# AgentBeats gives all of its agents 30 s to start.
CHECK_SECONDS = 3


def command(
    config: Annotated[Path | None, Argument(help="A TOML file with the player's settings.")] = None,
    player: Annotated[
        str | None,
        Option(help="[NAME=]KIND:DETAIL, or a name in CONFIG. Default: $PLATFORM and $MODEL."),
    ] = None,
    host: shared.Host = "127.0.0.1",
    port: shared.Port = 9019,
    card_url: shared.CardUrl = None,
    is_open: shared.Open = False,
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
    from comity.serve.listener import listen, require_loopback_if_paid, serve
    from comity.serve.purple.seat import require_servable

    chosen = _chosen(config, player)
    token = token_from_environment()
    if not (token or is_open):
        require_loopback_if_paid(host, port, [chosen])
    served = make_player(chosen)
    require_servable(served)

    def make_agent() -> "PurpleAgent":
        from comity.serve.purple.agent import PurpleAgent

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


async def _check(config: "PlayerConfig") -> None:
    """On a player of its own, whose connections end with this event loop."""
    import asyncio

    from comity.players import make_player
    from comity.providers.outages import Misconfigured, Outage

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
