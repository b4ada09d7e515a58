"""Each test releases a second version of something, as a later Comity would."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import comity
from comity.arena.hupi import GAME
from comity.arena.hupi.rules import Hupi
from comity.games import registry
from tests.commands import comity as command
from tests.fake_provider import FakeProvider
from tests.running import results

SHORT = {"games": "HUPI", "chat": 0, "progress": False}
BOTS = ["bot:liar", "bot:random"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class ShorterHupi(Hupi):
    version, rounds = 2, 2


def test_a_new_version_of_a_game_leaves_old_runs_to_verify(monkeypatch):
    old = comity.run_arena(BOTS, matches=2, **SHORT).folder
    monkeypatch.setitem(registry.versions_of("HUPI"), 2, replace(GAME, rules=ShorterHupi()))
    new = comity.run_arena(BOTS, matches=4, **SHORT).folder
    for folder, played in ((old, (1, 4)), (new, (2, 2))):
        assert {(each.version, len(each.rounds)) for each in results(folder).values()} == {played}
        assert command("verify", folder).returncode == 0


def test_a_journalled_reply_goes_only_to_the_request_that_paid_for_it(monkeypatch):
    def run(out, **more):
        return comity.run_arena(
            [provider.spec(), "bot:liar"], matches=1, out=out, chat_order="pairs", **SHORT, **more
        )

    with FakeProvider() as provider:
        with pytest.raises(comity.StoppedShort):
            run("broken", max_calls=5)
        with closing(sqlite3.connect("broken/run.sqlite")) as db, db:
            in_play = "job NOT LIKE 'probe%'"
            db.execute(f"UPDATE calls SET number = 105 - number WHERE number > 1 AND {in_play}")
            db.execute("UPDATE calls SET number = number - 100 WHERE number > 100")
        resumed = run("broken")
        run("whole")
    assert "prompts have changed" in " ".join(resumed.progress.notes)
    assert results(Path("broken")) == results(Path("whole"))
