"""What an outside game gives is refused unless a run folder can hold it and give it back."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from comity import check_game
from comity.games import registry
from tests.commands import COMITY, comity, players
from tests.games import auction
from tests.test_packaging import ROOT

SEATS = players("bot:cooperator", "bot:liar", "bot:stubborn")
NAMED = f"py:{__name__}:GAME"
GAME = None


def scoring(change):
    def step(self, state, actions):
        after = auction.Auction.step(self, state, actions)
        return replace(after, scores=change(after.scores)) if after.played == 2 else after

    return {"step": step}


def dealing(**extra):
    return {"deal": lambda self, *given: auction.Auction.deal(self, *given) | extra}


def each(score):
    return scoring(lambda scores: dict.fromkeys(scores, score))


class Unsure(auction.Suspect):
    def accuracy(self, game, state, target, guess, move):
        return math.nan


def broken(members):
    return replace(auction.GAME, rules=type("Broken", (auction.Auction,), members)())


FAULTS = {
    "nan": (each(math.nan), "scores {'"),
    "infinity": (each(math.inf), ": inf"),
    "text": (each("7"), ": '7'"),
    "none": (each(None), ": None"),
    "outsize": (each(10**400), "a finite number"),
    "missing seat": (scoring(lambda scores: dict([*scores.items()][1:])), "for each of"),
    "extra seat": (scoring(lambda scores: scores | {"bank": 1}), "'bank'"),
    "no dict": (scoring(lambda scores: [*scores.values()]), "scores ["),
    "payoff": ({"payoff": lambda self, score, size: math.nan}, "payoffs {'"),
    "accuracy": ({"phases": (auction.Bids(), Unsure(), auction.Take())}, "accuracy nan"),
    "action": ({"check": lambda self, view, raw: [{"Points": 1, "Why": {2}}]}, "action [{"),
    "object secret": (dealing(pot=object()), "secrets {'"),
    "set secret": (dealing(pot={1, 2}), "secrets {'"),
    "nan secret": (dealing(pot=math.nan), "secrets {'"),
    "number as key": (dealing(pot={1: 2}), "secrets {'"),
    "no role": ({"roles": ("buyer", "shill"), "deal": lambda *_: {}}, 'a "role" from'),
}
NAN_GAME = broken(FAULTS["nan"][0])


@pytest.fixture
def use(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield lambda members: monkeypatch.setattr(sys.modules[__name__], "GAME", broken(members))
    registry._loaded.pop("Auction", None)


@pytest.mark.parametrize(("members", "cause"), FAULTS.values(), ids=FAULTS)
def test_what_cannot_be_stored_is_refused_naming_the_game(use, members, cause):
    use(members)
    result = comity("run", *SEATS, "--game", NAMED, "--out", "out")
    message = " ".join(result.stderr.split())
    assert (result.returncode, "Auction gave the" in message, cause in message) == (2, True, True)
    assert "damaged" not in comity("sql", "out", "FROM seats").stderr
    with pytest.raises(AssertionError, match="Auction gave the"):
        check_game(NAMED, matches=1)


def test_numpys_numbers_are_scores_too(use):
    use(scoring(lambda scores: {name: np.int64(score) for name, score in scores.items()}))
    assert comity("run", *SEATS, "--game", NAMED, "--out", "out").returncode == 0
    assert comity("verify", "out", "--game", NAMED).returncode == 0


@pytest.mark.slow
def test_a_match_on_another_core_is_refused_alike(tmp_path):
    game = ("--game", "py:tests.games.test_unstorable:NAN_GAME", "--matches", "6000")
    command = [*COMITY, "run", *SEATS, *game, "--out", tmp_path / "out"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, "Auction gave the scores" in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr
