"""Stores who played in a run folder and under which settings, so that a resumed run is the same."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from comity.errors import InputError
from comity.players.config import PlayerConfig
from comity.store.folder import RunFolder, has_table, reading
from comity.store.records import load_match, load_matches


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
        # A player that has finished nothing, perhaps for a fault now fixed, may still change.
        if stored != config.identity and config.name in agents_with_results(folder, imported=False):
            refuse_changes(folder, f"another player named {config.name}", stored, config.identity)
    for (stored,) in folder.db.execute("SELECT settings FROM runs WHERE part = ?", (part,)):
        refuse_changes(folder, "a run with other settings", stored, json.dumps(settings))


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
            # A fixed player's jobs get new ids, so those that were broken off can never finish.
            folder.db.execute("INSERT OR IGNORE INTO settled_jobs SELECT job FROM outages")
            # Nor can its begun episodes. Those of the others are stored again as they resume.
            begun = "kind = 'episode' AND job NOT IN settled_jobs"
            folder.db.execute(f"DELETE FROM unfinished WHERE {begun}")
        folder.db.executemany(
            "INSERT OR REPLACE INTO players VALUES (?, ?, ?, ?)",
            [(c.name, c.kind, c.identity, json.dumps(c.stored())) for c in players],
        )
        folder.db.execute(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET planned = excluded.planned",
            (part, json.dumps(settings), json.dumps(versions), time.time(), planned),
        )


def set_planned(folder: RunFolder, part: str, planned: int) -> None:
    """Records the length of a run that learnt it only by playing."""
    with folder.db:
        folder.db.execute("UPDATE runs SET planned = ? WHERE part = ?", (planned, part))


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
    """Each player's kind. Agents that are missing here came from an import."""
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


_RESUME_OR_MOVE = (
    "Change that back to resume, or pick another --out; comity leaderboard, report and compare "
    "read several folders."
)


def refuse_changes(
    folder: RunFolder, what: str, stored: str, given: str, advice: str = _RESUME_OR_MOVE
) -> None:
    """Raises, naming each change, unless these two JSON objects are equal."""
    old, new = json.loads(stored), json.loads(given)
    changes = [
        f"{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if changes:
        raise InputError(f"{folder.path} holds {what}: {'; '.join(changes)}. {advice}")


def set_exam_length(folder: RunFolder, agents: Iterable[str], matches: int) -> None:
    """Stores the length of these agents' exam. A longer one that is finished is kept."""
    longer = {agent: n for agent, n in exam_lengths(folder).items() if n > matches}
    kept = _have_finished(folder, longer) if longer else set()
    with folder.db:
        rows = [(agent, matches) for agent in agents if agent not in kept]
        folder.db.executemany("INSERT OR REPLACE INTO sittings VALUES (?, ?)", rows)


def exam_lengths(folder: RunFolder) -> dict[str, int]:
    if not has_table(folder, "sittings"):
        return {}
    return dict(folder.db.execute("SELECT agent, matches FROM sittings ORDER BY agent"))


def _have_finished(folder: RunFolder, lengths: Mapping[str, int]) -> set[str]:
    played = Counter(
        agent
        for stored in load_matches(folder)
        if (exam := stored.record.exam) is not None
        for agent in stored.record.agents
        if exam.place < lengths.get(agent, 0)
    )
    return {agent for agent, matches in lengths.items() if played[agent] == matches}


def add_reply(folder: RunFolder, job: str, seat: int, number: int, reply: str) -> None:
    with folder.db:
        folder.db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", (job, seat, number, reply))


def replies_in(folder: RunFolder, job: str) -> dict[int, list[str]]:
    """The JSON of each seat's replies, in the order that they were given."""
    replies = defaultdict(list)
    query = "SELECT seat, reply FROM replies WHERE job = ? ORDER BY seat, number"
    for seat, reply in folder.db.execute(query, (job,)):
        replies[seat].append(reply)
    return replies


def remove_replies(folder: RunFolder, job: str) -> None:
    with folder.db:
        folder.db.execute("DELETE FROM replies WHERE job = ?", (job,))


def stored_cards(folder: RunFolder) -> dict[str, str]:
    """The digest of each A2A player's agent card, by the player's name."""
    return dict(folder.db.execute("SELECT agent, digest FROM cards"))


def store_cards(folder: RunFolder, cards: Mapping[str, str]) -> None:
    with folder.db:
        folder.db.executemany("INSERT OR REPLACE INTO cards VALUES (?, ?)", cards.items())
