import csv
import io
import json
import sqlite3
from contextlib import closing
from shutil import copytree

import duckdb
import pytest

from comity.sql_tables import all_tables
from comity.store.folder import reading
from comity.store.records import load_matches
from tests.commands import comity, players
from tests.fake_provider import FakeProvider

BARTER_TABLES = ("deals", "reports", "forecasts", "barter_figures")
HOSTILE = "=CMD() \x1b[31m[/bold] '); DROP TABLE seats; --"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    with FakeProvider(lambda request: f"<message>{HOSTILE}</message>") as provider:
        seats = players(provider.spec("model"), "bot:liar")
        assert comity("run", *seats, "--game", "HUPI", "--chat", 1, "--out", folder).returncode == 0
    comity("market", "--player", "bot:prober", "--episodes", 1, "--out", folder)
    return folder


def sql(folder, query):
    result = comity("sql", folder, query, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_sql_sees_what_was_stored(run):
    with reading(run) as folder:
        total = sum(sum(match.record.scores.values()) for match in load_matches(folder))
    assert sql(run, "SELECT sum(score) AS total FROM Seats") == [{"total": total}]
    assert sql(run, "SELECT DISTINCT agent FROM moves WHERE fallback") == [{"agent": "model"}]
    assert sql(run, "SELECT DISTINCT text FROM messages WHERE agent = 'model'") == [
        {"text": HOSTILE}
    ]
    assert [row["name"] for row in sql(run, "SHOW TABLES")] == sorted(all_tables())


def test_a_models_text_stays_text(run):
    query = "SELECT text FROM messages WHERE agent = 'model' LIMIT 1"
    table = comity("sql", run, query).stdout
    assert "[/bold]" in table
    assert "\x1b" not in table
    _, (cell,) = csv.reader(io.StringIO(comity("sql", run, query, "--format", "csv").stdout))
    assert cell.startswith("'=CMD()")


@pytest.mark.parametrize("query", ["SELEC 1", "SELECT * FROM nowhere", ""])
def test_a_wrong_query_gets_exit_2(run, query):
    result = comity("sql", run, query)
    assert result.returncode == 2
    assert "seats" in result.stderr


def test_a_query_cannot_change_the_folder(run):
    sql(run, "DELETE FROM matches")
    assert sql(run, "SELECT count(*) AS n FROM matches") == [{"n": 2}]


def test_both_exports_hold_every_table_alike(run, tmp_path):
    for form in ("jsonl", "parquet"):
        assert comity("export", run, "--format", form, "--out", tmp_path).returncode == 0
    for name, table in all_tables().items():
        lines = [json.loads(line) for line in (tmp_path / f"{name}.jsonl").read_text().splitlines()]
        with duckdb.connect() as db:  # another test may have left the shared connection busy
            rows = db.read_parquet(str(tmp_path / f"{name}.parquet")).fetchall()
        assert [dict(zip(table.columns, row, strict=True)) for row in rows] == lines
        assert lines or name in ("outages", "unanswered", "responses", "probes", *BARTER_TABLES)


def test_a_file_name_exports_one_table(run, tmp_path):
    comity("export", run, "--format", "jsonl", "--out", tmp_path / "one.jsonl")
    assert len((tmp_path / "one.jsonl").read_text().splitlines()) == 4
    assert comity("export", run, "--format", "jsonl", "--out", run / "run.sqlite").returncode == 2


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE matches SET record = x'00' WHERE rowid = 1",
        "UPDATE episodes SET score = 0.123 WHERE rowid = 1",
    ],
)
def test_verify_names_a_damaged_record_and_checks_the_rest(run, tmp_path, damage):
    assert comity("verify", run).returncode == 0
    folder = copytree(run, tmp_path / "copy")
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute(damage)
    result = comity("verify", folder)
    assert result.returncode == 1
    assert "\n5 agree with the rules, and 1 disagree.\n" in result.stdout


def test_json_keeps_columns_of_one_name(run):
    assert sql(run, "SELECT 1 AS a, 2 AS a") == [{"a": 1, "a_1": 2}]


def test_a_folder_may_have_a_dot_in_its_name(run, tmp_path):
    comity("export", run, "--format", "jsonl", "--out", tmp_path / "gpt-4.1")
    assert len(list((tmp_path / "gpt-4.1").iterdir())) == len(all_tables())


@pytest.mark.parametrize(
    "query",
    [
        "EXPORT DATABASE 'dump'; SELECT count(*) AS n FROM 'dump/se?ts.csv'",
        "ATTACH 'copy.db' AS c; COPY FROM DATABASE memory TO c; "
        "SELECT estimated_size AS n FROM duckdb_tables() "
        "WHERE database_name = 'c' AND table_name LIKE 'se_ts'",
        "SELECT count(*) AS n FROM query_table('se' || 'ats')",
        "SELECT count(*) AS n FROM query('FROM se' || 'ats')",
    ],
)
def test_a_query_that_names_no_table_still_finds_the_rows(run, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sql(run, query) == [{"n": 4}]


def test_an_export_through_a_link_leaves_the_link(run, tmp_path):
    (link := tmp_path / "link.jsonl").symlink_to(real := tmp_path / "real.jsonl")
    assert comity("export", run, "--format", "jsonl", "--out", link).returncode == 0
    assert link.is_symlink() and len(real.read_text().splitlines()) == 4
