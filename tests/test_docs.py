"""Runs the manual's examples. Blocks fenced as `py` or `console` cannot run alone, and are not."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import comity
from comity import authoring
from comity.cli.flat_tables import ALL_TABLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(command, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, input="")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page.stem}-{place}")
        for page in PAGES
        for place, code in enumerate(blocks(page, "python"))
    ],
)
def test_a_python_example_runs(code, tmp_path):
    run([sys.executable, "-c", code], tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.stem)
@pytest.mark.slow
def test_a_pages_commands_run(page, tmp_path):
    run(["bash", "-eo", "pipefail", "-c", "".join(blocks(page, "sh"))], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_listed_api_is_the_public_api():
    listed = set(re.findall(r"^\| `(comity[\w.]+)", (ROOT / "docs/api.md").read_text(), re.M))
    assert {f"comity.{name}" for name in comity.__all__} <= listed
    for dotted in listed:
        module, _, name = dotted.rpartition(".")
        assert hasattr(import_module(module), name), dotted
    page = (ROOT / "docs/adding-a-game.md").read_text()
    assert [name for name in authoring.__all__ if f"`{name}" not in page] == []


def test_every_sql_column_is_documented():
    lines = (ROOT / "docs/data.md").read_text().splitlines()
    for name, table in ALL_TABLES.items():
        (line,) = [line for line in lines if line.startswith(f"| `{name}` |")]
        assert set(table.columns) <= set(re.findall(r"`(\w+)`", line)), name
