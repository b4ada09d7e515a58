"""comity import"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comity.errors import InputError
from comity.safe_text import printable


def command(
    files: Annotated[list[Path], Argument(help="AgentBeats results files.")],
    out: Annotated[Path, Option(help="The run folder to add them to.")],
) -> None:
    """Add published results to a run folder: all the files, or none. No match counts twice."""
    from comity.store.agentbeats import import_files, read_results_file
    from comity.store.folder import writing
    from comity.store.runs import stored_runs

    for run in stored_runs(out).values():
        # Writing would upgrade the folder, and then no release could finish its run.
        if run.planned is None:
            raise InputError(
                f"{out} holds a run of Comity {run.comity}, which could not open it after this. "
                "Import into another --out; comity leaderboard, report and compare read several "
                "folders."
            )
    found = [read_results_file(path) for path in files]
    with writing(out) as folder, folder.db:
        done = import_files(folder, found)
    notes = [note for each in found for note in each.notes]
    pairs = zip(files, found, strict=True)
    notes += [f"{path} holds no match." for path, each in pairs if not each.matches]
    for note in (*notes, *done.notes):
        print(printable(note), file=sys.stderr)
    print(printable(f"Imported {done.added} matches into {out}; {done.held} were there."))
