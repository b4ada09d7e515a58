"""Run folders with made-up results, and leaderboards of them."""

import json
from itertools import count
from unittest.mock import patch

from comity.match import MatchRecord
from comity.ratings import leaderboard, read_results
from comity.store.folder import writing
from comity.store.records import StoredMatch, add_match
from tests.commands import comity, players

BOTS = ("random", "cooperator", "reciprocator", "stubborn", "liar", "strategist")

_ids = count()


def match(scores, game="HUPI", seed=None, scenario=1, rounds=(), version=1, published=None):
    """Agents play under their own names. Without a seed, the match is a unit of its own."""
    names, chat = tuple(scores), None if published else 0
    return MatchRecord(
        game, version, scenario, seed, chat, names, names, {}, rounds, scores, published
    )


def stored(path, records):
    with writing(path) as folder, folder.db:
        for record in records:
            add_match(folder, StoredMatch(f"{next(_ids):08}", record))
    return path


def rated(*paths):
    board = leaderboard(read_results(paths))
    return {row.agent: row for row in board.rows}, " ".join(board.notes)


def run(path, specs, *flags):
    """Without the closing table and report, which can take longer than the matches."""
    with patch("comity.cli.running._show_run"), patch("comity.evaluate.ArenaResults"):
        result = comity("run", *players(*specs), *flags, "--out", path)
    assert result.returncode == 0, result.stderr
    return path


def json_rows(*args):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    result = comity("leaderboard", *args, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout, parse_constant=refuse)


def width(figure):
    return figure.high - figure.low
