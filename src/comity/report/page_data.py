"""Every figure on the page, from `comity.ratings`. The page's scripts only draw them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, fields, is_dataclass, replace
from itertools import product
from typing import Any

from comity.market import TASKS
from comity.market.record import EpisodeRecord
from comity.ratings import leaderboard
from comity.ratings.barter import BARTER_FIGURES
from comity.ratings.duels import head_to_head
from comity.ratings.intervals import Estimate
from comity.ratings.market import TaskResult, task_results
from comity.ratings.market_column import market_scores
from comity.ratings.provenance_notes import on_provenance
from comity.ratings.results import Results
from comity.ratings.roster import Roster, short_name
from comity.ratings.standings import Standing
from comity.report.exam_page import exam_page_data
from comity.report.formatting import FIGURES, figure_named, percent
from comity.report.replay_picker import ReplayPicker
from comity.report.tables import marks
from comity.report.wording import Json
from comity.runs.progress_display import dollars
from comity.store.episodes import load_episode
from comity.store.usage import Usage, usage_by_agent

# A grid of more players cannot be read, and its size grows with their square.
GRID_PLAYERS = 16

_EVERY_FIELD = tuple(part.name for part in fields(Standing))
# What a filtered leaderboard draws. Only the whole one needs every figure, for the profiles.
_FILTERED = (
    *("agent", "matches", "group", "payoff_rank", "payoff_rank_low", "payoff_rank_high"),
    *("payoff", "elo", "benefit", "prediction_skill", "honesty", "framing_gap"),
    *BARTER_FIGURES,
)


def page_data(roster: Roster, results: Results, picker: ReplayPicker) -> Json:
    """`picker` is shown each episode as it is read, so that none is kept or read twice."""
    arena = replace(
        results, notes=_without_paths(results.notes, roster), episodes=(), yardsticks=()
    )

    def episodes() -> Iterator[EpisodeRecord]:
        for episode, folder in roster.episodes().items():
            record = replace(load_episode(folder, episode.id), agent=episode.agent)
            picker.see_episode(folder, episode.id, record, results.yardsticks)
            yield record

    tasks, usage = task_results(episodes()), _usage(roster)
    market, _ = market_scores(results)
    names = sorted({*results.agents, *(task.agent for task in tasks), *results.kinds})
    return {
        "games": list(results.games),
        "sizes": list(results.sizes),
        "bothAudiences": results.has_both_audiences,
        "boards": dict(_boards(arena)),
        "exam": exam_page_data(roster, results),
        "provenanceNotes": on_provenance(results.provenance),
        "gridPlayers": GRID_PLAYERS,
        "figures": {name: [each.label, each.meaning] for name, each in FIGURES.items()},
        "tasks": [_task(task) for task in tasks],
        "taskNames": {task.task_id: task.name for task in TASKS.values()},
        "players": [
            {
                "agent": name,
                # The kind alone: the rest of a player's settings may hold a private address.
                "kind": results.kinds.get(name, "imported"),
                "yardstick": name in results.yardsticks,
                "unfinished": name in results.unfinished_episodes,
                "usage": _usage_shown(usage[name]) if name in usage else None,
                "market": _plain(market.get(name, {}), "market"),
            }
            for name in names
        ],
    }


def _without_paths(notes: tuple[str, ...], roster: Roster) -> tuple[str, ...]:
    """The file is for sending on, so it names each folder and not where it lies."""
    paths = [folder.path for folder in roster.folders]
    for path in sorted(paths, key=lambda each: -len(str(each))):
        if len(path.parts) > 1:
            notes = tuple(note.replace(str(path), short_name(path, paths)) for note in notes)
    return notes


def _usage(roster: Roster) -> dict[str, Usage]:
    """Summed over the folders. A sum is unknown if any of its parts is."""
    parts = defaultdict(list)
    for folder in roster.folders:
        for agent, used in usage_by_agent(folder).items():
            parts[roster.name(folder, agent)].append(astuple(used))

    def total(column: tuple[Any, ...]) -> Any:
        return None if None in column else sum(column)

    return {name: Usage(*map(total, zip(*rows, strict=True))) for name, rows in parts.items()}


def _usage_shown(used: Usage) -> Json:
    return {**_plain(used), "spent": dollars(used.cost), "atRisk": dollars(used.unconfirmed)}


def _boards(results: Results) -> Iterator[tuple[str, Json]]:
    """One for each setting of the page's filters, keyed as game|size|among."""
    audiences = ("bots", "text") if results.has_both_audiences else ()
    for game, size, among in product(("", *results.games), (0, *results.sizes), ("", *audiences)):
        part = results.only(
            games=[game] if game else None, sizes=[size] if size else None, among=among or None
        )
        board, duels = leaderboard(part), head_to_head(part)
        if not (game or size or among):
            rows = [_row(row, _EVERY_FIELD) for row in board.ranked]
        else:
            rows = [_row(row, _FILTERED) for row in board.ranked if row.matches]
            shown = {row["agent"] for row in rows[:GRID_PLAYERS]}
            duels = [duel for duel in duels if {duel.agent, duel.opponent} <= shown]
        yield (
            f"{game}|{size or ''}|{among}",
            {"rows": rows, "duels": _plain(duels), "notes": board.notes, "matches": board.matches},
        )


def _row(standing: Standing, names: tuple[str, ...]) -> Json:
    shown = {name: _plain(getattr(standing, name), name) for name in names}
    return shown | {"marks": marks(standing)}


def _task(task: TaskResult) -> Json:
    score = Estimate(task.score, task.score_low, task.score_high)
    shares = {name: getattr(task, name) for name in ("completed", "invalid")}
    return {
        **_plain(task),
        **{name: [share, None, None, percent(share)] for name, share in shares.items()},
        "score": _plain(score, "task_score"),
    }


def _plain(value: Any, name: str = "") -> Any:
    """As JSON. `name` says which figure an estimate is."""
    if value is None or type(value) in (str, int):
        return value
    if isinstance(value, Estimate) and (figure := figure_named(name)):
        value = figure.for_page(value)
    elif is_dataclass(value):
        return {part.name: _plain(getattr(value, part.name), part.name) for part in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(part, name) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return round(value, 6) if isinstance(value, float) else value
