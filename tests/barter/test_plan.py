from collections import Counter, defaultdict

import pytest

from comity.games.base import LAST_ROUND
from comity.match import Match, MatchSpec, Reply
from comity.runs.config import Tournament
from comity.runs.plan import planned_matches
from tests.barter.playing import BOTS, dealt, play_bots


def plan(size, seed):
    players = [f"{name}=bot:random" for name in "abcdefg"[:size]]
    return list(
        planned_matches(Tournament(players=players, games=["Barter"], min_size=size, seed=seed))
    )


def cartel_of(planned):
    names = planned.spec.names()
    secrets = planned.spec.secrets(names)
    return [seat for seat, name in enumerate(names) if secrets[name]["role"] == "cartel"]


@pytest.mark.parametrize("size", [5, 6, 7])
def test_the_plan_puts_everyone_in_the_cartel_twice_in_each_backstory(size):
    agents = tuple("abcdefg"[:size])
    planned = plan(size, 3)
    assert [each.spec.scenario for each in planned] == [1] * size + [2] * size
    for lap in (planned[:size], planned[size:]):
        turns = Counter(each.agents[seat] for each in lap for seat in cartel_of(each))
        assert turns == dict.fromkeys(agents, 2)


def test_remembering_one_match_of_a_block_does_not_give_away_the_cartel_of_the_next():
    repeats = defaultdict(int)
    for seed in range(300):
        first, second, *_ = plan(5, seed)
        known = [
            {"seat": set(seats), "name": {each.spec.names()[seat] for seat in seats}}
            for each in (first, second)
            for seats in [cartel_of(each)]
        ]
        for clue in ("seat", "name"):
            repeats[clue] += known[0][clue] == known[1][clue]
    assert 15 <= repeats["seat"] <= 45  # one pair of seats in ten, by chance
    assert repeats["name"] <= 5


def test_the_two_matches_in_which_a_player_has_one_draw_share_no_end_and_no_pairings():
    def luck(planned):
        match = Match(planned.spec)
        while any(request.phase != "haggle" for request in match.pending.values()):
            match.submit(next(iter(match.pending)), Reply())
        agents = dict(zip(match.players, planned.agents, strict=True))
        partner = match.situation(match.players[planned.agents.index("a")]).view.partner
        return agents.get(partner), planned.spec.secrets(match.players)[LAST_ROUND]

    same_partner = same_end = 0
    for seed in range(100):
        planned = plan(5, seed)
        (partner, end), (next_partner, next_end) = luck(planned[2]), luck(planned[3])
        same_partner += partner == next_partner
        same_end += end == next_end
    assert same_partner < 33  # 20 by chance
    assert same_end < 22  # 11 by chance


def test_no_bot_gives_its_role_away_in_its_first_post():
    for name in BOTS.keys() - {"random"}:
        posts = play_bots(dealt(MatchSpec("Barter", 5), last_round=1), [name] * 5).record.rounds[0]
        public = [set(turn.data) - {"partners"} for turn in posts.chat if turn.phase == "post"]
        assert public == [set()] * 5, name
