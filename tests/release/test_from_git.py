"""The release itself, installed from this repository's history, beside today's code."""

import re
import subprocess
import sys
from importlib import import_module

import pytest

from benchmarks.release import RELEASE, ROOT
from tests.test_packaging import UV, run

has_history = subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT).returncode == 0
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (UV and has_history), reason="needs uv, and the release's commit"),
]

FLAGS = """
import typer
from comity.cli import app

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
