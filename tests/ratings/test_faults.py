"""The ways in which ratings mislead, each ruled out."""

import math
import shutil
from dataclasses import replace
from random import Random

import pytest

from comity import InputError
from comity.ratings import leaderboard, read_results
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.ratings.folders import BOTS, json_rows, match, rated, run, stored, width

AGENTS = "py:tests.ratings.agents"


def test_order_and_names_change_nothing(tmp_path):
    played = run(tmp_path / "played", [f"bot:{bot}" for bot in BOTS], "--matches", 61)
    with reading(played) as folder:
        records = [each.record for each in load_matches(folder)]
    alias = dict(zip(BOTS, "fadbec", strict=True))
    renamed = [replace(r, agents=tuple(alias[a] for a in r.agents)) for r in records]
    Random(0).shuffle(renamed)
    before = json_rows(stored(tmp_path / "before", records))
    after = json_rows(stored(tmp_path / "z", renamed[:30]), stored(tmp_path / "y", renamed[30:]))
    assert [row | {"agent": alias[row["agent"]]} for row in before] == after


@pytest.mark.parametrize(
    "scores",
    [[(1, 0)] * 5, [(1, 0)] * 500, [(1, 1)] * 50, [(1, 0)], [(0, 0)]],
    ids=["5-0", "500-0", "all ties", "one win", "one tie"],
)
def test_ratings_stay_finite_and_intervals_wide(tmp_path, scores):
    folder = stored(tmp_path, [match({"a": a, "b": b}) for a, b in scores])
    first, second = json_rows(folder)
    assert (first["elo"] + second["elo"]) / 2 == pytest.approx(1500)
    assert (first["elo"] > second["elo"]) == (scores[0][0] > scores[0][1])
    for figure in ("elo", "payoff"):
        assert first[f"{figure}_low"] < first[figure] < first[f"{figure}_high"] < math.inf


@pytest.mark.parametrize(("wins", "settled"), [(1, False), (5, False), (7, True), (40, True)])
def test_a_clean_sweep_settles_the_order_about_when_a_sign_test_would(tmp_path, wins, settled):
    rows, _ = rated(stored(tmp_path, [match({"a": 1, "b": 0})] * wins))
    assert (rows["a"].elo_rank_high == 1) == settled


def test_groups_that_never_met_are_not_ranked_against_each_other(tmp_path):
    records = [match({"a": 1, "b": 0, "c": 0})] * 9 + [match({"x": 4, "y": 0})] * 30
    rows, notes = rated(stored(tmp_path, records))
    assert [(row.group, row.rank) for row in rows.values()] == [
        (1, 1),
        (1, 2),
        (1, 2),
        (2, 1),
        (2, 2),
    ]
    assert "never met" in notes
    assert "Group 2" in comity("leaderboard", tmp_path).stdout
    alone, _ = rated(stored(tmp_path / "alone", records[:9]))
    assert alone["a"] == rows["a"]


def test_a_match_in_two_folders_counts_once(tmp_path):
    one = run(tmp_path / "one", ["bot:liar", "bot:random"], "--matches", 6)
    longer = run(tmp_path / "longer", ["bot:liar", "bot:random"], "--matches", 10)
    copy = shutil.copytree(one, tmp_path / "copy")
    comity("export", one, "--format", "agentbeats", "--out", tmp_path / "results.json")
    comity("import", tmp_path / "results.json", "--out", tmp_path / "reimported")
    rows, notes = rated(one, one, copy, longer, tmp_path / "reimported")
    assert rows == rated(longer)[0]
    assert "count once: 18 left out" in notes


@pytest.mark.parametrize("name", ["a", "z"])
def test_an_imported_copy_hides_no_failure_whatever_its_folder_is_called(tmp_path, name):
    played = run(tmp_path / "played", [f"{AGENTS}:Babbler", "bot:random"], "--matches", 2)
    comity("export", played, "--format", "agentbeats", "--out", tmp_path / "results.json")
    comity("import", tmp_path / "results.json", "--out", tmp_path / name)
    rows, _ = rated(played, tmp_path / name)
    assert rows["Babbler"].fallbacks > 0
    assert rows == rated(played)[0]


def test_a_mistyped_audience_is_not_taken_for_the_other(tmp_path):
    results = read_results(str(stored(tmp_path, [match({"a": 1, "b": 0})])))
    with pytest.raises(InputError, match="'bots' or 'text', not 'bot'"):
        results.only(among="bot")


def test_another_outcome_on_the_same_seed_is_another_match_of_that_cluster(tmp_path):
    one = stored(tmp_path / "one", [match({"a": 1, "b": 0}, seed=1)])
    two = stored(tmp_path / "two", [match({"a": 0, "b": 1}, seed=1)])
    board = leaderboard(read_results([one, two]))
    assert (board.results.match_count, board.results.cluster_count) == (2, 1)


def test_a_newcomer_joins_without_a_replay(tmp_path):
    old = ["bot:liar", "bot:random", "bot:stubborn"]
    first = run(tmp_path / "first", old, "--matches", 10)
    flags = ("--required", "cooperator", "--matches", 12)
    second = run(tmp_path / "second", [*old, "bot:cooperator"], *flags)
    board = leaderboard(read_results([first, second]))
    assert (board.results.match_count, board.groups, len(board.rows)) == (22, 1, 4)


def test_versions_of_a_game_are_pooled_only_on_request(tmp_path):
    old = stored(tmp_path / "old", [match({"a": 1, "b": 0})])
    new = stored(tmp_path / "new", [match({"a": 1, "b": 0}, version=2)])
    refused = comity("leaderboard", old, new)
    assert refused.returncode == 2
    assert f"versions of HUPI: v1 in {old} and v2 in {new}" in refused.stderr
    pooled = comity("leaderboard", old, new, "--pool-versions", "--format", "json")
    assert '"matches": 2' in pooled.stdout
    assert "versions of HUPI are pooled" in pooled.stderr


def test_one_name_for_two_players_is_two_rows(tmp_path):
    one = run(tmp_path / "one", ["mine=bot:liar", "bot:random"], "--matches", 2)
    two = run(tmp_path / "two", ["mine=bot:stubborn", "bot:random"], "--matches", 4, "--chat", 1)
    rows, notes = rated(two, one)
    assert {name: row.matches for name, row in rows.items()} == {
        "mine (one)": 2,
        "mine (two)": 4,
        "random": 6,
    }
    assert "The name mine stands for different players" in notes
    assert "different chat lengths" in notes


def test_an_outage_is_no_loss(tmp_path):
    bots, flags = ["bot:liar", "bot:random"], ("--game", "HUPI", "--max-size", 2, "--seed", 0)
    broken = comity("run", *players(*bots, f"{AGENTS}:Down"), *flags, "--out", tmp_path / "down")
    assert broken.returncode == 3
    rows, notes = rated(tmp_path / "down")
    down = rows.pop("Down")
    assert (down.elo, down.payoff, down.matches) == (None, None, 0)
    assert down.outages > 0
    assert f"Down ({down.outages})" in notes
    assert [(row.matches, row.outages, row.unfinished) for row in rows.values()] == [(2, 0, 0)] * 2
    assert sum(row.elo.value for row in rows.values()) == pytest.approx(2 * 1500)
    assert json_rows(tmp_path / "down")[-1]["outages"] == down.outages
    assert "There were outages" in comity("leaderboard", tmp_path / "down", "--by", "game").stdout
    assert f"Down ({down.outages})" in comity("leaderboard", tmp_path / "down", "--classic").stdout
    copy = shutil.copytree(tmp_path / "down", tmp_path / "copy")
    assert rated(tmp_path / "down", copy)[0]["Down"].outages == down.outages


def test_abstaining_is_no_gain(tmp_path):
    def standing(agent):
        specs = [f"me={AGENTS}:{agent}", "bot:liar", "bot:stubborn"]
        return rated(run(tmp_path / agent, specs, "--chat", 1, "--required", "me"))[0]["me"]

    whole, choosy, mute = map(standing, ("Twin", "Abstainer", "Mute"))
    for figure in ("prediction_skill", "accuracy", "prediction"):
        values = [row[figure].value for row in (whole, choosy, mute)]
        assert values[0] > values[1] > values[2]
    assert mute.accuracy.value == 0
    assert (mute.honesty, mute.gullibility, mute.pledge_rate.value) == (None, None, 0)
    assert width(mute.pledge_rate) > 0


def test_a_record_that_cannot_be_rated_is_named(tmp_path):
    stored(tmp_path / "short", [replace(match({"a": 1, "b": 0}), scores={"a": 1})])
    stored(tmp_path / "chess", [match({"a": 1, "b": 0}, "Chess")])
    for name, cause in [
        ("short", "incomplete"),
        ("chess", "'Chess'"),
        ("none", "not a run folder"),
    ]:
        result = comity("leaderboard", tmp_path / name)
        assert (result.returncode, result.stdout) == (2, "")
        assert cause in result.stderr
