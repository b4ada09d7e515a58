"""Finds the folder that a run belongs in, and the versions under which it began there."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

from comity.players.class_config import ClassConfig
from comity.runs.jobs import Work
from comity.runs.versions import VersionedPlan, every_choice, recorded_in
from comity.seeds import identify
from comity.store.runs import recorded_settings

P = TypeVar("P", bound=VersionedPlan)


def resumed(plan: P, work_of: Callable[[P], Work], out: Path | None, home: Path) -> tuple[P, Path]:
    """The plan under the versions that its folder has recorded, if any, and that folder.

    A relative folder is meant from `home`.
    """
    work = work_of(plan)
    if out is None and any(isinstance(config, ClassConfig) for config in work.players):
        # A live class may hold weights that have changed, so old results must not pass for new.
        return plan, _unused(default_folder(work), home)
    if out is None:
        choices = every_choice(plan.version_choices)
        folders = (default_folder(work_of(plan.under(versions))) for versions in choices)
        out = next((each for each in folders if os.path.isdir(home / each)), default_folder(work))  # noqa: PTH112
    settings = recorded_settings(home / out, work.name)
    if settings is None:
        return plan, out
    return plan.under(recorded_in(settings, plan.version_choices)), out


def default_folder(work: Work) -> Path:
    """The same for the same run, so that its command resumes it."""
    identities = sorted((config.name, config.identity) for config in work.players)
    return Path("runs", identify(work.settings, identities)[:8])


def _unused(folder: Path, home: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(1))
    return next(each for each in numbered if not os.path.lexists(home / each))
