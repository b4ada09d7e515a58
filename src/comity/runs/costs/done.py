"""What a folder already holds of a run, so that a dry run estimates only the rest."""

import os
from collections.abc import Mapping
from pathlib import Path

from comity.players.base import Player
from comity.runs.costs.budget import Budget, Limits
from comity.runs.costs.estimate import Done
from comity.runs.jobs import PROBE_PREFIX, Work
from comity.store.folder import DATABASE, EmptyFolder, reading
from comity.store.records import record_ids, replies_of_unfinished
from comity.store.runs import refuse_other_run

# A folder may hold other runs' jobs too. No run gets this far past its last stored one.
_MOST_AHEAD = 50_000


def done_in(path: Path, work: Work, players: Mapping[str, Player]) -> Done:
    """The run's finished and begun jobs. A folder of another run is refused, as in play."""
    if not os.path.isfile(path / DATABASE):  # noqa: PTH113 (it never raises)
        return Done()
    try:
        with reading(path) as folder:
            refuse_other_run(folder, work.name, work.settings, work.players)
            budget = Budget(folder, Limits(), work.players)
            finished, begun = record_ids(folder), replies_of_unfinished(folder)
    except EmptyFolder:
        return Done()
    begun = {job: replies for job, replies in begun.items() if not job.startswith(PROBE_PREFIX)}
    done, last_found = Done(requests=budget.requests, spent=budget.spent), 0
    for place, job in enumerate(work.jobs()):
        if not (finished or begun) or place - last_found > _MOST_AHEAD:
            break
        if job.id in finished:
            finished.remove(job.id)
            done.finished.append(job)
            last_found = place
        elif replies := begun.pop(job.id, None):
            # With a player that has a memory of its own, a job starts afresh.
            if not any(players[name].stateful for name in job.agents):
                done.begun.append((job, replies))
            last_found = place
    return done
