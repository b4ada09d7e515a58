"""Folders as each release wrote them, and what was read from them when they were frozen.

They are never regenerated. `freeze.py` adds those of a new release.
"""

import gzip
import json
import re
from shutil import copytree

import pytest

from comity.ratings import read_results
from comity.report.leaderboards import task_boards, task_rows
from comity.store.folder import writing
from tests.commands import comity
from tests.store.freeze import EXPECTED, FORMATS

FROZEN = sorted(file.parent.name for file in FORMATS.glob("*/run.sqlite"))
# `comity` is the version that is reading. A gate now passes only on evidence, and one formula now
# gives `matches_to_settle` for every kind of run.
_CHANGED = {"comity", "passed", "matches_to_settle"}
_ENDS = ("", "_low", "_high")


def with_later_fixes(name, rows):
    """A leaderboard's rows as the release printed them, with what has since been fixed."""
    for row in rows:
        # `rank` followed Elo then, and follows the table now.
        row |= {f"elo_rank{end}": row.pop(f"rank{end}") for end in _ENDS if f"rank{end}" in row}
        # Benefit cannot be measured for a player that sat in every match.
        if row.get("benefit") is not None and row["matches"] == _matches_beside(row, rows):
            row |= {f"benefit{end}": None for end in _ENDS}
        # The opponent was ranked, and payoff and benefit were relative to an average of all three.
        if name == "2-against":
            for key in [key for key in row if re.search("_rank|payoff|benefit_", key)]:
                del row[key]
    return rows


def without_advice(comparison):
    """Advice on which flag to play with is no result."""
    flags = ("comity run --against", "with --player")
    notes = [note for note in comparison["notes"] if not any(flag in note for flag in flags)]
    return comparison | {"notes": notes}


def _matches_beside(row, rows):
    """How many matches a row's leaderboard has."""
    together = [r for r in rows if (r.get("game"), r["group"]) == (row.get("game"), row["group"])]
    return round(sum(count / int(size) for r in together for size, count in r["sizes"].items()))


def expected_of(name):
    return json.loads(gzip.decompress((EXPECTED / f"{name}.json.gz").read_bytes()))


def printed(*command):
    result = comity(*command, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def _roughly(value):
    return f"{value:.6f}" if isinstance(value, int | float) else repr(value)


def assert_same_rows(found, expected, key):
    """Later releases may add columns, and `key` names those that tell the rows apart."""

    def in_order(rows):
        return sorted(rows, key=lambda row: [_roughly(row.get(column)) for column in key])

    assert len(found) == len(expected)
    for now, then in zip(in_order(found), in_order(expected), strict=True):
        for column in then.keys() - (_CHANGED - {"passed"} if "task_id" in then else _CHANGED):
            value = then[column]
            is_number = isinstance(value, float)
            assert now[column] == (pytest.approx(value, abs=1e-9) if is_number else value), column


@pytest.fixture(params=FROZEN)
def folder(request, tmp_path):
    return copytree(FORMATS / request.param, tmp_path / request.param)


def test_a_frozen_folder_verifies_reports_and_has_the_same_rows_also_once_upgraded(folder):
    tables = expected_of(folder.name)["tables"]
    whole = ", ".join(f"(SELECT to_json(list(t))::TEXT FROM {t} t) AS {t}" for t in tables)
    has_results = bool(tables["matches"] or tables["episodes"])
    for command in ("verify", *("leaderboard", "report") * has_results):
        result = comity(command, folder)
        assert result.returncode == 0, result.stderr
    for _ in ("as it was stored", "once a writer has brought it up to date"):
        (found,) = printed("sql", folder, f"SELECT {whole}")
        for table, rows in tables.items():
            key = sorted(rows[0].keys() - _CHANGED) if rows else []
            assert_same_rows(json.loads(found[table] or "null") or [], rows, key)
        with writing(folder):
            pass


def test_a_frozen_folder_gives_the_same_metrics(folder):
    for (command, *flags), expected in expected_of(folder.name)["metrics"]:
        found = printed(command, folder, *flags)
        if command == "compare":
            found, expected = [without_advice(found)], [without_advice(expected)]
        elif folder.name == "2-unfinished-exam":  # it listed only an outage, and not the exam
            found = [row for row in found if row["outages"]]
            expected = [{key: row[key] for key in ("agent", "outages")} for row in expected]
        elif folder.name[0] in "12":
            expected = with_later_fixes(folder.name, expected)
        assert_same_rows(found, expected, ("agent", "game", "group"))


def test_a_frozen_exam_or_market_gives_the_rows_that_its_command_printed(folder):
    if not (expected := expected_of(folder.name)["printed"]):
        assert not any(word in folder.name for word in ("2-exam", "2-market", "3-exam", "3-market"))
        return
    if "exam" in folder.name:
        found = printed("leaderboard", folder)
    else:
        (market,) = read_results(folder).others
        found = task_rows(task_boards(market, max(row["episodes"] for row in expected)))
        # They are now rounded to six digits, as all other metrics were.
        expected = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 6))
    assert_same_rows(found, expected, ("agent", "task_id"))
