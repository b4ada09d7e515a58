"""Follows docs/adding-a-game.md on a copy of the source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

TRIAL = """
from pettingzoo.test import parallel_api_test
from comity.rl import parallel_env
from tests.commands import comity, players
from tests.playthroughs.transcript import transcript

parallel_api_test(parallel_env("StagHunt", players=3))
assert "hunt in one forest" in transcript("StagHunt")
seats = players("bot:cooperator", "bot:strategist", "bot:stubborn")
assert comity("run", *seats, "--game", "StagHunt", "--out", "out").returncode == 0
assert comity("verify", "out").returncode == 0
print(comity("sql", "out", "SELECT max(payoff) top FROM seats", "--format", "json").stdout)
"""


def test_three_files_and_one_line_add_a_game(tmp_path):
    package = shutil.copytree(ROOT / "src/comity", tmp_path / "comity")
    shutil.copytree(ROOT / "examples/sixth_game", package, dirs_exist_ok=True)
    registry = package / "games/__init__.py"
    registry.write_text(registry.read_text().replace('    "hupi",\n', '    "hupi",\n    "stag",\n'))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}

    def python(*args):
        command = [sys.executable, *args]
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    printed = python("-c", TRIAL)
    assert json.loads(printed[printed.index("[") :]) == [{"top": 1}]
    assert "StagHunt" in (tmp_path / "out/report.html").read_text()
    python("-m", "pytest", ROOT / "tests/games/test_conformance.py", "-k", "StagHunt")
