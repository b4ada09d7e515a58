"""Reads run folders into results tables, one record at a time, with notes on what is pooled."""

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from math import log
from pathlib import Path
from typing import NamedTuple

from comity.errors import InputError
from comity.games import GAMES, installed_game
from comity.market.engine import EpisodeRecord
from comity.match.replay import false_score
from comity.players.config import MODEL_KINDS
from comity.providers.model_names import one_for_two, same_model
from comity.ratings.exam import exam_tables
from comity.ratings.market import MarketBuilder
from comity.ratings.metrics import ArenaBuilder
from comity.ratings.results import Results
from comity.ratings.roster import Copies, Folders, OutageCount, Place, Roster, opened_together
from comity.safe_text import excerpt, listed
from comity.store.batches import MatchWeights
from comity.store.branches import count_branches
from comity.store.folder import RunFolder
from comity.store.provenance import ImportedFile, Provenance, RunOrigin, imported_files
from comity.store.records import DamagedRecord, StoredMatch, games_in, has_imports, imported_size

MatchVisitor = Callable[[RunFolder, StoredMatch], object]
EpisodeVisitor = Callable[[RunFolder, str, EpisodeRecord], object]


def read_results(folders: Folders, *, pool_versions: bool = False) -> Results:
    """The arena's table of these folders, with those of the exam and the market as its `others`.

    Each result counts once. Two versions of one game are an `InputError` without `pool_versions`.
    """
    with opened_together(folders) as roster:
        return results_of(roster, pool_versions)


def results_of(roster: Roster, pool_versions: bool = False) -> Results:
    return ResultsReader(roster).read(roster, pool_versions)


class ResultsReader:
    """Reads folders into tables. Asked again, it reads only the results that are new.

    The visitors see each result once, with its agents named as on the leaderboard.
    """

    def __init__(
        self,
        roster: Roster,
        see_match: MatchVisitor = lambda *_: None,
        see_episode: EpisodeVisitor = lambda *_: None,
    ) -> None:
        self._see_match, self._see_episode = see_match, see_episode
        self._basis = _Basis.of(roster)
        self._arena, self._market = ArenaBuilder(self._basis.games, roster.bots), MarketBuilder()
        self._copies = Copies()
        # The folder and id of each match in the arena's table.
        self._rated: list[Place] = []
        self._versions: defaultdict[str, dict[int, Path]] = defaultdict(dict)
        self._chats: set[int] = set()
        self._chat_orders: set[str] = set()
        self._imported_names: set[str] = set()
        self._imported_exam_matches: set[str] = set()
        self._false_scores: list[str] = []

    def can_go_on(self, roster: Roster) -> bool:
        """Whether the rows so far still hold for the folders as they are now."""
        # Among several folders, a new match may be the original of an imported one that is read.
        is_mixed = len(roster.folders) > 1 and any(map(has_imports, roster.folders))
        return not is_mixed and _Basis.of(roster) == self._basis

    def read(self, roster: Roster, pool_versions: bool) -> Results:
        for rows in (self._arena.rows, *self._market.rows.values()):
            rows.reopen()
        for folder, stored in self._copies.matches(roster):
            if stored.record.exam is None:
                self._add(roster, folder, stored)
            elif stored.record.imported:
                self._imported_exam_matches.add(stored.id)
            self._see_match(folder, stored)
        for folder, episode_id, record in self._copies.episodes(roster):
            self._market.add(record)
            self._see_episode(folder, episode_id, record)

        arena, outages, origin = self._arena.results(), OutageCount(roster), roster.provenance
        arena.matches["log_weight"] = self._log_weights(roster, arena)
        models = {each.name for each in origin.players if each.kind in MODEL_KINDS}
        return replace(
            arena,
            confidence=roster.confidence("arena"),
            notes=(*on_provenance(origin), *roster.notes(), *self._notes(roster, pool_versions)),
            provenance=origin,
            others=(
                *exam_tables(roster),
                *self._market.results(roster, outages.unfinished_episodes),
            ),
            pooled_games=tuple(sorted(g for g, found in self._versions.items() if len(found) > 1)),
            kinds=dict.fromkeys([*arena.agents, *outages.total], "imported") | roster.kinds,
            bots=roster.bots,
            opponents=roster.opponents,
            outages={**dict.fromkeys(self._imported_names - outages.known), **outages.total},
            unfinished=outages.unfinished_matches,
            # Code can choose which matches to break off, and so pick those that its means are of.
            withheld=outages.unfinished_matches.keys() - models,
        )

    def _log_weights(self, roster: Roster, arena: Results) -> list[float]:
        """They are read afresh each time, since a run's weights change with every batch."""
        weights = {each: MatchWeights(each, partial(roster.name, each)) for each in roster.folders}
        longest = {
            place: max(place, *copies, key=lambda each: weights[each[0]].run_length)
            for place, copies in self._copies.places.items()
        }
        places = (longest.get(place, place) for place in self._rated)
        seated = map(arena.agents.__getitem__, arena.seat_agents)
        return [
            log(weights[folder].of(match_id, islice(seated, size)) or 1)
            for (folder, match_id), size in zip(places, arena.matches["size"], strict=True)
        ]

    def _add(self, roster: Roster, folder: RunFolder, stored: StoredMatch) -> None:
        record = stored.record
        if record.game not in self._arena.games or (
            record.payoffs is None and record.game not in GAMES
        ):
            raise InputError(
                f"{folder.path} holds matches of {excerpt(record.game)}, a game that this "
                "Comity does not have. Upgrade Comity, or leave the folder out."
            )
        self._versions[record.game].setdefault(record.version, folder.path)
        try:
            if reason := false_score(record):
                self._false_scores.append(f"in match {stored.id[:8]}, {reason}")
                return
            self._arena.add(stored.id, record, roster.probes(folder, stored))
            self._rated.append((folder, stored.id))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, ArithmeticError, struct.error) as error:
            raise DamagedRecord(
                f"The record of match {stored.id} in {folder.path} is incomplete. Check the "
                "folder with comity verify, and restore it from a copy."
            ) from error
        if record.chat is not None:
            self._chats.add(record.chat)
        if record.chat != 0:
            self._chat_orders.add(record.chat_order)
        if record.imported:
            self._imported_names.update(record.agents)

    def _notes(self, roster: Roster, pool_versions: bool) -> Iterator[str]:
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
                    "cannot be replayed or verified, and give no prediction skill, gullibility or "
                    "metrics of its own."
                )
        if self._false_scores:
            yield (
                "Imported matches whose scores cannot be true are left out of every metric: "
                f"{listed(sorted(self._false_scores), '; ')}."
            )
        yield from (exam.note for _, exam in roster.imported_exams if exam.fault)
        files = self._basis.imports
        in_exams = {each for file in files for exam in file.exams for each in exam.matches}
        if count := len(self._imported_exam_matches - in_exams):
            yield (
                f"{count:,} imported matches of the exam are in no listed exam, and are left out. "
                "If an earlier release imported them, import their file again."
            )
        if weighted := sorted({file.source for file in files if file.weights}):
            yield (
                f"Payoff uses the weights given in {listed(weighted)}, whose run played some "
                "groups more often than others. Scores are checked against the moves, and weights "
                "cannot be."
            )
        yield from self._copies.notes()
        if len(self._chats) > 1:
            lengths = ", ".join(map(str, sorted(self._chats)))
            yield f"Matches with different chat lengths are pooled: {lengths} exchanges."
        if len(self._chat_orders) > 1:
            yield (
                "Matches with different chat orders are pooled: pairs and turns. Payoff allows for "
                "the difference, and the other metrics do not."
            )
        if shared := sorted(self._imported_names & set(roster.kinds)):
            yield f"Imported agents are taken to be the players of that name: {', '.join(shared)}."


class RepeatedReader:
    """Reads a growing folder again and again, each time from where it stopped if it can."""

    def __init__(self) -> None:
        self._reader: ResultsReader | None = None

    def read(self, folder: RunFolder) -> Results:
        roster = Roster([folder])
        if self._reader is None or not self._reader.can_go_on(roster):
            self._reader = ResultsReader(roster)
        return self._reader.read(roster, pool_versions=False)


class _Basis(NamedTuple):
    """What a match's rows depend on besides its record. `runs` shows a folder to be made anew."""

    games: set[tuple[str, int]]
    imports: list[ImportedFile]
    # An import may replace matches that are read, by a file that `imports` cannot tell from theirs.
    imported_sizes: list[tuple[int, float]]
    players: list[list[tuple[str, str]]]
    runs: list[RunOrigin]
    branches: list[int]

    @classmethod
    def of(cls, roster: Roster) -> "_Basis":
        folders = roster.folders
        players = "SELECT name, identity FROM players ORDER BY name"
        return cls(
            {game for folder in folders for game in games_in(folder)},
            [file for folder in folders for file in imported_files(folder)],
            [imported_size(folder) for folder in folders],
            [folder.db.execute(players).fetchall() for folder in folders],
            roster.provenance.runs,
            [count_branches(folder) for folder in folders],
        )


def on_provenance(provenance: Provenance) -> list[str]:
    """Notes where rows pool different models or versions, or stand for one and the same model."""
    return [*_served_models(provenance), *_other_versions(provenance)]


def on_models_of(provenance: Provenance, agents: Collection[str]) -> list[str]:
    """Only what concerns the models that answered for these players."""
    players = [player for player in provenance.players if player.name in agents]
    return list(_served_models(provenance.model_copy(update={"players": players})))


def _served_models(provenance: Provenance) -> Iterator[str]:
    for agent, models in provenance.served().items():
        if not all(same_model(*pair) for pair in combinations(models, 2)):
            yield f"{agent} was served by several models, which are pooled: {listed(models)}."
    answers = sorted(
        {
            (player.name, player.model, served.model)
            for player in provenance.players
            for served in player.served
            if player.model
        }
    )
    named: set[str] = set()
    for (one, asked, served), (other, other_asked, other_served) in combinations(answers, 2):
        if one != other and one_for_two((asked, other_asked), (served, other_served)):
            named |= {one, other}
            yield (
                f"{one} and {other} name different models, but the server answered both with "
                f"{served}. Their rows do not compare the models that they name."
            )
    for agent, asked, served in answers:
        if agent not in named and not _resembles(asked, served):
            yield f"{agent} asked for {asked}, and the server answered with {served}."


def _resembles(asked: str, served: str) -> bool:
    """Servers add or drop a maker, a folder or a file's ending."""
    one, other = (name.rpartition("/")[2].removesuffix(".gguf") for name in (asked, served))
    return same_model(one, other)


def _other_versions(provenance: Provenance) -> Iterator[str]:
    found: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for run in provenance.runs:
        for key, version in run.versions.items():
            found[run.part, key].add(version)
    for (part, key), versions in sorted(found.items()):
        if len(versions) > 1:
            numbers = listed([f"v{version}" for version in sorted(versions)])
            yield f"Different versions of {key} are pooled in the {part}: {numbers}."
