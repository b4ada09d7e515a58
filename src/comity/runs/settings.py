"""Gathers all of a run's settings, from a config file and from the arguments that override it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from comity.errors import InputError
from comity.runs.budget import Limits
from comity.runs.config_file import read_arguments, read_config, validated

M = TypeVar("M", bound=BaseModel)


class _Places(BaseModel):
    out: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    cluster: Annotated[str, Field(min_length=1)] | None = None


@dataclass(frozen=True)
class RunSettings(Generic[M]):
    """`plan` decides what is played. The rest changes no result."""

    plan: M
    limits: Limits
    out: Path | None
    cluster: str | None
    working_folder: Path


def read_settings(
    plan: type[M], config: Path | str | None, arguments: Mapping[str, Any], origin: str
) -> RunSettings[M]:
    """The arguments' players join the config's. Their other settings take the place of its."""
    if not isinstance(config, str | os.PathLike | None):
        raise InputError(f"config must be the path of a TOML file, not a {type(config).__name__}.")
    working_folder = Path.cwd()
    known = [*plan.model_fields, *Limits.model_fields, *_Places.model_fields]
    in_file = read_config(Path(config), known) if config else {}
    given = read_arguments(arguments, known, origin)
    values = in_file | given
    values["players"] = [*in_file.get("players", []), *given.get("players", [])]
    if isinstance(values.get("out"), os.PathLike):
        values["out"] = os.fspath(values["out"])
    places = validated(_Places, values, strict=True)
    return RunSettings(
        validated(plan, values, strict=True),
        validated(Limits, values, strict=True),
        Path(os.path.expanduser(places.out)) if places.out else None,  # noqa: PTH111
        places.cluster,
        working_folder,
    )
