"""Finds imported scores that cannot be true, which must enter no rating."""

from math import fsum, isclose

from comity.games import DEFAULT_GAMES
from comity.games.form import TOLERANCE, figure
from comity.match.record import MatchRecord
from comity.match.replay import final_state


def false_score(record: MatchRecord) -> str | None:
    """Why its scores cannot be true. Rounds that stop early give only a floor."""
    if not (record.imported and record.has_rules):
        return None
    after = record.rounds[-1].scores if record.rounds else record.scores
    for agent, name in zip(record.agents, record.players, strict=True):
        if isclose(after[name], record.scores[name], abs_tol=TOLERANCE):
            continue
        given, due = figure(record.scores[name]), figure(after[name])
        if has_ended(record):
            return f"{agent} is given a score of {given}, and its rounds give {due}"
        if record.scores[name] < after[name] and record.game in DEFAULT_GAMES:  # where none falls
            return f"{agent} is given a score of {given}, and its rounds give {due} already"
    total, most = fsum(record.scores.values()), record.rules.best_total(len(record.players))
    if total > most + TOLERANCE and not has_ended(record):
        return f"its scores add up to {figure(total)}, and a table can reach {figure(most)} at most"
    return None


def has_ended(record: MatchRecord) -> bool:
    """Whether its rounds reach the end of the game."""
    return bool(record.rounds) and final_state(record).over
