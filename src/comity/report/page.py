"""Makes the report's page: one HTML file with its data, or the viewer's, which asks for it.

All its tables come from `leaderboards.py`, and the page's scripts only draw them.
"""

import base64
import hashlib
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from html import escape
from importlib.resources import files
from itertools import permutations, product
from pathlib import Path
from string import Template

from comity.errors import InputError
from comity.exam.cast import CAST_PREFIX
from comity.files import replacing
from comity.games import GAMES, find_bundle
from comity.market import TASKS
from comity.market.engine import EpisodeRecord
from comity.numerics import present
from comity.ratings.compare import HEADLINES, Comparer
from comity.ratings.exam import ExamTable, exams_of
from comity.ratings.market import rules_of
from comity.ratings.reading import ResultsReader, on_provenance
from comity.ratings.results import Results
from comity.ratings.roster import Folders, Roster, opened_together
from comity.ratings.standings import Leaderboard, head_to_head, leaderboard, summarize
from comity.report import leaderboards as layout
from comity.report.provenance import provenance_lines
from comity.report.replays import EmbeddedReplays, Kind, ReplayChoice, ReplayPicker, script_json
from comity.report.tables import Cell, Column, Json, Table
from comity.safe_text import dollars, is_one_line, printable, storable
from comity.store.folder import RunFolder
from comity.store.records import StoredMatch, games_in

# Comparisons grow with the square of the players, so those further down meet only the leader and
# their neighbours.
FULLY_COMPARED = 16
MAX_TITLE_CHARS = 200

_STYLES = ("theme", "layout", "tables", "charts", "replay", "replay_view")
# They form one script. A file's constants may use those of the files before it.
_SCRIPTS = (
    *("text", "dom", "router", "parts", "table", "charts", "scatter", "graph", "results"),
    *("highlights", "leaderboard", "matches", "market", "exam", "compare", "player"),
    *("seat", "match", "episode", "replay_view"),
)
_VIEWER_SCRIPTS = ("viewer", "run", "calls")
_FOLLOWS = "This page follows the folder as a run writes to it, and changes nothing."
_STANDS_ALONE = "This file is complete in itself and loads nothing."


def write_report(
    folders: Folders,
    out: Path | str | None = None,
    choice: ReplayChoice | None = None,
    *,
    pool_versions: bool = False,
    title: str | None = None,
) -> Path:
    """Write the report and return its path.

    By default it is report.html in the run folder, or for several in the working folder. A `title`
    heads every page in place of the folders' names.
    """
    if title is not None and not (is_one_line(title) and len(title) <= MAX_TITLE_CHARS):
        raise InputError(f"A title is one line of 1 to {MAX_TITLE_CHARS} characters.")
    with opened_together(folders) as roster:
        home = roster.folders[0].path if len(roster.folders) == 1 else Path()
        target = Path(out) if out else home.resolve() / "report.html"
        if target.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{target} does not end in .html. Name the file to write.")
        reader = PageReader(roster, choice or ReplayChoice())
        data, picker = reader.read(roster, pool_versions), reader.picker
        style, script = _joined("styles", _STYLES, "css"), _script()
        embedded = EmbeddedReplays(
            roster, picker, len((style + script + script_json(data)).encode())
        )
        before, after = _frame(
            title or ", ".join(map(roster.folder_name, roster.folders)),
            style,
            script,
            title=title,
            tabs=_tabs(data, picker.totals),
            provenance=provenance_lines(roster.provenance),
        )
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.write(before)
            file.writelines(_data_element(*each) for each in embedded.replays())
            file.write(_data_element("data", script_json(data | embedded.contents())) + after)
    return target


def viewer_page(name: str) -> str:
    """The same page without its data, which it asks the viewer's server for."""
    style, script = _joined("styles", (*_STYLES, "viewer"), "css"), _script(*_VIEWER_SCRIPTS)
    return _data_element("data", "{}").join(_frame(name, style, script, is_served=True))


def _tabs(data: Json, totals: Mapping[Kind, int]) -> list[tuple[str, str]]:
    """The address and label of each section that has something to show."""
    has_arena = data["boards"]["||"]["matches"] or not (totals["episode"] or data["exams"])
    sections = [
        ("leaderboard", "Leaderboard", has_arena),
        ("exam", "Exam", data["exams"]),
        ("matches", "Matches", totals["match"]),
        ("market", "Market", totals["episode"]),
        ("compare", "Compare", data["comparisons"]),
        ("player", "Players", totals),
    ]
    return [(page, label) for page, label, is_there in sections if is_there]


def _frame(
    name: str,
    style: str,
    script: str,
    *,
    title: str | None = None,
    tabs: Iterable[tuple[str, str]] = (),
    provenance: Iterable[str] = (),
    is_served: bool = False,
) -> list[str]:
    """The page's HTML before its data, and after it."""
    values = {
        "title": escape(storable(title or "Comity")),
        "brand": "brand titled" if title else "brand",
        "name": escape(storable(name)),
        "tabs": " ".join(f'<a href="#{page}">{label}</a>' for page, label in tabs),
        "provenance": "".join(f"<li>{escape(printable(line))}</li>" for line in provenance),
        "promise": _FOLLOWS if is_served else _STANDS_ALONE,
        "connect": "connect-src 'self'; " if is_served else "",
        "style": style,
        "style_hash": _sha256(style),
        "script": script,
        "script_hash": _sha256(script),
    }
    halves = (files(__package__) / "page.html").read_text("utf-8").split("$data\n")
    return [Template(half).substitute(values) for half in halves]


def _data_element(name: str, content: str) -> str:
    return f'<script type="application/json" id="{escape(name)}">{content}</script>\n'


def _script(*more: str) -> str:
    return _joined("scripts", (*_SCRIPTS, *more, "start"), "js")


def _joined(folder: str, names: Iterable[str], suffix: str) -> str:
    sources = files(__package__) / folder
    return "\n".join((sources / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _sha256(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


class _PlayedJobs:
    """The matches or episodes behind one table, and how many of them each player was in."""

    def __init__(self) -> None:
        self.ids: defaultdict[RunFolder, list[str]] = defaultdict(list)
        self.played: Counter[str] = Counter()

    def add(self, folder: RunFolder, job: str, agents: Iterable[str]) -> None:
        self.ids[folder].append(job)
        self.played.update(agents)


class PageReader:
    """Reads folders for the page. Asked again, it reads only the results that are new.

    `pause` is called between any two short steps of the work.
    """

    def __init__(
        self, roster: Roster, choice: ReplayChoice, pause: Callable[[], None] = lambda: None
    ) -> None:
        self._roster, self.pause = roster, pause
        self.picker = ReplayPicker(choice, roster.bots)
        self.matches = _PlayedJobs()
        self.episodes: defaultdict[str, _PlayedJobs] = defaultdict(_PlayedJobs)
        self.results = ResultsReader(roster, self._see_match, self._see_episode)

    def read(self, roster: Roster, pool_versions: bool) -> Json:
        """All that the page draws but for replays, their lists and the highlights."""
        self._roster = roster
        results = self.results.read(roster, pool_versions)
        results = replace(results, notes=_without_paths(results.notes, roster))
        return _PageData(roster, results, self).whole()

    def _see_match(self, folder: RunFolder, stored: StoredMatch) -> None:
        self.picker.see_match(folder, stored, self._roster.probes(folder, stored))
        if stored.record.exam is None and not stored.record.imported:
            self.matches.add(folder, stored.id, stored.record.agents)
        self.pause()

    def _see_episode(self, folder: RunFolder, episode_id: str, record: EpisodeRecord) -> None:
        self.picker.see_episode(folder, episode_id, record, self._roster.baselines)
        self.episodes[rules_of(record)].add(folder, episode_id, [record.agent])
        self.pause()


class _PageData:
    """Lays out the results that a `PageReader` has read, for every page."""

    def __init__(self, roster: Roster, results: Results, reader: PageReader) -> None:
        self._roster, self._results, self._reader = roster, results, reader
        # Tables name their columns by their places here, as hundreds of them share a few.
        self._columns: dict[tuple[object, ...], int] = {}

    def whole(self) -> Json:
        results = self._results
        arena = leaderboard(replace(results, others=()))
        others = [summarize(each) for each in results.others]
        exams, markets = ([b for b in others if b.results.part == p] for p in ("exam", "market"))
        in_exams = {row.agent for exam in exams for row in exam.rows}
        arena = replace(
            arena, rows=tuple(r for r in arena.rows if r.matches or r.agent not in in_exams)
        )
        data = {
            "games": list(results.games),
            "sizes": list(results.sizes),
            "bothAudiences": results.has_both_audiences,
            "boards": dict(self._boards(arena)),
            "details": self._tables(
                [*layout.detail_tables(arena), *layout.influence_tables(arena)]
            ),
            "opponents": self._tables(layout.opponent_tables(results)),
            "prices": self._prices(arena, "matches", self._costs(self._reader.matches)),
            "exams": [self._exam(each) for each in exams],
            "markets": [self._market(each) for each in markets],
            "comparisons": list(self._comparisons([arena, *others])),
            "players": list(self._players()),
            "provenanceNotes": on_provenance(results.provenance),
            "gameSummaries": self._summaries(),
            "taskNames": {task.task_id: task.name for task in TASKS.values()},
        }
        fields = ("label", "meaning", "key", "words", "guides")
        return data | {"columns": [dict(zip(fields, each, strict=True)) for each in self._columns]}

    def _summaries(self) -> dict[str, str]:
        """Each installed game of these folders in one sentence."""
        played = {game for folder in self._roster.folders for game, _ in games_in(folder)}
        return {game: find_bundle(game).story.summary for game in GAMES if game in played}

    def _tables(self, tables: Iterable[Table]) -> list[Json]:
        self._reader.pause()
        return [self._table(each) for each in tables if each.columns]

    def _table(self, table: Table) -> Json:
        shown = ((c.label, c.meaning, c.key, c.words, c.guides) for c in table.columns)
        return vars(table) | {
            "columns": [self._columns.setdefault(each, len(self._columns)) for each in shown],
            "rows": [
                {k: v for k, v in vars(row).items() if v or k == "name"} for row in table.rows
            ],
        }

    def _boards(self, whole: Leaderboard) -> Iterator[tuple[str, Json]]:
        """The arena's leaderboard under each setting of the filters, by its key game|size|among."""
        arena = whole.results
        shown = {*layout.STANDINGS, *(m.name for own in arena.sections.values() for m in own)}
        lean = replace(arena, metrics=tuple(each for each in arena.metrics if each.name in shown))
        audiences = ("bots", "text") if arena.has_both_audiences else ()
        # Several settings may keep the same matches, which are then rated once.
        rated: dict[object, Json] = {}
        for game, size, among in product(("", *arena.games), (0, *arena.sizes), ("", *audiences)):
            if not (game or size or among):
                yield "||", self._board(whole, "")
                continue
            part = lean.only(game, size, among or None)
            own = game if game in arena.sections else ""
            kept = own, part.games, part.sizes, *present(part.matches["with_bots"])
            if kept not in rated:
                rated[kept] = self._board(leaderboard(part), own)
            yield f"{game}|{size or ''}|{among}", rated[kept]

    def _board(self, board: Leaderboard, game: str) -> Json:
        """With a `game`, it has the table of that game's own metrics too."""
        board = replace(board, rows=tuple(row for row in board.rows if row.matches))
        first = [row.agent for row in board.rows[: layout.GRID_PLAYERS]]
        own = [layout.game_table(board, game)] if game else []
        return {
            "standings": self._tables(layout.standings_tables(board)),
            "own": self._tables(own),
            "influence": self._tables(layout.influence_tables(board)),
            "grid": first,
            "duels": [
                (
                    duel.agent,
                    duel.opponent,
                    layout.SHARE.cell(duel),
                    duel.wins,
                    duel.ties,
                    duel.losses,
                )
                for duel in head_to_head(board.results, first)
            ],
            "notes": board.notes,
            "matches": board.results.match_count,
        }

    def _exam(self, board: Leaderboard) -> Json:
        assert isinstance(board.results, ExamTable)
        standings, *parts, failures = layout.exam_tables(board)
        costs = {row.agent: _price(row.cost, row.unconfirmed, row.matches) for row in board.rows}
        return {
            "title": board.results.title,
            "games": list(board.results.games),
            "standings": self._table(standings),
            "parts": self._tables(parts),
            "failures": self._tables([failures]),
            "prices": self._prices(board, "matches", costs),
            "notes": board.notes,
            "profiles": [(name, exam.rated_as) for name, exam in board.results.taken.items()],
            "weakest": [
                (row.agent, kind, CAST_PREFIX + kind)
                for row in board.rows
                if (kind := row.worst_partner)
            ],
        }

    def _market(self, board: Leaderboard) -> Json:
        overall, *tasks = layout.market_tables(board, layout.task_boards(board.results))
        costs = self._costs(self._reader.episodes[board.results.title])
        return {
            "rules": board.results.title,
            "overall": self._table(overall),
            "tasks": self._tables(tasks),
            "prices": self._prices(board, "episodes", costs),
            "notes": board.notes,
        }

    def _costs(self, jobs: _PlayedJobs) -> dict[str, Cell]:
        usage = self._roster.usage(jobs.ids).items()
        return {name: _price(u.cost, u.unconfirmed, jobs.played[name]) for name, u in usage}

    def _prices(self, board: Leaderboard, jobs: str, costs: Mapping[str, Cell]) -> list[Json]:
        """Tables of the headline beside its cost, for each group in which somebody has paid."""
        headline, unknown = layout.headline_column(board), _price(None, None, 0)
        cost = Column(f"cost of 100 {jobs}", cell=lambda row: costs.get(row.agent, unknown))
        title, caption = (
            f"{headline.label} against cost",
            f"Only the calls of finished {jobs} count.",
        )
        tables = []
        for label, rows in layout.groups(board):
            rows = [row for row in rows if row[headline.key] and not row.yardstick]
            if any(costs.get(row.agent, unknown).value for row in rows):
                shown = f"{title}: {where}" if (where := label or board.results.title) else title
                columns = [replace(headline, guides=None), cost]
                tables.append(Table.of(title, shown, columns, rows, caption=caption))
        return self._tables(tables)

    def _comparisons(self, boards: Sequence[Leaderboard]) -> Iterator[Json]:
        """What `comity compare` says of each pair, in each headline that two players have."""
        comparer = Comparer(self._results)
        for metric, part in HEADLINES.items():
            names = (row.agent for b in boards if b.results.part == part for row in b.rows)
            field = [name for name in dict.fromkeys(names) if metric in comparer.headlines_of(name)]
            if len(field) > 1:
                yield {
                    "metric": metric,
                    "players": field,
                    "arguments": [f"--player {shlex.quote(name)}" for name in field],
                    "pairs": {
                        f"{a} {b}": _compared(comparer, field[a], field[b], metric)
                        for a, b in permutations(range(len(field)), 2)
                        if max(a, b) < FULLY_COMPARED or min(a, b) == 0 or abs(a - b) == 1
                    },
                }

    def _players(self) -> Iterator[Json]:
        usage, results = self._roster.usage(), self._results
        in_market = (agent for each in results.tables("market") for agent in each.agents)
        in_exams = (exam.rated_as for table in exams_of(results) for exam in table.taken.values())
        for name in sorted({*results.kinds, *in_market, *in_exams}):
            used = usage.get(name)
            spent = used and {"spent": dollars(used.cost), "atRisk": dollars(used.unconfirmed)}
            yield {
                "agent": name,
                # The kind alone: the rest of a player's settings may hold a private address.
                "kind": results.kinds.get(name, "imported"),
                "baseline": name in self._roster.baselines,
                "usage": asdict(used) | spent if used and spent else None,
            }


def _price(cost: float | None, unconfirmed: float | None, played: int) -> Cell:
    """The cost of 100 matches or episodes, since players may have played different numbers."""
    if cost is None or not played:
        return Cell(None, dollars(None))
    rate = 100 * cost / played
    return Cell(round(rate, 6), dollars(rate), "" if unconfirmed == 0 else "or more")


def _compared(comparer: Comparer, first: str, second: str, metric: str) -> Json:
    try:
        found = comparer.compare(first, second, metric)
    except InputError as error:
        return {"refusal": str(error)}
    difference = (found.lead.value, found.lead.low, found.lead.high)
    return {"verdict": found.verdict, "difference": difference, "lines": list(found.lines())}


def _without_paths(notes: tuple[str, ...], roster: Roster) -> tuple[str, ...]:
    """Names each folder and not where it lies, since the file is for sending on."""
    for folder in sorted(roster.folders, key=lambda each: -len(str(each.path))):
        if len(folder.path.parts) > 1:
            name = roster.folder_name(folder)
            notes = tuple(note.replace(str(folder.path), name) for note in notes)
    return notes
