"""The command line. A command imports what is heavy only when it runs."""

from collections.abc import Callable

import typer

from comity.cli import folders, results, running, serving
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
    """Measure and train the social intelligence of AI agents.

    \b
    To rank three scripted players, which needs no key:
      comity run --player bot:liar --player bot:cooperator --player bot:random

    comity COMMAND --help describes a command. The exit code is 0 when it is done, 2 for a wrong
    argument, config or file, and 3 when a run stopped short and can be resumed.
    """


def _add(group: typer.Typer, *commands: Callable[..., None]) -> None:
    for command in commands:
        # Without a short help, the list of commands cuts each summary off to fit one line.
        summary = (command.__doc__ or "").partition("\n")[0]
        name = command.__name__.strip("_").replace("_", "-")
        group.command(name, short_help=summary)(command)


_add(app, running.run, running.exam, running.market, running.play, running.influence)
_add(app, results.leaderboard, results.compare, results.report, serving.view)
_add(app, results.figures, results.transcript, results.sql)
_add(app, folders.export, folders.import_, folders.verify, serving.stage_space)

serve = typer.Typer(no_args_is_help=True, help="Run a server for trainers or A2A agents.")
_add(serve, serving.env, serving.green, serving.purple)
app.add_typer(serve, name="serve")


def main() -> None:
    with plain_failures():
        app(prog_name="comity")


def program() -> None:
    """`main`, for a process that does nothing else."""
    with leftovers_abandoned():
        main()
