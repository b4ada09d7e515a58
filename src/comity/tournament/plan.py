"""Which matches a tournament plays. They are dealt one by one and never all listed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, count, islice
from math import comb
from random import Random

from comity.games.base import SCENARIOS
from comity.match import MatchSpec
from comity.seeds import derive_seed
from comity.tournament.settings import Tournament


@dataclass(frozen=True, slots=True)
class Table:
    """One planned match, with its agents in seat order."""

    spec: MatchSpec
    agents: tuple[str, ...]


def match_count(tournament: Tournament) -> int:
    fixed = len(tournament.required)
    groups = sum(comb(len(tournament.players) - fixed, size - fixed) for size in tournament.sizes)
    return tournament.matches or groups * len(tournament.games) * len(SCENARIOS)


def tables(tournament: Tournament) -> Iterator[Table]:
    return islice(_endless(tournament), match_count(tournament))


def _endless(tournament: Tournament) -> Iterator[Table]:
    free = [name for name in tournament.names if name not in tournament.required]
    for lap in count():
        for size in tournament.sizes:
            for others in combinations(free, size - len(tournament.required)):
                group = sorted([*tournament.required, *others])
                for game in tournament.games:
                    seed = derive_seed(tournament.seed, lap, game, *group)
                    agents = tuple(Random(seed).sample(group, size))
                    for scenario in SCENARIOS:
                        yield Table(MatchSpec(game, size, seed, scenario, tournament.chat), agents)
