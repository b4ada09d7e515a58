"""Export, then import, leaves every metric as it was."""

import json
import os
import shutil
from dataclasses import replace
from itertools import count
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comity.games import DEFAULT_GAMES
from comity.match import MatchSpec, Reply
from comity.players.config import PlayerConfig
from comity.providers.call import Outage
from comity.ratings import leaderboard, read_results
from comity.store.folder import writing
from comity.store.outages import add_outage
from comity.store.records import StoredMatch, add_match
from comity.store.runs import claim
from tests.commands import comity, players
from tests.fake_provider import FakeProvider
from tests.match.driving import play, wanderer
from tests.ratings.folders import json_rows, run, stored

PLAYERS = {"liar": "bot:liar", "Ünï 模型": "py:a:A", "GPT": "openai:x", "o'b, c": "a2a:http://h/"}
CONFIGS = [PlayerConfig.parse(spec, name=name) for name, spec in PLAYERS.items()]

tables = st.tuples(
    st.sampled_from(DEFAULT_GAMES),
    st.lists(st.sampled_from(list(PLAYERS)), min_size=2, unique=True),
    st.integers(0, 3),  # few seeds, so that matches share units
    st.sampled_from([1, 2]),
    st.sampled_from([0, 1]),
    st.sampled_from([0, 0.2, 0.95]),
)
outages = st.tuples(st.integers(0, 7), st.sampled_from(list(PLAYERS)))


def record_of(game, agents, seed, scenario, chat, clumsiness):
    rng = Random(seed)

    def player(request):
        if rng.random() < clumsiness:
            return Reply(problem="nonsense", cut_off=rng.random() < 0.5)
        return wanderer(request)

    spec = MatchSpec(game, len(agents), seed, scenario, chat)
    return replace(play(spec, player).record, agents=tuple(agents))


def copied(*folders, into):
    files = [folder.with_name(f"{folder.name}.json") for folder in folders]
    for folder, file in zip(folders, files, strict=True):
        assert comity("export", folder, "--format", "agentbeats", "--out", file).returncode == 0
    result = comity("import", *files, "--out", into)
    assert (result.returncode, result.stderr) == (0, "")
    return into


def figures(*args):
    return [{key: row[key] for key in row if key != "kind"} for row in json_rows(*args)]


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(tables, min_size=1, max_size=6), st.lists(outages, max_size=3))
def test_every_figure_survives_export_and_import(tmp_path_factory, played, broken_off):
    base = tmp_path_factory.mktemp("trip")
    with writing(base / "run") as folder:
        claim(folder, "arena", {}, {}, CONFIGS, 0)
        for number, table in enumerate(played):
            add_match(folder, StoredMatch(f"{number:x}", record_of(*table), 1e9 + number))
        for number, agent in broken_off:
            add_outage(folder, f"{number:x}", Outage(agent, "it hung up"))
        folder.db.commit()
    once = copied(base / "run", into=base / "once")
    twice = copied(once, base / "run", into=base / "twice")
    assert figures(base / "run") == figures(once) == figures(twice) == figures(once, base / "run")
    assert figures(base / "run", "--classic") == figures(twice, "--classic")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_an_export_never_replaces_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    result = comity("export", stored(tmp_path, []), "--format", "agentbeats", "--out", pipe)
    assert (result.returncode, "is a pipe" in result.stderr, pipe.is_fifo()) == (2, True, True)


def test_two_plays_of_one_config_stay_apart(tmp_path):
    prices = count()

    def varying(request):
        return f"<decision>{json.dumps({'Amount': next(prices) % 17})}</decision>"

    with FakeProvider(varying) as provider:
        flags = ("--game", "commons", "--chat", 0, "--matches", 2)
        plays = [run(tmp_path / n, [provider.spec(), "bot:cooperator"], *flags) for n in "ab"]
    before = figures(*plays)
    assert [row["matches"] for row in before] == [4, 4]
    for _ in range(2):
        assert figures(copied(*plays, into=tmp_path / "both")) == before
    # The second play now has ids of its own, which must not make it a third.
    assert figures(copied(tmp_path / "both", *plays[::-1], into=tmp_path / "again")) == before
    ids = [json.loads(play.with_suffix(".json").read_text())["results"][0] for play in plays]
    assert ids[0]["Game1"]["GameID"] != ids[1]["Game1"]["GameID"]


def test_a_tournament_that_a_player_joined_keeps_its_payoffs(tmp_path):
    bots = ["bot:liar", "bot:cooperator", "bot:stubborn", "bot:random"]
    own, file, copy = tmp_path / "own", tmp_path / "own.json", tmp_path / "copy"
    comity("run", *players(*bots[:3]), "--seed", 1, "--matches", 20, "--out", own)
    comity("run", *players(*bots), "--seed", 1, "--matches", 50, "--out", own)
    comity("export", own, "--format", "agentbeats", "--out", file)
    comity("import", file, "--out", copy)
    here, there = (leaderboard(read_results(each)) for each in (own, copy))
    assert len(set(here.results.matches["log_weight"])) > 1
    assert [(r.payoff, r.benefit) for r in there.rows] == [(r.payoff, r.benefit) for r in here.rows]
    assert any("weights given in own.json" in note for note in there.notes)

    # The run grows and its weights change. No earlier copy of it may bring the old ones back.
    early, reimported, late = (tmp_path / name for name in ("early", "reimported", "late"))
    for each in (early, reimported):
        shutil.copytree(own, each)
    comity("import", file, "--out", reimported)
    for each in (own, reimported):
        comity("run", *players(*bots), "--seed", 1, "--matches", 80, "--out", each)
    copied(own, into=late)

    def payoffs(*folders):
        return [row.payoff for row in leaderboard(read_results(folders)).rows]

    for folders in ([reimported], [copy, late], [early, late], [early, own]):
        assert payoffs(*folders) == payoffs(own), folders
