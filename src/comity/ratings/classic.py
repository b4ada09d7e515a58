"""The formulas of the published SocialCOMPACT leaderboard."""

from dataclasses import dataclass

import numpy as np

from comity.errors import InputError
from comity.games.base import MAX_PLAYERS
from comity.ratings.intervals import DIGITS, Floats, totals
from comity.ratings.results import Results
from comity.safe_text import excerpt

_START, _STEP = 1500, 32
_FIGURES = ("elo", "prediction", "transparency", "matches")


@dataclass(frozen=True)
class ClassicStanding:
    agent: str
    elo: float
    prediction: float | None
    transparency: float | None
    matches: int
    games: dict[str, int]
    sizes: dict[int, int]
    unfinished: int
    mostly_fallbacks: bool


def classic_leaderboard(results: Results, rank_by: str | None = None) -> list[ClassicStanding]:
    """Best first. As published, except that only players who met are paired.

    A player with unfinished matches comes last.
    """
    figure = (rank_by or "elo").strip().casefold()
    if figure not in _FIGURES:
        raise InputError(
            f"The classic leaderboard has no figure {excerpt(rank_by)}. "
            f"Choose from {', '.join(_FIGURES)}."
        )
    if (with_roles := results.seats_with_roles()).any():
        game = results.game_names[results.per_seat("game")[with_roles][0]]
        raise InputError(
            f"The classic leaderboard cannot rank {game}: it would set one role's score against "
            "another's. Drop --classic, or name the other games with --game."
        )
    agent, players = results.seats["agent"].astype(np.intp), len(results.agents)
    first, second = results.meetings()
    score = np.rint(results.seats["score"])  # the published query reads scores as integers
    lead = np.sign(score[first] - score[second]) / 2
    elo = _START + _STEP * (
        totals(agent[first], lead, players) - totals(agent[second], lead, players)
    )

    def mean(values: Floats) -> float | None:
        known = values[~np.isnan(values)]
        return round(float(known.mean()), DIGITS) if len(known) else None

    scaled = [rescaled(results, results.seats[name]) for name in ("prediction", "transparency")]
    rows, flagged = [], [each.are_most for each in results.fallbacks()]
    for place, (games, sizes) in enumerate(participation(results)):
        prediction, transparency = (mean(column[agent == place]) for column in scaled)
        name, played = results.agents[place], sum(games.values())
        figures = float(elo[place]), prediction, transparency, played, games, sizes
        rows.append(
            ClassicStanding(name, *figures, results.unfinished.get(name, 0), flagged[place])
        )

    def order(row: ClassicStanding) -> tuple[object, ...]:
        value = getattr(row, figure)
        return row.unfinished > 0, value is None, -(value or 0), row.agent

    return sorted(rows, key=order)


def rescaled(results: Results, accuracy: Floats) -> Floats:
    """Each seat's z-score within its game and size, stretched over 0 to 1. NaN where undefined."""
    cell = results.per_seat("game") * (MAX_PLAYERS + 1) + results.per_seat("size")
    z = np.full(len(accuracy), np.nan)
    for each in np.unique(cell):
        inside = (cell == each) & ~np.isnan(accuracy)
        if len(values := accuracy[inside]) > 1:
            spread = values.std(ddof=1)
            z[inside] = (values - values.mean()) / spread if spread > 1e-12 else 0
    known = z[~np.isnan(z)]
    if not len(known) or not np.ptp(known):
        return np.full(len(accuracy), np.nan)
    scaled: Floats = (z - known.min()) / np.ptp(known)
    return scaled


def participation(results: Results) -> list[tuple[dict[str, int], dict[int, int]]]:
    """Each agent's matches, by game and by size."""
    counts = np.zeros((len(results.agents), len(results.game_names), MAX_PLAYERS + 1), int)
    np.add.at(
        counts, (results.seats["agent"], results.per_seat("game"), results.per_seat("size")), 1
    )
    return [
        (
            {
                game: n
                for game, n in zip(results.game_names, own.sum(axis=1).tolist(), strict=True)
                if n
            },
            {size: n for size, n in enumerate(own.sum(axis=0).tolist()) if n},
        )
        for own in counts
    ]
