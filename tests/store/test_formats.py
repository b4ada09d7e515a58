"""Folders as each released format wrote them. They are never regenerated."""

import json
from pathlib import Path
from shutil import copytree

import pytest

from comity.store.folder import writing
from comity.store.schema import FORMAT_VERSION
from tests.commands import comity


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_folder_of_every_format_opens_whole(version, tmp_path):
    folder = copytree(Path(__file__).with_name("formats") / str(version), tmp_path / "run")
    expected = json.loads((folder / "rows.json").read_text())
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in expected)
    for _ in ("as it was stored", "once a writer has brought it up to date"):
        result = comity("sql", folder, f"SELECT {counts}", "--format", "json")
        assert json.loads(result.stdout) == [expected]
        for command in ("verify", "leaderboard", "report"):
            assert comity(command, folder).returncode == 0
        with writing(folder):
            pass
