"""The matches that one seed is played in: each backstory, with the players in each role."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from comity.games.base import SCENARIOS, AnyGame
from comity.match import MatchSpec


@dataclass(frozen=True, slots=True)
class PlannedMatch:
    """One planned match, with its agents in seat order."""

    spec: MatchSpec
    agents: tuple[str, ...]


def deal_length(game: AnyGame, size: int) -> int:
    return len(SCENARIOS) * (size if game.roles else 1)


def matches_of_deal(spec: MatchSpec, agents: tuple[str, ...]) -> Iterator[PlannedMatch]:
    """In a game with roles, every agent gets each of the deal's draws once in each backstory."""
    if not spec.rules.roles:
        for scenario in SCENARIOS:
            yield PlannedMatch(replace(spec, scenario=scenario), agents)
        return
    for rotation in range(deal_length(spec.rules, spec.size)):
        lap, shift = divmod(rotation, spec.size)
        moved = replace(spec, scenario=SCENARIOS[lap], rotation=rotation)
        seated = sorted(zip(moved.dealing_order(), agents[shift:] + agents[:shift], strict=True))
        yield PlannedMatch(moved, tuple(agent for _, agent in seated))
