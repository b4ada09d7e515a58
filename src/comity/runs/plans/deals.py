"""The matches that one group of players gets in one game: each backstory, and each role."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from comity.games.base import SCENARIOS, AnyGame
from comity.match import MatchSpec
from comity.seeds import derive_seed


@dataclass(frozen=True, slots=True)
class PlannedMatch:
    """One planned match, with its agents in seat order."""

    spec: MatchSpec
    agents: tuple[str, ...]


def deal_length(game: AnyGame, size: int) -> int:
    """How many matches a group plays in one turn at this game."""
    return len(SCENARIOS) * (size if game.roles else 1)


def matches_of_deal(spec: MatchSpec, agents: tuple[str, ...]) -> Iterator[PlannedMatch]:
    """A group's matches, with the backstories in turn and the players moved through the roles.

    Each has a seed of its own, so that an agent which remembers one knows nothing of another.
    """
    for number in range(deal_length(spec.rules, spec.size)):
        shift, story = divmod(number, len(SCENARIOS))
        own = replace(spec, seed=derive_seed(spec.seed, number), scenario=SCENARIOS[story])
        seats = own.rng("seating").sample(range(spec.size), spec.size)
        if spec.rules.roles:
            names = own.names()
            secrets = own.secrets(names)
            roles = [secrets[name]["role"] for name in names]
            seats.sort(key=roles.__getitem__)
        seated = sorted(zip(seats, agents[shift:] + agents[:shift], strict=True))
        yield PlannedMatch(own, tuple(agent for _, agent in seated))
