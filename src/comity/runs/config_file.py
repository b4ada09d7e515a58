"""Reads a TOML config, and reports any wrong setting in plain words."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from comity.errors import InputError
from comity.files import read_text
from comity.players.config import PlayerConfig

MAX_CONFIG_BYTES = 2**20

M = TypeVar("M", bound=BaseModel)

_PLURALS = {"player": "players", "game": "games", "task": "tasks"}
_LISTS = {*_PLURALS.values(), "required"}
_UNQUOTED_TYPES = ("int_type", "float_type", "bool_type")


def read_config(path: Path, known: Collection[str]) -> dict[str, Any]:
    """Keys may be written as their flags are: in any case, with hyphens, in the singular."""
    config = _read(path)
    _refuse_unknown(config, known, f"{path}")
    return config


def players_in(path: Path) -> list[PlayerConfig]:
    """The players of any config, whatever else it sets."""
    return list(validated(_Players, _read(path), strict=True).players)


class _Players(BaseModel):
    players: tuple[PlayerConfig, ...] = ()


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from error
    config = _normalised(table, path)
    for key in _LISTS & set(config):
        if isinstance(config[key], str):
            config[key] = [config[key]]
    players = config.get("players", [])
    if isinstance(players, dict):  # [players.NAME] tables, or a lone [player]
        named = all(isinstance(each, dict) for each in players.values())
        players = [{"name": k, **v} for k, v in players.items()] if named else [players]
    if not isinstance(players, list):
        raise InputError(f'players in {path} must be a list, such as ["bot:random", "bot:liar"].')
    if "players" in config:
        config["players"] = [_player(each, path) for each in players]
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


def _normalised(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        key = _PLURALS.get(key, key)
        if key in result:
            raise InputError(f"{path} sets {key} twice. Keep one.")
        result[key] = value
    return result


def _player(entry: object, path: Path) -> object:
    if not isinstance(entry, dict):
        return entry
    settings = _normalised(entry, path)
    if {"key", "api_key"} & set(settings):
        raise InputError(f"{path} may not hold a key. Name its environment variable in key_env.")
    hint = " Settings of the whole run go above the first [[players]]."
    _refuse_unknown(settings, PlayerConfig.model_fields, f"A player in {path}", hint)
    return settings


def _refuse_unknown(
    keys: Collection[str], known: Collection[str], owner: str, hint: str = ""
) -> None:
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1, cutoff=0.75)
            mend = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(known)}.{hint}"
            raise InputError(f"{owner} has the unknown setting {key[:40]!r}. {mend}")
