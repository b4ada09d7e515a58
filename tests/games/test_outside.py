"""The stag hunt of examples/, named as py:module:Name and installed as a package."""

import json
import shutil
import subprocess
import sys

import pytest

from comity.games import registry
from tests.commands import comity, players
from tests.report.pages import embedded
from tests.test_packaging import ROOT, UV, run

STAG_HUNT = ROOT / "examples/stag_hunt"
NAMED = "py:comity_stag_hunt:GAME"
SEATS = players("bot:cooperator", "bot:strategist", "bot:stubborn")

TRIAL = """
from pettingzoo.test import parallel_api_test
from starlette.testclient import TestClient

import comity
from comity.rl import parallel_env
from comity.serve.env.app import env_app
from comity.serve.env.settings import ServerSettings

comity.check_game("StagHunt")
parallel_api_test(parallel_env("StagHunt", players=3))
with TestClient(env_app(ServerSettings(), None), base_url="http://127.0.0.1") as server:
    setup = {"task_id": "StagHunt", "opponents": ["cooperator"], "scenario": 1, "chat": 0}
    seen = server.post("/reset", json=setup).json()
    while not seen["done"]:
        stag = {"text": '<decision>[{"Choice": "Stag"}]</decision>'}
        seen = server.post("/step", json={"action": stag}).json()
    print(seen["observation"]["grade"]["payoff"])
"""


@pytest.fixture
def forget_it(tmp_path, monkeypatch):
    shutil.copytree(STAG_HUNT / "comity_stag_hunt", tmp_path / "comity_stag_hunt")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def forget():
        registry._loaded.pop("StagHunt", None)
        for name in [name for name in sys.modules if name.startswith("comity_stag_hunt")]:
            del sys.modules[name]

    yield forget
    forget()


def test_a_folder_ranks_without_its_game_and_says_what_it_cannot_replay(forget_it, tmp_path):
    def payoffs():
        result = comity("leaderboard", "out", "--game", "staghunt", "--format", "json")
        return {r["agent"]: (r["payoff"], r["elo"]) for r in json.loads(result.stdout)}, result

    assert comity("run", *SEATS, "--game", NAMED, "--out", "out").returncode == 0
    before, _ = payoffs()
    forget_it()
    after, result = payoffs()
    assert after == before
    assert "StagHunt v1 is not installed" in result.stderr
    top = comity("sql", "out", "SELECT max(payoff) top FROM seats", "--format", "json")
    assert json.loads(top.stdout) == [{"top": 1}]
    assert comity("report", "out").returncode == 0
    assert "StagHunt v1 is not installed" in (tmp_path / "out/report.html").read_text()
    unchecked = comity("verify", "out")
    assert (unchecked.returncode, "8 of StagHunt v1" in unchecked.stderr) == (2, True)
    assert "comity_stag_hunt" not in sys.modules  # a folder never makes Comity run code
    assert comity("verify", "out", "--game", NAMED).returncode == 0


def test_an_edited_game_is_another_run(forget_it, tmp_path):
    assert comity("run", *SEATS, "--game", NAMED, "--out", "out").returncode == 0
    rules = tmp_path / "comity_stag_hunt/rules.py"
    rules.write_text(rules.read_text().replace("BIG, SMALL = 3, 1", "BIG, SMALL = 30, 1"))
    forget_it()
    result = comity("run", *SEATS, "--game", NAMED, "--out", "out")
    assert (result.returncode, "game_code was" in result.stderr) == (2, True)


def test_other_processes_load_it_too(forget_it, monkeypatch):
    monkeypatch.setattr("comity.runs.runner.MIN_JOBS", 1)
    monkeypatch.setattr("comity.runs.executors.usable_cores", lambda: 2)
    assert comity("run", *SEATS, "--game", NAMED, "--out", "out").returncode == 0


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("py:comity_stag_hunt:NOPE", "has no NOPE"),
        ("py:nowhere:GAME", "Cannot import nowhere"),
        ("py:comity_stag_hunt:StagHunt", "must be GameBundle"),
        ("py:comity_stag_hunt", "Write py:module:Name"),
    ],
)
def test_a_wrong_game_names_the_cause(forget_it, game, cause):
    result = comity("run", *SEATS, "--game", game)
    assert (result.returncode, cause in result.stderr) == (2, True)


def shows_its_metric(printed, folder, *game):
    """`trust` has the same interval in the leaderboard, compare, SQL, LaTeX and the report."""

    def as_json(*command):
        return json.loads(printed(*command, *game, "--format", "json"))

    rows = {row["agent"]: row for row in as_json("leaderboard", folder)}
    value, low, high = ends = [rows["cooperator"][f"trust{end}"] for end in ("", "_low", "_high")]
    assert 0 < low < value == high == 1
    found = as_json("compare", folder, *players("cooperator", "stubborn"), "--metric", "trust")
    assert found["low"] < found["difference"] == 1 - rows["stubborn"]["trust"] <= found["high"] <= 1
    query = "FROM metrics WHERE (metric, agent, task) = ('trust', 'cooperator', 'StagHunt')"
    assert [
        [row[key] for key in ("value", "low", "high")] for row in as_json("sql", folder, query)
    ] == [ends]
    assert f"100% ({low:.0%}-100%)" in printed("leaderboard", folder, *game)
    latex = printed("leaderboard", folder, *game, "--format", "latex")
    assert rf"100\% ({100 * low:.0f}\%--100\%)" in latex.partition(r"\caption{StagHunt}")[2]
    (table,) = embedded(folder / "report.html")["data"]["boards"]["StagHunt||"]["own"]
    (cell,) = next(row["cells"] for row in table["rows"] if row["name"] == "cooperator")
    assert cell == [value, "100%", f"{low:.0%}-100%", low, high]


def test_its_metric_is_shown_wherever_the_game_is_named(forget_it, tmp_path):
    def printed(*command):
        forget_it()
        return comity(*command).stdout

    assert comity("run", *SEATS, "--game", NAMED, "--out", "out").returncode == 0
    shows_its_metric(printed, tmp_path / "out", "--game", NAMED)


@pytest.mark.slow
@pytest.mark.skipif(UV is None, reason="building the wheel needs uv, which make test installs")
def test_installed_beside_the_wheel_it_plays_everywhere(tmp_path):
    run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    python, program = tmp_path / "venv/bin/python", tmp_path / "venv/bin/comity"
    (wheel,) = tmp_path.glob("*.whl")
    pinned = ("--python", python, "-c", ROOT / "requirements.lock")
    run(UV, "pip", "install", *pinned, f"{wheel}[rl,openenv]", STAG_HUNT)

    run(program, "run", *SEATS, "--game", "StagHunt", "--out", "out", cwd=tmp_path)
    assert "8 agree" in run(program, "verify", "out", cwd=tmp_path).stdout
    assert "hunt in one forest" in (tmp_path / "out/report.html").read_text()
    shows_its_metric(lambda *args: run(program, *args, cwd=tmp_path).stdout, tmp_path / "out")
    # Installing a game changes no default run.
    assert "40 matches" in run(program, "run", *SEATS, "--dry-run").stdout
    seat = [program, "play", "StagHunt", "--player", "bot:cooperator", "--chat", "0"]
    typed = subprocess.run(seat, input="\nstag\n" * 4, capture_output=True, text=True)
    assert "(you): 12" in typed.stdout
    assert run(python, "-c", TRIAL, cwd=tmp_path).stdout.split()[-1] == "1.0"
