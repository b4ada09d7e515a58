"""Finds the folder that a run belongs in, and the versions under which it began there."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

from comity.players.class_config import ClassConfig
from comity.runs.config import Plan
from comity.runs.jobs import Work
from comity.seeds import identify

P = TypeVar("P", bound=Plan)


def resumed(plan: P, work_of: Callable[[P], Work], out: Path | None, home: Path) -> tuple[P, Path]:
    """The plan under the versions that its folder has recorded, if any, and that folder.

    A relative folder is meant from `home`.
    """
    work = work_of(plan)
    if out is None and any(isinstance(config, ClassConfig) for config in work.players):
        # A live class may hold weights that have changed, so old results must not pass for new.
        return plan, _unused(default_folder(work), home)
    return plan, out or default_folder(work)


def default_folder(work: Work) -> Path:
    """The same for the same run, so that its command resumes it."""
    identities = sorted((config.name, config.identity) for config in work.players)
    return Path("runs", identify(work.settings, identities)[:8])


def _unused(folder: Path, home: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(1))
    return next(each for each in numbered if not os.path.lexists(home / each))
