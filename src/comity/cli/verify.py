"""comity verify"""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from comity.cli import options as shared
from comity.errors import InputError
from comity.safe_text import printable


def command(
    folder: Annotated[Path, Argument(help="A run folder.")],
    game: shared.OutsideGames = None,
) -> None:
    """Replay every match and episode. Exit 1 names each whose record disagrees with the rules."""
    from comity.games.registry import resolve_game
    from comity.store.audit import audit
    from comity.store.folder import reading

    for each in game or ():
        resolve_game(each)
    agree = disagree = unchecked = 0
    missing: Counter[str] = Counter()
    with reading(folder) as run:
        for finding in audit(run):
            if finding.fault is not None:
                print(printable(f"{finding.label}: {finding.fault}"))
                disagree += 1
            elif finding.missing_game is not None:
                missing[finding.missing_game] += 1
            elif finding.replayed:
                agree += 1
            else:
                unchecked += 1
    imported = f" {unchecked} were imported without their moves, and cannot be checked."
    print(f"{agree} agree with the rules, and {disagree} disagree.{imported if unchecked else ''}")
    if missing and disagree:
        print(printable(f"Not installed, and so not checked: {', '.join(missing)}."))
    elif missing:
        games = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        raise InputError(
            f"Some matches cannot be replayed, as their game is not installed: {games}. Install "
            "its package, or name it with --game py:module:Name."
        )
    raise Exit(1 if disagree else 0)
