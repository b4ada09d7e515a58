"""Who comes first, by which figure, and who gets no rank at all."""

import csv
import io
import re
from unittest.mock import patch

import pytest

from comity.ratings import leaderboard, read_results
from comity.ratings.metrics import ARENA_METRICS
from tests.commands import comity, players
from tests.ratings.agents import Quitter
from tests.ratings.folders import json_rows, match, run, stored

AGENTS = "py:tests.ratings.agents"
FOR_PEOPLE = ("table", "markdown", "latex")


def printed_order(text, names):
    return sorted(names, key=lambda name: re.search(rf"\b{name}\b", text).start())


def line_of(text, name):
    return next(line for line in text.splitlines() if name in line and line[0] != "%")


@pytest.fixture
def spite(tmp_path):
    """`spoiler` wins every comparison, at tables that it has dragged down."""
    tables = [{"kind": 11, "fair": 9}, {"spoiler": 2, "kind": 1}, {"spoiler": 2, "fair": 1}]
    return stored(tmp_path, [match(scores, "Coalition") for scores in tables * 30])


@pytest.fixture(scope="module")
def bots(tmp_path_factory):
    specs = ["bot:liar", "bot:cooperator", "bot:stubborn", "bot:random"]
    return run(tmp_path_factory.mktemp("bots"), specs, "--matches", 40, "--max-size", 3)


@pytest.mark.parametrize("style", FOR_PEOPLE)
def test_tables_for_people_rank_by_payoff(spite, style):
    text = comity("leaderboard", spite, "--format", style).stdout.partition("ranked by payoff")[2]
    assert printed_order(text, ["spoiler", "fair", "kind"]) == ["kind", "fair", "spoiler"]
    assert "spoiler has a higher Elo than kind and fair but earns less" in " ".join(text.split())


def test_rows_for_programs_follow_the_printed_table(spite):
    keys = ("agent", "rank", "payoff_rank", "elo_rank")
    ranks = [("kind", 1, 1, 2), ("fair", 2, 2, 3), ("spoiler", 3, 3, 1)]
    assert [tuple(row[key] for key in keys) for row in json_rows(spite)] == ranks
    rows = leaderboard(read_results(spite)).rows
    assert [tuple(getattr(row, key) for key in keys) for row in rows] == ranks
    lines = csv.DictReader(io.StringIO(comity("leaderboard", spite, "--format", "csv").stdout))
    assert [(line["agent"], int(line["rank"])) for line in lines] == [each[:2] for each in ranks]
    by_elo = [(row["agent"], row["rank"]) for row in json_rows(spite, "--rank-by", "elo")]
    assert by_elo == [("spoiler", 1), ("kind", 2), ("fair", 3)]


def test_the_notes_on_neighbours_follow_the_figure(tmp_path):
    """A win by a hair every time: sure by Elo, and not by payoff."""
    stored(tmp_path, [match({"a": n % 9 + 0.01, "b": n % 9}, "Coalition") for n in range(12)])
    a, _ = json_rows(tmp_path)
    assert (a["elo_rank_high"], a["payoff_rank_low"], a["payoff_rank_high"]) == (1, 1, 2)
    assert "Too close to call in payoff: a and b" in comity("leaderboard", tmp_path).stdout
    assert "Too close" not in comity("leaderboard", tmp_path, "--rank-by", "Elo").stdout


@pytest.mark.parametrize("figure", [each.name for each in ARENA_METRICS])
def test_any_figure_can_rank(bots, figure):
    rows = json_rows(bots, "--rank-by", figure)
    values = [row[figure] for row in rows if row[figure] is not None]
    if figure == "framing_gap":
        values = [abs(value) for value in values]
    lowest_first = figure in ("gullibility", "framing_gap") or figure.endswith("_rate")
    assert values == sorted(values, reverse=figure == "pledge_rate" or not lowest_first)
    assert all(row[figure] is None for row in rows[len(values) :])


@pytest.mark.parametrize("style", [*FOR_PEOPLE, "csv"])
def test_the_chosen_figure_orders_every_format(bots, style):
    names = [row["agent"] for row in json_rows(bots, "--rank-by", "transparency")]
    assert names != [row["agent"] for row in json_rows(bots, "--rank-by", "payoff")]
    text = comity("leaderboard", bots, "--rank-by", "transparency", "--format", style).stdout
    assert printed_order(text.partition("transparency")[2], names) == names


def test_the_market_and_the_classic_table_can_be_reordered_too(bots, tmp_path):
    contest = players("bot:gullible", "bot:oracle", "bot:detective")
    comity("market", *contest, "--episodes", 1, "--out", tmp_path)
    board = leaderboard(read_results([bots, tmp_path]), rank_by="market")
    assert [row.agent for row in board.rows if row.rank] == ["detective", "gullible"]
    assert [row.agent for row in board.rows[:3]] == ["detective", "gullible", "oracle"]
    values = [row["prediction"] for row in json_rows(bots, "--classic", "--rank-by", "prediction")]
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize("flags", [("--rank-by", "charm"), ("--classic", "--rank-by", "payoff")])
def test_an_unknown_figure_is_refused_with_the_known_ones(spite, flags):
    result = comity("leaderboard", spite, *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert "Choose from " in result.stderr and " elo, " in result.stderr


def test_a_player_that_quits_when_losing_has_no_rank_until_it_finishes(tmp_path):
    specs = [f"{AGENTS}:Quitter", "bot:random", "bot:cooperator"]
    flags = ("--game", "HUPI", "--matches", 24, "--chat", 1)
    assert comity("run", *players(*specs), *flags, "--out", tmp_path).returncode == 3
    for view in ((), ("--game", "HUPI"), ("--rank-by", "payoff")):
        *others, quitter = json_rows(tmp_path, *view)
        assert (quitter["agent"], quitter["rank"], quitter["payoff_rank"]) == (
            "Quitter",
            None,
            None,
        )
        assert quitter["matches"] and quitter["unfinished"]
        assert quitter["payoff"] is quitter["elo"] is None
        assert max(row["payoff_rank_high"] for row in others) == 2
    assert json_rows(tmp_path, "--classic")[-1]["unfinished"] == quitter["unfinished"]
    table = comity("leaderboard", tmp_path).stdout
    assert line_of(table, "Quitter").split()[0] == "-"
    assert "Not ranked until" in table

    with patch.object(Quitter, "stays", True):
        run(tmp_path, specs, *flags)
    finished = next(row for row in json_rows(tmp_path) if row["agent"] == "Quitter")
    assert finished["payoff_rank"] and finished["outages"] and not finished["unfinished"]


@pytest.mark.parametrize("classic", [(), ("--classic",)])
def test_a_player_whose_moves_were_fallbacks_is_marked_in_its_own_row(tmp_path, classic):
    run(tmp_path, [f"{AGENTS}:Babbler", "bot:random"], "--game", "HUPI", "--chat", 0)
    flagged = {row["agent"]: row["mostly_fallbacks"] for row in json_rows(tmp_path, *classic)}
    assert flagged == {"Babbler": True, "random": False}
    text = comity("leaderboard", tmp_path, *classic, "--format", "csv").stdout
    lines = {line["agent"]: line for line in csv.DictReader(io.StringIO(text))}
    assert lines["Babbler"]["mostly_fallbacks"] == "True"
    for style in FOR_PEOPLE:
        text = comity("leaderboard", tmp_path, *classic, "--format", style).stdout
        assert "(mostly" in line_of(text, "Babbler")
