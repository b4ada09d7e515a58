"""A difference here makes users pay again, or changes a published result. Add a version instead."""

import json
import shutil
from pathlib import Path

import pytest

from tests.commands import comity
from tests.release import scenes

PINS = json.loads((scenes.HERE / "pins.json").read_text())


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("scene", scenes.SCENES)
def test_folder_names_job_ids_prompts_and_play_are_those_of_the_release(scene):
    def under_the_first_versions(command, *arguments):
        if command != "market":
            return comity(command, *arguments)
        Path("first.toml").write_text("versions = {prompts = 1, a2a_tasks = 1}")
        return comity(command, "first.toml", *arguments)

    assert scenes.play(scene, under_the_first_versions) == PINS[scene]


def test_the_releases_unfinished_runs_end_as_it_would_have_ended_them():
    """One test, since both need the same port."""
    for part, command in scenes.UNFINISHED.items():
        shutil.copytree(scenes.HERE / "unfinished" / part, "runs")
        with scenes.provider("unfinished") as endpoint:
            result = comity(*command)
        assert result.returncode == 0, result.stderr
        sent = scenes.digest(sorted(map(scenes.asked, endpoint.requests)))
        assert scenes.outcome(comity) | {"prompts": sent} == PINS[f"unfinished {part}"]
        assert comity("verify", f"runs/{PINS[f'unfinished {part}']['folder']}").returncode == 0
        shutil.rmtree("runs")
