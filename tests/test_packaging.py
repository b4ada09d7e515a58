"""The package as a newcomer gets it: outside the checkout, with no extras."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")

EXTRAS = {"openenv", "fastapi", "uvicorn", "a2a", "pettingzoo", "gymnasium", "distributed"}
HEAVY = EXTRAS | {"inspect_ai", "openai", "numpy", "scipy", "duckdb", "networkx", "pydantic"}


def run(*command, cwd=None, expect=0):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == expect, result.stderr
    return result


def imported_by(*arguments, cwd=None):
    result = run(sys.executable, "-X", "importtime", "-m", "comity", *arguments, cwd=cwd)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    return imported


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & HEAVY


def test_a_command_imports_nothing_heavy_that_it_does_not_use(tmp_path):
    unused = HEAVY - {"numpy", "pydantic"}
    unused |= {"aiohttp", "httpx2", "genai_prices", "matplotlib", "pandas", "comity.runs.estimate"}
    unused |= {"comity.providers.request", "comity.text.parsing"}
    bots = ("--player", "bot:liar", "--player", "bot:random")
    assert not imported_by("run", *bots, "--matches", "2", "--out", "a", cwd=tmp_path) & unused
    unused |= {"asyncio", "comity.players.base"}
    assert not imported_by("leaderboard", "a", cwd=tmp_path) & unused
    assert not imported_by("verify", "a", cwd=tmp_path) & {*unused, "numpy", "rich"}


@pytest.mark.skipif(UV is None, reason="building the wheel needs uv, which make test installs")
@pytest.mark.slow
def test_the_wheel_runs_a_tournament_with_no_extras(tmp_path):
    run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    python, comity = tmp_path / "venv/bin/python", tmp_path / "venv/bin/comity"
    (wheel,) = tmp_path.glob("*.whl")
    run(UV, "pip", "install", "--python", python, "-c", ROOT / "requirements.lock", wheel)

    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    assert not {path.name for path in packages.iterdir()} & EXTRAS
    assert (packages / "comity/py.typed").exists()
    seats = ("--player", "bot:liar", "--player", "bot:cooperator")
    assert "cooperator" in run(comity, "run", *seats, "--out", "out", cwd=tmp_path).stdout
    assert "<html" in (tmp_path / "out/report.html").read_text()
    assert "[openenv]" in run(comity, "serve", "env", expect=2).stderr


def test_a_class_name_means_one_thing_in_the_package():
    sources = (path.read_text() for path in (ROOT / "src").rglob("*.py"))
    names = Counter(n for text in sources for n in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
