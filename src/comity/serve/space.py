"""Stages a Hugging Face Space: a folder that holds the package's source and nothing of the user's.

`openenv push` uploads all of the folder that it is given, whatever .gitignore says.
"""

import json
import shutil
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

import comity
from comity.errors import InputError
from comity.store.folder import DATABASE

# The port that OpenEnv's clients expect when they start the image themselves.
PORT = 8000
_SOURCE_SUFFIXES = (".py", ".typed", ".html", ".js", ".css", ".json", ".yaml")

_README = f"""\
---
title: Comity
sdk: docker
app_port: {PORT}
base_path: /web
license: mit
tags:
  - openenv
---

# Comity

Mixed-motive games and a market with dishonest vendors, as an OpenEnv environment for measuring and
training the social intelligence of AI agents. Try a task at `/web`, or connect a trainer:

```python
from openenv.core import GenericEnvClient

with GenericEnvClient(base_url="https://OWNER-SPACE.hf.space").sync() as env:
    result = env.reset(task_id="TragedyOfCommons")
    print(result.observation["briefing"], result.observation["prompt"])
    result = env.step({{"text": "<message>Let us take 5 each.</message>"}})
```
"""

_DOCKERFILE = f"""\
FROM python:3.11-slim
RUN useradd --create-home --uid 1000 comity
WORKDIR /opt/comity
COPY pyproject.toml ./
COPY src src
RUN pip install --no-cache-dir '.[openenv]'
USER 1000
WORKDIR /home/comity
EXPOSE {PORT}
CMD ["comity", "serve", "env", "--host", "0.0.0.0", "--port", "{PORT}"]
"""

_MANIFEST = f"""\
spec_version: 1
name: comity
version: {{version}}
description: Mixed-motive games, and a market of honest and dishonest vendors.
type: space
runtime: fastapi
port: {PORT}
validation:
  reward:
    range: [-2.0, 7.0]
    floor_margin: 0.1
  resources:
    cpu: 1.0
    memory_mb: 1024
    disk_mb: 512
    episode_timeout_s: 900.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [multi-agent, negotiation, social-intelligence, text]
"""

_CLIENT = '''\
"""The typed client of this environment."""

from comity.serve.env.client import ArenaAction, ComityEnv, MarketAction, TextAction

__all__ = ["ArenaAction", "ComityEnv", "MarketAction", "TextAction"]
'''

_NO_RUNS = "This file keeps runs out of this folder, so that none is uploaded with the Space.\n"


def stage_space(folder: Path) -> None:
    """Writes the Space into an empty folder, from any install: it needs no checkout."""
    package, installed = Path(comity.__file__).parent, distribution("comity")
    files = {
        "README.md": _README,
        "Dockerfile": _DOCKERFILE,
        "openenv.yaml": _MANIFEST.format(version=installed.version),
        "pyproject.toml": _pyproject(),
        "LICENSE": installed.read_text("licenses/LICENSE") or "",
        "__init__.py": "",
        "client.py": _CLIENT,
        "runs": _NO_RUNS,
    }
    try:
        if folder.resolve().is_relative_to(package.resolve()):
            raise InputError(f"{folder} is inside Comity's own source. Name another folder.")
        if folder.exists() and any(folder.iterdir()):
            raise InputError(
                f"{folder} is not empty, and all that it holds would be uploaded. "
                "Name a new folder."
            )
        shutil.copytree(package, folder / "src" / "comity", ignore=_not_source)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot stage a Space in {folder}: {error.strerror or error}.") from None


def _not_source(directory: str, names: list[str]) -> list[str]:
    def is_source(path: Path) -> bool:
        if path.name.startswith((".", "__pycache__")):
            return False
        if path.is_dir():
            return not path.is_symlink() and not (path / DATABASE).exists()
        return path.suffix in _SOURCE_SUFFIXES

    return [name for name in names if not is_source(Path(directory, name))]


def _pyproject() -> str:
    """Rebuilt from the installed metadata. A JSON string or list is TOML too."""
    installed = distribution("comity")
    requirements = [line.partition(";") for line in installed.requires or ()]
    base = [name for name, _, marker in requirements if "extra" not in marker]
    extra = [name for name, _, marker in requirements if "openenv" in marker]
    lines = [
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n',
        '[project]\nname = "comity"',
        f"version = {json.dumps(installed.version)}",
        f"description = {json.dumps(installed.metadata['Summary'])}",
        f"requires-python = {json.dumps(installed.metadata['Requires-Python'])}",
        f"dependencies = {json.dumps(base)}",
        f"\n[project.optional-dependencies]\nopenenv = {json.dumps(extra)}",
    ]
    points = sorted(installed.entry_points, key=lambda point: point.group)
    for group, members in groupby(points, lambda point: point.group):
        table = "scripts" if group == "console_scripts" else f"entry-points.{json.dumps(group)}"
        lines.append(f"\n[project.{table}]")
        lines += [f"{json.dumps(point.name)} = {json.dumps(point.value)}" for point in members]
    return "\n".join(lines) + "\n"
