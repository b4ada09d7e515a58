"""Adds a results file to a run folder, so that each match is there once and none is lost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from comity.errors import InputError
from comity.safe_text import folded
from comity.seeds import identify
from comity.store.agentbeats.reading import ResultsFile
from comity.store.folder import RunFolder
from comity.store.imported_exams import checked_exams
from comity.store.outages import add_imported_outage
from comity.store.provenance import add_imported_file
from comity.store.records import StoredMatch, add_match, load_match, load_matches, remove_match
from comity.store.runs import player_kinds
from comity.store.same_match import as_rows, facts, is_rows, outline


@dataclass
class Imported:
    added: int = 0
    held: int = 0
    notes: list[str] = field(default_factory=list)


class _Held(NamedTuple):
    """Enough of a stored match to tell whether it is worth loading."""

    seed: int | None
    finished: float | None
    as_rows: int
    is_rows: bool

    @classmethod
    def of(cls, match: StoredMatch) -> "_Held":
        return cls(match.record.seed, match.finished, as_rows(match.record), is_rows(match))


def import_files(folder: RunFolder, files: Iterable[ResultsFile]) -> Imported:
    """Adds the files' matches and outages to the folder. The caller commits."""
    importer = _Importer(folder)
    for file in files:
        importer.add(file)
    importer.result.notes += importer.notes_on_names()
    return importer.result


class _Importer:
    def __init__(self, folder: RunFolder) -> None:
        self.result = Imported()
        self._folder, self._own_players = folder, set(player_kinds(folder))
        self._by_outline: defaultdict[object, dict[str, _Held]] = defaultdict(dict)
        self._ids: set[str] = set()
        self._own_ids: set[str] = set()
        self._agents: set[str] = set()
        self._new_agents: set[str] = set()
        # A stored match stands for one match of a file at most.
        self._taken: set[str] = set()
        self._events: Counter[str] = Counter()
        for match in load_matches(folder):
            self._remember(match)

    def add(self, file: ResultsFile) -> None:
        self._taken, self._events = set(), Counter()
        rows = [match for match in file.matches if match.id in file.row_ids[match.id]]
        stored_as = {
            match.id: self._add_whole(match, file.row_ids[match.id])
            for match in file.matches
            if match.id not in file.row_ids[match.id]
        }
        self._add_rows([m for m in rows if self._ids.isdisjoint(file.row_ids[m.id])], len(rows))
        for outage in file.outages:
            if add_imported_outage(self._folder, *outage):
                self._admit([outage.agent])
        about = file.about.model_copy(deep=True)
        for exam in about.exams:
            exam.matches = [stored_as[each] for each in exam.matches]
            exam.restarted = [stored_as[each] for each in exam.restarted]
        # A file has no say in the weights of the matches that the folder's own run played.
        imported = {given: held for given, held in stored_as.items() if held not in self._own_ids}
        about.weights = {imported[m]: w for m, w in about.weights.items() if m in imported}
        add_imported_file(self._folder, about)
        self.result.notes += [e.note for e in checked_exams(self._folder, about) if e.fault]
        source = file.about.source
        self.result.notes += [f"{source}: {what}: {n:,}." for what, n in self._events.items()]

    def notes_on_names(self) -> Iterator[str]:
        spellings = defaultdict(list)
        for name in sorted(self._agents):
            spellings[folded(name)].append(name)
        for alike in spellings.values():
            if len(alike) > 1 and self._new_agents.intersection(alike):
                names = " and ".join(map(repr, alike))
                yield f"{names} differ only in case or spacing, and are rated as different agents."

    def _add_whole(self, match: StoredMatch, row_ids: Iterable[str]) -> str:
        """Returns the id under which the folder then holds the match."""
        known, copy = self._by_outline[outline(match.record)], self._copy_of(match)
        rows = next((each for each in row_ids if each in known and known[each].is_rows), None)
        if rows is not None:
            self._forget(load_match(self._folder, rows))
            self._events["matches that replace their result rows, imported before"] += 1
        if copy is None:
            times = {held.finished for _, held in self._alike(match) if not held.is_rows}
            if times and (match.finished is None or times & {None, match.finished}):
                self._events["matches added as new, though like others in every value"] += 1
            held_as = self._store(match)
        elif copy.source is not None and _detail(match) > _detail(copy):
            self._forget(copy)
            held_as = self._store(match)
            self._events["matches that replace a less complete copy, imported before"] += 1
        else:
            self._taken.add(held_as := copy.id)
        is_new = copy is None and rows is None
        self.result.added += is_new
        self.result.held += not is_new
        return held_as

    def _copy_of(self, match: StoredMatch) -> StoredMatch | None:
        """The stored match that is this one, though one of the two may lack some of its words."""
        record, ids = match.record, (match.id, _second_id(match))
        known, own = self._by_outline[outline(record)], Counter(facts(record))
        for each in sorted(known, key=lambda each: each not in ids):
            if known[each].seed != record.seed or (each in self._taken and each not in ids):
                continue
            if record.seed is None and each not in ids and known[each].finished != match.finished:
                continue
            stored = load_match(self._folder, each)
            other = Counter(facts(stored.record))
            if record.seed is not None:
                is_copy = own == other and stored.record.version == record.version
            elif each in ids or match.finished is not None:
                is_copy = own <= other or other <= own
            else:  # with no time to go by, equal play under another id is another match
                is_copy = other < own and not known[each].is_rows
            if is_copy:
                return stored
        return None

    def _add_rows(self, new: list[StoredMatch], listed: int) -> None:
        """Adds matches that have only result rows, unless all of them are stored whole already.

        One match's rows may equal another's by chance, but a whole file's will not.
        """
        free = {}
        for match in new:
            found = (each for each, held in self._alike(match) if not held.is_rows)
            if whole := next((each for each in found if each not in free), None):
                free[whole] = match
        if new and len(free) == len(new):
            self._events["result rows not added, since their whole matches are there"] += len(new)
            new = []
        doubtful = "result rows added as new matches, though like others there in every value"
        self._events.update(doubtful for match in new if any(self._alike(match)))
        for match in new:
            if match.id not in self._ids:
                self._store(match)
                self.result.added += 1
                listed -= 1
        self.result.held += listed

    def _alike(self, match: StoredMatch) -> Iterator[tuple[str, _Held]]:
        rows, known = as_rows(match.record), self._by_outline[outline(match.record)]
        for each, held in known.items():
            if held.as_rows == rows and each not in self._taken:
                yield each, held

    def _store(self, match: StoredMatch) -> str:
        if match.id in self._ids:  # the same job, played again to another end
            match = replace(match, id=_second_id(match))
        self._admit(match.record.agents)
        if not add_match(self._folder, match):
            raise InputError(f"{match.source} gives two matches the id {match.id}. Fix one.")
        self._remember(match)
        self._taken.add(match.id)
        return match.id

    def _admit(self, agents: Iterable[str]) -> None:
        if shared := sorted(self._own_players.intersection(agents)):
            raise InputError(
                f"{self._folder.path} already has its own player named {shared[0]}, which may be "
                "another agent. Import into another --out; comity leaderboard, report and compare "
                "read several folders."
            )
        self._new_agents.update(set(agents) - self._agents)

    def _remember(self, match: StoredMatch) -> None:
        self._by_outline[outline(match.record)][match.id] = _Held.of(match)
        self._ids.add(match.id)
        if match.source is None:
            self._own_ids.add(match.id)
        self._agents.update(match.record.agents)

    def _forget(self, match: StoredMatch) -> None:
        remove_match(self._folder, match.id)
        del self._by_outline[outline(match.record)][match.id]
        self._ids.remove(match.id)


def _second_id(match: StoredMatch) -> str:
    return identify(match.id, match.record.seed, outline(match.record), facts(match.record))


def _detail(match: StoredMatch) -> tuple[int, bool]:
    """Ranks copies of a match by detail. One with the chat's length lists refused replies too."""
    return len(facts(match.record)), match.record.chat is not None
