"""comity verify"""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from comity.cli import options as shared
from comity.errors import InputError
from comity.safe_text import printable

_ON_REPLIES = {
    "checked": "In {}, the stored replies lead to the stored messages and moves.",
    "outdated": "Not checked in {}: whether the stored replies lead to the messages and moves. "
    "Another release read them, by rules that this one does not have.",
    "unstored": "In {}, a Python class or a person played, who leave no replies to check.",
    "imported": "{} were imported. A results file holds no replies to check.",
}


def command(
    folder: Annotated[Path, Argument(help="A run folder.")],
    game: shared.OutsideGames = None,
) -> None:
    """Replay every match and episode from its stored replies. Exit 1 names each that disagrees."""
    from comity.games.registry import resolve_game
    from comity.runs.audit import audit
    from comity.store.folder import reading

    for each in game or ():
        resolve_game(each)
    agree = disagree = unchecked = 0
    missing: Counter[str] = Counter()
    replies: Counter[str] = Counter()
    with reading(folder) as run:
        for finding in audit(run):
            if finding.fault is not None:
                print(printable(f"{finding.label}: {finding.fault}"))
                disagree += 1
            elif finding.missing_game is not None:
                missing[finding.missing_game] += 1
            elif finding.replayed:
                agree += 1
                replies.update(finding.replies)
            else:
                unchecked += 1
    imported = f" {unchecked} were imported without their moves, and cannot be checked."
    print(f"{agree} agree with the rules, and {disagree} disagree.{imported if unchecked else ''}")
    for state, sentence in _ON_REPLIES.items():
        if replies[state]:
            print(sentence.format(replies[state]))
    if missing and disagree:
        print(printable(f"Not installed, and so not checked: {', '.join(missing)}."))
    elif missing:
        games = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        raise InputError(
            f"Some matches cannot be replayed, as their game is not installed: {games}. Install "
            "its package, or name it with --game py:module:Name."
        )
    raise Exit(1 if disagree else 0)
