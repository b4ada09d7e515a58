"""Each output of each kind of run."""

import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from comity.ratings import read_results
from comity.ratings.compare import compare
from tests.commands import comity, players
from tests.ratings.folders import json_rows, match, rated, stored

COMMANDS = {
    "exam": ("exam", *players("gpt-5=bot:scholar", "bot:liar"), "--matches", 32),
    "short": ("exam", *players("bot:stubborn"), "--matches", 16),
    "market": ("market", *players("bot:detective", "bot:gullible"), "--episodes", 6),
    "against": (
        *("run", *players("bot:strategist", "bot:cooperator"), "--against", "bot:liar"),
        *("--matches", 60, "--chat", 1),
    ),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    base = tmp_path_factory.mktemp("runs")
    for name, command in COMMANDS.items():
        assert comity(*command, "--out", base / name).returncode == 0
    return base


def sql(folder, query):
    rows = json.loads(comity("sql", folder, query, "--format", "json").stdout)
    return [tuple(row.values()) for row in rows]


@pytest.mark.parametrize(
    ("run", "key", "metric", "text"),
    [
        ("exam", "score", "score", "{:.0f}"),
        ("market", "market_standard_v1", "score", "{:.4f}"),
        ("against", "payoff", "payoff", "{:.2f}"),
    ],
)
def test_every_format_ranks_it_with_the_same_numbers(runs, run, key, metric, text):
    first, second, *_ = json_rows(runs / run)
    assert (first["rank"], second["rank"]) == (1, 2) and first[key] > second[key]
    ends = tuple(second[key + end] for end in ("", "_low", "_high"))
    line = list(
        csv.DictReader(io.StringIO(comity("leaderboard", runs / run, "--format", "csv").stdout))
    )[1]
    assert tuple(float(line[key + end]) for end in ("", "_low", "_high")) == ends
    where = f"agent = '{second['agent']}' AND metric = '{metric}' AND task IS NULL"
    assert sql(runs / run, f"SELECT value, low, high FROM metrics WHERE {where}") == [ends]
    for style in ("table", "markdown", "latex"):
        printed = comity("leaderboard", runs / run, "--format", style).stdout.replace("$-$", "-")
        row = next(line for line in printed.splitlines() if second["agent"] in line)
        assert text.format(second[key]) in row


@pytest.mark.slow
def test_an_exam_has_figures_that_show_its_scale(runs, tmp_path):
    paths = comity("figures", runs / "exam", "--out", tmp_path).stdout.split()
    assert paths == [str(tmp_path / f"exam{tail}.svg") for tail in ("", "-games", "-partners")]
    texts = [" ".join(ElementTree.parse(path).getroot().itertext()) for path in paths]
    assert all("gpt-5 [bot]" in text and "mindless *" in text for text in texts)
    assert f"{json_rows(runs / 'exam')[1]['score']:.0f} ±" in texts[0]
    assert "its own scale" in texts[1] and "mindless is not 0" in " ".join(texts[2].split())


def test_the_exams_tables_show_the_kind_of_player_the_partners_and_the_baselines(runs):
    text = comity("leaderboard", runs / "exam", "--all", "--format", "markdown").stdout
    assert r"| 1 | gpt-5 \[bot\] | 100 ±" in text and "| partners' payoff |" in text
    by_partner = text.partition("by kind of partner")[2].partition("Failures")[0]
    assert "mindless is not 0" in by_partner and r"| mindless \* |" in by_partner
    assert "cannot rank strong ones" in text


def test_exams_of_different_lengths_are_ranked_apart_each_with_its_baselines(runs):
    both = runs / "exam", runs / "short"
    found = [(row["agent"], row["matches"], row["rank"], row["score"]) for row in json_rows(*both)]
    assert [row[:3] for row in found] == [
        *(("gpt-5", 32, 1), ("liar", 32, 2), ("scholar", 32, None), ("mindless", 32, None)),
        *(("stubborn", 16, 1), ("scholar", 16, None), ("mindless", 16, None)),
    ]
    assert found[4][3] == json_rows(runs / "short")[0]["score"]
    assert compare(read_results(both), "liar", "stubborn").matches == 16


def test_beside_a_tournament_the_exam_has_its_own_tables_and_rows(runs):
    both = runs / "exam", runs / "against"
    table = comity("leaderboard", *both).stdout
    assert "ranked by payoff" in table and "The exam: suite 1" in table
    assert "--rank-by exam" in comity("leaderboard", *both, "--format", "csv").stderr
    assert json_rows(*both, "--rank-by", "exam") == json_rows(runs / "exam")


def test_only_entrants_are_ranked_by_what_they_earned_against_their_opponents(runs, tmp_path):
    *entrants, opponent = json_rows(runs / "against")
    assert [row["payoff_rank_high"] <= 2 and not row["opponent"] for row in entrants] == [True] * 2
    assert [opponent[key] for key in ("agent", "opponent", "rank", "elo_rank", "benefit")] == [
        *("liar", True, None, None, None)
    ]
    means = dict(sql(runs / "against", "SELECT agent, avg(payoff) FROM seats GROUP BY 1"))
    for row in entrants:
        assert row["payoff"] == pytest.approx(means[row["agent"]], abs=1e-4)
        assert row["payoff_high"] - row["payoff_low"] < 0.4
    comity("run", *players("bot:liar", "bot:strategist"), "--matches", 4, "--out", tmp_path)
    assert all(row["rank"] for row in json_rows(runs / "against", tmp_path))


def test_entrants_on_different_seeds_are_compared_unpaired(tmp_path):
    seats = (
        *players("bot:strategist", "bot:cooperator"),
        "--against",
        "py:tests.ratings.agents:Twin",
    )
    assert comity("run", *seats, "--matches", 10, "--chat", 0, "--out", tmp_path).returncode == 0
    found = compare(read_results(tmp_path), "strategist", "cooperator")
    payoff = {row["agent"]: row["payoff"] for row in json_rows(tmp_path)}
    assert (found.paired, found.matches, found.notes) == (False, 10, ())
    assert found.lead.value == pytest.approx(payoff["strategist"] - payoff["cooperator"], abs=1e-5)


def test_a_chat_order_that_pays_more_is_no_credit_to_a_newcomer_that_played_only_in_it(tmp_path):
    def played(pairs, score, order):
        records = (match(dict.fromkeys(pair, score)) for pair in pairs * 20)
        return [replace(each, chat=1, chat_order=order) for each in records]

    old, new = played(["ab", "bc", "ac"], 1, "pairs"), played(["na", "nb", "nc", "ab"], 2, "turns")
    rows, notes = rated(stored(tmp_path, old + new))
    assert rows["n"].payoff.value == pytest.approx(rows["c"].payoff.value, abs=0.01)
    assert "different chat orders" in notes
