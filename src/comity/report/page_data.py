"""Gathers the data of every page, in one pass over the matches and one over the episodes.

All figures come from `comity.ratings`. The page's scripts only draw them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.ratings.contenders import Contender
from comity.ratings.costs import PlayedJobs, total_usage
from comity.ratings.market import task_results
from comity.ratings.market_column import rules_of
from comity.ratings.provenance_notes import on_provenance
from comity.ratings.reading import results_of
from comity.ratings.results import Results
from comity.ratings.roster import Roster
from comity.ratings.sittings import named_sittings
from comity.report.compare_page import comparisons
from comity.report.exam_page import papers
from comity.report.formatting import FIGURES
from comity.report.leaderboard_page import GRID_PLAYERS, boards
from comity.report.market_page import overall_scores, task_row
from comity.report.page_figures import prices, usage_shown
from comity.report.replays import ReplayPicker
from comity.report.wording import Json
from comity.store.folder import RunFolder
from comity.store.records import StoredMatch


def page_data(roster: Roster, picker: ReplayPicker, pool_versions: bool) -> Json:
    """`picker` is shown each match and episode as it is read."""
    reader = _Reader(roster, picker)
    results = results_of(roster, reader.see_match, pool_versions=pool_versions)
    results = replace(results, notes=_without_paths(results.notes, roster))
    tasks, sittings = task_results(reader.episodes()), list(named_sittings(roster))
    for name, rated_as, sitting in sittings:
        reader.contender(rated_as, name).sittings[sitting.paper] = sitting
    exam, leaderboards = papers(sittings), dict(boards(results))
    market = overall_scores(results, roster, reader.episodes_by_rules)
    best_first = {
        "exam": [row for paper in exam for row in paper["rows"] if row["profile"]],
        "payoff": leaderboards["||"]["rows"],
        "market": [row for each in market["overall"] for row in each["rows"]],
    }
    ranked = {metric: [row["agent"] for row in rows] for metric, rows in best_first.items()}
    return {
        "games": list(results.games),
        "sizes": list(results.sizes),
        "bothAudiences": results.has_both_audiences,
        "boards": leaderboards,
        "gridPlayers": GRID_PLAYERS,
        "prices": prices(roster, reader.matches),
        "papers": exam,
        "market": market | {"tasks": [task_row(task) for task in tasks]},
        "comparisons": list(comparisons(list(reader.contenders.values()), ranked, results)),
        "players": list(_players(roster, results)),
        "provenanceNotes": on_provenance(results.provenance),
        "figures": {name: [each.label, each.meaning] for name, each in FIGURES.items()},
        "taskNames": {task.task_id: task.name for task in TASKS.values()},
    }


class _Reader:
    """Hands each match and episode to all that need it, so that none is kept or read twice."""

    def __init__(self, roster: Roster, picker: ReplayPicker) -> None:
        self._roster, self._picker = roster, picker
        self.contenders: dict[str, Contender] = {}
        self.matches = PlayedJobs()
        self.episodes_by_rules: defaultdict[str, PlayedJobs] = defaultdict(PlayedJobs)

    def contender(self, rated_as: str, name: str) -> Contender:
        if name not in self.contenders:
            self.contenders[name] = Contender(rated_as, self._roster, name)
        return self.contenders[name]

    def see_match(self, folder: RunFolder, stored: StoredMatch) -> None:
        self._picker.see_match(folder, stored)
        record = stored.record
        if record.exam is not None:
            return
        for agent in record.agents:
            self.contender(agent, agent).add_match(stored)
        if not record.imported:
            self.matches.add(folder, stored.id, record.agents)

    def episodes(self) -> Iterator[EpisodeRecord]:
        for episode, folder in self._roster.episodes().items():
            record = self._roster.load_episode(folder, episode.id)
            self._picker.see_episode(folder, episode.id, record, self._roster.yardsticks)
            self.contender(record.agent, record.agent).add_episode(record)
            self.episodes_by_rules[rules_of(episode)].add(folder, episode.id, [record.agent])
            yield record


def _players(roster: Roster, results: Results) -> Iterator[Json]:
    usage = total_usage(roster)
    for name in sorted({*results.kinds, *(each.agent for each in results.episodes)}):
        yield {
            "agent": name,
            # The kind alone: the rest of a player's settings may hold a private address.
            "kind": results.kinds.get(name, "imported"),
            "yardstick": name in results.yardsticks,
            "unfinished": name in results.unfinished_episodes,
            "usage": usage_shown(usage[name]) if name in usage else None,
        }


def _without_paths(notes: tuple[str, ...], roster: Roster) -> tuple[str, ...]:
    """The file is for sending on, so it names each folder and not where it lies."""
    for folder in sorted(roster.folders, key=lambda each: -len(str(each.path))):
        if len(folder.path.parts) > 1:
            name = roster.folder_name(folder)
            notes = tuple(note.replace(str(folder.path), name) for note in notes)
    return notes
