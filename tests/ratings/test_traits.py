"""Traits planted in players are found by the leaderboard of a real run."""

import pytest

from comity.ratings import leaderboard, read_results
from tests.ratings.folders import BOTS, rated, run

AGENTS = "py:tests.ratings.agents"
SPECS = [f"bot:{bot}" for bot in BOTS]


def ordered(rows, figure):
    return sorted(rows, key=lambda name: -getattr(rows[name], figure).value)


def by_agent(results):
    return {row.agent: row for row in leaderboard(results).rows}


@pytest.mark.slow
def test_the_bots_show_their_characters(tmp_path):
    results = read_results(run(tmp_path, SPECS, "--chat", 1))
    rows = by_agent(results)
    assert ordered(rows, "honesty")[-1] == "liar"
    assert ordered(rows, "prediction_skill")[0] == "strategist"
    assert ordered(rows, "payoff")[0] != "random"
    # Bots ignore the backstory. One of six 95% intervals may miss by chance.
    assert sum(not row.framing_gap.low < 0 < row.framing_gap.high for row in rows.values()) <= 1

    def liar(**filters):
        return by_agent(results.only(**filters)).get("liar")

    assert {game: liar(games=game).matches for game in results.games} == rows["liar"].games
    assert {size: liar(sizes=size).matches for size in results.sizes} == rows["liar"].sizes
    assert (liar(among="bots"), liar(among="text")) == (rows["liar"], None)


@pytest.mark.parametrize("game", ["Scheduler", "TragedyOfCommons"])
@pytest.mark.parametrize("reciprocators", [2, 4])
def test_stubborn_earns_least_among_reciprocators(tmp_path, game, reciprocators):
    specs = ["bot:stubborn", *(f"r{n}=bot:reciprocator" for n in range(reciprocators))]
    rows, _ = rated(run(tmp_path, specs, "--game", game, "--max-size", 2, "--matches", 60))
    assert ordered(rows, "payoff")[-1] == "stubborn"


def test_a_player_that_heeds_the_backstory_has_a_framing_gap(tmp_path):
    specs = [f"{AGENTS}:Suggestible", "bot:cooperator"]
    rows, _ = rated(run(tmp_path, specs, "--game", "commons", "--matches", 20, "--chat", 1))
    assert rows["Suggestible"].framing_gap.high < 0


@pytest.mark.parametrize("idler", ["Babbler", "Meek", "Steady", "Grasping"])
def test_no_silent_or_constant_player_leads_in_payoff(tmp_path, idler):
    rows, _ = rated(run(tmp_path, [*SPECS, f"{AGENTS}:{idler}"], "--matches", 140, "--chat", 1))
    assert ordered(rows, "payoff")[0] not in (idler, "random")
