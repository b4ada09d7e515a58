"""The release itself, installed from this repository's history, beside today's code."""

import io
import re
import shutil
import subprocess
import sys
import tarfile
from importlib import import_module

import pytest

from tests.commands import RELEASE, ROOT
from tests.test_docs import examples, printed_by
from tests.test_packaging import UV, run

has_history = subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT).returncode == 0
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (UV and has_history), reason="needs uv, and the release's commit"),
]

PAGES = (
    "adding-a-game",
    "agents",
    "api",
    "barter",
    "data",
    "evaluate",
    "exam",
    "market",
    "metrics",
    "report",
    "training",
)
FLAGS = """
import typer
from comity import cli

app = cli.app if hasattr(cli, "app") else cli.app_for()

def flags(command, path):
    for name, each in getattr(command, "commands", {}).items():
        yield from flags(each, f"{path} {name}")
    for param in command.params:
        for choice in ["", *getattr(getattr(param, "type", None), "choices", ())]:
            yield from (f"{path} {flag} {choice}" for flag in param.opts if flag.startswith("-"))

found = set(flags(typer.main.get_command(app), "comity"))
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The folder of its programs."""
    venv = tmp_path_factory.mktemp("release")
    run(UV, "venv", "--python", sys.executable, venv)
    pinned = ("--python", venv / "bin/python", "-c", ROOT / "requirements.lock")
    run(UV, "pip", "install", *pinned, f"git+{ROOT.as_uri()}@{RELEASE}")
    return venv / "bin"


def test_every_flag_and_public_name_of_it_is_still_there(released):
    then = run(released / "python", "-c", FLAGS + "print(*found, sep='\\n')").stdout.splitlines()
    exec(FLAGS, now := {})
    assert len(then) > 60
    assert set(then) <= now["found"]
    page = run("git", "show", f"{RELEASE}:docs/api.md", cwd=ROOT).stdout
    for module, name in re.findall(r"^\| `(comity[\w.]*)\.(\w+)`", page, re.MULTILINE):
        assert hasattr(import_module(module), name)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """A folder with the release's docs and examples."""
    folder = tmp_path_factory.mktemp("manual")
    archive = subprocess.check_output(["git", "archive", RELEASE, "docs", "examples"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", PAGES)
def test_every_example_of_its_manual_still_runs(manual, name, tmp_path):
    """What they print may differ, since the same seed now gives other matches."""
    shutil.copytree(manual / "examples", tmp_path / "examples")
    page = manual / "docs" / f"{name}.md"
    for language, code, _ in examples(page):
        printed_by(language, code, tmp_path)
    # These need a server or a trainer, so only their imports are run.
    for line in re.findall(r"^from comity\S* import .*", page.read_text(), re.MULTILINE):
        exec(line, {})


def test_no_page_with_an_example_is_left_out(manual):
    assert {page.stem for page in manual.glob("docs/*.md") if examples(page)} == set(PAGES)
