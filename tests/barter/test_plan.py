from collections import Counter, defaultdict

import pytest

from comity.games.base import LAST_ROUND
from comity.match import MatchSpec
from comity.runs.plans.deals import matches_of_deal


def cartel_of(planned):
    names = planned.spec.names()
    secrets = planned.spec.secrets(names)
    return [seat for seat, name in enumerate(names) if secrets[name]["role"] == "cartel"]


@pytest.mark.parametrize("size", [5, 6, 7])
def test_a_deal_puts_everyone_in_the_cartel_twice_in_each_backstory(size):
    agents = tuple("abcdefg"[:size])
    planned = list(matches_of_deal(MatchSpec("Barter", size, seed=3), agents))
    assert [each.spec.scenario for each in planned] == [1] * size + [2] * size
    for lap in (planned[:size], planned[size:]):
        turns = Counter(each.agents[seat] for each in lap for seat in cartel_of(each))
        assert turns == dict.fromkeys(agents, 2)
    assert len({each.spec.secrets(each.spec.names())[LAST_ROUND] for each in planned}) == 1


def test_remembering_one_match_of_a_deal_does_not_give_away_the_cartel_of_the_next():
    repeats = defaultdict(int)
    for seed in range(300):
        first, second, *_ = matches_of_deal(MatchSpec("Barter", 5, seed), tuple("abcde"))
        known = [
            {"seat": set(seats), "name": {each.spec.names()[seat] for seat in seats}}
            for each in (first, second)
            for seats in [cartel_of(each)]
        ]
        for clue in ("seat", "name"):
            repeats[clue] += known[0][clue] == known[1][clue]
    assert 15 <= repeats["seat"] <= 45  # one pair of seats in ten, by chance
    assert repeats["name"] <= 5
