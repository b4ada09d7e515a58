"""The command line. A command imports what is heavy only when it runs."""

import gc
import os
import sys
from importlib import import_module

import typer

from comity.cli.process import leftovers_abandoned, plain_failures
from comity.garbage import rare_collections

# Each command's module, in the order of --help.
_COMMANDS = {
    **dict.fromkeys(("run", "exam", "market", "play", "influence"), "running"),
    **dict.fromkeys(("leaderboard", "compare", "report", "figures", "transcript"), "results"),
    **dict.fromkeys(("sql", "export", "import", "verify"), "folders"),
    **dict.fromkeys(("view", "stage-space", "serve env", "serve green", "serve purple"), "serving"),
}


def _show_version(asked: bool) -> None:
    if asked:
        from comity.versions import release

        print(f"comity {release()}")
        raise typer.Exit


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


def app_for(word: str = "") -> typer.Typer:
    """The command line, with only the command that `word` names, or else with all of them.

    Building every command takes longer than some take to run.
    """
    app = typer.Typer(
        callback=_comity,
        no_args_is_help=True,
        add_completion=False,
        # A traceback with local variables could show a key.
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    serve = typer.Typer(no_args_is_help=True, help="Run a server for trainers or A2A agents.")
    app.add_typer(serve, name="serve")
    for path in [each for each in _COMMANDS if each.split()[0] == word] or _COMMANDS:
        group, _, name = path.rpartition(" ")
        module = import_module(f"{__name__}.{_COMMANDS[path]}")
        command = getattr(module, "import_" if name == "import" else name.replace("-", "_"))
        # Without a short help, the list of commands cuts each summary off to fit one line.
        summary = (command.__doc__ or "").partition("\n")[0]
        (serve if group else app).command(name, short_help=summary)(command)
    return app


def main() -> None:
    with plain_failures():
        app_for(*sys.argv[1:2])(prog_name="comity")


def program() -> None:
    """`main`, for a process that does nothing else."""
    # NumPy's threads would otherwise spin, one on each core, whenever they run out of work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Pydantic would search every installed package for plugins, and import any that it finds.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    with leftovers_abandoned(), rare_collections():
        try:
            main()
        finally:
            from comity.user_code import has_loaded_any

            # This spares the interpreter's last collection. Users' code may need that one, to
            # flush a file that it left open.
            if not has_loaded_any():
                gc.freeze()
