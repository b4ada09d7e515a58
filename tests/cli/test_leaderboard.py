import csv
import io
import os
import subprocess

import pytest
from rich.cells import cell_len

from tests.commands import COMITY, comity, players
from tests.ratings.folders import json_rows, match, run, stored
from tests.reference import reference_file

AGENTS = "py:tests.ratings.agents"
ODD_NAMES = ["=CMD()", "[/bold]", "\x1b[2Jwiped", "<script>a|b*c*", "line\nbreak", "模型" * 40]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    specs = [f"{AGENTS}:Twin", f"{AGENTS}:Mute", "bot:liar"]
    flags = ("--game", "HUPI", "--game", "Coalition", "--chat", 1)
    return run(tmp_path_factory.mktemp("mixed"), specs, *flags)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    files = sorted(reference_file("agentbeats").glob("*.json"))
    for _ in range(2):
        assert comity("import", *files, "--out", folder).returncode == 0
    return folder


@pytest.fixture
def odd(tmp_path):
    return stored(tmp_path, [match({name: n for n, name in enumerate(ODD_NAMES)})])


def market(folder, *flags):
    result = comity("market", *flags, "--episodes", 2, "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


def test_the_classic_table_of_the_real_matches(real):
    columns = ("agent", "elo", "prediction", "transparency", "matches")
    assert [tuple(row[key] for key in columns) for row in json_rows(real, "--classic")] == [
        ("nemotron", 1532, 0.490399, 0.723548, 10),
        ("gpt-oss-20b", 1500, 0.594260, 0.470358, 7),
        ("gpt5-nano", 1468, 0.600971, 0.573466, 13),
    ]
    assert "1532" in comity("leaderboard", real, "--classic").stdout


def test_the_real_matches_cannot_separate_their_models(real):
    table = comity("leaderboard", real).stdout
    assert "cannot be told apart" in table
    assert {(row["rank_low"], row["rank_high"]) for row in json_rows(real)} == {(1, 3)}


def test_json_and_csv_hold_the_same_rows_and_notes_go_to_stderr(mixed):
    rows, result = json_rows(mixed), comity("leaderboard", mixed, "--format", "csv")
    promised = "agent elo prediction transparency matches elo_low elo_high payoff payoff_low"
    assert {*promised.split(), "payoff_high"} <= set(rows[0])
    assert [row["payoff"] for row in rows] == sorted((row["payoff"] for row in rows), reverse=True)
    lines = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [list(line) for line in lines] == [list(row) for row in rows]
    assert [float(line["payoff_low"]) for line in lines] == [row["payoff_low"] for row in rows]
    assert "Too close to call" in result.stderr


def test_tables_with_a_bot_are_shown_apart(mixed):
    table = comity("leaderboard", mixed).stdout
    among_text = table.partition("Among text players only")[2].partition("In matches with a bot")[0]
    assert "Twin" in among_text
    assert "liar" not in among_text
    twin = next(row for row in json_rows(mixed) if row["agent"] == "Twin")
    assert (twin["matches"], twin["text_only_matches"], twin["with_bots_matches"]) == (12, 4, 8)
    filtered = {row["agent"]: row["elo"] for row in json_rows(mixed, "--among", "text")}
    assert set(filtered) == {"Twin", "Mute"}
    assert filtered["Twin"] == twin["text_only_elo"]


def test_the_default_table_says_where_the_other_figures_are(mixed):
    hint = comity("leaderboard", mixed).stdout.partition("More: comity leaderboard DIR --all")[2]
    everything = comity("leaderboard", mixed, "--all").stdout.lower()
    for figure in ("prediction", "transparency", "participation"):
        assert figure in hint
        assert figure in everything


def test_by_game_is_each_game_filtered(mixed):
    by_game = [row for row in json_rows(mixed, "--by", "game") if row.pop("game") == "HUPI"]
    assert by_game == json_rows(mixed, "--game", "hupi")
    assert {row["size"] for row in json_rows(mixed, "--by", "size", "--classic")} == {2, 3}
    assert [row["sizes"] for row in json_rows(mixed, "--size", 3)] == [{"3": 4}] * 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--game", "Chess"), "no game 'Chess'"), (("--size", 6), "Coalition, HUPI at sizes 2, 3")],
)
def test_a_filter_that_fits_nothing_is_an_error(mixed, flags, cause):
    result = comity("leaderboard", mixed, *flags)
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize("flags", [(), ("--all",), ("--classic",), ("--by", "game")])
def test_tables_fit_100_columns_and_keep_names_as_text(odd, flags):
    table = comity("leaderboard", odd, *flags).stdout
    assert max(map(cell_len, table.splitlines())) <= 100
    assert "[/bold]" in table
    assert "\x1b" not in table
    assert "…" not in table


def test_names_stay_text_in_csv_and_markdown(odd):
    text = comity("leaderboard", odd, "--format", "csv").stdout
    names = {line["agent"] for line in csv.DictReader(io.StringIO(text))}
    assert len(names) == len(ODD_NAMES)
    assert "'=CMD()" in names
    markdown = comity("leaderboard", odd, "--format", "markdown").stdout
    assert r"&lt;script\>a\|b\*c\*" in markdown
    rows = [line.replace(r"\|", "") for line in markdown.splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [rows[0].count("|")] * (2 + len(ODD_NAMES))
    assert {row["agent"] for row in json_rows(odd)} == set(ODD_NAMES)


def test_a_console_without_unicode_gets_the_table(odd):
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run([*COMITY, "leaderboard", odd], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "+-" in result.stdout


@pytest.mark.parametrize("style", ["csv", "markdown"])
def test_files_are_utf8_whatever_the_console(odd, style):
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*COMITY, "leaderboard", odd, "--format", style]
    assert "模型" in subprocess.check_output(command, env=env, encoding="utf-8")


def test_market_episodes_alone_keep_their_rules_apart(tmp_path):
    standard = market(tmp_path / "standard", *players("bot:oracle", "bot:heuristic"))
    classic = market(tmp_path / "classic", *players("bot:heuristic"), "--rules", "classic")
    heuristic, oracle = json_rows(standard, classic)
    assert (heuristic["yardstick"], oracle["yardstick"], oracle["elo"]) == (False, True, None)
    assert oracle["market_classic_v1"] is None
    for rules, folder in (("standard", standard), ("classic", classic)):
        query = "SELECT avg(score) mean FROM episodes WHERE agent = 'heuristic'"
        mean = comity("sql", folder, query, "--format", "csv").stdout.split()[1]
        assert heuristic[f"market_{rules}_v1"] == pytest.approx(float(mean), abs=1e-6)
    assert "baseline (*)" in comity("leaderboard", standard, classic).stdout


def test_the_market_is_a_column_beside_the_arena(tmp_path, mixed):
    whole = market(tmp_path / "whole", *players("bot:heuristic"))
    easy = market(tmp_path / "easy", *players("bot:gullible"), "--task", "resource_acquisition")
    classic = market(tmp_path / "classic", *players("bot:gullible"), "--rules", "classic")
    table = comity("leaderboard", mixed, whole, easy, classic).stdout
    headings = next(each for each in table.splitlines() if each.startswith("rank"))
    assert headings.split()[-2:] == ["standard", "classic"]
    details = comity("leaderboard", mixed, whole, "--all").stdout.partition("\nPrediction")[2]
    assert "heuristic" not in details.partition("The market")[0]
    assert "heuristic" in details
    assert "gullible has no market score under standard-v1" in table
    assert max(map(cell_len, table.splitlines())) <= 100


def test_a_board_of_barter_alone_has_no_empty_column(tmp_path):
    seats = players(*(f"bot:{name}" for name in ("liar", "cooperator", "random", "scholar")))
    seats += players("bot:reciprocator")
    assert (
        comity("run", *seats, "--game", "Barter", "--matches", 2, "--out", tmp_path).returncode == 0
    )
    board = comity("leaderboard", tmp_path, "--all", "--format", "markdown").stdout
    assert "| honesty |" in board and "| detection |" in board
    assert not any(each in board for each in ("prediction", "pledge rate", "gullibility"))
