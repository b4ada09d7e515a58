"""Who played in a run folder and under which settings, so that a resumed run is the same run."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.store.folder import RunFolder, reading
from comity.store.matches import load_match


class StoredRun(NamedTuple):
    """A run as its folder knows it. Formats 1 and 2 do not say how many results were `planned`."""

    settings: dict[str, Any]
    comity: str
    planned: int | None
    # These three are of the whole folder.
    results: int
    has_calls: bool
    specs: set[str]


def refuse_other_run(
    folder: RunFolder, part: str, settings: Mapping[str, Any], players: Sequence[PlayerConfig]
) -> None:
    """Refuse a run whose results could not be told apart from others that the folder holds."""
    identities = dict(folder.db.execute("SELECT name, identity FROM players"))
    imported = {name.casefold() for name in agents_with_results(folder, imported=True)}
    for config in players:
        if config.name not in identities and config.name.casefold() in imported:
            raise InputError(
                f"{folder.path} holds imported matches of an agent named {config.name}, which may "
                "be another agent. Give this player another NAME=, or pick another --out."
            )
        stored = identities.get(config.name, config.identity)
        # A player that has finished nothing, perhaps for a fault now mended, may still change.
        if stored != config.identity and config.name in agents_with_results(folder, imported=False):
            _refuse_changes(folder, f"another player named {config.name}", stored, config.identity)
    for (stored,) in folder.db.execute("SELECT settings FROM runs WHERE part = ?", (part,)):
        _refuse_changes(folder, "a run with other settings", stored, json.dumps(settings))


def claim(
    folder: RunFolder,
    part: str,
    settings: Mapping[str, Any],
    versions: Mapping[str, Any],
    players: Sequence[PlayerConfig],
    planned: int,
) -> None:
    """Record a run that `refuse_other_run` has passed.

    `versions` is kept for the record only; whatever changes outcomes belongs in `settings`.
    """
    identities = dict(folder.db.execute("SELECT name, identity FROM players"))
    with folder.db:
        if any(identities.get(c.name, c.identity) != c.identity for c in players):
            # A mended player's jobs get new ids, so those that were broken off can never finish.
            folder.db.execute("INSERT OR IGNORE INTO settled_jobs SELECT job FROM outages")
        folder.db.executemany(
            "INSERT OR REPLACE INTO players VALUES (?, ?, ?, ?)",
            [
                (c.name, c.kind, c.identity, c.model_dump_json(exclude_defaults=True))
                for c in players
            ],
        )
        folder.db.execute(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET planned = excluded.planned",
            (part, json.dumps(settings), json.dumps(versions), time.time(), planned),
        )


def stored_runs(path: Path) -> dict[str, StoredRun]:
    """A folder's runs by their kind. One that cannot be read has none: writing to it says why."""
    with suppress(InputError, OSError), reading(path) as folder:
        results, has_calls = folder.db.execute(
            "SELECT (SELECT count(*) FROM matches WHERE source IS NULL)"
            " + (SELECT count(*) FROM episodes), EXISTS (SELECT 1 FROM calls)"
        ).fetchone()
        identities = folder.db.execute("SELECT identity FROM players")
        specs = {json.loads(identity)["spec"] for (identity,) in identities}
        return {
            part: StoredRun(
                json.loads(settings),
                json.loads(programs)["comity"],
                later[0] if later else None,
                results,
                bool(has_calls),
                specs,
            )
            for part, settings, programs, _, *later in folder.db.execute("SELECT * FROM runs")
        }
    return {}


def settings_of(folder: RunFolder, part: str) -> dict[str, Any] | None:
    row = folder.db.execute("SELECT settings FROM runs WHERE part = ?", (part,)).fetchone()
    return json.loads(row[0]) if row else None


def player_kinds(folder: RunFolder) -> dict[str, str]:
    """Agents that are missing here came from an import."""
    return dict(folder.db.execute("SELECT name, kind FROM players"))


def player_configs(folder: RunFolder) -> dict[str, PlayerConfig]:
    configs = {}
    for name, settings, identity in folder.db.execute(
        "SELECT name, settings, identity FROM players"
    ):
        config = configs[name] = PlayerConfig.model_validate_json(settings)
        # As it played. Working it out now would read today's code and environment.
        vars(config)["identity"] = identity
    return configs


def agents_with_results(folder: RunFolder, imported: bool) -> Iterator[str]:
    """The agents of the imported results, or of the folder's own. A name may come many times."""
    if not imported:
        yield from (name for (name,) in folder.db.execute("SELECT DISTINCT agent FROM episodes"))
    query = "SELECT id FROM matches WHERE (source IS NOT NULL) = ?"
    for (match_id,) in folder.db.execute(query, (imported,)).fetchall():
        yield from load_match(folder, match_id).record.agents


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
            "pick another --out; comity leaderboard, report and compare read several folders."
        )
