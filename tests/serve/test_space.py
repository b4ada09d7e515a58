import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
import yaml

import comity.serve.env  # isort: skip (it turns telemetry off)
from openenv.cli.commands import push
from typer import BadParameter

import comity
from comity.errors import InputError
from comity.serve.sockets import listen
from comity.serve.space import stage_space
from tests.commands import comity as run_comity
from tests.serve.env.playing import client_of, play
from tests.test_packaging import UV

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged") / "space"
    result = run_comity("stage-space", folder)
    assert (result.returncode, "openenv push" in result.stdout) == (0, True), result.stderr
    return folder


@pytest.fixture(scope="module")
def upload(space):
    """What `openenv push` does before it signs in and uploads."""
    name, _ = push._validate_openenv_directory(space)
    folder = space.with_name("upload")
    push._prepare_staging_directory(space, name, folder, push._load_ignore_patterns(space, None))
    return folder


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def start_command(upload):
    return json.loads(re.search(r"^CMD (.*)", (upload / "Dockerfile").read_text(), re.M)[1])


def test_openenv_push_stages_every_file_and_keeps_the_port(space, upload):
    assert files_in(upload) == files_in(space)
    card = yaml.safe_load((upload / "README.md").read_text().split("---")[1])
    manifest = yaml.safe_load((upload / "openenv.yaml").read_text())
    assert (card["sdk"], card["base_path"]) == ("docker", "/web")
    assert card["app_port"] == manifest["port"] == int(start_command(upload)[-1])
    assert manifest == yaml.safe_load((ROOT / "openenv.yaml").read_text()) | {"port": 8000}


def test_the_space_declares_what_the_package_does(upload):
    staged, ours = (tomllib.loads((f / "pyproject.toml").read_text()) for f in (upload, ROOT))
    for key in ("scripts", "entry-points", "version"):
        assert staged["project"][key] == ours["project"][key]
    assert len(staged["project"]["dependencies"]) == len(ours["project"]["dependencies"])
    assert (upload / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_checkout_cannot_be_pushed():
    with pytest.raises(BadParameter, match="Required file missing"):
        push._validate_openenv_directory(ROOT)


def test_no_run_or_key_is_staged(tmp_path, monkeypatch):
    package = tmp_path / "comity"
    for name in ("runs/plan.py", "runs/a1/run.sqlite", "runs/a1/report.html", ".env", "my.toml"):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).touch()
    monkeypatch.setattr(comity, "__file__", str(package / "__init__.py"))
    stage_space(tmp_path / "space")
    assert files_in(tmp_path / "space/src/comity") == {Path("runs/plan.py")}


def test_a_run_cannot_be_stored_in_the_space(space, monkeypatch):
    monkeypatch.chdir(space)
    before = files_in(space)
    players = ("--player", "bot:liar", "--player", "bot:random")
    result = run_comity("run", *players, "--matches", 1)
    assert (result.returncode, files_in(space)) == (2, before), result.stderr


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes", Path(comity.__file__).parent / "space"):
        with pytest.raises(InputError, match=re.escape(str(taken))):
            stage_space(taken)
    assert files_in(tmp_path) == {Path("notes")}


@pytest.mark.slow
def test_the_server_installs_and_starts_from_the_upload(upload, tmp_path):
    """The Dockerfile's steps, in a virtual environment and on loopback."""
    venv = tmp_path / "venv"
    subprocess.run([UV, "venv", "-q", "-p", sys.executable, venv], check=True)
    install = [UV, "pip", "install", "-q", "-p", venv, "-c", ROOT / "requirements.lock"]
    subprocess.run([*install, ".[openenv]"], cwd=upload, check=True)
    subprocess.run(
        [venv / "bin/openenv", "validate", "--level", "static", "--skip-build"],
        cwd=upload,
        check=True,
    )
    program, *arguments = start_command(upload)
    try:
        listen("127.0.0.1", int(arguments[-1])).close()
    except InputError:
        pytest.skip(f"port {arguments[-1]} is in use")
    url, environment = f"http://127.0.0.1:{arguments[-1]}", os.environ | {"PYTHONPATH": ""}
    command = [venv / "bin" / program, *arguments, "--host", "127.0.0.1"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as server:
        try:
            assert f"Serving on {url}" in server.stderr.readline().decode()
            assert "Try Comity" in httpx.get(f"{url}/web", timeout=60).text
            with client_of(url) as env:
                assert play(env, task_id="HUPI", chat=0)[-1].observation["grade"]
        finally:
            server.terminate()
