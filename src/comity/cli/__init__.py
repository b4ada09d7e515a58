"""The command line. Each command has a file, and imports what is heavy only when it runs."""

import sys
from importlib import import_module

import typer

from comity.errors import InputError, StoppedShort
from comity.safe_text import printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables could show a key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"comity {version('comity')}")
        raise typer.Exit


@app.callback()
def _comity(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Measure and train the social intelligence of AI agents."""


def _add(group: typer.Typer, name: str, module: str) -> None:
    group.command(name)(import_module(f"{__name__}.{module}").command)


for _name in (
    "exam",
    "compare",
    "run",
    "market",
    "leaderboard",
    "report",
    "figures",
    "play",
    "export",
    "verify",
    "sql",
):
    _add(app, _name, _name)
_add(app, "import", "import_results")
_add(app, "stage-space", "stage_space")

serve = typer.Typer(no_args_is_help=True, help="Serve the tasks over OpenEnv, HTTP or A2A.")
for _name in ("env", "green", "purple"):
    _add(serve, _name, f"serve_{_name}")
app.add_typer(serve, name="serve")


def main() -> None:
    try:
        app(prog_name="comity")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except StoppedShort as error:
        print(f"Stopped short: {printable(str(error))}", file=sys.stderr)
        sys.exit(3)
