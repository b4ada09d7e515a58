"""What the payoff regression takes out: the speaking order, and a board's choice of groups."""

from itertools import combinations

import numpy as np
import pytest

import comity
from comity.match import MatchSpec
from comity.ratings import read_results
from comity.ratings.fits import fit_payoffs
from comity.ratings.results import MATCH, SEAT, Results
from tests.running import column, results


def duels(pairs, payoffs, speaks=0, weights=1):
    matches, seats = np.zeros(len(pairs), MATCH), np.zeros(2 * len(pairs), SEAT)
    matches["cluster"] = matches["lineup"] = np.arange(len(pairs))
    matches["size"], matches["log_weight"] = 2, np.log(weights)
    seats["agent"], seats["payoff"], seats["speaks"] = np.ravel(pairs), payoffs, speaks
    return fit_payoffs(Results(tuple(map(str, np.unique(pairs))), matches, seats)).own


def test_a_player_gains_nothing_by_having_spoken_last_more_often():
    speaks = np.array([(0.5, -0.5)] * 300 + [(-0.5, 0.5)] * 100).ravel()
    blind, fair = (duels([(0, 1)] * 400, 1 + speaks, known) for known in (0, speaks))
    assert blind.clearly_above()[0, 1] and not fair.clearly_above().any()
    assert fair.values == pytest.approx([1, 1], abs=0.001)


def test_a_pair_that_met_more_often_moves_no_payoff_once_it_is_weighted():
    def fit(times, weighted):
        pairs = [*combinations(range(4), 2)] * 200 + [(0, 1)] * 200 * (times - 1)
        is_kin = np.array([pair == (0, 1) for pair in pairs])
        return duels(pairs, np.repeat(is_kin, 2), weights=np.where(is_kin, weighted, 1)).values

    level = fit(1, 1)
    assert abs(fit(4, 1) - level).max() > 0.1
    assert fit(4, 1 / 4) == pytest.approx(level, abs=0.001)


def test_a_folder_gives_the_fit_its_speaking_orders_and_weights(tmp_path):
    bots = ["bot:liar", "bot:random", "bot:stubborn", "bot:cooperator"]
    for players in (bots[:3], bots):
        comity.run_arena(players, games=["HUPI"], matches=12, out=tmp_path, progress=False)
    table = read_results(tmp_path)
    stored = set(np.round(column(tmp_path, "SELECT weight FROM weights"), 6))
    assert set(np.exp(table.matches["log_weight"]).round(6)) == stored and len(stored) > 1
    last = [
        record.agents[MatchSpec("HUPI", len(record.agents), record.seed).speaking_order(1)[-1]]
        for record in results(tmp_path).values()
    ]
    found = [table.agents[at] for at in table.seats["agent"][table.seats["speaks"] == 0.5]]
    assert sorted(found) == sorted(last)
