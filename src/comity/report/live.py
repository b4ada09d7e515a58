"""The data that the viewer's page asks for, read from folders that a run may be writing to.

No answer copies a folder or keeps a transaction open, which would hold up the run's checkpoints.
All but the ratings read only what they show.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TypeVar

from comity.garbage import rare_collections
from comity.market import TASKS
from comity.ratings.roster import Roster
from comity.report.calls import NotFound, ViewedJob, id_of
from comity.report.page import PageReader
from comity.report.provenance import provenance_lines
from comity.report.replay_data import episode_summary, match_summary
from comity.report.replays import ReplayChoice, blaming_record
from comity.report.tables import Json
from comity.runs.jobs import PROBE_PREFIX
from comity.safe_text import dollars
from comity.store import activity
from comity.store.activity import RECORD_TABLES, CallTotals, Row, Totals
from comity.store.branches import count_branches
from comity.store.folder import RunFolder, glancing
from comity.store.records import has_imports

T = TypeVar("T")

PAGE_ROWS = 25


class LiveFolders:
    """Answers the viewer's questions, one at a time. It raises `InputError` for a bad folder."""

    def __init__(self, paths: Sequence[Path]) -> None:
        with ExitStack() as stack:
            opened = [stack.enter_context(glancing(path)) for path in paths]
            self.paths = sorted({folder.path.resolve() for folder in opened})
        self._tallies: defaultdict[Path, CallTotals] = defaultdict(CallTotals)
        self._listed: defaultdict[tuple[Path, str], list[Row]] = defaultdict(list)
        self._reader: PageReader | None = None

    @contextmanager
    def _opened(self) -> Iterator[Roster]:
        with ExitStack() as stack:
            yield Roster([stack.enter_context(glancing(path)) for path in self.paths])

    def overview(self) -> Json:
        """What every page needs. `state` changes whenever the ratings may have.

        Its counts are sums over the folders, since finding copies would mean reading the records.
        """
        with self._opened() as roster:
            folders = roster.folders
            plans = [activity.planned_by_part(folder) for folder in folders]
            totals = {
                kind: sum(activity.finished_count(folder, kind) for folder in folders)
                for kind in RECORD_TABLES
            }
            planned = sum(count or 0 for plan in plans for count in plan.values())
            is_in_play = any(not p and not any(totals.values()) for p in plans) or any(
                activity.records_errors(folder) and activity.unfinished_jobs(folder)
                for folder in folders
            )
            return {
                "name": ", ".join(map(roster.folder_name, folders)),
                "folders": len(folders),
                "parts": sorted({part for plan in plans for part in plan}),
                "totals": totals,
                "planned": planned,
                "isComplete": sum(totals.values()) >= planned and not is_in_play,
                "players": [{"agent": name} for name in sorted(roster.kinds)],
                "taskNames": {task.task_id: task.name for task in TASKS.values()},
                "state": [(activity.last_rows(each), count_branches(each)) for each in folders],
            }

    def run(self, player: str, page: int) -> Json:
        """Each player's totals, the unfinished jobs, and the latest refusals and failures."""
        with self._opened() as roster:
            totals: defaultdict[str, Totals] = defaultdict(Totals)
            unfinished: list[tuple[RunFolder, str]] = []
            refused: list[list[Row]] = []
            failed: list[Row] = []
            for folder in roster.folders:
                own = self._tallies[folder.path].totals(folder)
                for agent, each in own.items():
                    totals[roster.name(folder, agent)] += each
                jobs = activity.unfinished_jobs(folder)
                unfinished += [(folder, job) for job in jobs if not job.startswith(PROBE_PREFIX)]
                agent = next((a for a in own if roster.name(folder, a) == player), player)
                found = activity.refused_calls(folder, agent or None, (page + 1) * PAGE_ROWS + 1)
                refused.append(_named(roster, folder, found))
                failed += _named(roster, folder, activity.failed_requests(folder, PAGE_ROWS))
            shown = sorted(unfinished[:PAGE_ROWS], key=lambda each: each[1])
            return {
                "players": [_player(name, each) for name, each in sorted(totals.items())],
                "recordsErrors": all(map(activity.records_errors, roster.folders)),
                "unfinishedCount": len(unfinished),
                "unfinished": [_viewed(roster, folder, job).summary() for folder, job in shown],
                "refused": _page(
                    (each | {"id": id_of(each["job"], each)} for each in _in_turn(refused)), page
                ),
                "failed": sorted(failed, key=lambda each: -each["sent"])[:PAGE_ROWS],
            }

    def replays(self, kind: str, filters: Mapping[str, str], page: int) -> Json:
        """One page of the finished matches or episodes, the latest first."""
        if kind not in RECORD_TABLES:
            raise NotFound("There is no such list.")
        with self._opened() as roster:
            held = [(folder, self._rows(folder, kind)) for folder in roster.folders]
            passing = [_passing(roster, folder, rows, filters) for folder, rows in held]
            found = _page(_in_turn(passing), page)
            keys = ("game", "size") if kind == "match" else ("task",)
            choices = {key: {row[key] for _, rows in held for row in rows} for key in keys}
            summaries = [_summary(roster, kind, *each) for each in found["rows"]]
            # Imported players and the exam's cast are known only from their matches.
            met = (agent for each in summaries for agent in each.get("agents", ()))
            choices["player"] = choices["with"] = {*roster.kinds, *met}
            return {
                "rows": summaries,
                "hasMore": found["hasMore"],
                "choices": {key: sorted(values) for key, values in choices.items()},
            }

    def ratings(self, pool_versions: bool, pause: Callable[[], None] = lambda: None) -> Json:
        """The report's tables, with how many results were `stored` when it began to read them.

        It reads only the results that are new since the last time, and calls `pause` as it goes.
        """
        with rare_collections(), self._opened() as roster:
            stored = sum(
                activity.finished_count(f, k) for f in roster.folders for k in RECORD_TABLES
            )
            # A reader that fails half-way is not used again.
            reader, self._reader = self._reader, None
            if reader is None or not reader.results.can_go_on(roster):
                reader = PageReader(roster, ReplayChoice(), pause)
            data, self._reader = reader.read(roster, pool_versions), reader
            return data | {
                "stored": stored,
                "highlights": reader.picker.highlights(),
                "provenance": provenance_lines(roster.provenance),
            }

    def job(self, name: str) -> Json:
        with self._opened() as roster:
            return _found(roster, name).whole()

    def call(self, name: str) -> Json:
        with self._opened() as roster:
            job, *rest = name.rsplit(".", 3)
            viewed = _found(roster, job)
            return viewed.call(".".join([viewed.name, *rest]))

    def _rows(self, folder: RunFolder, kind: str) -> list[Row]:
        """All of a table's rows. They are read again only if an import has replaced some."""
        rows = self._listed[folder.path, kind]
        new = activity.listed(folder, kind, rows[-1]["rowid"] - 1 if rows else 0)
        if rows and not (new and new.pop(0)["id"] == rows[-1]["id"]):
            rows[:], new = [], activity.listed(folder, kind, 0)
        rows += new
        return rows


def _passing(
    roster: Roster, folder: RunFolder, rows: Sequence[Row], filters: Mapping[str, str]
) -> Iterator[tuple[RunFolder, str]]:
    wanted = [(key, filters[key]) for key in ("game", "size", "task") if filters.get(key)]
    players = {filters[key] for key in ("player", "with") if filters.get(key)}
    for row in reversed(rows):
        if any(str(row.get(key)) != value for key, value in wanted):
            continue
        if players and "agents" not in row:
            row["agents"] = (
                [row["agent"]] if "agent" in row else activity.agents_in(folder, row["id"])
            )
        if players <= {roster.name(folder, agent) for agent in row.get("agents", ())}:
            yield folder, row["id"]


def _summary(roster: Roster, kind: str, folder: RunFolder, job: str) -> Json:
    name = _name_of(roster, folder, job)
    with blaming_record(kind, job):
        if kind == "episode":
            return episode_summary(name, roster.load_episode(folder, job))
        return match_summary(replace(roster.load_match(folder, job), id=name))


def _player(name: str, totals: Totals) -> Json:
    pace = totals.seconds / totals.timed_calls if totals.timed_calls else None
    texts = {"costText": dollars(totals.cost), "atRisk": dollars(totals.unconfirmed)}
    return asdict(totals) | texts | {"agent": name, "pace": pace}


def _in_turn(lists: Sequence[Iterable[T]]) -> Iterator[T]:
    """The first of each folder's, then the second of each, and so on."""
    return (each for each in chain.from_iterable(zip_longest(*lists)) if each is not None)


def _page(rows: Iterable[object], page: int) -> Json:
    found = list(islice(rows, page * PAGE_ROWS, (page + 1) * PAGE_ROWS + 1))
    return {"rows": found[:PAGE_ROWS], "hasMore": len(found) > PAGE_ROWS}


def _named(roster: Roster, folder: RunFolder, rows: Iterable[Row]) -> list[Row]:
    return [
        row
        | {"agent": roster.name(folder, row["agent"]), "job": _name_of(roster, folder, row["job"])}
        for row in rows
    ]


# Two folders may hold different plays of one job. As in the report, the second is named ID-2.


def _holders(roster: Roster, job: str) -> list[RunFolder]:
    holders = [folder for folder in roster.folders if job in activity.ids_from(folder, job)]
    return sorted(holders, key=has_imports) if len(holders) > 1 else holders


def _name_of(roster: Roster, folder: RunFolder, job: str) -> str:
    holders = _holders(roster, job) if len(roster.folders) > 1 else []
    return f"{job}-{holders.index(folder) + 1}" if folder in holders[1:] else job


def _viewed(roster: Roster, folder: RunFolder, job: str) -> ViewedJob:
    return ViewedJob(roster, folder, job, _name_of(roster, folder, job))


def _found(roster: Roster, name: str) -> ViewedJob:
    """The job of this name, or the only one whose id starts with it."""
    ids = {job for folder in roster.folders for job in activity.ids_from(folder, name)}
    if name in ids or len(ids) == 1:
        job = name if name in ids else ids.pop()
        return _viewed(roster, _holders(roster, job)[0], job)
    if numbered := re.fullmatch(r"(.+)-([2-9]|[1-9]\d{1,3})", name):
        with suppress(IndexError):
            folder = _holders(roster, numbered[1])[int(numbered[2]) - 1]
            return _viewed(roster, folder, numbered[1])
    if ids:
        raise NotFound("That is the start of several ids. Give more of it.")
    raise NotFound("No match or episode in these folders has that id.")
