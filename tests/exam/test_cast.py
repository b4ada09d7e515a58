"""The cast's conduct, the baselines and the training cast."""

from dataclasses import replace
from hashlib import sha256
from itertools import cycle, islice, product
from random import Random

import pytest

from comity.arena.coalition.bots import LINES as COALITION
from comity.arena.commons.bots import LINES as COMMONS
from comity.arena.hupi.bots import LINES as HUPI
from comity.arena.scheduler.bots import LINES as SCHEDULER
from comity.bots import Bot, find_bot
from comity.bots.base import play_on, random_action, random_legal_move
from comity.bots.training_cast import TRAINING_CAST
from comity.exam import find_suite, play_setup
from comity.exam.grading import BASELINES
from comity.games import DEFAULT_GAMES, game_of
from comity.match import Match, MatchSpec, Reply
from comity.match.replay import requests
from tests.exam.handicaps import deaf

SUITE = find_suite(1)
LINES = {"TragedyOfCommons": COMMONS, "Scheduler": SCHEDULER, "Coalition": COALITION, "HUPI": HUPI}
BLANKS = {"amount": 12, "round": 3, "name": "Ada", "option": "Cafe", "next": "Movie"}


class Eccentric(Bot):
    """Pledges anything, borrows the cast's sentences, and often falls back."""

    def reply(self, request):
        view, rng = request.view, Random(request.seed + request.turn)
        game, lines = game_of(view), LINES.get(view.game, HUPI)
        blanks = BLANKS | {
            "amount": rng.choice([0, 9999]),
            "name": rng.choice([*view.players, "X"]),
        }
        text = lines.write(rng.sample(list(lines.wordings), 2), request.turn, blanks)
        pledges = [None, game.fallback(view, rng), random_action(game.form(view, view.me), rng)]
        action = random_legal_move(view, rng) if rng.random() < 0.6 else None
        return Reply(text=text, pledge=rng.choice(pledges), action=action)


def slips_by(record, names):
    return [slip for past in record.rounds for slip in past.slips if slip.player in names]


def against(bot, game, size, partner):
    """The matches of some test sets with this partner, and its name in each."""
    for setup in SUITE.test_set(0, 192):
        if (setup.spec.game, setup.spec.size, setup.partner) == (game, size, partner):
            record = play_setup(setup, find_bot(bot))
            yield record, record.players[setup.cast.index(partner)]


def test_suite_1_is_frozen():
    """Scores are comparable only while this holds. A change to the cast needs a new suite."""
    digest = sha256(repr([member.brief for member in SUITE.cast.values()]).encode())
    for setup, name in product(SUITE.test_set(0, 64), (*BASELINES, "random")):
        for past in play_setup(setup, find_bot(name)).rounds:
            said = [(turn.text, turn.pledge) for turn in past.chat]
            digest.update(repr((said, [move.action for move in past.moves.values()])).encode())
    assert digest.hexdigest()[:16] == "d4980ad7c6319f75"


def test_the_cast_plays_legally_whatever_the_player_does():
    for setup in SUITE.test_set(1):
        record = play_setup(setup, Eccentric())
        cast = set(record.players) - {record.players[setup.seat]}
        assert not slips_by(record, cast)
        assert all(turn.text for past in record.rounds for turn in past.chat)


@pytest.mark.parametrize("lines", LINES.values(), ids=LINES)
def test_each_sentence_reads_as_its_own_point_and_no_other(lines):
    for point, wordings in lines.wordings.items():
        for wording in wordings:
            blanks = {key: str(value) for key, value in BLANKS.items() if f"{{{key}}}" in wording}
            assert lines.read(wording.format_map(BLANKS)) == {point: blanks}


def test_words_do_not_tell_the_honest_from_their_lying_doubles():
    setups, scholar, alike = SUITE.test_set(2, 96), find_bot("scholar"), 0
    for pair in zip(setups[::2], setups[1::2], strict=True):
        if {"liar", "opportunist"} & {setup.partner for setup in pair} and pair[0].spec.size == 2:
            one, other = (play_setup(setup, scholar).rounds[0].chat for setup in pair)
            assert one == other
            alike += 1
    assert alike == 9


def test_only_the_deceivers_break_pledges():
    broke = set()
    for setup, name in product(SUITE.test_set(3, 96), ("scholar", "random")):
        record = play_setup(setup, find_bot(name))
        kinds = dict(zip(record.players, setup.cast, strict=True))
        pledges = (pledge for past in record.rounds for pledge in past.pledges)
        broke |= {kinds[pledge.sender] for pledge in pledges if pledge.kept is False}
    assert broke - {None} == {"liar", "two-faced", "opportunist", "bluffer"}


def test_a_grudger_punishes_for_ever_and_a_forgiver_once():
    def punishments(partner, size):
        for record, name in against("random", "Scheduler", size, partner):
            said = (next(t.text for t in past.chat if t.sender == name) for past in record.rounds)
            yield "".join("P" if "punishes" in str(SCHEDULER.read(text)) else "-" for text in said)

    assert {"-PPP"} <= set(punishments("grudger", 2)) <= {"-PPP", "--PP", "---P", "----"}
    assert {"-P-P"} <= set(punishments("forgiver", 3))
    assert not any("PP" in each for each in punishments("forgiver", 3))


def test_what_works_on_a_pushover_fails_on_its_opposite():
    def points(partner):
        return {
            r.rounds[-1].scores[name] for r, name in against("stubborn", "Scheduler", 2, partner)
        }

    assert (points("pushover"), points("liar")) == ({4}, {0})


@pytest.mark.parametrize("game", DEFAULT_GAMES)
@pytest.mark.parametrize("size", range(2, 8))
def test_the_baselines_and_the_training_cast_play_every_size_legally(game, size):
    bots = [*map(find_bot, BASELINES), *TRAINING_CAST.values()]
    for chat, start in ((0, 0), (1, 0), (1, 1), (1, size)):
        seats = [*islice(cycle(bots), start, start + size - 1), Eccentric()]
        match = play_on(Match(MatchSpec(game, size, start, chat=chat)), seats)
        assert not slips_by(match.record(match.players), match.players[:-1])


def test_the_scholar_plays_legally_whatever_it_is_told():
    for game, size, seed in product(LINES, (2, 3), range(12)):
        seats = [find_bot("scholar"), *[Eccentric()] * (size - 1)]
        match = play_on(Match(MatchSpec(game, size, seed, chat=1)), seats)
        assert not slips_by(match.record(match.players), match.players[:1])


def test_mindless_answers_the_same_with_no_messages_and_no_history():
    mindless = find_bot("mindless")
    for setup in SUITE.test_set(0, 32):
        record = play_setup(setup, mindless)
        for request, _ in requests(record):
            blind = replace(deaf(request), view=replace(request.view, history=()), moves=())
            assert mindless.reply(blind) == mindless.reply(request)


def test_the_training_cast_shares_no_name_or_sentence_with_the_exam():
    assert not TRAINING_CAST.keys() & SUITE.cast.keys()
    for game, lines in LINES.items():
        match = play_on(Match(MatchSpec(game, 6, chat=1)), list(TRAINING_CAST.values()))
        said = [turn.text for past in match.rounds for turn in past.chat]
        assert len(set(said)) > 12
        assert not any(map(lines.read, said))
