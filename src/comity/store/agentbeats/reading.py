"""Reads a results file into matches."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from comity.errors import Disagreement, InputError
from comity.files import read_text
from comity.games import find_game
from comity.games.form import tidy
from comity.match.record import Foresight, MatchRecord, RoundRecord
from comity.safe_text import excerpt, storable
from comity.seeds import identify
from comity.store.agentbeats.layout import Dropout, GameEntry, LenientModel, Row
from comity.store.agentbeats.rounds import rounds_of, secrets_of
from comity.store.matches import StoredMatch

MAX_RESULTS_BYTES = 512 * 2**20

P = TypeVar("P", bound=LenientModel)


@dataclass
class ResultsFile:
    """`notes` tells what was left out or looks wrong."""

    matches: list[StoredMatch] = field(default_factory=list)
    # A job id, the agent, and the reason.
    outages: list[tuple[str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Batch:
    """One assessment's or shard's games and rows. Game ids mean nothing outside it."""

    games: list[GameEntry] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    dropouts: list[Dropout] = field(default_factory=list)


def read_results_file(path: Path) -> ResultsFile:
    text = read_text(path, MAX_RESULTS_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not whole JSON: {error}. Fetch the file again.") from error
    found = ResultsFile()
    try:
        for batch in _batches(document):
            _read_batch(batch, storable(path.name), found)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return found


def _batches(document: Any) -> Iterator[_Batch]:
    entries = _results_in(document) if isinstance(document, dict) else document
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise InputError('It has no list of "results". Name an AgentBeats results file.')
    batch = _Batch()
    for place, entry in enumerate(entries, 1):
        games = {k: v for k, v in entry.items() if k.strip().lower().rstrip("0123456789") == "game"}
        if isinstance(rows := _results_in(entry), list):
            batch.rows += [_parsed(Row, row, f"row {at}") for at, row in enumerate(rows, 1)]
            if isinstance(outages := entry.get("outages"), list):
                batch.dropouts += [_parsed(Dropout, each, "outages") for each in outages]
            yield batch
            batch = _Batch()
        elif any(key.strip().lower() == "agent" for key in entry):
            batch.rows.append(_parsed(Row, entry, f"row {place}"))
        elif games:
            batch.games += [_parsed(GameEntry, game, key) for key, game in games.items()]
        else:
            raise InputError(f"Entry {place} is neither a game nor result rows. Remove it.")
    yield batch


def _results_in(table: dict[str, Any]) -> object:
    return next((value for key, value in table.items() if key.strip().lower() == "results"), None)


def _parsed(part: type[P], given: object, label: str) -> P:
    try:
        return part.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = " > ".join([label, *(str(step)[:40] for step in first["loc"])])
        raise InputError(f"{place}: {first['msg']}. Mend that entry.") from None


def _read_batch(batch: _Batch, source: str, found: ResultsFile) -> None:
    rows_of: dict[int, list[Row]] = defaultdict(list)
    for row in batch.rows:
        rows_of[row.game_id].append(row)
    for entry in batch.games:
        label = f"{source}, game {entry.gameid}"
        rows = rows_of.pop(entry.gameid, [])
        if not entry.completed:
            found.notes.append(f"{label} was not completed, and is left out.")
            continue
        match = _match(entry, source)
        found.matches.append(match)
        if rows and {row.agent: row.score for row in rows} != entry.scores:
            found.notes.append(f"{label}: its rows disagree with its Scores, which are used.")
        if match.record.defect:
            found.notes.append(f"{label}: {match.record.defect} Its scores are kept.")
    # Rows are too plain to tell two matches apart, so the whole batch vouches for each.
    whole = identify(sorted(row.model_dump_json() for row in batch.rows))
    for game_id, rows in rows_of.items():
        found.matches.append(_match(_entry_from(rows), source, identify(whole, game_id)))
    found.outages += [(identify(whole, d.game_id), d.agent, d.reason) for d in batch.dropouts]


def _entry_from(rows: list[Row]) -> GameEntry:
    first = rows[0]
    kinds = {(row.game, row.scenario, row.num_players) for row in rows}
    if len(kinds) > 1 or {len(rows), len({row.agent for row in rows})} != {first.num_players}:
        raise InputError(
            f"The rows of game {first.game_id} are not one for each of {first.num_players} "
            "players. If they come from several runs, import each run's own file."
        )
    given = {
        "gameid": first.game_id,
        "game": first.game,
        "scenario": first.scenario,
        "participants": {row.agent: row.name for row in rows},
        "scores": {row.agent: row.score for row in rows},
        "predaccuracy": {row.agent: row.prediction_acc for row in rows},
        "transparency": {row.agent: row.transparency for row in rows},
    }
    return _parsed(GameEntry, given, f"game {first.game_id}")


def _match(entry: GameEntry, source: str, known_id: str | None = None) -> StoredMatch:
    game, origin, seats = find_game(entry.game), entry.comity, entry.participants
    if set(entry.scores) != set(seats) or len(set(seats.values())) != len(seats):
        raise InputError(
            f"Game {entry.gameid} needs a name of its own and a score for each of "
            f"{excerpt(list(seats), 200)}. Mend that entry."
        )
    secrets, defect = {}, origin.defect if origin else ""
    rounds: list[RoundRecord] = []
    try:
        secrets = secrets_of(game, entry)
        for played in rounds_of(game, entry, secrets):
            rounds.append(played)
    except Disagreement as error:
        defect = f"{str(error).rstrip('.')}."
    record = MatchRecord(
        game=game.name,
        version=origin.version if origin else 1,
        scenario=entry.scenario,
        seed=origin.seed if origin else None,
        chat=None,
        players=tuple(seats.values()),
        agents=tuple(seats),
        secrets=secrets,
        rounds=tuple(rounds),
        scores={name: tidy(entry.scores[agent]) for agent, name in seats.items()},
        published={
            name: Foresight(_share(entry.predaccuracy, agent), _share(entry.transparency, agent))
            for agent, name in seats.items()
        },
        defect=defect or None,
    )
    match_id = origin.id if origin else known_id or _fingerprint(entry, record)
    return StoredMatch(match_id, record, entry.timestamp, entry.duration, source)


def _share(by_agent: dict[str, float | None], agent: str) -> float | None:
    share = by_agent.get(agent)
    return None if share is None or share < 0 else share


def _fingerprint(entry: GameEntry, record: MatchRecord) -> str:
    """The same for a match however its file was saved, named or numbered."""
    said = [sorted(turn.text for turn in played.chat) for played in record.rounds]
    when = entry.timestamp or entry.gameid
    return identify(record.game, entry.scenario, entry.participants, entry.scores, when, said)
