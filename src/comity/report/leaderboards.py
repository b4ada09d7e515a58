"""Lays leaderboards out: as tables for people, and as flat rows for programs.

This is the one place that says which metrics each table shows. The terminal, Markdown, LaTeX, the
plots and the page all draw these tables.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from math import inf
from typing import Any

from comity.games.metrics import Metric
from comity.market import TASKS
from comity.ratings.exam import ExamTable
from comity.ratings.influence import INFLUENCE_METRICS, SECTION
from comity.ratings.market import SCORE as MARKET_SCORE
from comity.ratings.market import by_task
from comity.ratings.metrics import ARENA_METRICS, FAILURES, PAYOFF
from comity.ratings.results import Audience, Results
from comity.ratings.standings import (
    DUEL_METRICS,
    Leaderboard,
    Standing,
    built_in_metrics,
    head_to_head,
    leaderboard,
    market_key,
    summarize,
)
from comity.report.tables import (
    TOO_FEW,
    Cell,
    Column,
    Json,
    Table,
    count_or_unknown,
    metric_cell,
    metric_column,
)
from comity.safe_text import dollars
from comity.stats import with_ends

# The arena's main table, and the further tables of `--all` and of a player's page.
STANDINGS = ("payoff", "elo", "benefit", "prediction_skill", "honesty", "pledge_rate", "matches")
_DETAILS = {
    "Prediction": ("prediction_skill", "accuracy", "prediction", "transparency"),
    "Pledges": ("pledges", "pledge_rate", "honesty", "gullibility"),
    "Effects on payoff": ("benefit", "framing_gap"),
    "Failures": (
        *("format_errors", "format_error_rate", "cut_offs", "cut_off_rate"),
        *("fallbacks", "fallback_rate", "outages"),
    ),
}
# The metrics whose intervals are drawn and always printed, with the values that get a line.
_GUIDES = {"payoff": (), "elo": (1500,)}
_SCALES = {"arena": (), "exam": (0, 100), "market": (0, 1)}
# Each with the start of its keys in JSON, and its table's title.
_AUDIENCES: dict[Audience, tuple[str, str]] = {
    "text": ("text_only", "Among text players only"),
    "bots": ("with_bots", "In matches with a bot"),
}
_INTERVALS = (
    "± is a 95% interval. A rank such as 1-3 means that the results allow any of those places."
)
_TOO_FEW_EPISODES = "too few episodes"
# A head-to-head grid of more players cannot be read, and its size grows with their square.
GRID_PLAYERS = 16

SHARE = metric_column(DUEL_METRICS[0], guides=(0, 0.5, 1))


def tables_of(board: Leaderboard, everything: bool = False) -> Iterator[Table]:
    """The tables of `comity leaderboard`. With `everything`, those that `--all` adds too."""
    results, is_own = board.results, _is_ranked_in_the_arena(board)
    tables: list[Table] = []
    if results.match_count and is_own:
        tables += standings_tables(board)
        for among, (_, title) in _AUDIENCES.items() if results.has_both_audiences else ():
            part = summarize(results.only(among=among), board.ranked_by)
            tables += standings_tables(part, title, ("payoff", "elo", "matches"))
        declaring = [game for game in results.games if game in results.sections]
        tables += (game_table(own, game) for game, own in game_boards(board, declaring).items())
        tables += influence_tables(board)
    if results.match_count and everything and board.ranked_by != "exam":
        rows = [row for row in board.rows if row.matches]
        tables += [*detail_tables(board), Table.of("", "Participation", _PARTICIPATION, rows)]
    for exam in board.boards("exam"):
        tables += exam_tables(exam)[: None if everything else 2]
    for market in board.boards("market"):
        if everything or not (results.match_count and is_own):
            tables += market_tables(market, task_boards(market.results))
    return (table for table in tables if table.columns)


def _is_ranked_in_the_arena(board: Leaderboard) -> bool:
    return any(each.name == board.ranked_by for each in board.results.metrics)


def in_the_arena(board: Leaderboard) -> Leaderboard:
    """The leaderboard of those who finished a match, ranked by one of the arena's metrics."""
    if not _is_ranked_in_the_arena(board):
        board = summarize(board.results)
    return replace(board, rows=tuple(row for row in board.rows if row.matches), others=())


def groups(board: Leaderboard) -> list[tuple[str, list[Standing]]]:
    """Each group's label and rows. Groups never met, so they share no table."""
    if board.groups < 2:
        return [("", list(board.rows))] if board.rows else []
    return [
        (f"Group {group}" if group else "No finished match", list(rows))
        for group, rows in groupby(board.rows, key=lambda row: row.group)
    ]


def _columns(results: Results, names: Iterable[str], **options: Any) -> list[Column]:
    too_few = _TOO_FEW_EPISODES if results.part == "market" else TOO_FEW
    return [metric_column(results.metric(name), too_few, **options) for name in names]


def headline_column(board: Leaderboard) -> Column:
    """The column of the metric that ranks."""
    results, name = board.results, board.ranked_by
    guides = _SCALES[results.part] if name == "score" else _GUIDES.get(name, ())
    return _columns(results, [name], guides=guides)[0]


def standings_tables(
    board: Leaderboard, title: str = "", names: Sequence[str] = STANDINGS
) -> list[Table]:
    """The arena's main table for each group. The metric that ranks comes first."""
    results, first = board.results, headline_column(board)
    rest = _columns(results, (name for name in names if name != first.key))
    rest = [replace(c, guides=_GUIDES.get(c.key), brief=c.key not in _GUIDES) for c in rest]
    rules = [each.results.title for each in board.boards("market")]
    columns = [first, *rest, *(_market_column(each, rules) for each in rules)]
    matches = f"{results.match_count:,} match{'es' * (results.match_count != 1)}"
    if (clusters := results.cluster_count) < results.match_count:
        matches += f" ({clusters:,} independent, since some share a seed)"
    title = title or f"{matches}, ranked by {first.label}"
    return [
        Table.of(
            f"Standings of {label.lower()}" if label else "Standings",
            f"{label}: {title}" if label else title,
            columns,
            rows,
            caption=_INTERVALS,
            ranked=True,
        )
        for label, rows in groups(board)
    ]


def _market_column(rules: str, among: Sequence[str]) -> Column:
    names, score = [each.rpartition("-")[0] for each in among], replace(MARKET_SCORE, digits=2)
    name = names[among.index(rules)]
    label = f"market {name if names.count(name) == 1 else rules}"
    return Column(label, cell=lambda row: metric_cell(score, row.market.get(rules)), brief=True)


def detail_tables(board: Leaderboard) -> list[Table]:
    """The arena's metrics by topic. Any that no topic lists get a table of their own."""
    listed = {*STANDINGS, *(name for names in _DETAILS.values() for name in names)}
    topics = {**_DETAILS, "Other metrics": [m.name for m in ARENA_METRICS if m.name not in listed]}
    rows = [row for row in board.rows if row.matches or row.outages]
    return [
        Table.of(title, title, _columns(board.results, names), rows)
        for title, names in topics.items()
    ]


def game_boards(board: Leaderboard, games: Iterable[str] | None = None) -> dict[str, Leaderboard]:
    """The leaderboard of each of these games alone, or of each that was played."""
    results = board.results
    return {
        game: board if results.games == (game,) else summarize(results.only(games=game))
        for game in (results.games if games is None else games)
    }


def game_table(board: Leaderboard, game: str) -> Table:
    """The metrics that a game declares, from a leaderboard of that game alone."""
    columns = [metric_column(metric) for metric in board.results.sections[game]]
    return Table.of(game, game, columns, [row for row in board.rows if row.matches])


def influence_tables(board: Leaderboard) -> list[Table]:
    """The table of what `comity influence` has measured, if it has measured anything."""
    if SECTION not in board.results.sections:
        return []
    first, *rest = (metric_column(each, "too few probes") for each in INFLUENCE_METRICS)
    rows = [row for row in board.rows if row.matches and (row.probes or row.persuadability)]
    rows.sort(key=lambda row: -row.influence.value if row.influence else inf)
    columns = [replace(first, guides=(0,)), *rest]
    return [Table.of("Influence", SECTION, columns, rows, caption="± is a 95% interval.")]


def influence_rows(board: Leaderboard) -> list[Json]:
    """The rows of `comity influence`: one for each player that has finished a match."""
    names = [each.name for each in INFLUENCE_METRICS]
    own = (
        Standing(agent=row.agent, kind=row.kind, **{name: vars(row).get(name) for name in names})
        for row in board.rows
        if row.matches
    )
    return [_flat(row, INFLUENCE_METRICS) for row in own]


def payoff_by_game(rows: Sequence[Standing], by_game: Mapping[str, Leaderboard]) -> Table:
    def column(game: str) -> Column:
        payoffs = {row.agent: row.payoff for row in by_game[game].rows}
        return Column(game, cell=lambda row: metric_cell(PAYOFF, payoffs.get(row.agent)))

    title = "Payoff in each game, with its 95% interval"
    return Table.of("By game", title, [column(game) for game in by_game], rows)


def head_to_head_table(results: Results, rows: Sequence[Standing]) -> Table:
    met = head_to_head(results, [row.agent for row in rows])
    duels = {(duel.agent, duel.opponent): SHARE.cell(duel) for duel in met}
    title = "How often the row outscored the column, with ties as half, and its 95% interval"
    table = Table.of("Head to head", title, [], rows)
    return replace(
        table,
        columns=[Column(row.name) for row in table.rows],
        rows=[
            replace(r, cells=[duels.get((r.name, o.name)) for o in table.rows]) for r in table.rows
        ],
    )


def opponent_tables(results: Results) -> Iterator[Table]:
    """For each player, a table that has its name, and a row for each opponent."""
    lead, *counts = (metric_column(metric) for metric in DUEL_METRICS[1:])
    columns = [SHARE, replace(lead, guides=(0,)), *counts]
    for agent, duels in groupby(head_to_head(results), key=lambda duel: duel.agent):
        rows = (duel.updated(agent=duel.opponent) for duel in duels)
        yield Table.of(agent, "Against each opponent", columns, rows, subject="opponent")


def _counts_column(label: str, key: str) -> Column:
    def cell(row: Standing) -> Cell:
        return Cell(None, ", ".join(f"{name}:{count}" for name, count in row[key].items()))

    return Column(label, cell=cell, words=True)


_PARTICIPATION = [_counts_column("by game", "games"), _counts_column("by size", "sizes")]


def classic_table(results: Results, rows: Sequence[Standing]) -> Table:
    scaled = (replace(results.metric(name), digits=3) for name in ("prediction", "transparency"))
    metrics = (results.metric("elo"), *scaled, results.metric("matches"))
    title = "The classic leaderboard, whose Elo is a count of wins"
    return Table.of("Classic", title, [*map(metric_column, metrics), *_PARTICIPATION], rows)


def exam_tables(board: Leaderboard) -> list[Table]:
    """Its standings, its headline by game and by kind of partner, and its failures."""
    results, first = board.results, headline_column(board)
    beside = ("payoff", "partner_payoff", "honesty", "prediction_skill", "fallbacks")

    def used(label: str, key: str, text: Any) -> Column:
        return Column(label, cell=lambda r: None if r.yardstick else Cell(r[key], text(r[key])))

    columns = [
        first,
        *_columns(results, (name for name in beside if name != first.key), brief=True),
    ]
    columns += [
        used("tokens out", "output_tokens", count_or_unknown),
        used("cost", "cost", dollars),
    ]
    title = f"The exam: {results.title}"
    tables = [
        Table.of("Exam standings", title, columns, board.rows, caption=_INTERVALS, ranked=True)
    ]
    scales = {
        "games": "Each game has its own scale, from mindless at 0 to scholar at 100.",
        "partners": "Scholar is 100 against each kind. A point is worth the same payoff as in the "
        "whole exam, so mindless is not 0 here.",
    }
    for section, name in (("games", "by game"), ("partners", "by kind of partner")):
        tables.append(
            Table.of(
                name.capitalize(),
                f"{first.label.capitalize()} {name}",
                [metric_column(metric) for metric in results.sections[section]],
                [row for row in board.rows if row[first.key]],
                caption=scales[section] if results.baselines else "",
            )
        )
    players = [row for row in board.rows if not row.yardstick]
    failures = [metric_column(metric) for metric in FAILURES]
    return [*tables, Table.of("Exam failures", "Failures in the exam", failures, players)]


def task_boards(results: Results, planned: int | None = None) -> dict[str, Leaderboard]:
    """Each market task's leaderboard. Those with fewer episodes than `planned` get no rank."""
    boards = {}
    for task, part in by_task(results).items():
        if planned is not None:
            played = zip(part.agents, part.sums("score")[1], strict=True)
            part = replace(part, unfinished={a: planned - int(n) for a, n in played if n < planned})
        boards[task] = summarize(part)
    return boards


def market_tables(board: Leaderboard, tasks: Mapping[str, Leaderboard]) -> Iterator[Table]:
    """The table of all tasks under one version of the rules, and then that of each of `tasks`."""
    results, first = board.results, headline_column(board)
    *shares, episodes = _columns(results, ("completed", "invalid", "episodes"), brief=True)
    name = f"All tasks, {results.title} rules"
    caption = (
        "Scores run from 0 to 1, with a 95% interval in brackets. A rank such as 1-3 means that "
        "the results allow any of those places."
    )
    title = f"The market: {name.lower()}"
    yield Table.of(name, title, [first, episodes], board.rows, caption=caption, ranked=True)
    parts = _columns(results, (each.name for each in results.sections["parts"]), brief=True)
    for task_id, own in tasks.items():
        task, counts = TASKS[task_id], {row.episodes for row in own.rows}
        each = f"Episodes for each player: {min(counts):,}. " if len(counts) == 1 else ""
        yield Table.of(
            f"{task.name}, {results.title} rules",
            f"{task_id} ({task.difficulty}, {results.title} rules)",
            [first, *([] if each else [episodes]), *shares, *parts],
            own.rows,
            caption=f"{each}The columns after invalid steps add up to the score.",
            ranked=True,
        )


def program_rows(board: Leaderboard, nested: bool = True) -> list[Json]:
    """A row for each player, all with the same keys. A metric X comes with X_low and X_high.

    If `nested`, an exam's scores by game and by partner stand under `games` and `partners`.
    """
    if board.results.part == "arena" and board.ranked_by != "exam":
        return _arena_rows(board)
    rows = [_exam_row(exam, row, nested) for exam in board.boards("exam") for row in exam.rows]
    keys = dict.fromkeys(key for row in rows for key in row)
    return [keys | row for row in rows]


def _flat(row: Standing, metrics: Iterable[Metric]) -> Json:
    estimated = {each.name for each in metrics if each.format != "count"}
    flat: Json = {}
    for name, value in vars(row).items():
        flat |= with_ends(name, value) if name in estimated else {name: value}
    return flat


def _arena_rows(board: Leaderboard) -> list[Json]:
    results, audiences = board.results, {}
    for among, (prefix, _) in _AUDIENCES.items():
        part = results.only(among=among)
        there = board if part.match_count == results.match_count else leaderboard(part)
        audiences[prefix] = {row.agent: vars(row) for row in there.rows}
    rows = []
    for standing in board.rows:
        beside: Json = {}
        for rules in (each.results.title for each in board.boards("market")):
            beside |= with_ends(market_key(rules), standing.market.get(rules))
        for prefix, part_rows in audiences.items():
            own = part_rows.get(standing.agent, {})
            beside |= {
                f"{prefix}_matches": own.get("matches", 0),
                f"{prefix}_group": own.get("group"),
            }
            for name in ("elo", "payoff"):
                beside |= with_ends(f"{prefix}_{name}", own.get(name))
        row: Json = {}
        for key, value in _flat(standing, (*results.metrics, *built_in_metrics())).items():
            row |= beside if key == "market" else {key: value}
        rows.append(row)
    return rows


def _without(row: Standing, names: Iterable[str]) -> Standing:
    dropped = set(names)
    return Standing(**{key: value for key, value in vars(row).items() if key not in dropped})


def _exam_row(board: Leaderboard, row: Standing, nested: bool) -> Json:
    sections = board.results.sections if nested else {}
    parts = {
        section: {
            metric.label: with_ends("score", None) | with_ends(board.ranked_by, row[metric.name])
            for metric in metrics
            if row[metric.name]
        }
        for section, metrics in sections.items()
    }
    inner = (metric.name for metrics in sections.values() for metric in metrics)
    assert isinstance(board.results, ExamTable)
    exam = board.results.taken.get(row.agent)
    flat = _flat(_without(row, ("group", "unconfirmed", *inner)), board.results.metrics)
    return flat | {"requests": exam and exam.count_requests()} | parts


def task_rows(tasks: Mapping[str, Leaderboard]) -> list[Json]:
    """The rows of `comity market`: one for each task and player."""
    rows = []
    for task, board in tasks.items():
        results, names = board.results, [each.name for each in board.results.sections["parts"]]
        where = {"task_id": task, "rules": results.title.rpartition("-")[0]}
        for row in board.rows:
            flat = _flat(_without(row, ("group", *names)), results.metrics)
            parts = {name: row[name].value for name in names if row[name]}
            rows.append({"agent": row.agent, **where, **flat, "parts": parts})
    return rows
