"""Sorts a results file's entries into games, result rows and outages, whatever their order."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from comity.errors import InputError
from comity.safe_text import excerpt, storable
from comity.seeds import identify
from comity.store.agentbeats.layout import Dropout, GameEntry, Row, in_any_case
from comity.store.provenance import Provenance

M = TypeVar("M", bound=BaseModel)


@dataclass
class Batch:
    """The rows of one assessment or shard. Game ids may start again in the next."""

    rows: list[Row] = field(default_factory=list)
    # None where the file has no list of outages, which is not an empty list.
    dropouts: list[Dropout] | None = None

    def digest(self) -> str:
        """Rows are too plain to tell two matches apart, so the whole batch vouches for each."""
        return identify(sorted(row.model_dump_json() for row in self.rows))

    def by_game(self) -> dict[int, list[Row]]:
        rows_of = defaultdict(list)
        for row in self.rows:
            rows_of[row.game_id].append(row)
        return rows_of


@dataclass
class Entries:
    games: list[GameEntry] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    participants: list[str] = field(default_factory=list)
    provenance: Provenance | None = None


def read_entries(text: str) -> Entries:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not whole JSON: {error}. Fetch the file again.") from error
    top = in_any_case(document) if isinstance(document, dict) else {"results": document}
    listed = top.get("results")
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise InputError('It has no list of "results". Name an AgentBeats results file.')
    found, loose = Entries(), Batch(dropouts=_dropouts(top))
    for place, given in enumerate(listed, 1):
        entry = in_any_case(given)
        if "agent" in entry and "results" not in entry:
            loose.rows.append(parsed(Row, entry, f"row {place}"))
            continue
        games = [key for key in given if key.strip().lower().rstrip("0123456789 _-") == "game"]
        found.games += [parsed(GameEntry, given[key], key) for key in games]
        if isinstance(rows := entry.get("results"), list):
            checked = [parsed(Row, row, f"row {at}") for at, row in enumerate(rows, 1)]
            found.batches.append(Batch(checked, _dropouts(entry)))
        elif not games or "results" in entry or "outages" in entry:
            raise InputError(f"Entry {place} is neither a game nor result rows. Remove it.")
    if loose.rows or loose.dropouts is not None:
        found.batches.append(loose)
    if isinstance(participants := top.get("participants"), dict):
        found.participants = list(participants)
    if isinstance(provenance := top.get("provenance"), dict) and "comity" in provenance:
        as_stored = json.loads(storable(json.dumps(provenance, ensure_ascii=False)))
        found.provenance = parsed(Provenance, as_stored, "provenance")
    return found


def parsed(model: type[M], given: object, label: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = " > ".join([label, *(str(step)[:40] for step in first["loc"])])
        raise InputError(f"{place}: {first['msg'].rstrip('.')}. Mend that entry.") from None


def _dropouts(entry: dict[str, Any]) -> list[Dropout] | None:
    if (listed := entry.get("outages")) is None:
        return None
    if not isinstance(listed, list):
        raise InputError('Its "outages" are not a list. Mend that entry.')
    return [parsed(Dropout, each, "outages") for each in listed]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON reader would keep the last of two equal keys, and lose the first unseen."""
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise InputError(f"One object has the key {excerpt(key)} twice. Rename one.")
    return found
