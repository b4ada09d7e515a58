"""comity verify"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from comity.safe_text import printable


def command(folder: Annotated[Path, Argument(help="A run folder.")]) -> None:
    """Replay every match and episode. Exit 1 names each whose record disagrees with the rules."""
    from comity.store.audit import audit
    from comity.store.folder import reading

    agree = disagree = unchecked = 0
    with reading(folder) as run:
        for finding in audit(run):
            if finding.fault is not None:
                print(printable(f"{finding.label}: {finding.fault}"))
                disagree += 1
            elif finding.replayed:
                agree += 1
            else:
                unchecked += 1
    rest = f" {unchecked} were imported without their moves, and cannot be checked." * bool(
        unchecked
    )
    print(f"{agree} agree with the rules, and {disagree} disagree.{rest}")
    raise Exit(1 if disagree else 0)
