"""One seed gives one transcript, wherever and beside whatever it is played."""

import os
import random
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from comity.bots import ARENA_BOTS, PLAIN_BOTS
from comity.conformance import Played, play
from comity.games import DEFAULT_GAMES
from comity.match import Match, MatchSpec, Reply

SPECS = [MatchSpec(game, 7, seed=11, chat=1) for game in DEFAULT_GAMES]


def all_sorts(request):
    """Each bot has a seat, and the seventh seat falls back on chance."""
    bots, place = [*map(ARENA_BOTS.get, PLAIN_BOTS)], request.view.players.index(request.view.me)
    return bots[place].reply(request) if place < len(bots) else Reply()


def fingerprint():
    plays = [play(spec, all_sorts) for spec in SPECS]
    shown = [(each.record, *map(each.prompts, each.match.players)) for each in plays]
    return sha256(repr(shown).encode()).hexdigest()


def test_another_process_with_other_hashes_gives_the_same_transcript():
    code = "from tests.match.test_seeds import fingerprint; print(fingerprint())"
    elsewhere = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            text=True,
        ).strip()
        for hash_seed in ("1", "2")
    }
    assert elsewhere == {fingerprint()}


def test_global_chance_is_neither_used_nor_touched():
    before = random.getstate()
    first = fingerprint()
    assert random.getstate() == before
    random.random()
    assert fingerprint() == first


def test_matches_played_in_turns_equal_matches_played_alone():
    specs = [*SPECS, SPECS[0], MatchSpec("HUPI", 7, seed=12)]
    matches = [Match(spec) for spec in specs]
    while running := [match for match in matches if not match.done]:
        for match in running:
            name = max(match.pending)
            match.submit(name, all_sorts(match.pending[name]))
    alone = [play(spec, all_sorts).record for spec in specs]
    assert [Played(match, {}).record for match in matches] == alone


def test_each_seat_of_each_match_has_a_seed_of_its_own():
    matches = [Match(MatchSpec("HUPI", 7, seed, chat=0)) for seed in (11, 12)]
    seeds = {request.seed for match in matches for request in match.pending.values()}
    assert len(seeds - {11, 12}) == 14
