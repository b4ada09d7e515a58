"""A plan in which each candidate meets the same opponents, in the same seats and on the same deals.

It is a tournament in which one nameless player sits at every table. Each candidate takes its place.
"""

from collections.abc import Iterator
from dataclasses import replace

from comity.runs.config import Tournament
from comity.runs.plans.deals import PlannedMatch
from comity.runs.plans.tournament import planned_matches

# No player can have this name, and no seed depends on a candidate's.
CANDIDATE = ""


def for_one_candidate(tournament: Tournament) -> Tournament:
    nameless = tournament.players[0].model_copy(update={"name": CANDIDATE})
    return tournament.model_copy(
        update={
            "players": (nameless, *tournament.against),
            "against": (),
            "required": (CANDIDATE,),
        }
    )


def candidates_matches(tournament: Tournament) -> Iterator[PlannedMatch]:
    """Deal by deal, so that a run which stops short has treated its candidates alike."""
    for planned in planned_matches(for_one_candidate(tournament)):
        for candidate in tournament.names:
            yield replace(planned, agents=tuple(name or candidate for name in planned.agents))
