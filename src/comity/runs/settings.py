"""Reads a run's settings from a TOML config and from arguments, and names any that is wrong."""

import difflib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, ValidationError

from comity.errors import InputError, is_whole
from comity.files import read_text
from comity.games import GameBundle
from comity.players.config import ClassConfig, PlayerConfig, with_class
from comity.runs.budget import Limits
from comity.safe_text import excerpt

MAX_CONFIG_BYTES = 2**20

M = TypeVar("M", bound=BaseModel)

_PLURALS = {"player": "players", "game": "games", "task": "tasks"}
_PLAYER_LISTS = {"players", "against"}
_LISTS = {*_PLURALS.values(), *_PLAYER_LISTS, "required"}
_ONE_LINE = {"out", "cluster", "spec", "cast_model"}
_CONTROL = set(map(chr, (*range(32), 127)))
_UNQUOTED_TYPES = ("int_type", "float_type", "bool_type")


def read_config(path: Path, known: Collection[str]) -> dict[str, Any]:
    """Reads a config, whose keys may be in any case, with hyphens, or in the singular."""
    config = _read(path)
    _refuse_unknown(config, known, f"{path}")
    return config


def read_arguments(given: Mapping[str, Any], known: Collection[str], origin: str) -> dict[str, Any]:
    """Settings from Python or from flags, read as a config's are. None and [] are not set."""
    is_set = {
        key: int(value) if is_whole(value) else value
        for key, value in given.items()
        if value is not None and not (isinstance(value, list | tuple) and not value)
    }
    config = _shaped(is_set, origin)
    _refuse_unknown(config, known, origin)
    return config


def joined(
    config: Path | str | None, known: Collection[str], given: Mapping[str, Any]
) -> dict[str, Any]:
    """A config's settings with those `given`, which override it. Their players add to its own."""
    if not isinstance(config, str | os.PathLike | None):
        raise InputError(f"config must be the path of a TOML file, not a {type(config).__name__}.")
    in_file = read_config(Path(config), known) if config else {}
    players = [*in_file.get("players", []), *given.get("players", [])]
    return {**in_file, **given, "players": players}


def players_in(path: Path) -> list[PlayerConfig]:
    """The players of any config, whatever else it sets."""
    return list(validated(_Players, _read(path), strict=True).players)


def read_player(entry: object, origin: str) -> PlayerConfig:
    """One player from its spec, settings or class, with the checks and the errors of a config."""
    return validated(_Players, {"players": [_player(entry, origin)]}, strict=True).players[0]


class _Players(BaseModel):
    players: tuple[PlayerConfig, ...] = ()


def _read(path: Path) -> dict[str, Any]:
    import tomli  # most runs have no config file

    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        # Unlike tomllib, it refuses a key of thousands of parts, which would take for ever.
        table = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    return _shaped(table, path)


def _shaped(table: Mapping[str, Any], origin: Path | str) -> dict[str, Any]:
    config = _normalised(table, origin)
    for key in _LISTS & set(config):
        if isinstance(config[key], str | type | GameBundle):
            config[key] = [config[key]]
    for key in _PLAYER_LISTS & set(config):
        players = config[key]
        if isinstance(players, dict):  # [players.NAME] tables, or a lone [player]
            named = all(isinstance(each, dict) for each in players.values())
            players = [{"name": k, **v} for k, v in players.items()] if named else [players]
        if not isinstance(players, list | tuple):
            raise InputError(
                f'{key} in {origin} must be a list, such as ["bot:random", "bot:liar"].'
            )
        config[key] = [_player(each, origin) for each in players]
    if "cast_model" in config:
        config["cast_model"] = _player(config["cast_model"], origin)
    return config


def validated(model: type[M], values: Mapping[str, Any], strict: bool = False) -> M:
    """The model from those of `values` that are its fields. Errors never quote a value.

    When `strict`, a value must have its field's type: `true` and `"3"` are no numbers.
    """
    fields = {k: v for k, v in values.items() if k in model.model_fields}
    if strict:
        fields = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    try:
        return model.model_validate(fields, strict=strict or None)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        place = " ".join(f"#{at + 1}" if isinstance(at, int) else at for at in first["loc"])
        rule = first["msg"].replace("valid tuple", "list").replace("Input", "It")
        is_quoted = isinstance(first["input"], str) and first["type"] in _UNQUOTED_TYPES
        rule += ", without quotes" * is_quoted
        raise InputError(f"The setting {place} is wrong. {rule}.") from None


def _normalised(table: Mapping[str, Any], path: Path | str) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        key = _PLURALS.get(key, key)
        if key in result:
            raise InputError(f"{path} sets {key} twice. Keep one.")
        if key in _ONE_LINE and isinstance(value, str) and _CONTROL.intersection(value):
            raise InputError(
                f"{key} in {path} holds a control character: {excerpt(value)}. In double quotes a "
                "backslash starts an escape, so write a path with / or in single quotes."
            )
        result[key] = value
    return result


def _player(entry: object, path: Path | str) -> object:
    if isinstance(entry, type):
        entry = {"spec": entry}
    if isinstance(entry, str | PlayerConfig):
        return entry
    if not isinstance(entry, dict):
        raise InputError(
            f"One of the players in {path} has the type {type(entry).__name__}. Give a spec such "
            "as bot:random, a table of settings, or an agent's class (not an instance of it)."
        )
    settings = _normalised(entry, path)
    if {"key", "api_key"} & set(settings):
        raise InputError(f"{path} may not hold a key. Name its environment variable in key_env.")
    hint = " Settings of the whole run go above the first [[players]]."
    _refuse_unknown(
        settings, PlayerConfig.model_fields, f"A player in {path}", hint * isinstance(path, Path)
    )
    if isinstance(settings.get("spec"), type):
        return validated(ClassConfig, with_class(settings), strict=True)
    return settings


def _refuse_unknown(
    keys: Collection[str], known: Collection[str], owner: str, hint: str = ""
) -> None:
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1, cutoff=0.75)
            advice = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}.{hint}"
            raise InputError(f"{owner} has the unknown setting {key[:40]!r}. {advice}")


class _Places(BaseModel):
    out: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None
    cluster: Annotated[str, Field(min_length=1)] | None = None


@dataclass(frozen=True)
class RunSettings(Generic[M]):
    """All of a run's settings. `plan` decides what is played, and the rest changes no result."""

    plan: M
    limits: Limits
    out: Path | None
    cluster: str | None
    working_folder: Path


def read_settings(
    plan: type[M], config: Path | str | None, arguments: Mapping[str, Any], origin: str
) -> RunSettings[M]:
    """Reads a run's settings from its config and its arguments."""
    working_folder = Path.cwd()
    known = [*plan.model_fields, *Limits.model_fields, *_Places.model_fields]
    values = joined(config, known, read_arguments(arguments, known, origin))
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
