"""A game's own metrics, from their declaration to every output."""

import json
from dataclasses import replace
from math import nan

import pytest

import comity
from comity.authoring import Metric
from comity.games import find_bundle, registry
from comity.games.metrics import SHARED_NAMES
from comity.ratings import leaderboard, read_results
from comity.ratings.compare import compare
from tests.commands import comity as command
from tests.commands import players
from tests.ratings.folders import json_rows
from tests.report.pages import embedded

SEATS = ["bot:cooperator", "bot:random"]
HUPI = find_bundle("HUPI")


def high_picks(seat):
    return sum(next(iter(action[0].values())) > 8 for action in seat.actions), len(seat.actions)


GREED = Metric("greed", "The share of its picks above 8.", high_picks, format="percent", best="low")


@pytest.fixture
def game(monkeypatch):
    """Makes a copy of HUPI with another name and these metrics."""
    monkeypatch.setattr(registry, "_loaded", dict(registry._loaded))

    def make(name, *metrics):
        rules = type(name, (type(HUPI.rules),), {"name": name})()
        return replace(HUPI, rules=rules, metrics=metrics)

    return make


def play(out, *games):
    return comity.run_arena(SEATS, games=games, matches=20, chat=0, out=out, progress=False)


def test_it_is_the_ratio_of_the_sums_in_every_output(game, tmp_path):
    results = play(tmp_path, game("Picks", GREED))
    moves = results.to_pandas("moves")
    high = moves.action.map(lambda text: next(iter(json.loads(text)[0].values())) > 8)
    rows = {row["agent"]: row for row in results.rows}
    assert {name: row["greed"] for name, row in rows.items()} == pytest.approx(
        high.groupby(moves.agent).mean().to_dict(), abs=1e-6
    )
    row = rows["random"]
    assert 0 < row["greed_low"] < row["greed"] < row["greed_high"] < 1
    query = "SELECT value, low, high FROM metrics WHERE metric = 'greed' AND agent = 'random'"
    in_sql = json.loads(command("sql", tmp_path, query, "--format", "json").stdout)
    assert (
        in_sql == [{"value": row["greed"], "low": row["greed_low"], "high": row["greed_high"]}] * 2
    )
    value, low, high = (f"{row[key]:.0%}" for key in ("greed", "greed_low", "greed_high"))
    for style in ("table", "markdown"):
        assert (
            f"{value} ({low}-{high})" in command("leaderboard", tmp_path, "--format", style).stdout
        )
    data = embedded(results.report())["data"]
    (own,) = data["boards"]["Picks||"]["own"]
    assert data["columns"][own["columns"][0]]["meaning"] == GREED.meaning
    assert f"{low}-{high}" in [each["cells"][0][2] for each in own["rows"]]


def test_less_is_better_where_it_says_so(game, tmp_path):
    play(tmp_path, game("Picks", GREED))
    best, worst = leaderboard(read_results(tmp_path), "greed").rows
    assert best.greed.value < worst.greed.value and (best.rank_high, worst.rank_low) == (1, 2)
    found = compare(read_results(tmp_path), best.agent, worst.agent, "greed")
    assert found.lead.value == pytest.approx(best.greed.value - worst.greed.value, abs=1e-5)
    assert (found.verdict, found.gate) == ("better", "passed")
    gated = (*players(worst.agent, best.agent), "--metric", "Greed", "--gate")
    assert command("compare", tmp_path, *gated).returncode == 1


def test_two_games_that_use_one_name_are_not_pooled(game, tmp_path):
    always = replace(GREED, measure=lambda seat: (1, 1))
    rows = play(tmp_path, game("Picks", GREED), game("Rival", always)).rows
    assert [row["rival_greed"] for row in rows] == [1, 1]
    assert min(row["greed"] for row in rows) < 0.5


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        (lambda seat: 1 / 0, "ZeroDivisionError"),
        (lambda seat: (nan, 1), "nan out of 1"),
        (lambda seat: (1, -1), "1 out of -1"),
        (lambda seat: (3, 2), "no share from 0 to 1"),
        (lambda seat: 0.5, "TypeError"),
    ],
)
def test_a_measure_that_fails_is_named_and_no_match_is_lost(game, tmp_path, measure, cause):
    broken = game("Picks", replace(GREED, measure=measure))
    with pytest.raises(comity.InputError, match=f"metric greed of Picks.*{cause}"):
        play(tmp_path, broken)
    with pytest.raises((comity.InputError, AssertionError), match="metric greed"):
        comity.check_game(broken)
    registry.add_game(game("Picks", GREED), "the fixed game")
    assert [row["matches"] for row in json_rows(tmp_path)] == [20, 20]


def test_a_name_that_a_row_already_has_gets_the_games_name_in_front(game, tmp_path):
    plain = play(tmp_path / "plain", game("Picks", GREED)).rows
    names = {key.removesuffix("_low").removesuffix("_high") for key in plain[0]}
    names -= {"greed", *SHARED_NAMES, *(each.name for each in find_bundle("Barter").metrics)}
    assert {"payoff", "agent", "elo_rank"} <= names
    rivals = game("Picks", *(replace(GREED, name=name) for name in sorted(names)))
    for before, after in zip(plain, play(tmp_path / "rivals", rivals).rows, strict=True):
        for name in names:
            assert (after[name], after[f"picks_{name}"]) == (before[name], before["greed"])
