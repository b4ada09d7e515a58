"""Reads a results file into matches and outages, with a note on whatever is left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from comity.errors import InputError
from comity.files import read_bytes
from comity.match.replay import false_score, has_ended
from comity.safe_text import storable
from comity.seeds import identify
from comity.store.agentbeats.layout import (
    Batch,
    Entries,
    GameEntry,
    Row,
    agent_names,
    parsed,
    read_entries,
)
from comity.store.agentbeats.records import match_of, respelt
from comity.store.provenance import ImportedFile
from comity.store.records import StoredMatch

MAX_RESULTS_BYTES = 512 * 2**20

Ids = tuple[str, ...]


class ImportedOutage(NamedTuple):
    """`jobs` are the ids that its job may have been stored under, the right one first."""

    jobs: Ids
    agent: str
    reason: str
    settled: bool


@dataclass
class ResultsFile:
    """`notes` tells what was left out or looks wrong."""

    about: ImportedFile
    matches: list[StoredMatch] = field(default_factory=list)
    # By a match's id, the ids that its result rows get when they are imported alone.
    row_ids: dict[str, Ids] = field(default_factory=dict)
    outages: list[ImportedOutage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Rows(NamedTuple):
    """One game's result rows."""

    ids: Ids
    rows: list[Row]


def read_results_file(path: Path) -> ResultsFile:
    data = read_bytes(path, MAX_RESULTS_BYTES)
    try:
        return _Reader(read_entries(data), storable(path.name)).read()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class _Reader:
    def __init__(self, entries: Entries, source: str) -> None:
        self._entries, self._source = entries, source
        self._found = ResultsFile(ImportedFile(source=source, agents=[], outages_unknown=[]))
        self._losses: Counter[str] = Counter()
        self._agents = agent_names(_tables(entries), entries.participants)

    def read(self) -> ResultsFile:
        entries, found = self._entries, self._found
        games = [respelt(entry, self._agents, self._losses) for entry in entries.games]
        groups = [group for batch in entries.batches for group in self._read_batch(batch, games)]
        rows_of, alone = self._paired(games, groups)
        for place, entry in enumerate(games):
            if entry.completed:
                self._add(entry, rows_of[place])
            else:
                self._note(entry.gameid, "it was not completed, and is left out.")
        for group in alone:
            entry = respelt(_entry_from(group.rows), self._agents, self._losses)
            self._add(entry, group.ids, group.ids[0])
        source = self._source
        found.notes += [f"{source}: {what}: {n:,}." for what, n in sorted(self._losses.items())]
        found.notes += [
            f"{source}: the agent {written!r} is read as {name!r}."
            for written, name in sorted(self._agents.items())
            if written != name
        ]
        self._describe()
        return found

    def _read_batch(self, given: Batch, games: list[GameEntry]) -> Iterator[_Rows]:
        rows = [row.model_copy(update={"agent": self._agents[row.agent]}) for row in given.rows]
        batch = replace(given, rows=rows)
        # Earlier versions took the names as they were written.
        digests, rows_of = dict.fromkeys([batch.digest(), given.digest()]), batch.by_game()
        finished = {*rows_of, *(entry.gameid for entry in games if entry.completed)}
        for each in batch.dropouts or ():
            jobs = tuple(identify(digest, each.game_id) for digest in digests)
            settled = each.game_id in finished if each.left_out is None else not each.left_out
            self._found.outages.append(
                ImportedOutage(
                    (each.job, *jobs) if each.job else jobs,
                    self._agents[each.agent],
                    each.reason,
                    settled,
                )
            )
        for game_id, own in rows_of.items():
            yield _Rows(tuple(identify(digest, game_id) for digest in digests), own)

    def _paired(
        self, games: list[GameEntry], groups: list[_Rows]
    ) -> tuple[dict[int, Ids], list[_Rows]]:
        """The ids of each game's rows, by its place; and the rows that belong to no game."""
        places = defaultdict(list)
        for place, entry in enumerate(games):
            places[entry.gameid].append(place)
        rows_of: dict[int, Ids] = defaultdict(tuple)
        unlike: list[_Rows] = []
        alone: list[_Rows] = []
        for group in groups:
            scores = sorted((row.agent, row.score) for row in group.rows)
            agreeing = [
                place
                for place in places[group.rows[0].game_id]
                if sorted(games[place].scores.items()) == scores
            ]
            if agreeing:
                rows_of[min(agreeing, key=lambda place: len(rows_of[place]))] += group.ids
            else:
                unlike.append(group)
        for group in unlike:
            game_id = group.rows[0].game_id
            free = [at for at in places[game_id] if not rows_of[at]]
            if not free:
                alone.append(group)
                continue
            rows_of[free[0]] = group.ids
            if games[free[0]].completed:
                self._note(game_id, "its rows disagree with its Scores, which are used.")
        return rows_of, alone

    def _add(self, entry: GameEntry, row_ids: Ids, known_id: str | None = None) -> None:
        match = match_of(entry, self._source, self._losses, known_id)
        self._found.matches.append(match)
        self._found.row_ids[match.id] = self._found.row_ids.get(match.id, ()) + row_ids
        record = match.record
        if record.exam is not None:
            self._losses["matches of the exam, kept for replay and SQL but not scored here"] += 1
        if reason := false_score(record):
            self._note(entry.gameid, f"{reason}. The match is kept, and enters no rating.")
        elif record.defect:
            self._note(entry.gameid, f"{record.defect} Its scores are kept.")
        elif record.rounds and record.has_rules and not has_ended(record):
            self._note(entry.gameid, "its rounds stop before the end. Its scores are kept.")

    def _note(self, game_id: int, text: str) -> None:
        self._found.notes.append(f"{self._source}, game {game_id}: {text}")

    def _describe(self) -> None:
        about, entries = self._found.about, self._entries
        about.agents = about.outages_unknown = sorted(set(self._agents.values()))
        if entries.provenance:
            about.provenance = entries.provenance.model_dump()
        if any(batch.dropouts is not None for batch in entries.batches):
            about.outages_unknown = entries.provenance.outages_unknown if entries.provenance else []


def _tables(entries: Entries) -> Iterator[list[str]]:
    """The agents that are named together, wherever the file names any."""
    yield from (list(entry.participants) for entry in entries.games)
    for batch in entries.batches:
        yield from ([row.agent for row in rows] for rows in batch.by_game().values())
        yield from ([each.agent] for each in batch.dropouts or ())


def _entry_from(rows: list[Row]) -> GameEntry:
    first = rows[0]
    kinds = {(row.game.strip().casefold(), row.scenario, row.num_players) for row in rows}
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
    return parsed(GameEntry, given, f"game {first.game_id}")
