"""Folders as each release wrote them, and what the release 4207d8c read from them.

They are never regenerated. `freeze.py` adds those of a new release.
"""

import gzip
import json
from shutil import copytree

import pytest

from comity.store.folder import writing
from tests.commands import comity
from tests.store.freeze import EXPECTED, FORMATS

FROZEN = sorted(file.parent.name for file in FORMATS.glob("*/run.sqlite"))
# `rank` followed Elo then, and follows the table now. `comity` is the version that is reading.
_RENAMED = {"rank": "elo_rank", "rank_low": "elo_rank_low", "rank_high": "elo_rank_high"}
_CHANGED = {"comity", "passed", *_RENAMED}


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
        for column in then.keys() - _CHANGED:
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
            found, expected = [found], [expected]
        assert_same_rows(found, expected, ("agent", "game", "group"))
