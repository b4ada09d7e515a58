"""The fixed plan of a tournament: which groups play which games, in which seats, on which seeds.

Matches are generated one by one and never all listed. The order ignores how many are asked for, so
a longer run begins with the shorter one. A *block* is one turn of a group at a game, and a *lap*
gives every group one block in every game. The default plan is two laps, one for each backstory.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, count, islice, pairwise, tee
from math import comb, gcd, isqrt
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comity.games import find_game
from comity.games.base import SCENARIOS, AnyGame
from comity.match import MatchSpec
from comity.match.record import check_secrets
from comity.runs.config import Tournament
from comity.seeds import derive_seed

Shape = tuple[int, ...]  # the steps from each member to the next, once round the circle
Counts = NDArray[np.int64]

# Stands for each candidate in a plan with `against`. No player can have this name.
CANDIDATE = ""
# The next shape is the best of this many.
_SHAPES_IN_HAND = 12
# Equal numbers of matches count most. Games, sizes and opponents break the ties.
_TURN_WEIGHT = 4


@dataclass(frozen=True, slots=True)
class PlannedMatch:
    """One planned match, with its agents in seat order."""

    spec: MatchSpec
    agents: tuple[str, ...]


class Block(NamedTuple):
    """One turn of a group at a game: a match, or in a game with roles, one for each rotation.

    `focus` is the player for whose sake a batch chose the group. The fixed plan has none.
    """

    game: str
    agents: tuple[str, ...]
    seed: int
    scenario: int
    focus: str | None = None

    @property
    def match_count(self) -> int:
        return block_length(find_game(self.game), len(self.agents))


def block_length(game: AnyGame, size: int) -> int:
    """How many matches a block of this game and size has."""
    return size if game.roles else 1


def matches_of_block(block: Block, tournament: Tournament) -> Iterator[PlannedMatch]:
    """A block's matches, seated at random but for the players' turns through the roles.

    Each has a seed of its own, so that an agent which remembers one knows nothing of another.
    """
    agents, size = block.agents, len(block.agents)
    for shift in range(block.match_count):
        seed = derive_seed(block.seed, shift)
        spec = MatchSpec(
            block.game,
            size,
            seed,
            block.scenario,
            chat=tournament.chat,
            chat_order=tournament.chat_order,
        )
        seats = spec.rng("seating").sample(range(size), size)
        if spec.rules.roles:
            names = spec.names()
            secrets = spec.secrets(names)
            check_secrets(spec.rules, names, secrets)
            roles = [secrets[name]["role"] for name in names]
            seats.sort(key=roles.__getitem__)
        seated = sorted(zip(seats, agents[shift:] + agents[:shift], strict=True))
        yield PlannedMatch(spec, tuple(agent for _, agent in seated))


def match_count(tournament: Tournament) -> int:
    return tournament.matches or len(SCENARIOS) * sum(_lap_by_size(tournament).values())


def _lap_by_size(tournament: Tournament) -> dict[int, int]:
    """How many matches of each size a lap has."""
    return {
        size: _group_count(tournament, size) * sum(block_lengths(tournament, size).values())
        for size in tournament.games_by_size
    }


def pace(tournament: Tournament) -> dict[int, float]:
    """How fast each size gets blocks, so that a player has as many seats at one as at another.

    A large group seats more players, so fewer are needed. Required players are in them all.
    """
    return {size: 1 if tournament.required else 1 / size for size in tournament.games_by_size}


def matches_by_size(tournament: Tournament) -> dict[int, float]:
    """About how many matches the plan has of each size, found without generating it.

    Within a lap, sizes fill at their pace until they run out of groups.
    """
    full = _lap_by_size(tournament)
    laps, rest = divmod(match_count(tournament), sum(full.values()))
    rates = {
        n: r * fmean(block_lengths(tournament, n).values()) for n, r in pace(tournament).items()
    }
    found, left = {}, float(rest)
    for size in sorted(full, key=lambda size: full[size] / rates[size]):
        found[size] = min(full[size], left * rates[size] / sum(rates.values()))
        left -= found[size]
        del rates[size]
    return {size: laps * full[size] + found[size] for size in full}


def block_lengths(tournament: Tournament, size: int) -> dict[str, int]:
    """For each game that seats this many, the matches in a block."""
    games = tournament.games_by_size[size]
    return {name: block_length(find_game(name), size) for name in games}


def planned_matches(tournament: Tournament, salt: str = "") -> Iterator[PlannedMatch]:
    """The plan in order. Another `salt` gives the same games and groups on other seeds."""
    blocks = planned_blocks(tournament, salt)
    endless = (match for block in blocks for match in matches_of_block(block, tournament))
    # Not islice: the count of all groups can pass the largest integer that it takes.
    return (next(endless) for _ in range(match_count(tournament)))


def _group_count(tournament: Tournament, size: int) -> int:
    fixed = len(tournament.required)
    return comb(len(tournament.players) - fixed, size - fixed)


def planned_blocks(tournament: Tournament, salt: str = "") -> Iterator[Block]:
    """The plan's blocks, without end.

    Each game's backstories alternate, and a group gets the other one in the next lap. Two blocks in
    a row for one group would tell less than two for different groups.
    """
    for lap in count():
        groups = BalancedGroups(tournament)
        told = {game: count(lap + at) for at, game in enumerate(tournament.games)}
        for game, size in _slots(tournament):
            group = groups.next_group(game, size)
            seed = derive_seed(tournament.seed, salt, lap, game, *group)
            scenario = SCENARIOS[next(told[game]) % len(SCENARIOS)]
            yield Block(game, tuple(Random(seed).sample(group, size)), seed, scenario)


def _slots(tournament: Tournament) -> Iterator[tuple[str, int]]:
    """The game and size of each block of a lap: always those that are furthest behind."""
    fitting, rates = tournament.games_by_size, pace(tournament)
    groups = {size: _group_count(tournament, size) for size in fitting}
    shuffled = Random(derive_seed(tournament.seed, "games")).sample(
        tournament.games, len(tournament.games)
    )
    games_at = {size: [game for game in shuffled if game in fitting[size]] for size in fitting}
    by_size: Counter[int] = Counter()
    by_game: Counter[str] = Counter()
    by_both: Counter[tuple[str, int]] = Counter()
    while unfinished := [s for s, n in groups.items() if by_size[s] < n * len(fitting[s])]:
        size = min(unfinished, key=lambda size: round(by_size[size] / rates[size]))
        games = games_at[size]
        # A game may run one ahead at this size if that balances the games overall.
        limit = min(min(by_both[game, size] for game in games) + 2, groups[size])
        allowed = (game for game in games if by_both[game, size] < limit)
        game = min(allowed, key=lambda game: (by_game[game], by_both[game, size]))
        yield game, size
        by_size[size] += 1
        by_game[game] += 1
        by_both[game, size] += 1


def for_one_candidate(tournament: Tournament) -> Tournament:
    """The tournament of one nameless player, required in every match, among the opponents."""
    nameless = tournament.players[0].model_copy(update={"name": CANDIDATE})
    return tournament.model_copy(
        update={
            "players": (nameless, *tournament.against),
            "against": (),
            "required": (CANDIDATE,),
        }
    )


def candidates_matches(
    tournament: Tournament, stretches: Mapping[str, range]
) -> Iterator[PlannedMatch]:
    """Each candidate's stretch of the plan, in turn, so that a run which stops short is fair.

    Opponents with a memory of their own would recognise a seed, so they meet each on other ones.
    """
    length = max(stretch.stop for stretch in stretches.values())
    plan = for_one_candidate(tournament).model_copy(update={"matches": length})
    if any(each.remembers for each in tournament.against):
        steps = zip(*(planned_matches(plan, salt=name) for name in stretches), strict=True)
    else:
        steps = zip(*tee(planned_matches(plan), len(stretches)), strict=True)
    for place, step in enumerate(steps):
        for (candidate, stretch), planned in zip(stretches.items(), step, strict=True):
            if place in stretch:
                yield replace(planned, agents=tuple(name or candidate for name in planned.agents))


class BalancedGroups:
    """Chooses groups so that everyone's turns, games and opponents stay balanced.

    The players stand in a circle. A *shape* is a group up to rotation, and its rotations seat every
    player equally often. Each game and size works through all shapes, one shape at a time, so
    nothing needs to remember which groups have played.
    """

    def __init__(self, tournament: Tournament) -> None:
        self._required, self._seed = tournament.required, tournament.seed
        self._circle = [name for name in tournament.names if name not in self._required]
        Random(derive_seed(self._seed, "circle")).shuffle(self._circle)
        self._players = players = len(self._circle)
        self._streams: dict[tuple[str, int], Iterator[list[int]]] = {}
        self._turns: defaultdict[object, Counts] = defaultdict(lambda: np.zeros(players, np.int64))
        self._meetings = np.zeros((players, players), np.int32)
        self._distances: Counter[int] = Counter()

    def next_group(self, game: str, size: int) -> list[str]:
        """No group comes twice for a game before all of its size have come once."""
        places = self._next_places(game, size - len(self._required))
        return sorted([*self._required, *(self._circle[place] for place in places)])

    def _next_places(self, game: str, size: int) -> list[int]:
        if size in (0, self._players):
            return list(range(size))
        if (game, size) not in self._streams:
            self._streams[game, size] = self._groups(game, size)
        return next(self._streams[game, size])

    def _groups(self, game: str, size: int) -> Iterator[list[int]]:
        overall, in_game, at_size = (self._turns[key] for key in (None, game, size))
        one, other = np.nonzero(~np.eye(size, dtype=bool))
        while True:
            for shape in self._balanced_shapes(size, derive_seed(self._seed, game, size)):
                waiting = _rotations(shape)
                while len(waiting):
                    cost = (_TURN_WEIGHT * overall + 2 * in_game + at_size)[waiting].sum(axis=1)
                    cost += self._meetings[waiting[:, one], waiting[:, other]].sum(axis=1) // 2
                    best = cost.argmin()
                    group, waiting = waiting[best], np.delete(waiting, best, axis=0)
                    for turns in (overall, in_game, at_size):
                        turns[group] += 1
                    self._meetings[group[one], group[other]] += 1
                    yield group.tolist()

    def _balanced_shapes(self, size: int, seed: int) -> Iterator[Shape]:
        """Every shape once, preferring those whose members stand at distances seldom used."""
        shapes = _shapes(self._players, size, seed)
        hand = {shape: _spans(shape) for shape in islice(shapes, _SHAPES_IN_HAND)}
        while hand:
            shape = min(hand, key=lambda shape: self._crowding(hand[shape]))
            self._distances.update(hand.pop(shape))
            hand |= {shape: _spans(shape) for shape in islice(shapes, 1)}
            yield shape

    def _crowding(self, spans: Counter[int]) -> float:
        added = sum(n * (2 * self._distances[span] + n) for span, n in spans.items())
        return added / max(spans.total(), 1)


def _shapes(players: int, size: int, seed: int) -> Iterator[Shape]:
    """Strides through the groups that hold player 0, and keeps one of each shape."""
    total = comb(players - 1, size - 1)
    stride = (isqrt(5 * total**2) - total) // 2  # the golden section spreads the steps best
    while gcd(stride, total) != 1:
        stride += 1
    for step in range(total):
        members = _combination((seed + step * stride) % total, players - 1, size - 1)
        shape = tuple(b - a for a, b in pairwise((-1, *members, players - 1)))
        if all(shape <= shape[turn:] + shape[:turn] for turn in range(size)):
            yield shape


def _combination(rank: int, among: int, size: int) -> list[int]:
    members: list[int] = []
    for left in range(size, 0, -1):
        largest = bisect_right(range(among), rank, key=lambda n: comb(n, left)) - 1
        rank -= comb(largest, left)
        members.insert(0, largest)
    return members


def _period(shape: Shape) -> int:
    """How many different rotations it has. A symmetric shape has fewer than there are players."""
    return next(sum(shape[:n]) for n in range(1, len(shape) + 1) if shape[n:] + shape[:n] == shape)


def _rotations(shape: Shape) -> Counts:
    rotations: Counts = (np.arange(_period(shape))[:, None] + np.cumsum(shape)) % sum(shape)
    return rotations


def _spans(shape: Shape) -> Counter[int]:
    """In proportion to how often its rotations bring together two players so far apart."""
    players, period = sum(shape), _period(shape)
    spans: Counter[int] = Counter()
    for near, far in combinations(accumulate(shape), 2):
        spans[far - near] += period
        spans[players - far + near] += period
    return spans
