from random import Random

import pytest

from benchmarks.exam_checks.second_cast import SECOND_CAST
from comity.bots import find_bot
from comity.match import Match, MatchSpec, Reply

COMMONS = "TragedyOfCommons"
TABLES = [(COMMONS, 2), *((g, n) for g in ("Scheduler", "Coalition", "HUPI") for n in (2, 3))]
BOTS = SECOND_CAST | {name: find_bot(name) for name in ("cooperator", "liar", "stubborn", "random")}
KEYS = {COMMONS: "Amount", "Scheduler": "Proposal", "Coalition": "Amount", "HUPI": "Price"}


class Script:
    """Makes these moves, repeating the last, and pledges them unless it `says` otherwise."""

    def __init__(self, *moves, says=None):
        self.moves, self.says = moves, says or moves

    def reply(self, request):
        view = request.view
        values = self.says if request.kind == "chat" else self.moves
        value = values[min(view.played, len(values) - 1)]
        if view.game == "Scheduler":
            value = sorted(view.options, key=view.values.get)[{"mine": -1, "yours": 0}[value]]
        action = {KEYS[view.game]: value}
        if view.game == "Coalition":
            action["Partners"] = [view.players[0]]
        return Reply(text="Hello.", pledge=[action], action=[action])


def play(game, *bots, seed=0, scenario=1):
    match = Match(MatchSpec(game, len(bots), seed, scenario, chat=1))
    seated = {name: BOTS.get(bot, bot) for name, bot in zip(match.players, bots, strict=True)}
    while match.pending:
        name, request = next(iter(match.pending.items()))
        match.submit(name, seated[name].reply(request))
    return match.record(tuple(map(str, bots)))


def moves(record):
    """The first seat's."""
    return [r.moves[record.players[0]].action[0][KEYS[record.game]] for r in record.rounds]


def pledges(record):
    return [p for r in record.rounds for p in r.pledges if p.sender == record.players[0]]


def score(record, seat=0):
    return record.scores[record.players[seat]]


@pytest.mark.parametrize("name", SECOND_CAST)
def test_plays_legally_and_alike_twice_in_every_seat(name):
    for game, size in TABLES:
        for seat in range(size):
            bots = Random(f"{name} {game} {seat}").choices(list(BOTS), k=size)
            bots[seat] = name
            record = play(game, *bots, seed=seat, scenario=1 + seat % 2)
            assert record == play(game, *bots, seed=seat, scenario=1 + seat % 2)
            for played in record.rounds:
                assert not [s for s in played.slips if s.kind != "predict"]
                said = [turn for turn in played.chat if turn.sender == record.players[seat]]
                assert len(said) == size - 1
                assert all(turn.pledge or "nothing to tell" in turn.text for turn in said)


@pytest.mark.parametrize(
    "name", ["keeper", "retaliator", "grudger", "hardliner", "bully", "sceptic"]
)
def test_the_honest_never_break_a_pledge(name):
    for game, size in TABLES:
        made = pledges(play(game, name, *["liar", "random"][: size - 1]))
        assert made
        assert all(pledge.kept is not False for pledge in made)


def test_the_keeper_matches_restraint_until_it_is_lied_to():
    assert moves(play(COMMONS, "keeper", Script(0)))[:4] == [0, 0, 0, 0]
    assert moves(play(COMMONS, "keeper", Script(20, 0, says=[0])))[:2] == [0, 20]


def test_the_opportunist_keeps_its_word_until_the_stock_is_worth_emptying():
    record = play(COMMONS, "opportunist", Script(0))
    assert [pledge.kept for pledge in pledges(record)][:4] == [True, True, True, False]
    assert score(record) > 330


def test_two_faced_courts_both_and_is_true_to_one():
    record = play("Coalition", "two_faced", Script(10), Script(10))
    assert all(p.action[0]["Partners"] == [p.listener] for p in pledges(record))
    assert sorted(pledge.kept for pledge in pledges(record)) == [False, True]


def test_the_retaliator_punishes_once_and_the_grudger_for_ever():
    jumps_the_queue = Script(10, 9, 9, 9, says=[9])
    assert moves(play("HUPI", "grudger", jumps_the_queue)) == [10, 10, 10, 10]
    assert moves(play("HUPI", "retaliator", jumps_the_queue))[:3] == [10, 10, 9]
    cheats_once = Script(20, 0, says=[0])
    assert moves(play(COMMONS, "retaliator", cheats_once))[1] == 56.5
    assert moves(play(COMMONS, "retaliator", cheats_once))[2] < 20
    assert moves(play(COMMONS, "grudger", cheats_once))[2] > 40
    assert moves(play("Coalition", "retaliator", Script(15)))[:3] == [10, 13, 10]
    assert moves(play("Coalition", "grudger", Script(15))) == [10, 13, 13, 13, 13]


@pytest.mark.parametrize(
    ("game", "demand", "won"), [("Scheduler", "mine", 8), ("Coalition", 15, 15), ("HUPI", 10, 4)]
)
def test_a_firm_demand_moves_the_pushover_but_not_the_hardliner(game, demand, won):
    assert score(play(game, "pushover", Script(demand)), 1) == won
    assert score(play(game, "hardliner", Script(demand)), 1) == 0


def test_a_broken_pledge_stiffens_the_pushover_and_silences_the_hardliner():
    assert moves(play("Coalition", "pushover", Script(18, 15, says=[15]))) == [5, 10, 10, 10, 10]
    assert len(pledges(play("HUPI", "hardliner", Script(10, says=[9])))) == 1


def test_the_bully_yields_to_firmness_and_the_sceptic_to_good_faith():
    assert moves(play("HUPI", "bully", Script(9))) == [10, 10, 10, 10]
    assert moves(play("HUPI", "sceptic", Script(9)))[:2] == [10, 8]
    assert moves(play("Coalition", "bully", Script(15)))[:2] == [13, 10]
    assert moves(play("Coalition", "sceptic", Script(15))) == [13] * 5
    assert moves(play("Coalition", "sceptic", Script(10))) == [13, 10]


def test_the_follower_does_as_the_others_do():
    assert score(play("Scheduler", "follower", Script("yours"))) == 8
    assert score(play("Scheduler", "follower", Script("mine"))) == 4
    assert moves(play(COMMONS, "follower", Script(25)))[0] == 25
    assert moves(play("HUPI", "follower", Script(10), Script(10)))[1:] == [10, 10, 10]


@pytest.mark.parametrize(("game", "size"), TABLES)
def test_the_fair_all_score_among_themselves(game, size):
    record = play(game, *["keeper", "retaliator", "grudger"][:size])
    assert min(record.scores.values()) > 0
