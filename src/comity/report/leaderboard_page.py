"""The data of the report's leaderboard: one board for each setting of its filters."""

from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import product

from comity.ratings import Results, leaderboard
from comity.ratings.barter import BARTER_FIGURES
from comity.ratings.duels import head_to_head
from comity.ratings.standings import Standing
from comity.report.page_figures import as_json
from comity.report.tables import marks
from comity.report.wording import Json

# A grid of more players cannot be read, and its size grows with their square.
GRID_PLAYERS = 16

_EVERY_FIELD = tuple(part.name for part in fields(Standing))
# What a filtered leaderboard draws. Only the whole one needs every figure, for the profiles.
_FILTERED = (
    *("agent", "matches", "group", "payoff_rank", "payoff_rank_low", "payoff_rank_high"),
    *("payoff", "elo", "benefit", "prediction_skill", "honesty", "framing_gap"),
    *BARTER_FIGURES,
)


def boards(results: Results) -> Iterator[tuple[str, Json]]:
    """Each with its key, which is game|size|among."""
    arena = replace(results, episodes=(), yardsticks=())
    audiences = ("bots", "text") if arena.has_both_audiences else ()
    for game, size, among in product(("", *arena.games), (0, *arena.sizes), ("", *audiences)):
        part = arena.only(game, size, among or None)
        board, duels = leaderboard(part), head_to_head(part)
        if not (game or size or among):
            rows = [_row(row, _EVERY_FIELD) for row in board.ranked]
        else:
            rows = [_row(row, _FILTERED) for row in board.ranked if row.matches]
            shown = {row["agent"] for row in rows[:GRID_PLAYERS]}
            duels = [duel for duel in duels if {duel.agent, duel.opponent} <= shown]
        yield (
            f"{game}|{size or ''}|{among}",
            {"rows": rows, "duels": as_json(duels), "notes": board.notes, "matches": board.matches},
        )


def _row(standing: Standing, names: tuple[str, ...]) -> Json:
    shown = {name: as_json(getattr(standing, name), name) for name in names}
    return shown | {"marks": marks(standing)}
