"""Reads run folders into `Results`, one record at a time."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from pathlib import Path

import numpy as np

from comity.errors import InputError
from comity.games import DEFAULT_GAMES, GAMES, installed_game
from comity.games.registry import game_order
from comity.garbage import rare_collections
from comity.match import MatchRecord
from comity.match.replay import false_score
from comity.ratings.copies import Copies
from comity.ratings.outages import OutageCount
from comity.ratings.provenance_notes import on_provenance
from comity.ratings.results import MATCH, SEAT, Results
from comity.ratings.roster import Roster
from comity.ratings.tally import TALLY_COLUMNS, tally
from comity.ratings.verdicts import listed
from comity.safe_text import excerpt
from comity.store.folder import RunFolder, reading
from comity.store.records import DamagedRecord, StoredMatch

_columns_of = attrgetter(*(name for name, _ in TALLY_COLUMNS))
_pack_match, _pack_seat = (
    struct.Struct("=" + "".join(row[name].char for name in row.names or ())).pack
    for row in (MATCH, SEAT)
)


Folders = Iterable[Path | str] | Path | str
Visitor = Callable[[RunFolder, StoredMatch], object]


def read_results(folders: Folders, *, pool_versions: bool = False) -> Results:
    """Every match and episode of these folders, each counted once.

    Two versions of one game are an `InputError` unless `pool_versions` is set.
    """
    with opened_together(folders) as roster:
        return results_of(roster, pool_versions=pool_versions)


@contextmanager
def opened_together(folders: Folders) -> Iterator[Roster]:
    """Each folder once, in an order that does not depend on how they were named."""
    if isinstance(folders, Path | str):
        folders = [folders]
    with rare_collections(), ExitStack() as stack:
        opened = [stack.enter_context(reading(Path(path))) for path in folders]
        by_place = {folder.path.resolve(): folder for folder in opened}
        yield Roster([by_place[place] for place in sorted(by_place)])


def results_of(
    roster: Roster, visit: Visitor | None = None, *, pool_versions: bool = False
) -> Results:
    """`visit` sees each match once, with its agents named as on the leaderboard."""
    opened = roster.folders
    collector = _Collector(roster, _games_in(opened))
    outages = OutageCount(opened, roster)
    collector.read(visit)
    notes = [
        *on_provenance(roster.provenance),
        *roster.notes(),
        *collector.notes(pool_versions),
    ]
    agents = tuple(collector.agents)
    return Results(
        agents=agents,
        matches=np.frombuffer(collector.matches, MATCH),
        seats=np.frombuffer(collector.seats, SEAT),
        kinds=dict.fromkeys([*agents, *outages.total], "imported") | roster.kinds,
        yardsticks=roster.yardsticks,
        outages=outages.total,
        outages_unknown=collector.imported_names - outages.known,
        provenance=roster.provenance,
        bots=roster.bots,
        unfinished=outages.unfinished_matches,
        unfinished_episodes=outages.unfinished_episodes,
        episodes=list(roster.episodes()),
        notes=tuple(notes),
        game_names=collector.games,
        pooled_games=collector.pooled_games,
        exam_matches=collector.exam_matches,
    )


class _Collector:
    def __init__(self, roster: Roster, games: tuple[str, ...]) -> None:
        self.games = games
        self.matches, self.seats = bytearray(), bytearray()
        self.agents: dict[str, int] = {}
        self._roster, self._copies = roster, Copies(roster)
        self._units: dict[object, int] = {}
        self._tables: dict[int, int] = {}
        self._versions: defaultdict[str, dict[int, Path]] = defaultdict(dict)
        self._chats: set[int] = set()
        self._chat_orders: set[str] = set()
        self.imported_names: set[str] = set()
        self.exam_matches = 0
        self._false_scores: list[str] = []

    @property
    def pooled_games(self) -> tuple[str, ...]:
        return tuple(sorted(game for game, found in self._versions.items() if len(found) > 1))

    def read(self, visit: Visitor | None) -> None:
        for folder, stored in self._copies.matches():
            record = stored.record
            if record.exam is not None:
                self.exam_matches += 1
                if visit is not None:
                    visit(folder, stored)
                continue
            if record.game not in self.games or (
                record.payoffs is None and record.game not in GAMES
            ):
                raise InputError(
                    f"{folder.path} holds matches of {excerpt(record.game)}, a game that this "
                    "Comity does not have. Upgrade Comity, or leave the folder out."
                )
            agents = list(record.agents)
            origin = stored.id if record.seed is None else record.seed
            try:
                if reason := false_score(record):
                    self._false_scores.append(f"in match {stored.id[:8]}, {reason}")
                else:
                    self._add(record, agents, origin)
            except (LookupError, TypeError, ValueError, ArithmeticError, struct.error) as error:
                raise DamagedRecord(
                    f"The record of match {stored.id} in {folder.path} is incomplete. Check the "
                    "folder with comity verify, and restore it from a copy."
                ) from error
            self._versions[record.game].setdefault(record.version, folder.path)
            if visit is not None:
                visit(folder, stored)

    def _add(self, record: MatchRecord, agents: list[str], origin: object) -> None:
        unit = self._units.setdefault(origin, len(self._units))
        key = hash((unit, record.game, record.version, record.chat, frozenset(agents)))
        table = self._tables.setdefault(key, len(self._tables))
        game = self.games.index(record.game)
        with_bots = not self._roster.bots.isdisjoint(agents)
        self.matches += _pack_match(unit, table, game, len(agents), record.scenario, with_bots)
        for agent, seat in zip(agents, tally(record), strict=True):
            place = self.agents.setdefault(agent, len(self.agents))
            self.seats += _pack_seat(place, *_columns_of(seat))
        if record.chat is not None:
            self._chats.add(record.chat)
        if record.chat != 0:
            self._chat_orders.add(record.chat_order)
        if record.imported:
            self.imported_names.update(agents)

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
        if self._false_scores:
            yield (
                "Imported matches whose scores cannot be true are left out of every figure: "
                f"{listed(sorted(self._false_scores), '; ')}."
            )
        if self.exam_matches:
            yield (
                f"{self.exam_matches:,} matches of the exam are left out, as they are no "
                "tournament. Unless they were imported, their scores are on the report's Exam "
                "page, and the same comity exam command prints them again without a new call."
            )
        yield from self._copies.notes()
        if len(self._chat_orders) > 1:
            yield "Matches with different chat orders are pooled: pairs and turns."
        if len(self._chats) > 1:
            lengths = ", ".join(map(str, sorted(self._chats)))
            yield f"Matches with different chat lengths are pooled: {lengths} exchanges."
        if shared := sorted(self.imported_names & set(self._roster.kinds)):
            yield f"Imported agents are taken to be the players of that name: {', '.join(shared)}."


def _games_in(folders: Sequence[RunFolder]) -> tuple[str, ...]:
    query = "SELECT DISTINCT game FROM matches"
    found = {game for folder in folders for (game,) in folder.db.execute(query)}
    return tuple(sorted({*DEFAULT_GAMES, *found}, key=game_order))
