"""A plan in which each candidate meets the same opponents, in the same seats and on the same deals.

It is a tournament in which one nameless player sits at every table. Each candidate takes its place.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee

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
    """Each candidate's matches in turn, so that a run which stops short has treated them alike.

    Opponents with a memory of their own would recognise a seed, so they meet each on other ones.
    """
    plan, names = for_one_candidate(tournament), tournament.names
    if any(each.remembers for each in tournament.against):
        steps = zip(*(planned_matches(plan, salt=name) for name in names), strict=True)
    else:
        steps = zip(*tee(planned_matches(plan), len(names)), strict=True)
    for step in steps:
        for candidate, planned in zip(names, step, strict=True):
            yield replace(planned, agents=tuple(name or candidate for name in planned.agents))
