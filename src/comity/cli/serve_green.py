"""comity serve green"""

from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

from typer import Option

from comity.cli import options as shared
from comity.errors import InputError, require_extra

if TYPE_CHECKING:
    from comity.serve.green.agent import GreenAgent

_OUT = Path("runs/green")


def command(
    host: shared.Host = "127.0.0.1",
    port: shared.Port = 9009,
    card_url: shared.CardUrl = None,
    is_open: shared.Open = False,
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
    from comity.serve.listener import listen, require_loopback, serve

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
