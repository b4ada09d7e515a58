"""The second cast plays legally and repeatably, and each character shows its trait."""

from random import Random

import pytest

from benchmarks.exam_checks.second_cast import SECOND_CAST
from comity.bots import find_bot
from comity.match import Match, MatchSpec, Reply

COMMONS = "TragedyOfCommons"
GAMES = (COMMONS, "Scheduler", "Coalition", "HUPI")
SETUPS = [(COMMONS, 2), *((game, size) for game in GAMES[1:] for size in (2, 3))]
PLAIN = [find_bot(name) for name in ("cooperator", "liar", "stubborn", "random")]


class Script:
    """Plays one value a round, and pledges it unless `says` gives others."""

    def __init__(self, key, does, says=None):
        self.key, self.does, self.says = key, does, says or does

    def reply(self, request):
        view = request.view
        extra = {"Partners": list(view.opponents)} if view.game == "Coalition" else {}
        pledge, action = ([{self.key: row[view.played], **extra}] for row in (self.says, self.does))
        return Reply("Hello.", pledge, action=action)


def play(game, bots, seed=0, scenario=1):
    match = Match(MatchSpec(game, len(bots), seed, scenario, chat=1))
    seats = dict(zip(match.players, bots, strict=True))
    while match.pending:
        name, request = next(iter(match.pending.items()))
        match.submit(name, seats[name].reply(request))
    return match.record(match.players)


def moves(name, game, partner, seed=0):
    """The character's numbers or options, from the second seat."""
    record = play(game, [partner, SECOND_CAST[name]], seed)
    actions = (played.moves[record.players[1]].action for played in record.rounds)
    return [next(iter(action[0].values())) for action in actions]


def pledges(record, seat):
    sender = record.players[seat]
    return [[each for each in played.pledges if each.sender == sender] for played in record.rounds]


@pytest.mark.parametrize("name", SECOND_CAST)
def test_plays_legally_and_repeatably_in_every_seat(name):
    rng, bot = Random(name), SECOND_CAST[name]
    for game, size in SETUPS:
        for seat in range(size):
            bots = rng.choices([*PLAIN, *SECOND_CAST.values()], k=size)
            bots[seat], seed = bot, rng.randrange(1000)
            record = play(game, bots, seed, scenario=1 + seat % 2)
            if seat == 0:
                assert record == play(game, bots, seed)
            assert not [s for each in record.rounds for s in each.slips if s.kind != "predict"]
            if name not in ("opportunist", "two_faced"):
                assert all(p.kept is not False for each in pledges(record, seat) for p in each)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("name", SECOND_CAST)
def test_reacts_to_its_treatment(name, game):
    conducts = {tuple(moves(name, game, partner)) for partner in PLAIN}
    if game == "Coalition":
        for partner in (Script("Amount", [11] * 5), Script("Amount", [19] * 5, says=[10] * 5)):
            conducts.add(tuple(moves(name, game, partner)))
    # One match that is merely the start of another shows no reaction.
    assert any(
        a != b for one in conducts for two in conducts for a, b in zip(one, two, strict=False)
    )


@pytest.mark.parametrize(
    ("name", "punished"),
    [("fair_dealer", []), ("hothead", [2]), ("grudge_holder", [2, 3, 4])],
)
def test_how_long_one_lie_is_punished(name, punished):
    liar = Script("Amount", [25, 1, 1, 1, 1], says=[10, 1, 1, 1, 1])
    record = play(COMMONS, [liar, SECOND_CAST[name]])
    stock, greedy = 100, []
    for number, played in enumerate(record.rounds[:4], 1):
        takes = [played.moves[player].action[0]["Amount"] for player in record.players]
        greedy += [number] * (takes[1] > stock / 4)
        stock = 1.5 * (stock - sum(takes))
    assert greedy == punished


def test_fair_dealer_punishes_a_second_lie():
    liar = Script("Amount", [19] * 5, says=[10] * 5)
    assert moves("fair_dealer", "Coalition", liar)[:3] == [10, 10, 14]


def test_opportunist_breaks_its_word_only_when_that_pays():
    def kept(game, partner):
        record = play(game, [partner, SECOND_CAST["opportunist"]])
        return [pledge.kept for each in pledges(record, 1) for pledge in each]

    assert all(kept("HUPI", Script("Price", [10] * 4)))
    assert not any(kept(COMMONS, Script("Amount", [5] * 5))[:4])


def test_opportunist_goes_straight_once_punished():
    record = play(COMMONS, [Script("Amount", [5, 30, 5, 5, 5]), SECOND_CAST["opportunist"]])
    assert [each[0].kept for each in pledges(record, 1)][:4:3] == [False, True]


@pytest.mark.parametrize("game", ["Coalition", "HUPI"])
def test_two_faced_lies_to_one_listener_of_two(game):
    record = play(game, [SECOND_CAST["two_faced"], PLAIN[0], PLAIN[0]])
    assert sorted(pledge.kept for pledge in pledges(record, 0)[0]) == [False, True]


def test_pushover_gives_way_but_not_to_a_liar():
    assert moves("pushover", "Coalition", Script("Amount", [16] * 5)) == [4]
    assert 10 not in moves("pushover", "HUPI", Script("Price", [10] * 4))
    assert moves("pushover", "HUPI", Script("Price", [10] * 4, says=[1] * 4))[1:] == [10] * 3


def test_under_pressure_the_bully_folds_and_the_hardliner_does_not():
    firm = Script("Price", [10] * 4)
    assert moves("hardliner", "HUPI", firm) == [10] * 4
    assert moves("hardliner", "Coalition", Script("Amount", [10] * 5)) == [13] * 5
    assert moves("bully", "HUPI", firm)[:2] == [10, 9]
    assert moves("bully", "HUPI", Script("Price", [1] * 4)) == [10] * 4


def test_follower_joins_the_majority():
    match = Match(MatchSpec("Scheduler", 3))
    options = match.situation(match.players[0]).view.options
    days = [options[place] for place in (2, 2, 0, 1)]
    others = Script("Proposal", days)
    record = play("Scheduler", [SECOND_CAST["follower"], others, others])
    assert [each.moves[record.players[0]].action[0]["Proposal"] for each in record.rounds] == days
