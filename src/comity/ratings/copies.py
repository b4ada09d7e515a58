"""Goes through the matches of several run folders, and leaves out copies of one another."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from comity.ratings.roster import Roster
from comity.store.folder import RunFolder
from comity.store.records import StoredMatch, has_imports, load_matches
from comity.store.same_match import as_rows, fingerprint, is_rows

Found = tuple[RunFolder, StoredMatch]


class Copies:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._left_out = self._doubtful = 0

    def matches(self) -> Iterator[Found]:
        """Each match once, with its agents named as on the leaderboard."""
        folders = self._roster.folders
        if len(folders) < 2 or not any(has_imports(each, "finished IS NULL") for each in folders):
            yield from self._distinct()
            return
        # A match imported as rows of results has no rounds to tell it by, only its figures. So
        # those wait until every other match has been seen.
        waiting: defaultdict[object, list[Found]] = defaultdict(list)
        seen: defaultdict[RunFolder, Counter[int]] = defaultdict(Counter)
        for folder, stored in self._distinct():
            if is_rows(stored):
                waiting[folder, stored.source].append((folder, stored))
            else:
                seen[folder][as_rows(stored.record)] += 1
                yield folder, stored
        for file in waiting.values():
            own = Counter(as_rows(stored.record) for _, stored in file)
            elsewhere = sum((held for at, held in seen.items() if at != file[0][0]), Counter[int]())
            # One match may be like another by chance, so only a whole file counts as a copy.
            if own <= elsewhere:
                self._left_out += len(file)
            else:
                self._doubtful += (own & elsewhere).total()
                yield from file

    def notes(self) -> Iterator[str]:
        if self._left_out:
            yield f"Matches found in more than one folder count once: {self._left_out:,} left out."
        if self._doubtful:
            yield (
                "Matches imported as rows that are like matches of another folder in every "
                f"figure, and may count twice: {self._doubtful:,}."
            )

    def _distinct(self) -> Iterator[Found]:
        folders = self._roster.folders
        first_folder: dict[int, RunFolder] = {}
        # An imported copy of a match may have lost its failures, so the original must be met first.
        for folder in sorted(folders, key=has_imports):
            for stored in load_matches(folder):
                named = replace(stored, record=self._roster.renamed(folder, stored.record))
                if (
                    len(folders) > 1
                    and first_folder.setdefault(fingerprint(named), folder) != folder
                ):
                    self._left_out += 1
                else:
                    yield folder, named
