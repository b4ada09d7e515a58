"""The command line. Each command has a file, and imports what is heavy only when it runs."""

from importlib import import_module

import typer

from comity.cli import results, running, serving
from comity.cli.process import leftovers_abandoned, plain_failures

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


for _command in (running.run, running.exam, running.market, running.influence):
    app.command()(_command)
for _reader in (
    *(results.compare, results.leaderboard, results.report),
    *(results.transcript, results.figures, results.sql),
):
    app.command()(_reader)
for _name in (
    "play",
    "export",
    "verify",
):
    _add(app, _name, _name)
_add(app, "import", "import_results")
app.command()(serving.view)
app.command()(serving.stage_space)

serve = typer.Typer(no_args_is_help=True, help="Serve the tasks over OpenEnv, HTTP or A2A.")
for _server in (serving.env, serving.green, serving.purple):
    serve.command()(_server)
app.add_typer(serve, name="serve")


def main() -> None:
    with plain_failures():
        app(prog_name="comity")


def program() -> None:
    """`main`, for a process that does nothing else."""
    with leftovers_abandoned():
        main()
