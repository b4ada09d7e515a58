"""Who played in a run folder and under which settings, so that a resumed run is the same run."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.store.folder import RunFolder


def claim(
    folder: RunFolder,
    part: str,
    settings: Mapping[str, Any],
    versions: Mapping[str, Any],
    players: Iterable[PlayerConfig],
) -> None:
    """Record a run, or refuse one whose `settings` or players differ from what is stored.

    `versions` is kept for the record only; whatever changes outcomes belongs in `settings`.
    """
    with folder.db:
        for config in players:
            _claim_name(folder, config)
        folder.db.execute(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?)",
            (part, json.dumps(settings), json.dumps(versions), time.time()),
        )
        (stored,) = folder.db.execute(
            "SELECT settings FROM runs WHERE part = ?", (part,)
        ).fetchone()
        _refuse_changes(folder, "a run with other settings", stored, json.dumps(settings))


def player_kinds(folder: RunFolder) -> dict[str, str]:
    """Agents that are missing here came from an import."""
    return dict(folder.db.execute("SELECT name, kind FROM players"))


def player_configs(folder: RunFolder) -> dict[str, PlayerConfig]:
    rows = folder.db.execute("SELECT name, settings FROM players")
    return {name: PlayerConfig.model_validate_json(settings) for name, settings in rows}


def _claim_name(folder: RunFolder, config: PlayerConfig) -> None:
    folder.db.execute(
        "INSERT OR IGNORE INTO players VALUES (?, ?, ?, ?)",
        (config.name, config.kind, config.identity, config.model_dump_json(exclude_defaults=True)),
    )
    query = "SELECT identity FROM players WHERE name = ?"
    (stored,) = folder.db.execute(query, (config.name,)).fetchone()
    _refuse_changes(folder, f"another player named {config.name}", stored, config.identity)


def _refuse_changes(folder: RunFolder, what: str, stored: str, given: str) -> None:
    old, new = json.loads(stored), json.loads(given)
    changes = [
        f"{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if changes:
        raise InputError(
            f"{folder.path} holds {what}: {'; '.join(changes)}. Change that back to resume, or "
            "pick another --out; comity leaderboard can rank several folders together."
        )
