"""Run folders that are read together: who their players are, and each result counted once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, replace
from functools import cache, cached_property
from itertools import count, filterfalse
from pathlib import Path
from typing import Any

from comity.bots.market import MARKET_BOTS
from comity.garbage import rare_collections
from comity.market.engine import EpisodeRecord
from comity.match import MatchRecord
from comity.players.config import PlayerConfig
from comity.stats import FIXED_SAMPLE, Confidence, sequential
from comity.store.batches import settled_among
from comity.store.branches import InfluenceProbe, StoredBranches
from comity.store.folder import RunFolder, reading
from comity.store.imported_exams import CheckedExam, imported_exams
from comity.store.outages import is_settled, outages_in, parts_of_outages
from comity.store.provenance import (
    Provenance,
    agents_with_known_outages,
    combined,
    opponents_and_entrants,
    provenance_of,
)
from comity.store.records import (
    EpisodeScore,
    StoredMatch,
    episode_scores,
    has_imports,
    load_episode,
    load_match,
    match_ids,
    unfinished_episodes,
)
from comity.store.runs import player_configs
from comity.store.same_match import as_rows, fingerprint, is_rows, outline
from comity.store.usage import Usage, usage_by_agent

Folders = Iterable[Path | str] | Path | str
Found = tuple[RunFolder, StoredMatch]
# A folder, and the id of a match there.
Place = tuple[RunFolder, str]


@contextmanager
def opened_together(folders: Folders, apart: str = "") -> Iterator["Roster"]:
    """Opens each folder once, in an order that does not depend on how they were named."""
    if isinstance(folders, Path | str):
        folders = [folders]
    with rare_collections(), ExitStack() as stack:
        opened = [stack.enter_context(reading(Path(path))) for path in folders]
        by_place = {folder.path.resolve(): folder for folder in opened}
        yield Roster([by_place[place] for place in sorted(by_place)], apart)


class Roster:
    """Run folders, and the name of each of their players on a leaderboard of them all.

    Where one name stands for several players, each gets the first folder that holds it after it.
    The name `apart`, in any case, is taken to be another player in each folder.
    """

    def __init__(self, folders: Sequence[RunFolder], apart: str = "") -> None:
        self.folders, self._apart = folders, apart.strip().casefold()
        # Finds a folder's present opening from an earlier one.
        self.opened = {folder: folder for folder in folders}
        configs = [(f, config) for f in folders for config in player_configs(f).values()]
        homes: defaultdict[str, dict[str, Path]] = defaultdict(dict)
        for folder, config in configs:
            homes[config.name].setdefault(config.identity, folder.path)
        self._shared = sorted(name for name, found in homes.items() if len(found) > 1)
        self._names: dict[tuple[Path, str], str] = {}
        short = {name: _short_names(homes[name].values()) for name in self._shared}
        for folder, config in configs:
            if config.name in short:
                home = short[config.name][homes[config.name][config.identity]]
                self._names[folder.path, config.name] = f"{config.name} ({home})"
        players = {self.name(folder, config.name): config for folder, config in configs}
        self.kinds: dict[str, str] = {name: config.kind for name, config in players.items()}
        self.baselines = {name for name, config in players.items() if _is_baseline(config)}
        self._players = players
        self._branches = cache(StoredBranches)

    @cached_property
    def provenance(self) -> Provenance:
        """It reads every call, so it waits until it is needed."""
        return combined(map(self._provenance_of, self.folders))

    @cached_property
    def imported_exams(self) -> list[tuple[RunFolder, CheckedExam]]:
        return [(folder, exam) for folder in self.folders for exam in imported_exams(folder)]

    @cached_property
    def bots(self) -> dict[str, str]:
        """The identity of each built-in bot. One that came in an export has an empty one."""
        return {
            each.name: self._players[each.name].identity if each.name in self._players else ""
            for each in self.provenance.players
            if each.kind == "bot"
        }

    def _provenance_of(self, folder: RunFolder) -> Provenance:
        provenance = provenance_of(folder)
        for player in provenance.players:
            player.name = self.name(folder, player.name)
        return provenance

    def confidence(self, part: str) -> Confidence:
        """The critical values of every interval of the arena, the exam or the market here."""
        players = max((settled_among(folder, part) for folder in self.folders), default=0)
        return sequential(players) if players else FIXED_SAMPLE

    def probes(self, folder: RunFolder, match: StoredMatch) -> list[InfluenceProbe]:
        """The influence probes that have been played on one of a folder's matches."""
        return self._branches(folder).probes(match)

    @property
    def opponents(self) -> set[str]:
        """Those who played in the arena only as opponents, which `--against` names."""
        opponents: set[str] = set()
        entrants: set[str] = set()
        for folder in self.folders:
            named, others = opponents_and_entrants(folder)
            opponents |= {self.name(folder, agent) for agent in named}
            entrants |= {self.name(folder, agent) for agent in others}
        return opponents - entrants

    def folder_name(self, folder: RunFolder) -> str:
        return self._folder_names[folder.path]

    @cached_property
    def _folder_names(self) -> dict[Path, str]:
        return _short_names(each.path for each in self.folders)

    def name(self, folder: RunFolder, agent: str) -> str:
        if self._apart and agent.casefold() == self._apart:
            return f"{agent} ({self.folder_name(folder)})"
        return self._names.get((folder.path, agent), agent)

    def renamed(self, folder: RunFolder, record: MatchRecord) -> MatchRecord:
        agents = tuple(self.name(folder, agent) for agent in record.agents)
        return record if agents == record.agents else replace(record, agents=agents)

    def load_match(self, folder: RunFolder, match_id: str) -> StoredMatch:
        stored = load_match(folder, match_id)
        record = self.renamed(folder, stored.record)
        return stored if record is stored.record else replace(stored, record=record)

    def load_episode(self, folder: RunFolder, episode_id: str) -> EpisodeRecord:
        record = load_episode(folder, episode_id)
        return replace(record, agent=self.name(folder, record.agent))

    def usage(self, jobs: Mapping[RunFolder, Sequence[str]] | None = None) -> dict[str, Usage]:
        """Summed over the folders, or over only these `jobs`. A sum is unknown if a part is."""
        parts = defaultdict(list)
        for folder in self.folders if jobs is None else map(self.opened.__getitem__, jobs):
            own = None if jobs is None else jobs[folder]
            for agent, used in usage_by_agent(folder, own).items():
                parts[self.name(folder, agent)].append(astuple(used))

        def total(column: tuple[Any, ...]) -> Any:
            return None if None in column else sum(column)

        return {name: Usage(*map(total, zip(*rows, strict=True))) for name, rows in parts.items()}

    def notes(self) -> Iterator[str]:
        for name in self._shared:
            yield (
                f"The name {name} stands for different players or settings in different folders. "
                "They are rated apart, each with its folder after its name."
            )


def _short_names(folders: Iterable[Path]) -> dict[Path, str]:
    """For each folder, as little of the end of its path as tells it from the others."""
    parts = {path: path.resolve().parts for path in folders}
    ends = Counter(own[at:] for own in set(parts.values()) for at in range(len(own)))
    return {
        path: "/".join(next(own[-n:] for n in count(1) if ends[own[-n:]] == 1))
        for path, own in parts.items()
    }


def _is_baseline(config: PlayerConfig) -> bool:
    """Whether it is a market bot that is told the vendors' types."""
    return config.kind == "bot" and getattr(MARKET_BOTS.get(config.detail), "is_baseline", False)


class Copies:
    """Goes through the results of run folders, and leaves out copies of one another.

    Given the same folders again, it goes through only the results that are new.
    """

    def __init__(self) -> None:
        self._left_out = self._doubtful = 0
        self._matches: defaultdict[RunFolder, set[str]] = defaultdict(set)
        self._episodes: set[EpisodeScore] = set()
        # By their outline, the matches that have not needed a fingerprint yet.
        self._lone: dict[int, Place | None] = {}
        self._first: dict[int, Place] = {}
        # For a match that counts, where its copies are.
        self.places: dict[Place, list[Place]] = {}

    def episodes(self, roster: Roster) -> Iterator[tuple[RunFolder, str, EpisodeRecord]]:
        """Each episode once, with a folder that holds it and its id there."""
        homes = {
            episode._replace(agent=roster.name(folder, episode.agent)): folder
            for folder in roster.folders
            for episode in episode_scores(folder)
        }
        for episode, folder in homes.items():
            if episode not in self._episodes:
                self._episodes.add(episode)
                yield folder, episode.id, roster.load_episode(folder, episode.id)

    def matches(self, roster: Roster) -> Iterator[Found]:
        """Each match once, with its agents named as on the leaderboard."""
        folders = roster.folders
        if len(folders) < 2 or not any(has_imports(each, "finished IS NULL") for each in folders):
            yield from self._distinct(roster)
            return
        # A match imported as rows of results has no rounds to tell it by, only its numbers. So
        # those wait until every other match has been seen.
        waiting: defaultdict[tuple[RunFolder, str | None], list[Found]] = defaultdict(list)
        seen: defaultdict[int, list[RunFolder]] = defaultdict(list)
        for folder, stored in self._distinct(roster):
            if is_rows(stored):
                waiting[folder, stored.source].append((folder, stored))
            else:
                seen[as_rows(stored.record)].append(folder)
                yield folder, stored
        for (home, _), file in waiting.items():
            own = Counter(as_rows(stored.record) for _, stored in file)
            elsewhere = Counter(rows for rows in own for at in seen[rows] if at != home)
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
                f"Matches that may count twice: {self._doubtful:,}. They were imported without "
                "their rounds, and have the same numbers as matches in another folder."
            )

    def _distinct(self, roster: Roster) -> Iterator[Found]:
        # An imported copy of a match may have lost its failures, so the original must be met first.
        for folder in sorted(roster.folders, key=has_imports):
            seen = self._matches[folder]
            for match_id in filterfalse(seen.__contains__, match_ids(folder)):
                seen.add(match_id)
                stored = roster.load_match(folder, match_id)
                if len(roster.folders) > 1 and self._is_copy(roster, folder, stored):
                    self._left_out += 1
                else:
                    yield folder, stored

    def _is_copy(self, roster: Roster, folder: RunFolder, stored: StoredMatch) -> bool:
        """Fingerprints cost more than reading, so only matches with the same outline get one."""
        key = hash((stored.record.seed, outline(stored.record)))
        if key not in self._lone:
            self._lone[key] = folder, stored.id
            return False
        if lone := self._lone[key]:
            home, self._lone[key] = roster.opened[lone[0]], None
            self._first[fingerprint(roster.load_match(home, lone[1]))] = lone
        first = self._first.setdefault(fingerprint(stored), (folder, stored.id))
        if first[0] == folder:
            return False
        self.places.setdefault(first, []).append((folder, stored.id))
        return True


class OutageCount:
    """Counts each player's outages, and what they left unfinished, once across the folders."""

    def __init__(self, roster: Roster) -> None:
        folders = roster.folders
        parts_of: dict[tuple[str, str], set[str]] = {}
        for folder in folders:
            parts = parts_of_outages(folder)
            for outage in outages_in(folder):
                key = roster.name(folder, outage.agent), outage.job
                parts_of.setdefault(key, set()).update(parts)
        still_open = [
            (agent, parts)
            for (agent, job), parts in sorted(parts_of.items())
            if not any(is_settled(folder, job) for folder in folders)
        ]
        self.known = {
            roster.name(folder, agent)
            for folder in folders
            for agent in agents_with_known_outages(folder)
        }
        self.total = Counter(sorted(agent for agent, _ in parts_of))
        self.unfinished_matches = Counter(a for a, parts in still_open if "arena" in parts)
        self.unfinished_episodes = Counter(a for a, parts in still_open if "market" in parts)
        # Short episodes end first, so those that a stopped run has finished are no fair sample.
        # A run that plays until it is settled has no set length, and may stop at any time.
        if roster.confidence("market") == FIXED_SAMPLE:
            begun = {
                (roster.name(folder, agent), job)
                for folder in folders
                for job, agent in unfinished_episodes(folder)
                if not any(is_settled(each, job) for each in folders)
            }
            self.unfinished_episodes.update(agent for agent, _ in begun - parts_of.keys())
