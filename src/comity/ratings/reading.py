"""Reads run folders into `Results`, one record at a time."""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

import numpy as np

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, GAMES, installed_game
from comity.games.registry import game_order
from comity.match import MatchRecord
from comity.ratings.outages import OutageCount
from comity.ratings.results import MATCH, SEAT, Results
from comity.ratings.roster import Roster
from comity.ratings.tally import TALLY_COLUMNS, tally
from comity.safe_text import excerpt
from comity.store.episodes import episode_scores
from comity.store.folder import RunFolder, reading
from comity.store.matches import StoredMatch, load_matches
from comity.store.packing import DamagedRecord

_columns_of = attrgetter(*(name for name, _ in TALLY_COLUMNS))
_pack_match, _pack_seat = (
    struct.Struct("=" + "".join(row[name].char for name in row.names or ())).pack
    for row in (MATCH, SEAT)
)


def read_results(
    folders: Iterable[Path | str] | Path | str,
    visit: Callable[[StoredMatch], object] | None = None,
    *,
    pool_versions: bool = False,
) -> Results:
    """Every match and episode of these folders, each counted once. `visit` sees each match.

    Two versions of one game are an `InputError` unless `pool_versions` is set.
    """
    if isinstance(folders, Path | str):
        folders = [folders]
    with ExitStack() as stack:
        opened = [stack.enter_context(reading(Path(path))) for path in folders]
        by_place = {folder.path.resolve(): folder for folder in opened}
        opened = [by_place[place] for place in sorted(by_place)]
        roster = Roster(opened)
        collector = _Collector(roster, _games_in(opened), several=len(opened) > 1)
        outages = OutageCount(opened, roster)
        episodes = {}
        # An imported copy of a match has lost its failures, so the original must be met first.
        for folder in sorted(opened, key=_has_imports):
            collector.read(folder, visit)
            for episode in episode_scores(folder):
                named = episode._replace(agent=roster.name(folder, episode.agent))
                episodes[named] = named
        notes = [*roster.notes(), *collector.notes(pool_versions), *_other_settings(opened)]
    agents = tuple(collector.agents)
    return Results(
        agents=agents,
        matches=np.frombuffer(collector.matches, MATCH),
        seats=np.frombuffer(collector.seats, SEAT),
        kinds=dict.fromkeys([*agents, *outages.total], "imported") | roster.kinds,
        yardsticks=roster.yardsticks,
        outages=outages.total,
        unfinished=outages.unfinished_matches,
        unfinished_episodes=outages.unfinished_episodes,
        episodes=list(episodes),
        notes=tuple(notes),
        game_names=collector.games,
    )


class _Collector:
    def __init__(self, roster: Roster, games: tuple[str, ...], several: bool) -> None:
        self.games = games
        self.matches, self.seats = bytearray(), bytearray()
        self.agents: dict[str, int] = {}
        self._roster, self._several = roster, several
        self._units: dict[object, int] = {}
        self._tables: dict[int, int] = {}
        self._first_folder: dict[int, RunFolder] = {}
        self._versions: defaultdict[str, dict[int, Path]] = defaultdict(dict)
        self._chats: set[int] = set()
        self._imported_names: set[str] = set()
        self._repeats = 0

    def read(self, folder: RunFolder, visit: Callable[[StoredMatch], object] | None) -> None:
        for stored in load_matches(folder):
            record = stored.record
            if record.game not in self.games or (
                record.payoffs is None and record.game not in GAMES
            ):
                raise InputError(
                    f"{folder.path} holds matches of {excerpt(record.game)}, a game that this "
                    "Comity does not have. Upgrade Comity, or leave the folder out."
                )
            agents = [self._roster.name(folder, agent) for agent in record.agents]
            origin = stored.id if record.seed is None else record.seed
            if self._several:
                fingerprint = _fingerprint(origin, agents, record)
                if self._first_folder.setdefault(fingerprint, folder) is not folder:
                    self._repeats += 1
                    continue
            try:
                self._add(record, agents, origin)
            except (LookupError, TypeError, ValueError, ArithmeticError, struct.error) as error:
                raise DamagedRecord(
                    f"The record of match {stored.id} in {folder.path} is incomplete. Check the "
                    "folder with comity verify, and restore it from a copy."
                ) from error
            self._versions[record.game].setdefault(record.version, folder.path)
            if visit is not None:
                visit(stored)

    def _add(self, record: MatchRecord, agents: list[str], origin: object) -> None:
        unit = self._units.setdefault(origin, len(self._units))
        key = hash((unit, record.game, record.version, record.chat, frozenset(agents)))
        table = self._tables.setdefault(key, len(self._tables))
        game = self.games.index(record.game)
        with_bots = any(self._roster.kinds.get(agent) == "bot" for agent in agents)
        self.matches += _pack_match(unit, table, game, len(agents), record.scenario, with_bots)
        for agent, seat in zip(agents, tally(record), strict=True):
            place = self.agents.setdefault(agent, len(self.agents))
            self.seats += _pack_seat(place, *_columns_of(seat))
        if record.chat is not None:
            self._chats.add(record.chat)
        if record.imported:
            self._imported_names.update(agents)

    def notes(self, pool_versions: bool) -> Iterable[str]:
        for game, found in sorted(self._versions.items()):
            where = " and ".join(f"v{version} in {path}" for version, path in sorted(found.items()))
            if len(found) > 1 and not pool_versions:
                raise InputError(
                    f"These matches were played under different versions of {game}: {where}. Rank "
                    "them apart, or pass --pool-versions to comity leaderboard."
                )
            if len(found) > 1:
                yield f"Different versions of {game} are pooled: {where}."
            if missing := [f"v{n}" for n in sorted(found) if installed_game(game, n) is None]:
                yield (
                    f"{game} {' and '.join(missing)} is not installed. Its matches are ranked, but "
                    "cannot be replayed or verified, and give no prediction skill or gullibility."
                )
        if self._repeats:
            yield f"Matches found in more than one folder count once: {self._repeats:,} left out."
        if len(self._chats) > 1:
            lengths = ", ".join(map(str, sorted(self._chats)))
            yield f"Matches with different chat lengths are pooled: {lengths} exchanges."
        if shared := sorted(self._imported_names & set(self._roster.kinds)):
            yield f"Imported agents are taken to be the players of that name: {', '.join(shared)}."


def _games_in(folders: list[RunFolder]) -> tuple[str, ...]:
    query = "SELECT DISTINCT game FROM matches"
    found = {game for folder in folders for (game,) in folder.db.execute(query)}
    return tuple(sorted({*DEFAULT_GAMES, *found}, key=game_order))


def _has_imports(folder: RunFolder) -> bool:
    query = "SELECT 1 FROM matches WHERE source IS NOT NULL"
    return folder.db.execute(query).fetchone() is not None


def _fingerprint(origin: object, agents: list[str], record: MatchRecord) -> int:
    """Equal for a match and its copy, even one that was exported and imported again."""
    rounds = [
        (
            sorted(turn.text for turn in played.chat),
            sorted((name, str(move.action)) for name, move in played.moves.items()),
        )
        for played in record.rounds
    ]
    seats = sorted(
        (a, float(record.scores[p])) for a, p in zip(agents, record.players, strict=True)
    )
    return hash(str((origin, record.game, record.version, record.scenario, seats, rounds)))


def _other_settings(folders: list[RunFolder]) -> Iterable[str]:
    query = "SELECT settings FROM runs WHERE part = 'arena'"
    runs = [json.loads(row[0]) for folder in folders for row in folder.db.execute(query)]
    for key, what in (("prompt_version", "prompts"), ("bots_version", "bots")):
        if len(versions := sorted({run[key] for run in runs if key in run})) > 1:
            yield f"Different versions of the {what} are pooled: {', '.join(map(str, versions))}."
