import tracemalloc
from collections import Counter
from itertools import combinations, islice, pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.games import DEFAULT_GAMES
from comity.runs.config import Tournament
from comity.runs.plan import match_count, planned_matches


def names(count):
    return [f"p{number}" for number in range(count)]


def tournament(players, **options):
    return Tournament(players=[f"{name}=bot:random" for name in players], **options)


def plan(players, **options):
    return list(planned_matches(tournament(players, **options)))


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.integers(2, 9), st.integers(0, 2), st.integers(2, 7), st.integers())
def test_by_default_every_group_is_played_exactly_once(count, fixed, largest, seed):
    required, games = names(fixed), ["Scheduler", "HUPI"]
    whole = tournament(names(count), required=required, max_size=largest, games=games, seed=seed)
    groups = [
        frozenset(group)
        for size in range(2, largest + 1)
        for group in combinations(names(count), size)
        if set(required) <= set(group)
    ]
    planned = Counter(
        (frozenset(t.agents), t.spec.game, t.spec.scenario) for t in planned_matches(whole)
    )
    assert planned == Counter(product(groups, games, (1, 2)))
    assert match_count(whole) == planned.total()


def test_a_longer_plan_begins_with_the_shorter_and_with_the_default():
    longest = plan(names(4), matches=333)
    assert len(longest) == 333
    for matches in (1, 7, 110, None):
        assert plan(names(4), matches=matches) == longest[: matches or 110]


def test_each_games_backstories_alternate_over_other_groups_and_no_two_matches_share_a_seed():
    planned = plan(names(6), matches=280)
    for game in DEFAULT_GAMES:
        stories = [each.spec.scenario for each in planned if each.spec.game == game]
        assert all(one != other for one, other in pairwise(stories))
    assert len({(each.spec.game, frozenset(each.agents)) for each in planned}) == 280
    planned = plan(names(3), matches=400)
    assert len({each.spec.seed for each in planned}) == 400
    assert len({each.agents for each in planned}) == 12


def test_the_seed_matters_and_the_order_of_naming_does_not():
    planned = plan(names(6), matches=50, games=["HUPI", "Survivor"])
    assert planned == plan(names(6)[::-1], matches=50, games=["Survivor", "HUPI"])
    other = plan(names(6), matches=50, games=["HUPI", "Survivor"], seed=1)
    assert [set(match.agents) for match in planned] != [set(match.agents) for match in other]


@pytest.mark.parametrize(("count", "matches"), [(6, 10), (6, 100), (6, 150), (11, 250), (50, 450)])
def test_everyone_gets_a_like_share_of_games_sizes_and_opponents(count, matches):
    players, planned = names(count), plan(names(count), matches=matches)
    turns = Counter(name for match in planned for name in match.agents)
    games = Counter((name, match.spec.game) for match in planned for name in match.agents)
    sizes = Counter((name, match.spec.size) for match in planned for name in match.agents)
    meetings = Counter(frozenset(pair) for t in planned for pair in combinations(t.agents, 2))
    assert spread(turns, players) <= 3
    assert spread(Counter(match.spec.game for match in planned), DEFAULT_GAMES) <= 1
    assert spread(games, list(product(players, DEFAULT_GAMES))) <= 5
    assert spread(sizes, list(product(players, range(2, 6)))) <= 5
    assert spread(meetings, list(map(frozenset, combinations(players, 2)))) <= 6


def test_a_plan_longer_than_the_default_keeps_its_mix_of_sizes():
    once, thrice = (Counter(m.spec.size for m in plan(names(4), matches=n)) for n in (110, 330))
    assert thrice == once + once + once


def test_a_required_player_meets_every_size_and_opponent_alike():
    planned = plan(names(9), required=["p3"], matches=80)
    assert Counter(match.spec.size for match in planned) == dict.fromkeys(range(2, 6), 20)
    turns = Counter(name for match in planned for name in match.agents)
    assert turns.pop("p3") == 80
    assert spread(turns, list(turns)) <= 3


def test_a_vast_plan_is_planned_in_flat_memory():
    vast = tournament(names(500), max_size=7, games=["HUPI"])
    assert match_count(vast) > 10**15
    planning, used = planned_matches(vast), []
    tracemalloc.start()
    for _ in range(3):
        assert sum(1 for _ in islice(planning, 400)) == 400
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] < 1.1 * used[0] < 3 * 2**20
