import json
from dataclasses import replace

import duckdb
import pytest

from comity.match.record import Foresight
from comity.store.agentbeats import read_results_file
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.reference import reference_file
from tests.store.results import document, game, rows, saved


def stored(folder):
    with reading(folder) as run:
        return list(load_matches(run))


def test_an_imported_match_keeps_its_figures_and_is_read_by_our_rules(tmp_path):
    (match,) = read_results_file(saved(tmp_path / "a.json", document(game()))).matches
    record = match.record
    assert record.scores == {"Al": 4, "Bo": 8}
    assert record.foresight() == {"Al": Foresight(0.75, None), "Bo": Foresight(None, 0.75)}
    assert [each.accuracy for each in record.rounds[0].predictions] == [1, None]
    assert record.rounds[0].chat[0].text == "Café at nine?"


def test_a_file_counts_once_however_it_was_saved(tmp_path):
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")
    files = [saved(tmp_path / f"{name}.json", document(game()), name) for name in encodings]
    shouted = {key.upper(): value for key, value in (game() | {"Game": "scheduler"}).items()}
    files.append(saved(tmp_path / "case.json", {"Results": [{"GAME1": shouted}]}))
    for _ in range(2):
        assert comity("import", *files, "--out", tmp_path / "run").returncode == 0
    assert len(stored(tmp_path / "run")) == 1


def test_two_files_that_both_have_game_1_are_kept_apart(tmp_path):
    files = [saved(tmp_path / f"{when}.json", document(game(1, when))) for when in (1, 2)]
    comity("import", *files, "--out", tmp_path / "run")
    assert len(stored(tmp_path / "run")) == 2


@pytest.mark.parametrize("wrap", [lambda r: r, lambda r: {"results": [{"results": r}]}])
def test_rows_alone_are_imported_and_said_to_be_unchecked(tmp_path, wrap):
    file = saved(tmp_path / "rows.json", wrap(rows(game(1)) + rows(game(2))))
    comity("import", file, "--out", tmp_path / "run")
    assert [match.record.scores for match in stored(tmp_path / "run")] == [{"Al": 4, "Bo": 8}] * 2
    assert "2 were imported without their moves" in comity("verify", tmp_path / "run").stdout
    out = tmp_path / "again.json"
    comity("export", tmp_path / "run", "--format", "agentbeats", "--out", out)
    assert {m.id for m in read_results_file(out).matches} == {
        m.id for m in stored(tmp_path / "run")
    }


def test_an_unfinished_match_is_no_loss(tmp_path):
    found = read_results_file(saved(tmp_path / "a.json", document(game() | {"Completed": False})))
    assert found.matches == []
    assert "not completed" in found.notes[0]


def test_an_assessors_outages_reach_the_leaderboard_once(tmp_path):
    content = document(game())
    content["results"][-1]["outages"] = [
        {"game_id": 7.0, "agent": "north", "reason": "timeout"}
    ] * 2
    for _ in range(2):
        comity("import", saved(tmp_path / "a.json", content), "--out", tmp_path / "run")
    board = json.loads(comity("leaderboard", tmp_path / "run", "--format", "json").stdout)
    assert {row["agent"]: (row["matches"], row["outages"]) for row in board} == {
        "north": (1, 1),
        "south": (1, 0),
    }


def illegal_move():
    entry = game()
    entry["Rounds"][2]["Actions"]["Al"]["action"] = [{"Proposal": "Opera"}]
    return entry


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        (game() | {"Scores": {"north": 5, "south": 8}}, "the rules give 4"),
        (game() | {"Rounds": game()["Rounds"][:3]}, "stops before"),
        (game() | {"Preferences": {}}, "Preferences"),
        (illegal_move(), "round 3, Al"),
    ],
)
def test_verify_names_the_match_that_disagrees(tmp_path, entry, fault):
    file = saved(tmp_path / "a.json", document(entry, game(2, 9)))
    assert comity("import", file, "--out", tmp_path / "run").returncode == 0
    result = comity("verify", tmp_path / "run")
    assert result.returncode == 1
    named, total, _ = result.stdout.splitlines()
    assert "Scheduler: north, south, from a.json" in named
    assert fault in named
    assert total == "1 agree with the rules, and 1 disagree."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(document(game()))[:200], "not whole JSON"),
        ("[" * 100_000, "not whole JSON"),
        ('{"scores": []}', 'no list of "results"'),
        (json.dumps(document(game() | {"Game": "Chess"})), "no game 'Chess'"),
        (json.dumps(document(game() | {"Scenario": 3})), "scenario"),
        (json.dumps(document(game() | {"Scores": {"north": float("nan"), "south": 1}})), "scores"),
        (json.dumps(rows(game())[:1]), "one for each of 2"),
        (json.dumps(rows(game()) * 2), "several runs"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_named_and_nothing_is_imported(tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content)
    good = saved(tmp_path / "good.json", document(game()))
    result = comity("import", good, tmp_path / "bad.json", "--out", tmp_path / "run")
    assert result.returncode == 2
    assert "bad.json" in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    base = tmp_path_factory.mktemp("exported")
    comity("run", *players("bot:liar", "bot:random", "bot:cooperator"), "--out", base / "run")
    comity("export", base / "run", "--format", "agentbeats", "--out", base / "out.json")
    return base


def test_an_export_imports_as_the_same_matches(exported):
    played, again = stored(exported / "run"), read_results_file(exported / "out.json").matches
    assert len(played) == 40
    assert [match.id for match in again] == [match.id for match in played]
    for ours, theirs in zip(played, again, strict=True):
        assert theirs.record.foresight() == ours.record.foresight()
        assert replace(theirs.record, published=None, chat=ours.record.chat) == ours.record


def test_an_import_never_joins_a_player_of_the_same_name(exported, tmp_path):
    entry = game() | {
        "Participants": {"liar": "Al", "south": "Bo"},
        "Scores": {"liar": 4, "south": 8},
    }
    file = saved(tmp_path / "a.json", {"results": [{"Game1": entry}]})
    result = comity("import", file, "--out", exported / "run")
    assert (result.returncode, len(stored(exported / "run"))) == (2, 40)
    assert "liar" in result.stderr


def test_the_published_query_runs_on_an_export(exported):
    sql = reference_file("agentbeats/leaderboard.sql").read_text()
    db = duckdb.connect()
    source = f"read_json_auto('{exported / 'out.json'}', union_by_name=true)"
    db.execute(f"CREATE TABLE results AS FROM {source}")
    participation = {json.loads(row[1]): row[5] for row in db.execute(sql).fetchall()}
    assert participation == {"liar": 30, "random": 30, "cooperator": 30}


def test_the_14_real_matches_verify(tmp_path):
    comity("import", *reference_file("agentbeats").glob("*.json"), "--out", tmp_path)
    result = comity("verify", tmp_path)
    assert result.returncode == 0
    assert result.stdout.splitlines() == [
        "14 agree with the rules, and 0 disagree.",
        "14 were imported. A results file holds no replies to check.",
    ]
