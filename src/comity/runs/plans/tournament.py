"""Which matches a tournament plays. They are dealt one by one and never all listed.

The deal ignores how many matches are asked for, so a longer run begins with the shorter one. It
first plays every composition once in every game, and only then repeats any, on new seeds.
"""

from collections import Counter
from collections.abc import Iterator
from math import comb
from random import Random

from comity.games import find_game
from comity.match import MatchSpec
from comity.runs.config import Tournament
from comity.runs.plans.deals import PlannedMatch, deal_length, matches_of_deal
from comity.runs.plans.groups import GroupDealer
from comity.seeds import derive_seed


def match_count(tournament: Tournament) -> int:
    return tournament.matches or sum(
        _compositions(tournament, size) * sum(deal_lengths(tournament, size).values())
        for size in tournament.games_by_size
    )


def deal_lengths(tournament: Tournament, size: int) -> dict[str, int]:
    """For each game that seats this many, the matches that a group plays in one turn."""
    games = tournament.games_by_size[size]
    return {name: deal_length(find_game(name), size) for name in games}


def planned_matches(tournament: Tournament, salt: str = "") -> Iterator[PlannedMatch]:
    """The plan in order. Another `salt` gives the same games and groups on other seeds."""
    endless = _endless(tournament, salt)
    # Not islice: the count of all compositions can pass the largest integer that it takes.
    return (next(endless) for _ in range(match_count(tournament)))


def _compositions(tournament: Tournament, size: int) -> int:
    fixed = len(tournament.required)
    return comb(len(tournament.players) - fixed, size - fixed)


def _endless(tournament: Tournament, salt: str) -> Iterator[PlannedMatch]:
    free = [name for name in tournament.names if name not in tournament.required]
    Random(derive_seed(tournament.seed, "circle")).shuffle(free)
    dealer = GroupDealer(len(free), tournament.seed)
    for game, size, lap in _slots(tournament):
        places = dealer.next_group(game, size - len(tournament.required))
        group = sorted([*tournament.required, *(free[place] for place in places)])
        seed = derive_seed(tournament.seed, salt, lap, game, *group)
        agents = tuple(Random(seed).sample(group, size))
        spec = MatchSpec(game, size, seed, chat=tournament.chat)
        yield from matches_of_deal(spec, agents)


def _slots(tournament: Tournament) -> Iterator[tuple[str, int, int]]:
    """The game and size that are furthest behind, and how often their compositions have run out."""
    fitting = tournament.games_by_size
    compositions = {size: _compositions(tournament, size) for size in fitting}
    # A large table gives more players a match, so fewer are needed. The required sit at them all.
    weight = {size: 1 if tournament.required else size for size in compositions}
    shuffled = Random(derive_seed(tournament.seed, "games")).sample(
        tournament.games, len(tournament.games)
    )
    games_at = {size: [game for game in shuffled if game in fitting[size]] for size in fitting}
    by_size: Counter[int] = Counter()
    by_game: Counter[str] = Counter()
    by_both: Counter[tuple[str, int]] = Counter()
    while True:
        unfinished = [
            size for size, n in compositions.items() if by_size[size] < n * len(fitting[size])
        ]
        size = min(unfinished or compositions, key=lambda size: by_size[size] * weight[size])
        games = games_at[size]
        fewest = min(by_both[game, size] for game in games)
        lap = fewest // compositions[size]
        # A game may run one ahead at this size if that levels the games overall, but not a lap.
        limit = min(fewest + 2, (lap + 1) * compositions[size])
        allowed = (game for game in games if by_both[game, size] < limit)
        game = min(allowed, key=lambda game: (by_game[game], by_both[game, size]))
        yield game, size, lap
        by_size[size] += 1
        by_game[game] += 1
        by_both[game, size] += 1
