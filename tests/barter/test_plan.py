from collections import Counter, defaultdict

import pytest

from comity.games.base import LAST_ROUND
from comity.match import Match, MatchSpec, Reply
from comity.runs.plan import matches_of_block
from tests.barter.playing import BOTS, dealt, play_bots


def cartel_of(planned):
    names = planned.spec.names()
    secrets = planned.spec.secrets(names)
    return [seat for seat, name in enumerate(names) if secrets[name]["role"] == "cartel"]


@pytest.mark.parametrize("size", [5, 6, 7])
def test_a_deal_puts_everyone_in_the_cartel_twice_in_each_backstory(size):
    agents = tuple("abcdefg"[:size])
    planned = list(matches_of_block(MatchSpec("Barter", size, seed=3), agents))
    assert [each.spec.scenario for each in planned] == [1, 2] * size
    for lap in (planned[::2], planned[1::2]):
        turns = Counter(each.agents[seat] for each in lap for seat in cartel_of(each))
        assert turns == dict.fromkeys(agents, 2)


def test_remembering_one_match_of_a_deal_does_not_give_away_the_cartel_of_the_next():
    repeats = defaultdict(int)
    for seed in range(300):
        first, second, *_ = matches_of_block(MatchSpec("Barter", 5, seed), tuple("abcde"))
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
        planned = list(matches_of_block(MatchSpec("Barter", 5, seed), tuple("abcde")))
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
