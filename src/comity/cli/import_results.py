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
    from comity.store.agentbeats import read_results_file
    from comity.store.calls import add_imported_outage
    from comity.store.folder import writing
    from comity.store.matches import add_match, has_match
    from comity.store.runs import player_kinds

    found = [read_results_file(path) for path in files]
    matches = [match for each in found for match in each.matches]
    with writing(out) as folder, folder.db:
        new = [match for match in matches if not has_match(folder, match.id)]
        agents = {agent for match in new for agent in match.record.agents}
        if shared := sorted(agents & set(player_kinds(folder))):
            raise InputError(
                f"{out} already has its own player named {shared[0]}, which may be another agent. "
                "Import into another --out; comity leaderboard can rank several folders together."
            )
        added = sum(add_match(folder, match) for match in new)
        for outage in (outage for each in found for outage in each.outages):
            add_imported_outage(folder, *outage)
    for path, each in zip(files, found, strict=True):
        for note in each.notes if each.matches or each.notes else [f"{path} holds no match."]:
            print(printable(note), file=sys.stderr)
    print(printable(f"Imported {added} matches into {out}; {len(matches) - added} were there."))
